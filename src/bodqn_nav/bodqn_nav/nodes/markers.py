"""What RViz shows. Nothing is drawn while nothing subscribes."""

import array
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from geometry_msgs import msg as geometry
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from bodqn_nav.geometry import Point, Pose
from bodqn_nav.guide.occupancy import FAINT, SIZE, OccupancyMap
from bodqn_nav.nodes.messages import from_pose, to_pose
from bodqn_nav.nodes.node import Node
from bodqn_nav.nodes.sensors import Sensors
from bodqn_nav.state import SECTOR_EDGES, SECTORS
from bodqn_nav.status import Status

BLUE, ORANGE, GREEN, WHITE = (0.2, 0.6, 1.0), (0.9, 0.6, 0.0), (0.0, 0.7, 0.4), (1.0, 1.0, 1.0)
MAP_CELLS = 300
"""The width of the part of the map that is sent, about the robot. All of it would choke a robot's Wi-Fi."""
ORIGIN = (0.0, 0.0, 0.0)


class Display:
    def __init__(self, node: Node, sensors: Sensors) -> None:
        self._sensors, self._publisher = sensors, node.create_publisher(MarkerArray, "bodqn/markers", 10)

    def show(self, draw: Callable[[], list[Marker]]) -> None:
        if self._publisher.get_subscription_count():
            message = MarkerArray(markers=draw())
            for drawn in message.markers:  # With no stamp, RViz uses the latest transform, whatever the clocks say.
                drawn.header.frame_id = self._sensors.odometry.header.frame_id
            self._publisher.publish(message)


def marker(name: str, kind: int, colour: tuple[float, ...], size: float, pose: Pose, **fields: Any) -> Marker:
    red, green, blue = colour
    scale, color = geometry.Vector3(x=size, y=size, z=size), ColorRGBA(r=red, g=green, b=blue, a=1.0)
    drawn = Marker(ns=name, type=kind, pose=to_pose(*pose), scale=scale, color=color, **fields)
    drawn.lifetime.sec = 1
    return drawn


def shape(name: str, kind: int, colour: tuple[float, ...], size: float, pose: Pose, points: Iterable[Any]) -> Marker:
    corners = [geometry.Point(x=float(x), y=float(y)) for x, y in points]
    return marker(name, kind, colour, size, pose, points=corners, action=Marker.ADD if corners else Marker.DELETE)


def plan(path: np.ndarray, waypoint: Point | None, goal: Point | None) -> list[Marker]:
    return [
        shape("path", Marker.LINE_STRIP, BLUE, 0.02, ORIGIN, path[::3] if len(path) > 3 else []),
        shape("waypoint", Marker.SPHERE_LIST, ORANGE, 0.08, ORIGIN, [waypoint] if waypoint else []),
        shape("goal", Marker.SPHERE_LIST, GREEN, 0.15, ORIGIN, [goal] if goal else []),
    ]


def sectors(pose: Pose, state: np.ndarray) -> Marker:
    """Draw the far edge of each sector."""
    angles = np.column_stack([SECTOR_EDGES[:-1], SECTOR_EDGES[1:]]).ravel()
    points = np.repeat(state[:SECTORS], 2)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return shape("sectors", Marker.LINE_STRIP, ORANGE, 0.015, pose, points if state.any() else [])


def decision(pose: Pose, q_values: np.ndarray, status: Status) -> list[Marker]:
    """Write each Q-value on the side of the robot to which its action leads, and the status above."""
    text = marker("status", Marker.TEXT_VIEW_FACING, WHITE, 0.12, pose, text=status.value)
    text.pose.position.z, drawn = 0.6, [text]
    for action, turn in enumerate((0.0, math.pi / 2, -math.pi / 2, math.pi) if status.driving else ()):
        place = (pose[0] + 0.3 * math.cos(pose[2] + turn), pose[1] + 0.3 * math.sin(pose[2] + turn), 0.0)
        colour, value = GREEN if action == q_values.argmax() else WHITE, f"{q_values[action]:.3f}"
        drawn.append(marker("q_values", Marker.TEXT_VIEW_FACING, colour, 0.08, place, id=action, text=value))
    return drawn


def show_map(node: Node, sensors: Sensors, grid: OccupancyMap) -> None:
    publisher = node.create_publisher(OccupancyGrid, "bodqn/map", 1)

    def publish() -> None:
        if not (grid.origin and publisher.get_subscription_count()):
            return
        centre = np.nan_to_num(grid.to_cells(*from_pose(sensors.odometry.pose.pose)[:2]))
        column, row = (centre - MAP_CELLS / 2).clip(0, SIZE - MAP_CELLS).astype(int)
        evidence = grid.layers.evidence[row : row + MAP_CELLS, column : column + MAP_CELLS]
        cells = np.select([evidence >= FAINT, evidence > 0], [100, 0], -1).astype(np.int8)
        message = OccupancyGrid(data=array.array("b", cells.tobytes()))
        message.header.frame_id = sensors.odometry.header.frame_id
        message.info.resolution, message.info.origin = grid.cell, to_pose(*grid.to_metres(column, row))
        message.info.width = message.info.height = MAP_CELLS
        publisher.publish(message)

    node.every(2.0, publish)
