import math
from types import SimpleNamespace

import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.trials import Table, Target, Trial, finished, read_targets

A, B = Target("", 1.0, -0.25, 0.0), Target("", 0.002, 3.0, 4.5)


def row(target, outcome="REACHED"):
    return Trial(1, target, 0.0).row(outcome, 1.0)


def test_a_row_sums_its_steps():
    trial = Trial(7, Target("=cmd()", 3.0, 4.0, 0.0), 10.0)
    for x, y, status, clearance, latency in [
        (0, 0, "DRIVING", 0.5, 0.004),
        (3, 0, "SHIELDED", 0.125, 0.010),
        (3, 4, "DRIVING", math.inf, math.nan),
        (90, 4, "ODOMETRY_JUMP", 0.3, 0.002),
    ]:
        trial.add(SimpleNamespace(x=x, y=y, status=status, clearance=clearance, latency=latency, policy="-p.onnx 12"))
    cells = trial.row("ODOMETRY_JUMP", 12.5)
    del cells["started"]
    assert cells == {
        **{"trial": "7", "frame": "'=cmd()", "x": "3.000", "y": "4.000", "yaw": "0.000", "outcome": "ODOMETRY_JUMP"},
        **{"seconds": "2.50", "path_m": "7.000", "least_clearance_m": "0.125", "steps": "4", "overrides": "1"},
        **{"latency_median_ms": "4.0", "latency_max_ms": "10.0", "policy": "'-p.onnx 12"},
    }


@pytest.mark.parametrize(
    "content",
    [
        b"1, -0.25\n0.002, 3, 4.5\n",
        b'\xef\xbb\xbf"X","Y","Yaw"\r\n1,-0.25,\r\n2e-3,3.0,4.5\r\n,,\r\n',
        b"# caf\xe9\r1\t-.25  # the door\r\r  +0.002 3 4.5",
    ],
)
def test_a_list_of_goals_reads_as_people_save_it(tmp_path, content):
    (tmp_path / "goals").write_bytes(content)
    assert read_targets(tmp_path / "goals", "") == [A, B]


@pytest.mark.parametrize(
    "line", ["1", "1,5 2", "1,5;2,0", "1 2 90", "1 2 0 4", "nan 1", "1,,2", "y,x", "1 inf", "#DIV/0!,2", "#N/A,2"]
)
def test_an_unclear_goal_is_refused_by_its_line(tmp_path, line):
    (tmp_path / "goals").write_text(f"1 2\n{line}")
    with pytest.raises(InputError, match="line 2: should be"):
        read_targets(tmp_path / "goals", "")


def test_a_list_resumes_after_its_last_conclusive_row():
    turned = B._replace(yaw=B.yaw - math.tau)
    rows = [
        row(B),
        row(A, "UNREACHABLE"),
        row(A._replace(x=5.0)),
        row(B, "CANCELLED"),
        row(turned),
        row(A, "INTERRUPTED"),
    ]
    assert finished([A, B, A], rows) == [rows[1], rows[4]]


def test_a_table_keeps_added_notes_and_outlives_a_torn_row(tmp_path):
    table = Table(tmp_path)
    table.append(row(A))
    header, first = table.path.read_text().splitlines()
    table.path.write_bytes(f'\ufeffnotes,{header}\r\n"hit a chair,\nsoftly",{first}\r\n,2,2027'.encode())
    table.append(row(B))
    assert [(r["notes"], r["y"]) for r in table.rows()] == [("hit a chair,\nsoftly", "-0.250"), ("", "3.000")]
    table.path.write_text(header.replace(",", ";"))
    with pytest.raises(InputError, match="separated by commas"):
        table.append(row(B))
