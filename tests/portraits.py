"""Pictures of faces at known poses."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from grouping import read_image

IMAGES = Path(__file__).parent.parent / "images"
# Left eye, right eye and mouth as x + iy. Model-labelled, and checked on an enlarged overlay.
POINTS = {
    "astronaut.jpg": [203.2 + 99.8j, 246.3 + 102.5j, 222.9 + 139.5j],
    "portrait_1.jpg": [155.5 + 248.3j, 212.8 + 249.8j, 183.9 + 317.6j],
}


@cache
def grey(name):
    return cv2.cvtColor(read_image(IMAGES / name), cv2.COLOR_RGB2GRAY)


def ground(width=320, height=240):
    return cv2.resize(grey("coffee.jpg"), (width, height), interpolation=cv2.INTER_AREA)


def paste(frame, name, centre, eye_distance=36, angle=0):
    """Paint a head on the frame, with the middle of its points at `centre`, and return the points."""
    points = np.array(POINTS[name])
    own = abs(points[1] - points[0])
    axis = eye_distance / (points[1] - points[0]) * np.exp(1j * np.radians(angle))
    shift = centre - axis * points.mean()
    matrix = np.array([[axis.real, -axis.imag, shift.real], [axis.imag, axis.real, shift.imag]])
    source = cv2.GaussianBlur(grey(name), (0, 0), 0.35 * own / eye_distance)
    rows, columns = np.indices(frame.shape)
    head = np.abs(columns + 1j * rows - centre) < 1.5 * eye_distance
    frame[head] = cv2.warpAffine(source, matrix, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)[head]
    return axis * points + shift


def error(face, points):
    """The worst miss of eyes and mouth, in eye distances."""
    found = [complex(*point) for point in (face.left_eye, face.right_eye, face.mouth)]
    return np.abs(found - points).max() / abs(points[1] - points[0])
