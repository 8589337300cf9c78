"""Small drawn pictures with known answers."""

import cv2
import numpy as np

FINE = 4  # drawn this many times larger, then averaged down


def washer_and_square():
    """A washer at (60, 70) with radii 40 and 15, a 50 px square at (170, 70), and a disc cut by the frame."""
    canvas = np.full((160 * FINE, 260 * FINE), 50, np.uint8)
    y, x = (np.indices(canvas.shape) + 0.5) / FINE - 0.5
    radius = np.hypot(x - 60, y - 70)
    canvas[(radius > 15) & (radius < 40)] = 200
    canvas[np.maximum(abs(x - 170), abs(y - 70)) < 25] = 200
    canvas[np.hypot(x - 200, y - 159.5) < 30] = 200
    return cv2.resize(canvas, (260, 160), interpolation=cv2.INTER_AREA)


def drifting(image, frames, step=(3, 2)):
    """The image, moved a little further in each frame."""
    for index in range(frames):
        shift = np.float32([[1, 0, step[0] * index], [0, 1, step[1] * index]])
        yield cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
