import ctypes
import sys

import numpy as np
import pytest

import fake_gpu
from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.policy import Policy, cuda, engines
from bodqn_nav.policy.file import PolicyFile
from support import BURGER_POLICY, edited_policy, random_states, require


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "bodqn" / "engines"


@pytest.fixture
def real():
    try:
        return engines.import_tensorrt()
    except Unavailable:
        require(False, "TensorRT-RTX")


@pytest.fixture(params=["8.2.1.9", "11.1.0"])
def fake(request, monkeypatch):
    trt, load = fake_gpu.tensorrt(request.param), ctypes.CDLL
    trt.driver = fake_gpu.Driver(b"NVIDIA Tegra X1")
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    monkeypatch.setattr(ctypes, "CDLL", lambda name, **more: trt.driver if name == cuda.LIBRARY else load(name, **more))
    return trt


def test_a_real_engine_is_built_and_no_damage_to_its_cached_copy_goes_unseen(real):
    file, rng = PolicyFile.read(BURGER_POLICY), np.random.default_rng(0)
    engine = engines.build(real, real.Logger(real.Logger.ERROR), file)
    assert len(engine) > 0.9 * len(file.content)
    cached = engines.CachedEngine(real, "a GPU", file)
    assert cached.read() is None
    assert cached.write(engine)
    assert cached.read() == engine
    whole = cached.path.read_bytes()
    for place in [0, 31, 32, *rng.integers(len(whole), size=10)]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            cached.path.write_bytes(damaged)
            assert cached.read() is None


def test_a_network_that_the_real_parser_refuses_gets_one_line(real):
    file = PolicyFile(edited_policy(lambda model, _: setattr(model.graph.node[1], "op_type", "Nope")), "bad.onnx")
    with pytest.raises(InputError, match=r"^bad.onnx: TensorRT cannot read it: [^\n]+$"):
        engines.build(real, real.Logger(real.Logger.INTERNAL_ERROR), file)


def test_an_engine_gives_the_q_values_and_is_built_once_for_each_policy_version_and_gpu(fake, cache):
    policy, reference = Policy.load(BURGER_POLICY, "auto"), Policy.load(BURGER_POLICY)
    assert policy.backend == f"tensorrt {fake.__version__} on the NVIDIA Tegra X1, with a new engine"
    for state in random_states(20):
        np.testing.assert_allclose(policy.q_values(state), reference.q_values(state), atol=1e-5)
    assert Policy.load(BURGER_POLICY, "tensorrt").backend.endswith("a cached engine")
    assert fake.builds == 1
    Policy.load("turtlebot3_waffle_pi", "tensorrt")
    fake.driver.name = b"Orin"
    Policy.load(BURGER_POLICY, "tensorrt")
    fake.__version__ += ".1"
    Policy.load(BURGER_POLICY, "tensorrt")
    assert fake.builds == len(list(cache.iterdir())) == 4


@pytest.mark.parametrize("fault", ["cut short", "does not load", "of another policy"])
def test_a_bad_engine_is_replaced(fake, fault):
    file = PolicyFile.read(BURGER_POLICY)
    cached = engines.CachedEngine(fake, "NVIDIA Tegra X1", file)
    other = engines.build(fake, None, PolicyFile.read("turtlebot3_waffle_pi"))
    cached.write(b"from before an upgrade" if fault == "does not load" else other)
    if fault == "cut short":
        cached.path.write_bytes(cached.path.read_bytes()[:1000])
    assert Policy(file, "tensorrt").backend.endswith("a new engine")
    assert Policy(file, "tensorrt").backend.endswith("a cached engine")


@pytest.mark.parametrize("error", [0.01, np.nan])
def test_an_engine_that_gives_wrong_values_is_refused(fake, error):
    fake.error = error
    with pytest.raises(InputError, match=r"does not give the Q-values.*tensorrt"):
        Policy.load(BURGER_POLICY, "auto")


def test_a_cache_that_cannot_be_written_costs_only_time(fake, cache):
    cache.parent.write_text("a file in the folder's place")
    assert Policy.load(BURGER_POLICY, "tensorrt").backend.endswith("cannot keep")


@pytest.mark.parametrize(
    ("module", "name", "value", "cause"),
    [
        (engines, "MODULES", ("absent",), "TensorRT is not installed"),
        (cuda, "LIBRARY", "absent.so", "no NVIDIA driver"),
    ],
)
def test_auto_falls_back_and_says_why_but_a_named_back_end_does_not(real, monkeypatch, module, name, value, cause):
    monkeypatch.setattr(module, name, value)
    backend = Policy.load(BURGER_POLICY, "auto").backend
    assert (backend.startswith("ONNX Runtime"), cause in backend) == (True, True)
    with pytest.raises(InputError, match=cause):
        Policy.load(BURGER_POLICY, "tensorrt")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=f"{cause}.*ONNX Runtime is not installed"):
        Policy.load(BURGER_POLICY, "auto")


def test_on_a_gpu_the_engine_chooses_the_actions_that_onnx_runtime_does(real):
    try:
        cuda.Gpu()
    except Unavailable as reason:
        pytest.skip(f"needs a GPU: {reason}")
    engine, reference = Policy.load(BURGER_POLICY, "tensorrt"), Policy.load(BURGER_POLICY)
    ours, theirs = (np.array([policy.q_values(s) for s in random_states(10_000)]) for policy in (engine, reference))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    clear = np.diff(np.sort(theirs)[:, -2:])[:, 0] > 1e-5  # a tie within rounding may go either way
    assert clear.mean() > 0.99
    np.testing.assert_array_equal(ours.argmax(1)[clear], theirs.argmax(1)[clear])
