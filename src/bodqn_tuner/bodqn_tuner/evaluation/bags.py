"""Scans and odometry from ROS 1 and ROS 2 recordings, read without ROS."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import yaw_of
from bodqn_tuner.schema import unknown

SCAN, ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"


class Recording(NamedTuple):
    path: Path
    scan_topic: str
    odometry_topic: str | None
    odometry: np.ndarray
    """Rows of (seconds, x, y, yaw). Times are those of recording, so the publishers' clocks do not matter."""

    def scans(self) -> Iterator[tuple[float, Any]]:
        with _reader(self.path) as reader:
            yield from _messages(reader, self.scan_topic)


def read_bag(path: Path, scan_topic: str | None = None, odometry_topic: str | None = None) -> Recording:
    path.stat()
    with _reader(path) as reader:
        scan_topic = _choose(reader, path, SCAN, scan_topic, "scan")
        if not scan_topic:
            raise InputError(f"{path}: holds no LaserScan message")
        odometry_topic = _choose(reader, path, ODOMETRY, odometry_topic, "odom")
        rows = []
        for seconds, message in _messages(reader, odometry_topic) if odometry_topic else ():
            pose = message.pose.pose
            rows.append((seconds, pose.position.x, pose.position.y, yaw_of(pose.orientation)))
    return Recording(path, scan_topic, odometry_topic, np.array(rows).reshape(-1, 4))


@contextlib.contextmanager
def _reader(path: Path) -> Iterator[AnyReader]:
    try:
        # Bags from before Iron hold no message definitions; these two messages have not changed since.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except InputError:
        raise
    except Exception as error:  # rosbags passes on the errors of SQLite, struct and its decompressors
        raise InputError(f"{path}: cannot be read as a ROS bag: {error}") from None


def _choose(reader: AnyReader, path: Path, kind: str, wanted: str | None, usual: str) -> str | None:
    topics = sorted({c.topic for c in reader.connections if c.msgtype == kind and c.msgcount})
    named = [topic for topic in topics if topic.lstrip("/") == (wanted or usual).lstrip("/")]
    if wanted and not named:
        raise InputError(f"{path}: {unknown('topic', wanted, topics) if topics else f'holds no {kind} message'}")
    if len(named or topics) > 1:
        raise InputError(f"{path}: has several such topics, {', '.join(topics)}; choose one with --{usual}")
    return next(iter(named or topics), None)


def _messages(reader: AnyReader, topic: str) -> Iterator[tuple[float, Any]]:
    for connection, stamp, data in reader.messages([c for c in reader.connections if c.topic == topic]):
        yield (stamp - reader.start_time) * 1e-9, reader.deserialize(data, connection.msgtype)
