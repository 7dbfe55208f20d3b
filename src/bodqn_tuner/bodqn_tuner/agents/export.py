"""Writing a policy's network as ONNX: for the robot, as `bodqn_nav.policy` reads it, or for any other task."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Space, flatdim
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import nn

from bodqn_nav.errors import InputError
from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import (
    CHECKSUM_KEY,
    FORMAT_VERSION,
    INPUT,
    METADATA_KEY,
    OTHER_TASK_KEY,
    OUTPUT,
    PolicyFile,
    checksum,
)
from bodqn_nav.robot import Robot
from bodqn_nav.state import SECTORS
from bodqn_tuner.agents.learner import as_image
from bodqn_tuner.sim.env import state_scaling

OPSET, IR_VERSION = 13, 7
"""The newest that TensorRT 8.2, on the Jetson Nano, parses."""
REFERENCE_STATES = 16


@torch.no_grad()
def export_for_robot(network: nn.Sequential, robot: Robot, training: dict[str, Any]) -> bytes:
    """Return the ONNX file, once ONNX Runtime has reproduced PyTorch's Q-values with it."""
    scaling, rng = state_scaling(robot), np.random.default_rng(0)
    low, high = [0.1] * SECTORS + [0.2, -3.14], [scaling.max_range] * SECTORS + [scaling.max_distance, 3.14]
    states = rng.uniform(low, high, (REFERENCE_STATES, len(low))).round(2)
    inputs = torch.from_numpy(scaling(states.astype(np.float32)))
    metadata = json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "scaling": {"max_range": scaling.max_range, "max_distance": scaling.max_distance, "unit": scaling.unit},
            "actions": robot.actions,
            "robot": asdict(robot),
            "training": training,
            "reference": {"states": states.tolist(), "q_values": network(inputs).tolist()},
        }
    )
    model = _model(network, inputs[:1], OUTPUT)
    helper.set_model_props(model, {METADATA_KEY: metadata, CHECKSUM_KEY: checksum(model, metadata)})
    return Policy(PolicyFile(model.SerializeToString(), "the exported policy")).file.content


@torch.no_grad()
def export_for_gym(network: nn.Sequential, observations: Space, training: dict[str, Any]) -> bytes:
    """The first layer decides whether the input is a state's index, an image or a flat row."""
    if isinstance(network[0], nn.Embedding):
        example = torch.zeros(1, dtype=torch.int64)
    elif isinstance(network[0], nn.Conv2d):
        example = torch.from_numpy(as_image(np.zeros((1, *(observations.shape or ())), np.float32)))
    else:
        example = torch.zeros(1, flatdim(observations))
    model = _model(network, example, "output")
    metadata = json.dumps({"format_version": FORMAT_VERSION, "training": training})
    helper.set_model_props(model, {OTHER_TASK_KEY: metadata})
    return model.SerializeToString()


def _model(network: nn.Sequential, example: torch.Tensor, output: str) -> ModelProto:
    nodes, value = [], INPUT
    tensors: list[TensorProto] = []
    for index, layer in enumerate(network):
        operator, attributes = _operator(layer)
        own = [numpy_helper.from_array(t.detach().numpy(), f"{name}_{index}") for name, t in layer.named_parameters()]
        names = [tensor.name for tensor in own]
        inputs = [*names, value] if operator == "Gather" else [value, *names]
        value = output if index == len(network) - 1 else f"layer_{index}"
        nodes.append(helper.make_node(operator, inputs, [value], **attributes))
        tensors += own
    first, last = (
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype), tensor.shape)]
        for name, tensor in ((INPUT, example), (output, network(example)))
    )
    graph, opsets = helper.make_graph(nodes, "policy", first, last, tensors), [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, producer_name="bodqn", ir_version=IR_VERSION, opset_imports=opsets)


def _operator(layer: nn.Module) -> tuple[str, dict[str, Any]]:
    match layer:
        case nn.Linear():
            return "Gemm", {"transB": 1}
        case nn.Conv2d(padding=tuple(padding), padding_mode="zeros"):
            shape = {"strides": layer.stride, "pads": 2 * padding, "dilations": layer.dilation, "group": layer.groups}
            return "Conv", shape
        case nn.Embedding(max_norm=None):
            return "Gather", {}
        case nn.Flatten(start_dim=1, end_dim=-1):
            return "Flatten", {}
        case nn.ReLU():
            return "Relu", {}
        case nn.Tanh():
            return "Tanh", {}
    raise InputError(f"a policy cannot hold {layer}; it may have Linear, Conv2d, Embedding, Flatten, ReLU and Tanh")
