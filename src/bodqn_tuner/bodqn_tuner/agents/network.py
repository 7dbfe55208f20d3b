"""A ReLU network with a backward pass of its own: at these sizes autograd costs more than the arithmetic."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

MIXED_FROM_WIDTH = 80
"""Below this width, converting to bfloat16 and back takes longer than it saves."""


def fastest_dtype(width: int) -> torch.dtype:
    """Return bfloat16 where the CPU multiplies it natively, which is about three times as fast as float32."""
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and width >= MIXED_FROM_WIDTH else torch.float32


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def views(sizes: Sequence[int], flat: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Return each layer's weight, shape (..., inputs, outputs), and bias, from the last axis of `flat`."""
    shapes = list(pairwise(sizes))
    parts = flat.split([size for inputs, outputs in shapes for size in (inputs * outputs, outputs)], -1)
    weights = [part.unflatten(-1, shape) for part, shape in zip(parts[::2], shapes, strict=True)]
    # BLAS is several times faster when the long side of a thin matrix is the contiguous one.
    weights[-1] = parts[-2].unflatten(-1, shapes[-1][::-1]).mT
    return list(zip(weights, parts[1::2], strict=True))


class Network:
    """Layers of the given sizes, as views of one flat float32 tensor, `parameters`; or `count` such networks.

    A `Pass` multiplies from one hidden layer to the next in `inner_dtype`, with rounded copies of the weights.
    Call `refresh` after changing `parameters`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        inner_dtype: torch.dtype = torch.float32,
        count: int | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.sizes = tuple(sizes)
        self.parameters = torch.zeros(*[count] if count else [], parameter_count(sizes), device=device)
        self.layers = views(sizes, self.parameters)
        self._rounded = self.parameters.to(inner_dtype)
        self.working_layers = [self.layers[0], *views(sizes, self._rounded)[1:-1], self.layers[-1]]

    def initialise(self, generator: torch.Generator) -> None:
        """Draw the parameters as `torch.nn.Linear` does."""
        for weight, bias in self.layers:
            for tensor in (weight, bias):
                tensor.uniform_(-(len(weight) ** -0.5), len(weight) ** -0.5, generator=generator)
        self.refresh()

    def load(self, parameters: Tensor) -> None:
        self.parameters.copy_(parameters)
        self.refresh()

    def refresh(self) -> None:
        self._rounded.copy_(self.parameters)

    def __call__(self, inputs: Tensor) -> Tensor:
        return Pass(self, inputs).forward()

    def as_sequential(self) -> torch.nn.Sequential:
        modules: list[torch.nn.Module] = []
        for weight, bias in self.layers:
            linear = torch.nn.Linear(len(weight), len(bias), device="meta")
            linear.load_state_dict({"weight": weight.t().contiguous().clone(), "bias": bias.clone()}, assign=True)
            modules += [linear, torch.nn.ReLU()]
        return torch.nn.Sequential(*modules[:-1])


class Pass:
    """A network bound to one input tensor, with every buffer and view made in advance.

    `backward` covers the first `learning_rows` rows of the input.
    """

    def __init__(self, network: Network, inputs: Tensor, learning_rows: int = 0) -> None:
        self.gradient = torch.zeros_like(network.parameters) if learning_rows else torch.empty(0)
        gradients = views(network.sizes, self.gradient) if learning_rows else None
        self._layers: list[_Layer] = []
        for index, (weight, bias) in enumerate(network.working_layers):
            layer = _Layer(inputs, weight, bias, rectify=index > 0)
            if gradients:
                layer.prepare_backward(learning_rows, *gradients[index])
            self._layers.append(layer)
            inputs = layer.outputs
        self.outputs = inputs

    def forward(self) -> Tensor:
        for layer in self._layers:
            layer.forward()
        return self.outputs

    def backward(self, slope: Tensor) -> None:
        """Fill `gradient`, which is laid out like the parameters, from the loss's slope by the outputs."""
        for layer in reversed(self._layers):
            slope = layer.backward(slope)


class _Layer:
    """outputs = relu(source) @ weight + bias, in the weight's dtype. The first layer has no ReLU."""

    def __init__(self, source: Tensor, weight: Tensor, bias: Tensor, rectify: bool) -> None:
        self._source, self._weight, self._rectify, many = source, weight, rectify, weight.dim() > 2
        self._bias = bias[:, None] if many else bias
        self._multiply: Callable[..., Tensor] = torch.bmm if many else torch.mm
        self._multiply_add: Callable[..., Tensor] = torch.baddbmm if many else torch.addmm
        self._inputs = source.to(weight.dtype)
        self.outputs = weight.new_empty(*source.shape[:-1], bias.shape[-1])
        # A float is negative exactly when its bits are, and the integer maximum is the faster one.
        self._bits = self._inputs.view(torch.int32 if weight.dtype == torch.float32 else torch.int16)

    def forward(self) -> None:
        if self._inputs is not self._source:
            self._inputs.copy_(self._source)
        if self._rectify:
            self._bits.relu_()
        self._multiply_add(self._bias, self._inputs, self._weight, out=self.outputs)

    def prepare_backward(self, rows: int, weight_gradient: Tensor, bias_gradient: Tensor) -> None:
        self._weight_gradient, self._bias_gradient = weight_gradient, bias_gradient
        self._inputs_t, self._weight_t = self._inputs[..., :rows, :].mT, self._weight.mT
        self._slope, self._product = (
            torch.empty_like(self.outputs[..., :rows, :]),
            weight_gradient.to(self._weight.dtype),
        )
        self._input_slope = torch.empty_like(self._inputs[..., :rows, :])
        self._slope_bits, self._input_bits = self._input_slope.view(self._bits.dtype), self._bits[..., :rows, :]

    def backward(self, slope: Tensor) -> Tensor:
        """Write this layer's gradient, and return the slope by `source`."""
        if slope.dtype != self._slope.dtype:
            slope = self._slope.copy_(slope)
        self._multiply(self._inputs_t, slope, out=self._product)
        if self._product is self._weight_gradient:
            torch.sum(slope, -2, out=self._bias_gradient)
        else:
            self._weight_gradient.copy_(self._product)
            self._bias_gradient.copy_(slope.sum(-2))
        if self._rectify:
            self._multiply(slope, self._weight_t, out=self._input_slope)
            _zero_where_not_positive(self._slope_bits, self._input_bits, 0, grad_input=self._slope_bits)
        return self._input_slope


_zero_where_not_positive = torch.ops.aten.threshold_backward.grad_input
