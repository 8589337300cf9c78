"""A best guess, for a caller who wants one even when no pose has enough evidence.

A thing that bends, such as a person, keeps few of its edges in place. Correlation still finds its broad
pattern of tones and slopes.
"""

import math

import cv2
import numpy as np

from grouping._typing import Bytes, Floats
from grouping.matching.candidates import Candidate
from grouping.matching.evidence import take_reading
from grouping.matching.looks import Look, size_at
from grouping.matching.pose import SAME, Pose, allowed_angle, allowed_scale
from grouping.matching.scene import Scene
from grouping.matching.sieve import Goal
from grouping.matching.views import margin_of

_SIDE = 48  # px; the template is compared at the level where it is from one to two times this size
_SMOOTHING = 0.8  # px, before slopes are taken
_TAPER = 0.25  # the power of a Hann window that weighs the template
_VALID = 1.01  # a correlation beyond it comes from a blank patch, which divides by zero
_FLAT = 12  # of Sobel's response; slopes well above it all count the same


def best_guess(look: Look, scene: Scene, goal: Goal) -> Candidate | None:
    """The place that correlates best with the template, as upright and as near its own size as allowed."""
    angle, scale = allowed_angle(0.0, goal.limits), allowed_scale(1.0, goal.limits)
    level = max(0, math.floor(math.log2(look.extent * scale / _SIDE)))
    field, view = scene.pyramid(look.plane).field(level), look.view(size_at(scale, level))
    template = _posed(view.field.pixels, angle, scale * view.field.step / field.step, margin_of(look.plain))
    height, width = template.shape
    if height > field.pixels.shape[0] or width > field.pixels.shape[1]:
        return None
    # The middle of a box holds the thing, and its corners the background.
    weights = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]).astype(np.float32) ** _TAPER
    tones = cv2.matchTemplate(field.pixels.astype(np.float32), template, cv2.TM_CCOEFF_NORMED, mask=weights)
    slopes = cv2.matchTemplate(_slopes(field.pixels), _slopes(template), cv2.TM_CCORR_NORMED)
    tones[~(abs(tones) <= _VALID)] = 0
    surface = tones / (tones.std() or 1) + slopes / (slopes.std() or 1)
    for place in np.argsort(-surface, axis=None):
        row, column = divmod(int(place), surface.shape[1])
        x, y = (
            field.left + (column + (width - 1) / 2) * field.step,
            field.top + (row + (height - 1) / 2) * field.step,
        )
        if goal.wanted(pose := Pose(x, y, angle, scale, SAME)):
            reading = take_reading(field, view, pose, None)
            return Candidate(look, pose, reading, reading.score)
    return None


def _posed(pixels: Bytes, angle: float, zoom: float, margin: int) -> Floats:
    height, width = (max(3, round((side - 2 * margin) * zoom)) for side in pixels.shape)
    middle = np.subtract(pixels.shape[::-1], 1) / 2
    matrix = cv2.getRotationMatrix2D(middle.tolist(), -math.degrees(angle), zoom)
    matrix[:, 2] += ((width - 1) / 2, (height - 1) / 2) - middle
    return cv2.warpAffine(pixels.astype(np.float32), matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _slopes(pixels: Bytes | Floats) -> Floats:
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), _SMOOTHING)
    dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    length = cv2.magnitude(dx, dy) + _FLAT
    return cv2.merge([dx / length, dy / length])
