"""The time from a state to its Q-values, in each back end that this computer has. It runs on Python 3.6 too."""

import time

import numpy as np

from bodqn_nav.errors import Unavailable
from bodqn_nav.policy import Policy

STATES = np.random.RandomState(0).uniform([0.1] * 11 + [-3.14], [3.5] * 10 + [6, 3.14], (10000, 12)).astype(np.float32)

for backend in ("onnxruntime", "tensorrt"):
    try:
        policy = Policy.load("turtlebot3_burger", backend)
    except Unavailable as reason:
        print(f"{backend}: not run: {reason}")
        continue
    seconds = []
    for state in STATES:
        began = time.perf_counter()
        policy.q_values(state)
        seconds.append(time.perf_counter() - began)
    print("{}: median {:.0f} us, 99% {:.0f} us".format(policy.backend, *1e6 * np.percentile(seconds, [50, 99])))
