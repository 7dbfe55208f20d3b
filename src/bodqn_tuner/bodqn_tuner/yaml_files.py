"""Reading YAML 1.2, in which 3e-4 is a number, with one-line errors; and writing it."""

import io
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode, YAMLError
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bodqn_nav.errors import InputError

MAX_BYTES, MAX_DEPTH = 256 * 1024, 30
MAX_EXPANDED = 2 * MAX_BYTES
"""Values and their characters, once aliases are expanded."""
PLAIN = {"map", "seq", "str", "int", "float", "bool", "null", "merge", "timestamp"}


def read_yaml(path: Path, has_counts: bool = False) -> dict[str, Any]:
    """Return the mapping in a file. Where it `has_counts`, 50.000 may mean fifty thousand, and is refused."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1024} KiB")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        if (root := yaml.compose(content)) is None:
            return {}
        for node in _expanded(root):
            _check(node, has_counts)
        values = yaml.constructor.construct_document(root)
    except ReaderError as error:
        raise InputError(f"{path}: should be text, saved as UTF-8 ({error.reason})") from None
    except (MaxDepthExceededError, RecursionError):  # aliases can nest too
        raise InputError(f"{path}: nested past the limit of {MAX_DEPTH} levels") from None
    except (YAMLError, ValueError, LookupError, AssertionError) as error:  # the last two come of tags and directives
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: {f'line {mark.line + 1}: ' if mark else ''}{cause}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: should hold lines of the form 'key: value'")
    return values or {}


def _expanded(root: Node) -> list[Node]:
    """Return each node as often as it is used. This comes before any is built, since a merge copies."""
    found, size = [root], 0
    for node in found:
        if (size := size + 1 + len(node.value)) > MAX_EXPANDED:
            raise ValueError(f"larger than the limit of {MAX_EXPANDED // 1024} KiB once its aliases are expanded")
        if not isinstance(node, ScalarNode):
            found += [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
    return found


def _check(node: Node, has_counts: bool) -> None:
    def refuse(problem: str) -> MarkedYAMLError:
        return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)

    if (kind := str(node.tag).removeprefix("tag:yaml.org,2002:")) not in PLAIN:
        raise refuse(f"should hold only plain values, and not {kind}")
    if isinstance(node, MappingNode) and not all(isinstance(key, ScalarNode) for key, _ in node.value):
        raise refuse("a key should be a name")
    if isinstance(node, SequenceNode) and (pair := _split_number(node)):
        raise refuse(f"is {pair} one number or two? Write it with a point, with no separator, or with a space")
    if isinstance(node, ScalarNode):
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON splits an emoji in two
        if "\0" in node.value:
            raise refuse("should not hold a null character")
        if has_counts and kind == "float" and re.fullmatch(r"[1-9]\d{0,2}\.000", node.value):
            raise refuse(f"write {node.value} as {node.value[:-4]} or as {node.value.replace('.', '')}")


def _split_number(node: SequenceNode) -> str | None:
    """Return digits with a bare comma between them, in a list that has a space after another comma."""
    gaps = list(pairwise(node.value))
    tight = [f"{a.value},{b.value}" for a, b in gaps if b.start_mark.index - a.end_mark.index == 1 and _scalars(a, b)]
    return next((pair for pair in tight if len(tight) < len(gaps) and re.fullmatch(r"[-+]?\d+,\d+", pair)), None)


def _scalars(*nodes: Node) -> bool:
    return all(isinstance(node, ScalarNode) for node in nodes)


def to_yaml(values: dict[str, Any]) -> bytes:
    YAML().dump(values, stream := io.BytesIO())
    return stream.getvalue()
