"""Writing the policy file that `bodqn_nav.policy` reads."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, TensorProto, helper, numpy_helper

from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import CHECKSUM_KEY, FORMAT_VERSION, INPUT, METADATA_KEY, OUTPUT, PolicyFile, checksum
from bodqn_nav.robot import Robot
from bodqn_nav.state import SECTORS
from bodqn_tuner.agents.network import Network
from bodqn_tuner.sim.env import state_scaling

OPSET, IR_VERSION = 13, 7
"""The newest that TensorRT 8.2, on the Jetson Nano, parses."""
REFERENCE_STATES = 16


def export(network: Network, robot: Robot, training: dict[str, Any]) -> bytes:
    """Return the ONNX file, once ONNX Runtime has reproduced PyTorch's Q-values with it."""
    scaling, rng = state_scaling(robot), np.random.default_rng(0)
    low, high = [0.1] * SECTORS + [0.2, -3.14], [scaling.max_range] * SECTORS + [scaling.max_distance, 3.14]
    states = rng.uniform(low, high, (REFERENCE_STATES, len(low))).round(2)
    values = network(torch.from_numpy(scaling(states.astype(np.float32))))
    metadata = json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "scaling": {"max_range": scaling.max_range, "max_distance": scaling.max_distance, "unit": scaling.unit},
            "actions": robot.actions,
            "robot": asdict(robot),
            "training": training,
            "reference": {"states": states.tolist(), "q_values": values.tolist()},
        }
    )
    model = _model(network)
    helper.set_model_props(model, {METADATA_KEY: metadata, CHECKSUM_KEY: checksum(model, metadata)})
    return Policy(PolicyFile(model.SerializeToString(), "the exported policy")).file.content


def _model(network: Network) -> ModelProto:
    nodes, value = [], INPUT
    tensors: list[TensorProto] = []
    for index, (weight, bias) in enumerate(network.layers):
        if index:
            nodes.append(helper.make_node("Relu", [value], [value := f"hidden_{index}"]))
        names = [f"weight_{index}", f"bias_{index}"]
        tensors += map(numpy_helper.from_array, (weight.t().contiguous().numpy(), bias.numpy()), names)
        output = OUTPUT if index == len(network.layers) - 1 else f"linear_{index}"
        nodes.append(helper.make_node("Gemm", [value, *names], [value := output], transB=1))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, size))]
        for name, size in ((INPUT, network.sizes[0]), (OUTPUT, network.sizes[-1]))
    )
    graph = helper.make_graph(nodes, "dqn", inputs, outputs, tensors)
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, producer_name="bodqn", ir_version=IR_VERSION, opset_imports=opsets)
