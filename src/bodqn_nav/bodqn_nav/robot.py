"""Robot profiles and their motion primitives."""

from dataclasses import dataclass

FORWARD, LEFT, RIGHT, STOP = range(4)


@dataclass(frozen=True)
class Robot:
    """A differential drive with a 2-D lidar, in metres, radians and seconds."""

    name: str
    radius: float
    """Of the circle about the axle's centre that holds the whole body."""
    speed: float
    """Linear velocity of the forward action."""
    turn_rate: float
    """Angular velocity of the two turns."""
    turn_speed: float
    """Linear velocity of the two turns; zero turns on the spot."""
    acceleration: float = 1.0
    angular_acceleration: float = 15.0
    lidar_x: float = 0.0
    """The lidar's pose in the axle's frame: x ahead, y to the left."""
    lidar_y: float = 0.0
    lidar_yaw: float = 0.0

    @property
    def actions(self) -> tuple[tuple[float, float], ...]:
        """The (v, w) of forward, turn left, turn right and stop."""
        return ((self.speed, 0.0), (self.turn_speed, self.turn_rate), (self.turn_speed, -self.turn_rate), (0.0, 0.0))

    @property
    def scale(self) -> float:
        """The factor by which lengths chosen for a Burger grow for this robot."""
        return max(1.0, self.radius / BURGER.radius)

    def limit_turn(self, w: float) -> float:
        return min(max(w, -self.turn_rate), self.turn_rate)


# The speeds are multiples of 0.01, to which the base truncates, and lie under the firmware's clamps.
BURGER = Robot("turtlebot3_burger", radius=0.124, speed=0.21, turn_rate=1.5, turn_speed=0.07, lidar_x=-0.032)
WAFFLE_PI = Robot("turtlebot3_waffle_pi", radius=0.238, speed=0.26, turn_rate=0.9, turn_speed=0.09, lidar_x=-0.064)
ROBOTS = {robot.name: robot for robot in (BURGER, WAFFLE_PI)}
