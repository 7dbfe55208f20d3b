"""Many worlds packed into flat arrays, with exact ray casting and distances."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import Pose, from_bits, to_bits
from bodqn_nav.jit import finite_kernel
from bodqn_tuner.worlds.world import World

CHUNK_FACES = 128
"""Larger worlds are cut into chunks, so that a query skips those that are out of reach."""
FAR = 1e3

CHUNK = np.dtype(
    [(name, "f8") for name in ("left", "bottom", "right", "top")]
    + [(name, "i8") for name in ("first_face", "end_face", "first_disc", "end_disc")]
)


class Scene(NamedTuple):
    faces: np.ndarray
    """Columns of (ax, ay, bx, by), with free space on the left of a to b."""
    discs: np.ndarray
    """Columns of (x, y, radius)."""
    chunks: np.ndarray
    first_chunk: np.ndarray
    """World `i` is `chunks[first_chunk[i] : first_chunk[i + 1]]`."""


def pack(worlds: Sequence[World]) -> Scene:
    faces, discs, chunks, first_chunk = [], [], [], [0]
    face_count = disc_count = 0
    for world in worlds:
        for some_faces, some_discs in split(world.faces(), world.cylinders):
            centres, radii = some_discs[:, :2], some_discs[:, 2:]
            points = np.concatenate([some_faces.reshape(-1, 2), centres - radii, centres + radii])
            spans = (face_count, face_count + len(some_faces), disc_count, disc_count + len(some_discs))
            chunks.append((*points.min(0, initial=FAR), *points.max(0, initial=-FAR), *spans))
            faces.append(some_faces)
            discs.append(some_discs)
            face_count, disc_count = spans[1], spans[3]
        first_chunk.append(len(chunks))
    face_columns, disc_columns = (np.array(np.concatenate(rows).T, np.float32, order="C") for rows in (faces, discs))
    return Scene(face_columns, disc_columns, np.array(chunks, CHUNK), np.array(first_chunk))


def split(faces: np.ndarray, discs: np.ndarray, most: int = CHUNK_FACES) -> list[tuple[np.ndarray, np.ndarray]]:
    """Halve the shapes across their longer side until no part has more than `most`."""
    if len(faces) + len(discs) <= most:
        return [(faces, discs)]
    anchors = np.concatenate([faces[:, :2], discs[:, :2]])
    lower = np.zeros(len(anchors), bool)
    lower[np.argsort(anchors[:, np.ptp(anchors, axis=0).argmax()])[: len(anchors) // 2]] = True
    halves = (lower, ~lower)
    return [part for half in halves for part in split(faces[half[: len(faces)]], discs[half[len(faces) :]], most)]


@finite_kernel
def _gap(chunk: np.void, x: float, y: float) -> float:
    """Return a lower bound of the distance to anything in a chunk."""
    return max(chunk["left"] - x, x - chunk["right"], chunk["bottom"] - y, y - chunk["top"])


@finite_kernel
def distance_to_obstacles(scene: Scene, world: int, x: float, y: float, reach: float) -> float:
    """Return the distance from a point to the nearest fixed surface, or `reach` if that is less."""
    nearest, px, py = np.float32(reach), np.float32(x), np.float32(y)
    zero, one = np.float32(0), np.float32(1)
    for chunk in scene.chunks[scene.first_chunk[world] : scene.first_chunk[world + 1]]:
        if _gap(chunk, x, y) > nearest:
            continue
        squared = to_bits(nearest * nearest)
        # Unsigned indices need no check for wrapping, which would keep these loops from vectorising.
        for i in range(np.uint64(chunk.first_face), np.uint64(chunk.end_face)):
            ax, ay = scene.faces[0, i] - px, scene.faces[1, i] - py
            ex, ey = scene.faces[2, i] - scene.faces[0, i], scene.faces[3, i] - scene.faces[1, i]
            along = np.fmin(np.fmax(-(ax * ex + ay * ey) / (ex * ex + ey * ey), zero), one)
            dx, dy = ax + along * ex, ay + along * ey
            squared = min(squared, to_bits(dx * dx + dy * dy))
        bits = to_bits(math.sqrt(from_bits(squared)))
        for i in range(np.uint64(chunk.first_disc), np.uint64(chunk.end_disc)):
            dx, dy = scene.discs[0, i] - px, scene.discs[1, i] - py
            bits = min(bits, to_bits(np.fmax(math.sqrt(dx * dx + dy * dy) - scene.discs[2, i], zero)))
        nearest = from_bits(bits)
    return float(nearest)


class Rays(NamedTuple):
    """Unit directions, as float32, in the robot's frame."""

    cos: np.ndarray
    sin: np.ndarray
    reach: float
    behind: float
    """How far behind the lidar a ray can end: zero for the front half, or else the reach."""


