from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from grouping import InputError, Locator, Tracker, locate_faces, read_image
from tests.portraits import IMAGES, error, grey, ground, paste

BADGE = cv2.resize(
    cv2.cvtColor(read_image(IMAGES / "patch.png"), cv2.COLOR_RGB2GRAY), (64, 64), interpolation=cv2.INTER_AREA
)


def show_face(frame, centre, angle=0):
    points = paste(frame, "astronaut.jpg", centre, angle=angle)
    return lambda face: error(face, points) < 0.15


def show_badge(frame, centre, angle=0):
    matrix = cv2.getRotationMatrix2D((31.5, 31.5), -angle, 1)
    matrix[:, 2] += centre.real - 31.5, centre.imag - 31.5
    cv2.warpAffine(BADGE, matrix, frame.shape[::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
    return lambda match: abs(complex(*match.center) - centre) < 4


@pytest.fixture(params=["face", "template"])
def kind(request):
    """What makes a tracker, and what paints its target and returns a check of a result."""
    if request.param == "face":
        return partial(Tracker, "face"), show_face
    return partial(Tracker, BADGE, scales=(0.8, 1.25)), show_badge


def ids(results):
    return [result.track_id for result in results]


def test_a_tilt_beyond_the_searched_range_is_followed(kind):
    new_tracker, show = kind
    tracker = new_tracker(angles=(-45, 45))
    for step in range(25):
        frame = ground()
        is_right = show(frame, complex(80 + 6 * step, 120), 8 * step)
        (found,) = tracker.update(frame)
        assert found.track_id == 1 and is_right(found)


@pytest.mark.parametrize("side", [1, -1, 1j, -1j])
def test_half_cover_is_followed(kind, side):
    new_tracker, show = kind
    tracker, (rows, columns) = new_tracker(), np.indices((240, 320))
    for step in range(20):
        frame, centre = ground(), complex(110 + 4 * step, 100 + 2 * step)
        is_right = show(frame, centre)
        covered = ((columns + 1j * rows - centre) / side).real > max(50 - 10 * step, 0)
        frame[covered] = ground()[::-1][covered]
        (found,) = tracker.update(frame)
        assert found.track_id == 1 and is_right(found)


def test_a_target_that_vanishes_is_lost_at_once_and_known_again(kind):
    new_tracker, show = kind
    tracker = new_tracker()
    for centre in [90 + 100j] * 3 + [None] * 40 + [230 + 150j] * 2:
        frame = ground()
        if centre:
            show(frame, centre)
        assert ids(tracker.update(frame)) == ([1] if centre else [])
        assert tracker.lost == (() if centre else (1,))


def test_a_target_that_walks_out_is_not_left_at_the_border(kind):
    new_tracker, show = kind
    tracker = new_tracker()
    for x in [*range(240, 400, 8), *range(400, 230, -8)]:
        frame = ground()
        show(frame, complex(x, 120))
        found = tracker.update(frame)
        assert all(abs(each.center[0] - x) < 12 and each.track_id == 1 for each in found)
        assert found if x < 270 else x < 345 or (not found and tracker.lost == (1,))


@pytest.mark.parametrize("name", ["astronaut.jpg", "portrait_1.jpg"])
def test_a_face_is_not_carried_off_by_what_hides_it(name):
    tracker = Tracker("face")
    for edge in range(0, 320, 8):
        frame = ground()
        paste(frame, name, 120 + 120j)
        frame[:, : edge + 1] = cv2.resize(read_image(IMAGES / "coins.png"), (320, 240))[:, -edge - 1 :]
        found = tracker.update(frame)
        assert found if edge <= 120 else edge < 220 or not found


def test_a_doubtful_find_is_not_held_by_its_looks():
    frame, model = ground(), Locator.shipped()
    show_face(frame, 120 + 120j)
    (face,) = locate_faces(frame)
    doubtful = replace(model, prior_odds=model.prior_odds - np.log(face.score / (1 - face.score)) + 1.5)
    trackers = Tracker(model), Tracker(doubtful)
    assert [ids(tracker.update(frame)) for tracker in trackers] == [[1], [1]]
    frame[:, :120] = 90
    assert [ids(tracker.update(frame)) for tracker in trackers] == [[1], []]


def test_two_that_pass_each_other_keep_their_ids(kind):
    new_tracker, show = kind
    tracker, seen = new_tracker(), set()
    for step in range(30):
        frame = ground()
        checks = show(frame, complex(60 + 7 * step, 70)), show(frame, complex(260 - 7 * step, 165))
        found = tracker.update(frame)
        seen.add(tuple(each.track_id for is_right in checks for each in found if is_right(each)))
    assert seen in ({(1, 2)}, {(2, 1)})


def test_a_face_that_passes_behind_another_gets_its_id_back():
    tracker, seen = Tracker("face"), set()
    for step in range(40):
        frame = ground()
        behind = paste(frame, "astronaut.jpg", complex(50 + 5.5 * step, 120))
        in_front = paste(frame, "portrait_1.jpg", complex(270 - 5.5 * step, 124))
        found = tracker.update(frame)
        if not 10 < step < 33:
            seen.add(
                tuple(f.track_id for points in (behind, in_front) for f in found if error(f, points) < 0.15)
            )
        assert set(ids(found)) <= {1, 2}
    assert seen in ({(1, 2)}, {(2, 1)})


def test_another_person_gets_a_new_id():
    tracker, frames = Tracker("face"), [ground() for _ in range(3)]
    paste(frames[0], "astronaut.jpg", 70 + 100j)
    paste(frames[2], "portrait_1.jpg", 240 + 130j)
    assert [ids(tracker.update(frame)) for frame in frames] == [[1], [], [2]]
    assert tracker.lost == (1,)


def test_a_newcomer_is_found_by_the_next_search(kind):
    new_tracker, show = kind
    tracker, frame = new_tracker(search_every=3), ground()
    show(frame, 70 + 100j)
    assert ids(tracker.update(frame)) == [1]
    show(frame, 240 + 130j)
    assert [ids(tracker.update(frame)) for _ in range(3)] == [[1], [1], [1, 2]]


def test_parts_are_counted_in_constant_memory_when_ids_are_not_reused():
    tracker, frame = Tracker("face", reuse_ids=False), ground(90, 90)
    paste(frame, "astronaut.jpg", 45 + 45j, 24)
    for part in range(1, 103):
        assert ids(tracker.update(frame)) == [part]
        for _ in range(32):
            tracker.update([[0]])
    assert tracker.lost == tuple(range(3, 103))


def test_several_templates_keep_their_labels():
    frame, eyes = ground(), grey("astronaut.jpg")[70:150, 185:265]
    show_badge(frame, 70 + 100j)
    frame[60:140, 200:280] = eyes
    tracker = Tracker({"badge": BADGE, "eyes": eyes}, scales=1)
    first, second = (tracker.update(np.roll(frame, shift, 1)) for shift in (0, 5))
    assert [(m.track_id, m.label) for m in first] == [(m.track_id, m.label) for m in second]
    assert {match.label for match in second} == {"badge", "eyes"}


def test_the_limit_on_faces_holds():
    tracker, frame = Tracker("face", max_faces=1, search_every=1), ground()
    paste(frame, "astronaut.jpg", 70 + 100j)
    tracker.update(frame)
    paste(frame, "portrait_1.jpg", 240 + 130j)
    assert ids(tracker.update(frame)) == [1]


@pytest.mark.parametrize(
    "options", [{"search_every": 0}, {"min_score": -1}, {"angles": (1, 0)}, {"rng": "a"}]
)
def test_a_bad_option_is_refused_before_the_first_frame(kind, options):
    with pytest.raises(InputError, match=next(iter(options))):
        kind[0](**options)


def test_an_unknown_word_is_refused():
    with pytest.raises(InputError, match="'face'"):
        Tracker("nose")
