# A Trial, Progress or Result of bodqn_tuner.study.trial. Nothing in it is pickled.

string json  # its fields, with the length of each file in that file's place
uint8[] files  # policies and checkpoints, end to end