@finite_kernel
def cast(scene: Scene, world: int, lidar: Pose, rays: Rays, nearness: np.ndarray) -> None:
    """Raise each ray's `nearness`, which is 1 / range, to that of the fixed surface that it meets first.

    Each surface in view is tested against all rays at once. Reciprocals keep division out of that loop.
    """
    x, y = np.float32(lidar[0]), np.float32(lidar[1])
    cos, sin = np.float32(math.cos(lidar[2])), np.float32(math.sin(lidar[2]))
    for chunk in scene.chunks[scene.first_chunk[world] : scene.first_chunk[world + 1]]:
        if _gap(chunk, lidar[0], lidar[1]) > rays.reach:
            continue
        for i in range(np.uint64(chunk.first_face), np.uint64(chunk.end_face)):
            ax, ay = scene.faces[0, i] - x, scene.faces[1, i] - y
            bx, by = scene.faces[2, i] - x, scene.faces[3, i] - y
            ax, ay, bx, by = (cos * ax + sin * ay, cos * ay - sin * ax, cos * bx + sin * by, cos * by - sin * bx)
            if (ax * by - ay * bx > 1e-5) & (max(ax, bx) > -rays.behind):
                _cast_face(ax, ay, bx, by, rays, nearness)
        for i in range(np.uint64(chunk.first_disc), np.uint64(chunk.end_disc)):
            dx, dy = scene.discs[0, i] - x, scene.discs[1, i] - y
            cast_disc(cos * dx + sin * dy, cos * dy - sin * dx, scene.discs[2, i], rays, nearness)


@finite_kernel
def _cast_face(ax: float, ay: float, bx: float, by: float, rays: Rays, nearness: np.ndarray) -> None:
    """A ray d between a and b has 1 / range = (a x d + d x b) / (a x b)."""
    scale = np.float32(1) / (ax * by - ay * bx)
    overlap = np.float32(-1e-6)  # so that no ray slips between two faces at their corner
    for i in range(len(nearness)):
        after_a, before_b = ax * rays.sin[i] - ay * rays.cos[i], by * rays.cos[i] - bx * rays.sin[i]
        hit = (after_a + before_b) * scale if np.fmin(after_a, before_b) >= overlap else np.float32(0)
        nearness[i] = np.fmax(nearness[i], hit)


@finite_kernel
def cast_disc(x: float, y: float, radius: float, rays: Rays, nearness: np.ndarray) -> None:
    """A ray d meets a disc at p with 1 / range = (p.d + sqrt((p.d)^2 - k)) / k, where k = p.p - radius^2."""
    px, py, power = np.float32(x), np.float32(y), np.float32(max(x * x + y * y - radius * radius, 1e-9))
    if (x + radius < -rays.behind) | (power > (rays.reach + radius) ** 2):
        return
    scale, zero = np.float32(1) / power, np.float32(0)
    for i in range(len(nearness)):
        along = px * rays.cos[i] + py * rays.sin[i]
        depth = along * along - power
        hit = (along + math.sqrt(np.fmax(depth, zero))) * scale if depth >= zero else zero
        nearness[i] = np.fmax(nearness[i], hit)
