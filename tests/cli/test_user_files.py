"""Every kind of file that users write: as they really save it, mangled at random, and built to be costly."""

import contextlib
import importlib.util
import os
import random
import re
import shutil

import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.trials import read_targets
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.yaml_files import read_yaml
from support import ROOT, write_map

ROUNDS = int(os.environ.get("BODQN_FUZZ_ROUNDS", 60))
TRAINING = """\
seed: 10
budget: {steps: 1000000}
environment:
  map: map.yaml
  tasks: [simple_maze]
  reward: {collision: 0.5}
learner:
  learning_rate: 0.0003
  double: true
"""
WORDS = [
    "", "~", "[]", "{}", "[[]]", "[1, 2]", "{a: 1}", "{1: 2}", "{[1]: 2}", "true", "no", "0", "-1", "0.5", "1e999",
    "1e308", "1e-320", ".nan", "-.inf", "9" * 400, "0x", "0o8", "_", "1,5", "1:30", "2027-01-04", "2027-13-45", "=",
    "é", "\0", '"\\0"', '"\\ud800"', "~nobody-here/x.yaml", "x" * 300, ".", "/", "x.py:f", ":", "a:b", "*a", "&a [*a]",
    "!!int ''", "!!bool x", "!!binary eA==", "!!set {a}", "!!omap [a: 1, a: 2]", "!!timestamp x", "!!map x", "<<",
]  # fmt: skip


def grid(folder):
    spec = importlib.util.spec_from_file_location("grid_world", ROOT / "examples/grid_world/grid_world.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    world = module.GridWorld(folder / "maze.txt", folder / "legend.json")
    return world.map.tolist(), world.legend.model_dump(), world.reset()[0].tolist(), world.step(1)[1]


def config(model, name):
    return lambda folder: load(model, folder / name, {}).identity()


def goals(folder):
    return read_targets(folder / "goals.csv", "odom")


READERS = {
    **dict.fromkeys(["study.yaml", "world.yaml", "robot.yaml"], config(TuneConfig, "study.yaml")),
    **dict.fromkeys(["training.yaml", "map.yaml", "map.pgm"], config(TrainConfig, "training.yaml")),
    **dict.fromkeys(["maze.txt", "legend.json"], grid),
    "grid.yaml": config(TuneConfig, "grid.yaml"),
    "reward.yaml": config(TuneConfig, "reward.yaml"),
    "goals.csv": goals,
}
TEXTS = [name for name in READERS if name != "map.pgm"]
COMMENTED = [name for name in TEXTS if name.endswith((".yaml", ".csv"))]


def fill(folder):
    shutil.copytree(ROOT / "examples/grid_world", folder)
    (folder / "study.yaml").rename(folder / "grid.yaml")
    for name in ("study.yaml", "world.yaml", "robot.yaml", "reward.yaml", "reward.py"):
        shutil.copy(ROOT / "examples" / name, folder)
    write_map(folder, np.pad(np.full((40, 40), 254), 2))
    (folder / "training.yaml").write_text(TRAINING)
    (folder / "goals.csv").write_text("x, y, yaw\n1.5, 0.25, 0.5\n-2, 10\n")
    return folder


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "Zoë's rez-de-chaussée (2) #1 [50%]")


def respelled(spell):
    """Change each number that stands alone, with a point or in the millions."""
    number = re.compile(r"(?<![\w.-])(\d+\.\d+|\d{7,})(?![\w.])")
    return lambda text: number.sub(lambda found: spell(found[0]), text).encode()


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "padded": lambda text: ("\n" + text.replace("\n", "  \n") + "\n\n").encode(),
    "unended": lambda text: text.rstrip().encode(),
    "tabs in JSON": lambda text: (text.replace("  ", "\t").replace(": ", ":\t") if text[0] == "{" else text).encode(),
    "exponent": respelled(lambda number: f"{float(number):E}"),
    "signed": respelled(lambda number: f"+{number}"),
    "bare point": respelled(lambda number: number.removeprefix("0")),
    "zero in front": respelled(lambda number: f"0{number}"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, folder, name):
    clean, text = READERS[name](fill(tmp_path / "plain")), (folder / name).read_text()
    for form, save in FORMS.items():
        (folder / name).write_bytes(save(text))
        assert READERS[name](folder) == clean, form


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_gives_the_same_result_or_is_named_as_the_cause(folder, name, encoding):
    clean, text = READERS[name](folder), (folder / name).read_text()
    (folder / name).write_text("# café\n" * (name in COMMENTED) + text, encoding)
    try:
        assert READERS[name](folder) == clean
    except InputError as error:
        assert re.search(rf"{name}.*UTF-8", str(error))  # noqa: PT017


