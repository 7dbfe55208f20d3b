# Why the robot moves as it does.

string name  # of a bodqn_nav.status.Status
string text  # the same, as a sentence
bool fault  # whether `motion` itself refuses to drive, so that the goal must be given up
