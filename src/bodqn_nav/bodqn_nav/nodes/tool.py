"""Nodes that a person runs from a terminal, with ordinary arguments."""

import argparse
import sys
from collections.abc import Callable

from rclpy.exceptions import InvalidNamespaceException
from rclpy.utilities import remove_ros_args
from rclpy.validate_namespace import validate_namespace

from bodqn_nav.nodes import node


def parser(name: str, description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(prog=name, description=description)
    arguments.add_argument("--namespace", type=_namespace, default="/", help="the robot's, such as sim")
    return arguments


def run(grammar: argparse.ArgumentParser, kind: Callable[[argparse.Namespace], node.Node]) -> int:
    arguments = grammar.parse_args(remove_ros_args(sys.argv)[1:])
    return node.run(lambda: kind(arguments), announce=False)


def _namespace(text: str) -> str:
    try:
        validate_namespace(name := f"/{text.strip('/')}")
    except InvalidNamespaceException:
        raise argparse.ArgumentTypeError(f"{text!r} is not a valid namespace") from None
    return name
