"""Reading a policy file's network back, to train it further."""

import onnx
import torch
from onnx import numpy_helper

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents.network import Network


def network_of(file: PolicyFile) -> Network:
    stored = [numpy_helper.to_array(t) for t in onnx.load_model_from_string(file.content).graph.initializer]
    weights, biases = stored[::2], stored[1::2]
    try:
        network = Network([weights[0].shape[1], *map(len, biases)])
        for (weight, bias), stored_weight, stored_bias in zip(network.layers, weights, biases, strict=True):
            weight.copy_(torch.tensor(stored_weight.T))
            bias.copy_(torch.tensor(stored_bias))
        if file.is_reproduced_by(lambda inputs: network(torch.from_numpy(inputs)).numpy()):
            return network
    except (IndexError, RuntimeError, TypeError, ValueError):
        pass
    raise InputError(f"{file.name}: its network is not one that the DQN can go on training")
