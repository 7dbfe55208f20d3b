"""Networks of one depth and about one width, padded with zeros so that they multiply together.

A padded unit's weights in and out are zero, so its gradient is too, and it stays out of the way with no mask.
"""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bodqn_tuner.agents.network import Network, parameter_count, views
from bodqn_tuner.batched.device import Device

Sizes = tuple[int, ...]
PARTS = ("network", "target", "average", "moments")
"""The names in `Dqn.arrays` of what has a value for each parameter."""


def shape_class(sizes: Sizes) -> tuple[int, int]:
    """Networks with the same class share a group: widths within one power of two."""
    return len(sizes), max(sizes[1] - 1, 63).bit_length()


class Group:
    def __init__(self, members: Sequence[Sizes], first: int, device: Device) -> None:
        width = -(-max(sizes[1] for sizes in members) // 8) * 8  # for the tensor cores
        inputs, *hidden, outputs = members[0]
        self.sizes, self.rows = (inputs, *[width] * len(hidden), outputs), slice(first, first + len(members))
        self.online, self.target, self.average = (
            Network(self.sizes, count=len(members), device=device.torch) for _ in range(3)
        )
        self.moments = device.zeros(2, *self.online.parameters.shape)
        self._places = [_places(sizes, self.sizes).to(device.torch) for sizes in members]

    def _parts(self, member: int) -> dict[str, Tensor]:
        tensors = (self.online.parameters, self.target.parameters, self.average.parameters, self.moments)
        return {name: tensor[..., member, :] for name, tensor in zip(PARTS, tensors, strict=True)}

    def push(self, member: int, arrays: dict[str, np.ndarray]) -> None:
        for name, tensor in self._parts(member).items():
            tensor[..., self._places[member]] = torch.from_numpy(arrays[name]).to(tensor.device)

    def pull(self, member: int, arrays: dict[str, np.ndarray]) -> None:
        for name, tensor in self._parts(member).items():
            arrays[name][...] = tensor[..., self._places[member]].cpu().numpy()


@functools.lru_cache(maxsize=64)
def _places(sizes: Sizes, padded: Sizes) -> Tensor:
    """Return where each of a network's parameters lies among the padded ones."""
    places, everywhere = (torch.arange(parameter_count(each)) for each in (sizes, padded))
    for (weight, bias), (all_weights, all_biases) in zip(views(sizes, places), views(padded, everywhere), strict=True):
        weight.copy_(all_weights[: len(weight), : len(bias)])
        bias.copy_(all_biases[: len(bias)])
    return places
