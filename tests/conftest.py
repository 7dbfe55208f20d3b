import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy and PyTorch load: the tests run in parallel

import pytest

from bodqn_nav.navigator import Navigator
from support import BURGER_POLICY


@pytest.fixture
def navigator():
    return Navigator.load(BURGER_POLICY)
