import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.robot import BURGER
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.maps import read_map
from bodqn_tuner.worlds.places import map_place
from support import data, write_map

SHADES = np.array([[0, 89, 90], [128, 205, 206], [254, 255, 0]])
CELLS = [[0, 0, 100], [-1, -1, 0], [100, 100, -1]]
"""By hand: the bottom row first; occupied from 0.65, which is shade 89; free up to 0.196, which is shade 206."""


def courses(path, count=20):
    return [draw_course(map_place(path), BURGER, Split.TEST, 0, index) for index in range(count)]


@pytest.mark.parametrize("name", ["map.pgm", "map.png", "map.bmp"])
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("negate", [0, 1])
def test_every_format_gives_the_same_cells(tmp_path, name, colour, negate):
    pixels = 255 - SHADES if negate else SHADES
    path = write_map(tmp_path, np.dstack([pixels] * 3) if colour else pixels, name, negate=negate)
    assert read_map(path).cells.tolist() == CELLS


def test_scale_mode_grades_the_cells_between_the_thresholds(tmp_path):
    pixels = np.dstack([[[0, 102, 153, 255, 255]], [[255, 255, 255, 255, 0]]])
    path = write_map(tmp_path, pixels, "map.png", mode="scale", free_thresh=0.2, occupied_thresh=0.7)
    assert read_map(path).cells.tolist() == [[100, 80, 40, 0, -1]]


def test_an_origin_with_a_yaw_leaves_the_cells_as_they_are(tmp_path):
    loaded = read_map(write_map(tmp_path, SHADES, origin=[-2, 3, 3.14]))
    assert (loaded.cells.tolist(), loaded.origin) == (CELLS, (-2, 3, 3.14))


def test_nav2s_own_test_map_is_the_same_in_each_format(tmp_path):
    source = data("maps/nav2_testmap")
    cells = []
    for kind in ("png", "pgm", "bmp"):
        text = (source / "testmap.yaml").read_text().replace("testmap.png", str(source.resolve() / f"testmap.{kind}"))
        (tmp_path / "map.yaml").write_text(text)
        cells.append(read_map(tmp_path / "map.yaml").cells.tolist())
    assert cells[0] == cells[1] == cells[2]
    assert set(np.ravel(cells)) == {0, 100}


@pytest.mark.parametrize("image", ["/home/someone/maps/map.pgm", r"C:\maps\map.pgm", "./map.pgm"])
def test_an_image_path_from_another_computer_loads(tmp_path, image):
    assert read_map(write_map(tmp_path, SHADES, image=image)).cells.tolist() == CELLS


def test_unknown_grey_under_a_loose_threshold_gets_no_start_goal_or_path(tmp_path):
    pixels = np.full((200, 200), 205)
    pixels[20:180, 20:60] = pixels[140:180, 20:180] = 254  # an L with no wall about it
    for course in courses(write_map(tmp_path, pixels, free_thresh=0.25)):
        corners = course.shortest_path()
        points = np.vstack([course.starts[:, :2], *np.linspace(corners[:-1], corners[1:], 50)])
        columns, rows = (points / 0.05).astype(int).T
        assert np.all(pixels[::-1][rows, columns] == 254)


def test_no_episode_joins_parts_that_do_not_connect(tmp_path):
    pixels = np.full((160, 200), 254)
    pixels[:, 100] = 0
    pixels[80:84, 100] = 254  # too narrow for the robot
    drawn = courses(write_map(tmp_path, pixels))
    assert {course.goal[0] < 5 for course in drawn} == {True, False}
    assert all(np.all((course.starts[:, 0] < 5) == (course.goal[0] < 5)) for course in drawn)


@pytest.mark.parametrize(
    ("pixels", "keys", "cause"),
    [
        (SHADES, {"image": "other.pgm"}, "other.pgm: No such file"),
        (SHADES, {"image": "map.yaml"}, "image map.yaml: cannot identify"),
        (SHADES, {"resolution": 0}, "resolution"),
        (SHADES, {"resolution": 100}, "wider than the limit"),
        (SHADES, {"origin": [0, 0]}, "origin"),
        (SHADES, {"free_thresh": 0.9}, "free_thresh should be less"),
        (np.zeros((5, 5)), {}, "no free cell"),
        (np.zeros((5001, 5000)), {}, "limit of 25,000,000 pixels"),
    ],
)
def test_a_broken_map_gets_one_line(tmp_path, pixels, keys, cause):
    with pytest.raises(InputError, match=f"map.yaml: .*{cause}[^\n]*$"):
        read_map(write_map(tmp_path, pixels, **keys))


def test_every_published_map_loads():
    paths = sorted(data("maps").glob("*/*.yaml"))
    assert len(paths) >= 8
    assert all((read_map(path).cells == 0).any() for path in paths)
