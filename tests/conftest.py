import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy and PyTorch load: the tests run in parallel

import pytest

from bodqn_nav.navigator import Navigator
from bodqn_tuner.cli import main
from support import BURGER_POLICY


@pytest.fixture
def navigator():
    return Navigator.load(BURGER_POLICY)


@pytest.fixture
def run(capsys):
    """Run the command in this process, and return what it printed."""

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail as a user's mistake does, and return its one line."""

    def refusal(*arguments):
        assert main(list(map(str, arguments))) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1), err
        return err

    return refusal
