"""Lines mode on clean drawings: sharp corners, sides that line up, and a program's dashes."""

import cv2
import numpy as np
import pytest

from grouping import group_contours

FINE, SIDE = 4, 200
FIGURES = {
    "plus": np.outer(1j ** np.arange(4), [1 - 0.25j, 1 + 0.25j, 0.25 + 0.25j]).ravel(),
    "star": np.tile([1, 0.42], 5) * np.exp(2j * np.pi * np.arange(10) / 10),
    "slot": np.array([-1 - 1j, -0.2 - 1j, -0.2 + 0.5j, 0.2 + 0.5j, 0.2 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]),
}


def drawn(lines, width, closed):
    canvas = np.full((SIDE * FINE,) * 2, 255, np.uint8)
    points = [np.rint((np.c_[line.real, line.imag] + 0.5) * FINE - 0.5).astype(np.int32) for line in lines]
    cv2.polylines(canvas, points, closed, 0, round(width * FINE))
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize(("radius", "width"), [(28, 2), (45, 1.5), (60, 3)])
@pytest.mark.parametrize("angle", [0, 0.4])
def test_an_outline_turns_its_corners_and_crosses_no_blank_paper(figure, radius, width, angle):
    corners = FIGURES[figure] * radius * np.exp(1j * angle) + 100 + 100j
    (line,) = group_contours(drawn([corners], width, closed=True), mode="lines").contours
    outline = np.c_[corners.real, corners.imag].astype(np.float32)
    assert line.closed and line.area == pytest.approx(cv2.contourArea(outline), rel=0.05)
    assert max(abs(cv2.pointPolygonTest(outline, point, True)) for point in line.points.tolist()) < 2


@pytest.mark.parametrize("width", [1.5, 2, 3])
def test_a_curve_of_close_dashes_is_one_line(width):
    x = np.arange(10, 190, 0.25)
    curve, period = x + 1j * (100 + 30 * np.sin(x / 30)), round(24 * width)
    dashes = [curve[start : start + period // 2] for start in range(0, len(curve) - period // 2, period)]
    (line,) = group_contours(drawn(dashes, width, closed=False), mode="lines").contours
    assert line.box[2] > 155
