string activity  # such as "searching: 7 trials, best 0.953"
float32 share  # of the study's time
float32 seconds_left
uint16 trainers
