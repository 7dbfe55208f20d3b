import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.robot import ROBOTS, Robot
from support import BURGER_POLICY, ROOT, edited_policy, require

STATE = [1.0, 0.4, 2.0, 3.5, 3.0, 0.8, 0.5, 0.3, 1.0, 2.0, 2.5, -0.7]


@pytest.mark.parametrize("name", ROBOTS)
def test_each_robot_has_a_shipped_policy_that_tensorrt_8_can_parse(name):
    file = Policy.load(name).file
    model = onnx.load_model_from_string(file.content)
    onnx.checker.check_model(model, full_check=True)
    assert Robot(**file.robot) == ROBOTS[name]
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (7, [13])
    assert {node.op_type for node in model.graph.node} == {"Gemm", "Relu"}
    assert [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim] == [1, 12]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "not a bodqn policy"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX file"),
        (lambda: BURGER_POLICY.read_bytes()[:5000], "damaged"),
        (lambda: onnx.helper.make_model(onnx.GraphProto(name="other")).SerializeToString(), "not a bodqn policy"),
        (lambda: edited_policy(lambda _, metadata: metadata.update(format_version=99)), "format version 99.*upgrade"),
        (lambda: edited_policy(lambda _, metadata: metadata.pop("scaling")), "metadata cannot be read"),
        (
            lambda: edited_policy(lambda model, _: setattr(model.graph.node[1], "op_type", "Tanh")),
            "does not give the Q",
        ),
        (lambda: edited_policy(lambda model, _: setattr(model.graph.node[1], "op_type", "Nope")), "cannot run it"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(content, cause):
    with pytest.raises(InputError, match=f"^bad.onnx: .*{cause}[^\n]*$"):
        Policy(PolicyFile(content(), "bad.onnx"))


def test_no_flipped_bit_changes_what_a_policy_does():
    content, rng = BURGER_POLICY.read_bytes(), np.random.default_rng(0)
    expected, refused = Policy.load(BURGER_POLICY).q_values(np.array(STATE)), 0
    for place in [*rng.integers(len(content), size=50), *rng.integers(600, size=100), *-rng.integers(1, 5000, 50)]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            policy = Policy(PolicyFile(bytes(damaged), "damaged"))
        except InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(policy.q_values(np.array(STATE)), expected)
    assert refused > 100


def test_the_robots_package_imports_neither_torch_nor_the_tuner():
    code = "import sys, bodqn_nav.navigator; print({'torch', 'bodqn_tuner'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_policy_runs_on_python_36(tmp_path):
    prefix = ROOT / ".venv-py36"
    if not (prefix / "ready").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        require(conda, "micromamba or conda, to test on Python 3.6")
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run([conda, "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.6", "pip"], check=True)
        packages = ["onnx==1.11.0", "onnxruntime==1.10.0"]
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
        (prefix / "ready").touch()
    code = f"""
import ctypes, os, sys, numpy, fake_gpu
from bodqn_nav.policy import Policy
assert sys.version_info[:2] == (3, 6)
def q_values(backend):
    return Policy.load('turtlebot3_burger', backend).q_values(numpy.array({STATE})).tolist()
on_cpu = q_values('auto')
os.environ['XDG_CACHE_HOME'] = sys.argv[1]
sys.modules['tensorrt'], ctypes.CDLL = fake_gpu.tensorrt('8.2.1.9'), lambda _: fake_gpu.Driver(b'NVIDIA Tegra X1')
print([on_cpu, q_values('tensorrt'), q_values('tensorrt')])
assert sys.modules['tensorrt'].builds == 1
"""
    for name in ("__init__", "node", "dqn_policy"):  # ROS is not there to import, so these are only parsed
        parse = "import ast, sys; ast.parse(open(sys.argv[1]).read())"
        subprocess.run(
            [prefix / "bin/python", "-c", parse, ROOT / f"src/bodqn_nav/bodqn_nav/nodes/{name}.py"], check=True
        )
    paths = {"PYTHONPATH": f"{ROOT / 'src/bodqn_nav'}:{ROOT / 'tests'}"}
    values = json.loads(subprocess.check_output([prefix / "bin/python", "-Bc", code, tmp_path], env=paths))
    np.testing.assert_allclose(values, 3 * [Policy.load(BURGER_POLICY).q_values(np.array(STATE))], atol=1e-5)
