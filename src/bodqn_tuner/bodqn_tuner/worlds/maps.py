"""ROS occupancy maps, decoded as Nav2's map server does."""

import warnings
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field, model_validator

from bodqn_nav.errors import InputError
from bodqn_tuner.schema import Settings, validate
from bodqn_tuner.worlds.world import MAX_SIDE, World
from bodqn_tuner.yaml_files import read_yaml

MAX_PIXELS = 25_000_000
MAX_FACES = 1_000_000
FREE, OCCUPIED, UNKNOWN = 0, 100, -1
UNKNOWN_GREY = 205


class MapFile(Settings):
    model_config = ConfigDict(extra="ignore")  # as the map server does

    image: str
    resolution: float = Field(ge=0.001)
    origin: tuple[float, float, float]
    negate: bool
    free_thresh: float = Field(ge=0, le=1)
    occupied_thresh: float = Field(ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @model_validator(mode="after")
    def _ordered(self) -> "MapFile":
        if self.free_thresh >= self.occupied_thresh:
            raise ValueError("free_thresh should be less than occupied_thresh")
        return self


@dataclass(frozen=True, eq=False)
class RosMap:
    cells: np.ndarray
    """As in a nav_msgs/OccupancyGrid, with row 0 at the bottom."""
    resolution: float
    origin: tuple[float, float, float]

    def world(self) -> World:
        """Return the free cells, walled in, in the grid's own frame. Unknown space counts as solid."""
        free = self.cells == FREE
        rows, columns = (np.flatnonzero(free.any(axis=axis)) for axis in (1, 0))
        left, bottom, right, top = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) * self.resolution
        return World((left, bottom, right, top), floor=free, resolution=self.resolution)


def _read_file(path: Path) -> tuple[MapFile, Path]:
    file = validate(MapFile, read_yaml(path), path)
    image = path.parent / file.image
    # Map savers write absolute paths, which break when the map is copied.
    return file, image if image.is_file() else path.parent / PureWindowsPath(file.image).name


def image_of(path: Path) -> Path:
    return _read_file(path)[1]


def map_files(path: Path) -> dict[str, bytes]:
    """Return, by name, the files of a copy of a map that lies in one folder."""
    file, image = _read_file(path)
    copy = file.model_copy(update={"image": image.name})
    return {path.name: copy.model_dump_json().encode(), image.name: image.read_bytes()}


def read_map(path: Path) -> RosMap:
    file, image = _read_file(path)
    grey, opaque = _read_image(image, path)
    if max(grey.shape) * file.resolution > MAX_SIDE:
        raise InputError(f"{path}: the map is wider than the limit of {MAX_SIDE:.0f} m")
    cells = _decode(grey, opaque, file)[::-1]
    free = cells == FREE
    if not free.any():
        raise InputError(f"{path}: the map has no free cell")
    if sum(np.count_nonzero(np.diff(free, axis=axis)) for axis in (0, 1)) > MAX_FACES:
        raise InputError(f"{path}: the free space has more than the limit of {MAX_FACES:,} cell edges")
    return RosMap(cells, file.resolution, file.origin)


def _read_image(image: Path, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's shade, from 0 to 255, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(image, formats=("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise ValueError(f"more than the limit of {MAX_PIXELS:,} pixels")
                if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
                    grey = np.asarray(picture, np.float32) / 257
                    return grey, np.ones(grey.shape, bool)
                pixels = np.asarray(picture.convert("LA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: image {image.name}: {getattr(error, 'strerror', None) or error}") from None
    return pixels[..., 0].astype(np.float32), pixels[..., 1] == 255


def _decode(grey: np.ndarray, opaque: np.ndarray, file: MapFile) -> np.ndarray:
    if file.mode == "raw":
        return np.where(grey <= OCCUPIED, grey.round(), UNKNOWN).astype(np.int8)
    occupancy = grey / 255 if file.negate else 1 - grey / 255
    cells = np.full(grey.shape, UNKNOWN, np.int8)
    if file.mode == "scale":
        share = (occupancy - file.free_thresh) / (file.occupied_thresh - file.free_thresh)
        cells[:] = np.rint(100 * share.clip(0, 1))
    cells[occupancy <= file.free_thresh] = FREE
    cells[occupancy >= file.occupied_thresh] = OCCUPIED
    if file.mode == "trinary":
        # The one departure from Nav2: Humble's saver writes a threshold under which its own grey is free.
        cells[(grey == UNKNOWN_GREY) & (cells == FREE)] = UNKNOWN
    cells[~opaque] = UNKNOWN
    return cells
