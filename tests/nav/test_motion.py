import numpy as np
import pytest

from bodqn_nav.motion import Motion, Order
from bodqn_nav.robot import BURGER
from bodqn_nav.status import Status
from support import room, scan

ORIGIN, OPEN, FORWARD = (0.0, 0.0, 0.0), scan(room(2.0)), np.array(BURGER.actions[:1])


@pytest.fixture
def motion():
    motion = Motion(BURGER)
    motion.take_scan(1, OPEN, ORIGIN, 10.0)
    return motion


@pytest.mark.parametrize(("delay", "drives"), [(0.0, True), (0.25, True), (0.35, False)])
def test_an_actions_age_counts_from_when_its_scan_was_received(motion, delay, drives):
    motion.take_order(Order(1, Status.DRIVING, FORWARD), 10.0 + delay)
    assert (motion.poll(10.0 + delay, True).linear > 0) == drives


def test_an_action_that_overtakes_its_scan_waits_for_it(motion):
    motion.take_order(Order(2, Status.DRIVING, FORWARD), 10.1)
    assert motion.poll(10.1, True).linear == 0
    motion.take_scan(2, OPEN, ORIGIN, 10.11)
    assert motion.poll(10.11, True).linear > 0


def test_an_action_that_a_stop_has_overtaken_is_dropped(motion):
    motion.take_scan(2, OPEN, ORIGIN, 10.1)
    motion.take_order(Order(2, Status.IDLE, FORWARD), 10.11)
    motion.take_order(Order(1, Status.DRIVING, FORWARD), 10.12)
    assert motion.poll(10.12, True) == (0, 0, Status.IDLE)


def test_a_new_obstacle_stops_the_robot_even_if_no_action_follows(motion):
    motion.take_order(Order(1, Status.DRIVING, FORWARD), 10.0)
    motion.take_scan(2, scan(room(cylinders=[(0.19, 0, 0.05)])), ORIGIN, 10.1)
    assert motion.poll(10.1, True) == (0, 0, Status.BLOCKED)


@pytest.mark.parametrize("seed", range(5))
def test_in_any_order_of_events_the_robot_moves_only_on_a_fresh_scan_and_a_fresh_action(seed):
    motion, rng, now, scans, acted_at, moved = Motion(BURGER), np.random.default_rng(seed), 0.0, [-9.0], -9.0, 0
    for _ in range(1000):
        now += rng.exponential(0.06)
        if rng.random() < 0.4:
            motion.take_scan(len(scans), OPEN, (0.01 * len(scans), 0, 0), now)
            scans.append(now)
        elif rng.random() < 0.6:
            motion.take_order(Order(len(scans) - rng.integers(1, 5), Status.DRIVING, FORWARD), acted_at := now)
        if motion.poll(now, True).linear:
            moved += 1
            assert now - min(scans[-1], acted_at) <= 0.45
    assert moved > 100
