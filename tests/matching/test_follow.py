import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from grouping import Template, locate
from grouping.matching import Follower
from tests.reference.matching import bracket, glyph, noisy, paste


@pytest.fixture
def ground(coffee):
    return cv2.cvtColor(coffee, cv2.COLOR_RGB2GRAY).astype(float)


def test_it_follows_through_a_full_turn_and_half_cover(head, ground):
    template, follower = Template(head), None
    for step in range(20):
        x, y, angle, scale = 150 + 15 * step, 200 + 40 * math.sin(step / 3), 20 * step, 1 + step / 60
        frame = paste(ground.copy(), np.ones(head.shape), head, x, y, angle, scale)
        if 6 <= step < 14:
            frame[:, int(x) :] = ground[::-1, int(x) :]
        if follower is None:
            follower = Follower(template, replace(locate(template, frame, angles=(-10, 10))[0], track_id=7))
        match = follower.follow(noisy(frame, seed=step))
        assert match.center == pytest.approx((x, y), abs=0.5) and match.track_id == 7
        assert abs(math.remainder(match.angle - angle, 360)) < 0.5


def test_a_target_that_leaves_is_lost_until_it_returns(head, ground):
    frame, template = paste(ground.copy(), np.ones(head.shape), head, 300, 200), Template(head)
    follower = Follower(template, locate(template, frame)[0])
    assert [follower.follow(other) for other in (ground, np.zeros((400, 600)), np.eye(9))] == [None] * 3
    assert follower.follow(frame).center == pytest.approx((300, 200), abs=0.2)


@pytest.mark.parametrize("shape", [bracket(60), glyph("plus", 60)])
def test_it_keeps_to_its_own_among_twins_and_counts_whole_turns(shape):
    def frame(step):
        image = np.full((160, 400), 220.0)
        for x in (80, 145, 210):
            paste(image, shape, 40, x + 12 * step, 80, 15 * step)
        return noisy(image)

    template = Template(220 - 180 * shape)
    follower = Follower(template, locate(template, frame(0), region=(130, 60, 30, 40))[0])
    for step in range(1, 9):
        match = follower.follow(frame(step))
        assert (match.center[0], match.angle) == pytest.approx((145 + 12 * step, 15 * step), abs=1)
