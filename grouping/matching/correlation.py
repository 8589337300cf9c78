"""The correlation of a posed view's tones with the image's."""

import math

from grouping._jit import borrowing_kernel, subroutine
from grouping._typing import Bytes
from grouping.matching.field import Field
from grouping.matching.pose import Pose, place, placed


@borrowing_kernel
def correlate(field: Field, own: Field, pose: Pose, masked: bool) -> float:
    """From 0 to 1, whatever the polarity, over the pixels that are inside the frame and not masked out."""
    at, (height, width) = place(field, pose), field.pixels.shape
    count = sum_a = sum_b = sum_aa = sum_bb = sum_ab = 0.0
    for row in range(1, own.pixels.shape[0] - 1):
        for column in range(1, own.pixels.shape[1] - 1):
            x, y = placed(at, own.left + column * own.step, own.top + row * own.step)
            if 0 <= x < width - 1 and 0 <= y < height - 1 and not (masked and own.gradient[row, column] == 0):
                a, b = float(own.pixels[row, column]), _between(field.pixels, x, y)
                count, sum_a, sum_b = count + 1, sum_a + a, sum_b + b
                sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
    spread = (count * sum_aa - sum_a**2) * (count * sum_bb - sum_b**2)
    return abs(count * sum_ab - sum_a * sum_b) / math.sqrt(spread) if spread > 0 else 0.0


@subroutine
def _between(pixels: Bytes, x: float, y: float) -> float:
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = (1 - right) * pixels[row, column] + right * pixels[row, column + 1]
    lower = (1 - right) * pixels[row + 1, column] + right * pixels[row + 1, column + 1]
    return float(upper + down * (lower - upper))
