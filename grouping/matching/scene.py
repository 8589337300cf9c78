"""The image as the search sees it: one plane of bytes at a time, each with its pyramid."""

from enum import IntEnum

import cv2
import numpy as np

from grouping._options import Window
from grouping._picture import Picture
from grouping._typing import Bytes
from grouping.matching.pyramid import Pyramid

_SMOOTHEST = 0.04  # share of the picture whose roughness is taken for that of noise
_SAMPLE_STEP = 12  # px between those looked at to find it
_SMOOTH, _ROUGH = 1.3, 3.2  # times the noise's: the roughness of a flat face, and of any texture


class Plane(IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2
    GREY = 3
    ROUGHNESS = 4  # shows a flat part on a textured ground of its own brightness


def plane_of(picture: Picture, plane: Plane) -> Bytes:
    if plane == Plane.ROUGHNESS:
        spare = cv2.morphologyEx(picture.grey(), cv2.MORPH_GRADIENT, None)
        ranges = cv2.blur(spare, (3, 3))
        sample = ranges[::_SAMPLE_STEP, ::_SAMPLE_STEP].ravel()
        rank = int(_SMOOTHEST * len(sample))
        noise = 1.0 + np.partition(sample, rank)[rank]
        gain = 255 / ((_ROUGH - _SMOOTH) * noise)
        cv2.addWeighted(ranges, gain, ranges, 0, -gain * _SMOOTH * noise, spare)
        return cv2.blur(spare, (3, 3), ranges)
    if plane == Plane.GREY or picture.pixels.ndim == 2:
        return picture.grey()
    return cv2.extractChannel(picture.pixels, plane)


class Scene:
    """An image, or the window of it that is searched. All templates in a call share it."""

    def __init__(self, picture: Picture, window: Window | None, match_colour: bool) -> None:
        self.picture, self.match_colour = picture, match_colour
        self._part = picture if window is None else picture.cropped(window)
        self._corner = (0, 0) if window is None else (window[1].start, window[0].start)
        self._pyramids: dict[Plane, Pyramid] = {}

    def pyramid(self, plane: Plane) -> Pyramid:
        if plane not in self._pyramids:
            self._pyramids[plane] = Pyramid(plane_of(self._part, plane), *self._corner)
        return self._pyramids[plane]
