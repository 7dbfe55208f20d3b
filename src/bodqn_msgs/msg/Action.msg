uint8 FORWARD=0
uint8 LEFT=1
uint8 RIGHT=2
uint8 STOP=3

Waypoint waypoint
uint8 action
float32[4] q_values
