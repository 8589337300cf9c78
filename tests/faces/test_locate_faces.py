import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from grouping import InputError, Locator, locate_faces, read_image
from tests.portraits import POINTS, error, grey, ground, paste


@pytest.mark.parametrize("name", POINTS)
def test_a_photo_gives_its_one_face(images, name):
    (face,) = locate_faces(read_image(images / name))
    assert error(face, np.array(POINTS[name])) < 0.05
    assert face.score > 0.9
    assert face.mouth_left[0] < face.mouth[0] < face.mouth_right[0]
    for part in "left_eye", "right_eye", "mouth":
        for left, top, width, height in face.regions[part], face.regions["face"]:
            assert left < face.points[part][0] < left + width and top < face.points[part][1] < top + height


@pytest.mark.parametrize("angle", [-45, -15, 20, 45])
@pytest.mark.parametrize("eye_distance", [20, 33, 70])
def test_the_default_range_is_covered(angle, eye_distance):
    frame = ground()
    points = paste(frame, "portrait_1.jpg", 150 + 125j, eye_distance, angle)
    (face,) = locate_faces(frame)
    assert error(face, points) < 0.1
    assert face.angle == pytest.approx(angle, abs=5)


@pytest.mark.parametrize("angle", [-170, -100, 75, 135, 180])
def test_other_angles_are_found_only_on_request(angle):
    frame = ground()
    points = paste(frame, "astronaut.jpg", 150 + 125j, angle=angle)
    assert locate_faces(frame) == []
    for angles in (-180, 180), angle, (angle + 350, angle + 370):
        (face,) = locate_faces(frame, angles=angles)
        assert error(face, points) < 0.1


def test_small_faces_are_found_only_on_request():
    frame = ground()
    points = paste(frame, "portrait_1.jpg", 150 + 125j, 10)
    assert locate_faces(frame) == []
    (face,) = locate_faces(frame, min_eye_distance=10)
    assert error(face, points) < 0.15


@pytest.mark.parametrize("eye_distance", [40, 600])
def test_a_face_that_fills_the_frame(eye_distance):
    frame = np.zeros((2 * eye_distance, 2 * eye_distance), np.uint8)
    points = paste(frame, "portrait_1.jpg", eye_distance * (1 + 0.85j), eye_distance)
    (face,) = locate_faces(frame)
    assert error(face, points) < 0.1


def test_a_crowd_gives_every_face_once_whatever_the_threads():
    tile = ground(90, 90)
    points = paste(tile, "astronaut.jpg", 45 + 45j, 26)
    crowd, threads = np.tile(tile, (12, 16)), cv2.getNumThreads()
    faces = locate_faces(crowd)
    corners = [90 * complex(face.center[0] // 90, face.center[1] // 90) for face in faces]
    assert len(faces) == len(set(corners)) == 12 * 16
    assert max(error(face, points + corner) for face, corner in zip(faces, corners, strict=True)) < 0.1
    assert [face.score for face in faces] == sorted((face.score for face in faces), reverse=True)
    try:
        cv2.setNumThreads(1 if threads > 1 else 2)
        assert locate_faces(crowd, max_faces=5) == faces[:5]
    finally:
        cv2.setNumThreads(threads)


def test_calls_from_many_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(locate_faces, [grey("astronaut.jpg")] * 8))
            == [locate_faces(grey("astronaut.jpg"))] * 8
        )


def test_every_form_of_an_image_gives_the_same_face(images):
    photo = read_image(images / "astronaut.jpg")
    expected = locate_faces(photo)
    photo.setflags(write=False)
    for form in (
        photo,
        photo / 255,
        photo.astype(">u2") * 16,
        np.asfortranarray(photo),
        Image.fromarray(photo),
    ):
        assert locate_faces(form) == expected
    assert locate_faces(photo[..., ::-1], channels="bgr") == expected


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((1, 1)),
        np.zeros((200, 200)),
        np.random.default_rng(0).random((300, 300)),
        np.random.default_rng(0).random((3, 50_000)),
        np.random.default_rng(0).random((5000, 29)),
        np.indices((300, 300)).sum(axis=0) % 2,
        (np.indices((300, 300)) // 12).sum(axis=0) % 2,
        grey("coffee.jpg"),
    ],
)
def test_a_picture_without_a_face_gives_none(picture):
    assert locate_faces(picture) == []


@pytest.mark.parametrize(
    "options",
    [
        {"angles": (10, -10)},
        {"angles": (0, np.nan)},
        {"min_eye_distance": 0},
        {"min_eye_distance": np.nan},
        {"max_faces": 0},
        {"min_score": 2},
        {"model": 3},
        {"channels": "hsv"},
        {"rng": -1},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        locate_faces(ground(), **options)


def test_a_face_is_plain_data():
    (face,) = locate_faces(grey("astronaut.jpg"))
    assert pickle.loads(pickle.dumps(face)) == face
    assert json.loads(json.dumps(face.to_dict())) == face.to_dict()
    assert face.to_dict()["mouth"] == list(face.mouth) and "track_id" not in face.to_dict()
    assert tuple(face.points) == Locator.shipped().point_names
    assert len(repr(face)) < 80
