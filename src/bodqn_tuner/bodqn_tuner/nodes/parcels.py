"""Trials, their progress and their results as ROS messages."""

import array
import dataclasses
import json
from typing import Any, TypeVar

from bodqn_msgs.msg import Parcel
from pydantic import TypeAdapter

from bodqn_tuner.study.trial import Progress, Result, Trial

Kind = TypeVar("Kind", Trial, Progress, Result)


def pack(value: Kind) -> Parcel:
    files = {name: content for name, content in vars(value).items() if isinstance(content, bytes)}
    without: dict[str, Any] = dict.fromkeys(files)
    fields = TypeAdapter(type(value)).dump_python(dataclasses.replace(value, **without))
    text = json.dumps({"fields": fields, "files": {name: len(content) for name, content in files.items()}})
    return Parcel(json=text, files=array.array("B", b"".join(files.values())))


def unpack(kind: type[Kind], parcel: Parcel) -> Kind:
    header, files, offset = json.loads(parcel.json), {}, 0
    for name, length in header["files"].items():
        files[name], offset = parcel.files[offset : offset + length].tobytes(), offset + length
    return TypeAdapter(kind).validate_python(header["fields"] | files)
