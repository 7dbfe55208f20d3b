import json

import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from bodqn_tuner.worlds.tasks import TASKS
from support import BURGER_POLICY, ROOT, bodqn, data, write_map


def test_json_is_all_that_is_printed():
    scores = json.loads(bodqn("evaluate", BURGER_POLICY, "--episodes", 2, "--json", check=True).stdout)
    assert (scores["episodes"], list(scores["tasks"])) == (8, list(TASKS))
    for part in (scores, *scores["tasks"].values()):
        assert part["success_rate"] + part["collision_rate"] + part["timeout_rate"] == pytest.approx(1)
        assert 0 < part["spl"] <= part["success_rate"]


@pytest.mark.parametrize("kind", ["--map", "--world"])
def test_episodes_in_ones_own_place_are_drawn_and_animated(tmp_path, run, kind):
    place = write_map(tmp_path, np.full((90, 90), 254)) if kind == "--map" else ROOT / "examples/world.yaml"
    picture, animation = tmp_path / "a.png", tmp_path / "a.gif"
    table = run("evaluate", BURGER_POLICY, kind, place, "--episodes", 2, "--picture", picture, "--animation", animation)
    assert place.name in table
    with Image.open(picture) as still, Image.open(animation) as film:
        assert (np.ptp(np.asarray(still)) > 0, film.n_frames > 20) == (True, True)


@pytest.mark.parametrize(("bag", "scans"), [("tb3_lds02_a", 555), ("neato/person_follower_demo.bag", 196)])
def test_real_recordings_replay_with_no_scan_rejected(run, bag, scans):
    summary = json.loads(run("replay", data(f"scans/{bag}"), "--json"))
    assert (summary["scans"], summary["rejected_scans"]) == (scans, 0)
    assert sum(count for status, count in summary["statuses"].items() if status.startswith("driving")) > 0.8 * scans


def test_a_replay_is_shown_as_a_table_and_a_picture(tmp_path, run):
    assert "would go" in run("replay", data("scans/tb3_lds02_a"), "--picture", tmp_path / "a.svg")
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_a_bag_with_two_lidars_asks_which(refusal):
    assert "choose one with --scan" in refusal("replay", data("scans/hokuyo/scans_demo.bag"))


def test_a_bag_with_no_scans_and_a_file_that_is_no_bag_get_their_causes(tmp_path, refusal):
    types, kind = get_typestore(Stores.ROS1_NOETIC), "std_msgs/msg/String"
    with Writer(tmp_path / "talk.bag") as writer:
        connection = writer.add_connection("/chatter", kind, typestore=types)
        writer.write(connection, 1, types.serialize_ros1(types.types[kind]("hello"), kind))
    assert "holds no LaserScan" in refusal("replay", tmp_path / "talk.bag")
    (tmp_path / "junk.bag").write_bytes(b"junk")
    assert "cannot be read as a ROS bag" in refusal("replay", tmp_path / "junk.bag")