@pytest.mark.parametrize(
    ("name", "clean", "typed"),
    [
        ("training.yaml", "0.0003", "0,0003"),
        ("training.yaml", "1000000", "1,000,000"),
        ("training.yaml", "1000000", "1.000.000"),
        ("training.yaml", "1000000", "100.000"),
        ("training.yaml", "1000000", "1M"),
        ("training.yaml", "collision: 0.5", "collision: 0,5"),
        ("training.yaml", "collision: 0.5", "collision:0.5"),
        ("study.yaml", "[0.93, 0.99]", "[0,93, 0,99]"),
        ("study.yaml", "[50, 2000]", "[50, 2,000]"),
        ("study.yaml", "[50, 2000]", "[1, 2.000]"),
        ("grid.yaml", "2048, 4096", "2,048, 4,096"),
        ("world.yaml", "[0, 0, 6, 4]", "[0, 0, 6,4]"),
        ("world.yaml", "yaw: 0.5", "yaw: 90"),
        ("robot.yaml", "0.18", "18"),
        ("map.yaml", "0.05", "0,05"),
        ("goals.csv", "-2, 10", "-2,5 10"),
        ("goals.csv", "-2, 10", "-2,5;1,5"),
    ],
)
def test_a_number_that_could_be_misread_is_refused(folder, name, clean, typed):
    (folder / name).write_text((folder / name).read_text().replace(clean, typed))
    with pytest.raises(InputError, match=name):
        READERS[name](folder)


def test_a_map_is_read_again_when_only_its_image_has_changed(folder):
    before, image = READERS["map.pgm"](folder), folder / "map.pgm"
    image.write_bytes(image.read_bytes().replace(b"\xfe", b"\0", 1))
    os.utime(image, (0, 0))
    assert READERS["map.pgm"](folder) != before


def mangled(content, rng):
    uncommented = re.sub(rb"#.*", lambda found: b" " * len(found[0]), content)
    words = list(re.finditer(rb"[\w.+-]+|\[[^\[\]]*\]|\{[^{}]*\}", uncommented))
    start, end = rng.choice(words).span()
    lines, other = content.splitlines(keepends=True), rng.choice(words)[0]
    rng.shuffle(lines)
    return rng.choice(
        [
            *(content[:start] + rng.choice(WORDS).encode() + content[end:] for _ in range(8)),
            content[:start] + other + content[end:],
            content[:start] + rng.randbytes(2) + content[start:],
            content[: rng.randrange(len(content))],
            b"".join(lines[1:]),
        ]
    )


@pytest.mark.parametrize("name", READERS)
def test_a_mangled_file_is_read_or_refused_as_a_users_mistake(folder, name):
    content, rng, refused = (folder / name).read_bytes(), random.Random(name), 0
    for _ in range(ROUNDS):
        (folder / name).write_bytes(mangled(content, rng))
        refused += 1
        with contextlib.suppress(InputError, OSError):  # the command prints either as one line
            READERS[name](folder)
            refused -= 1
    assert refused > ROUNDS / 4


def doubling(first, step):
    return f"a0: &a0 {first}\n" + "".join(f"a{i + 1}: &a{i + 1} {step.replace('@', f'*a{i}')}\n" for i in range(40))


@pytest.mark.parametrize(
    "text",
    [
        doubling("[x]", "[@, @]"),
        doubling("{x: 1}", "{<<: [@, @]}"),
        doubling("[x]", "[@, @]") + "? *a40\n: 1",
        doubling("[x]", "{x: @, y: @}"),
        "a: &a [*a]",
        "a: " + "[" * 100_000,
        "a: " + "x" * 300_000,
        f"a: &a {'x' * 200_000}\nb: [{'*a, ' * 10_000}]",
    ],
    ids=["aliases", "merges", "key", "values", "cycle", "nesting", "size", "long aliases"],
)
def test_yaml_that_is_built_to_be_costly_is_refused(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match="limit"):
        read_yaml(tmp_path / "study.yaml")
