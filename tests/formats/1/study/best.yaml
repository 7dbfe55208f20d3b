environment:
  simulator: builtin
  tasks:
  - dynamic_agents
  map:
  world:
  robot:
    name: turtlebot3_burger
    radius: 0.124
    speed: 0.21
    turn_rate: 1.5
    turn_speed: 0.07
    acceleration: 1.0
    angular_acceleration: 15.0
    lidar_x: -0.032
    lidar_y: 0.0
    lidar_yaw: 0.0
  turn_on_spot: false
  robots: 8
  worlds: 4
  validation_episodes:
  episodes_per_world: 5
  randomise: true
  reward:
    progress: 0.5
    goal: 0.4
    collision: 1.2
    time: 0.004
    idle: 0.014
    near_miss: 0.06
    jerk: 0.002
    function:
    parameters: {}
learner:
  name: dqn
  learning_rate: 0.0012520653814999472
  discount: 0.97
  exploration: 0.5
  replay_size: 1000
  batch_size: 128
  target_period: 200
  depth: 1
  width: 8
  final_exploration: 0.02
  exploration_share: 0.3
  double: true
  n_step: 4
  anneal: true
  averaging: 0.002
start: scratch
seed: 3242491151
budget:
  steps: 1200
  episodes:
  seconds:
