"""Show a study's policy in the terminal, beside the map and above what the agent sees: `show.py DIR`."""

import sys
from pathlib import Path

import onnxruntime

from bodqn_nav.errors import InputError
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.config_files import load
from grid_world import EMPTY, MOVES

ARROWS = "↑→↓←"


def show(folder):
    env = load(TrainConfig, folder / "best.yaml", {}).environment.make().unwrapped
    session = onnxruntime.InferenceSession((folder / "policy.onnx").read_bytes())
    env.reset()

    def preferred(place):
        return session.run(None, {"observation": env.observe(place)[None]})[0].argmax()

    def arrow(place):
        entity = env.entities.get(env.tiles[place])
        return " " if entity and entity.kind in ("wall", "end") else ARROWS[preferred(place)]

    for row, line in enumerate(env.render().splitlines(), env.margin):
        print(line, "".join(arrow((row, env.margin + column)) for column in range(len(line))), sep="   ")
    print("", *map("".join, env.view(env.place)), "", sep="\n")
    print(f"Preferred action: {list(MOVES)[preferred(env.place)]}\n{EMPTY} Empty tile")
    for entity in env.legend.entities:
        print(entity.symbol, entity.name)


if __name__ == "__main__":
    try:
        show(Path(sys.argv[1]))
    except (IndexError, InputError, OSError) as error:
        sys.exit(__doc__ if isinstance(error, IndexError) else str(error))
