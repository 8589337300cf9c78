"""A template's ground, and what stands out from a plain one."""

from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._records import layout, local
from grouping._typing import Bytes

_INK = 0.2  # of the greatest contrast with a plain ground
_FEWEST_MARKS, _LIKE_AREA = 3, 1.6  # in a pattern; and the factor within which their areas lie
_SET_APART = 0.5  # of the ink's box, at most, lies in its marks' boxes; letters fill more
_TONES = layout(histogram=(np.int32, 256))


class Ink(NamedTuple):
    mask: Bytes  # 255 or 0
    size: tuple[int, int]  # of its box: width and height
    area: int
    thickness: float  # px; its mean width


def find_ink(pixels: Bytes, ground: int) -> Ink:
    mask = np.empty(pixels.shape, np.uint8)
    area, width, height = _fill_mask(pixels, ground, mask)
    return Ink(mask, (width, height), area, 2 * area / max(outline_length(mask, 0), 1))


def is_pattern(ink: Ink) -> bool:
    """Whether it is like marks set apart, such as dots. One of them says nothing of the pose of all."""
    room = _SET_APART * ink.size[0] * ink.size[1]
    if ink.area > room:
        return False
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(ink.mask)[2][1:].T
    if len(areas) < _FEWEST_MARKS or widths @ heights > room:
        return False
    largest = np.sort(areas)[-_FEWEST_MARKS:]  # the rest may be specks
    return bool(largest[-1] < _LIKE_AREA * largest[0])


@borrowing_kernel
def border_tones(pixels: Bytes) -> tuple[int, int]:
    """The median tone of a picture's border, and the range of its middle three quarters."""
    histogram, (height, width) = local(_TONES).histogram, pixels.shape
    for x in range(width):
        histogram[pixels[0, x]] += 1
        histogram[pixels[height - 1, x]] += 1
    for y in range(height):
        histogram[pixels[y, 0]] += 1
        histogram[pixels[y, width - 1]] += 1
    count, darker, median, spread = 2 * (width + height), 0, 0, 0
    for tone in range(256):
        darker += histogram[tone]
        median += darker <= count // 2
        spread += count // 8 < darker < count - count // 8
    return median, spread


@borrowing_kernel
def _fill_mask(pixels: Bytes, ground: int, mask: Bytes) -> tuple[int, int, int]:
    """Returns the ink's area, and the width and height of its box."""
    (height, width), greatest = pixels.shape, np.int32(0)
    for place in range(pixels.size):
        greatest = max(greatest, abs(np.int32(pixels.flat[place] - ground)))
    faintest, area, left, right, top, bottom = int(_INK * greatest), 0, width, 0, height, 0
    for y in range(height):
        before = area
        for x in range(width):
            inked = abs(pixels[y, x] - ground) > faintest
            mask[y, x], area = 255 * inked, area + inked
            left, right = min(left, x if inked else width), max(right, x + 1 if inked else 0)
        if area > before:
            top, bottom = min(top, y), y + 1
    return area, max(right - left, 0), max(bottom - top, 0)


@borrowing_kernel
def outline_length(mask: Bytes, outside: int) -> int:
    """The length in px of a mask's boundary, away from the frame. Values up to `outside` are not in it."""
    (height, width), length = mask.shape, 0
    for y in range(height):
        above, row, below = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, height - 1)]
        last = here = min(above[0], row[0], below[0])
        for x in range(width):
            beside = min(x + 1, width - 1)
            following = min(above[beside], row[beside], below[beside])
            length += (row[x] > outside) & (min(last, here, following) <= outside)
            last, here = here, following
    return length
