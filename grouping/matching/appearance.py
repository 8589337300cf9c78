"""The looks that a template's transparency, mask and colours give it."""

import math

import cv2
import numpy as np

from grouping._picture import Picture, as_picture
from grouping._typing import Bytes
from grouping.matching.field import gradient_of
from grouping.matching.ink import outline_length
from grouping.matching.looks import Look
from grouping.matching.scene import Plane, plane_of
from grouping.matching.swatches import border_of

_CLEAR_MARGIN = 2  # px of transparency added, so that a shape that touches its frame has an outline there
_ONE_COLOUR = 12  # grey levels (rms) within which a flattened picture is its alpha and nothing more
_TRANSLUCENT = 0.45  # share of the pixels, and of the border, from which alpha holds a picture and no shape
_RICH = 2.0  # inner edges over outline, above which transparency is a cut-out and not a shape
_BARE = 0.25  # and below which a mask can only mean the shape of a plain part
_MARKED = 65  # strength of an inner edge that counts: a step of 19 levels
_FAINT_IN_GREY = 0.3  # of the spread of the best colour channel, below which that channel is searched
_VIVID = 60  # levels between an ink's brightness and one of its channels
_FLAT = 24  # levels of roughness on a face that is otherwise of one tone
_THICK = 14  # px; a thinner part has no smooth inside
_LIGHTER = 1.2  # times white: a ground against which white artwork still has an outline
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))  # an edge roughens this much around it


def looks_of(picture: Picture, mask: Bytes | None) -> list[Look]:
    """One look; or two for a shape of several colours, whose outline flips between light and dark grounds."""
    if picture.alpha is None and mask is not None and _inner_edges(picture, mask) < _BARE:
        picture, mask = as_picture(np.dstack([picture.pixels, mask])), None
    alpha = picture.alpha
    if alpha is None:
        return [_look(picture, mask)]
    one_colour = _is_one_colour(picture.grey(), alpha)
    if one_colour and min(_translucent_share(alpha), _translucent_share(border_of(alpha))) > _TRANSLUCENT:
        return [_look(picture._replace(alpha=None), mask)]
    if not one_colour and _inner_edges(picture, alpha) > _RICH:
        opaque = cv2.compare(alpha, int(alpha.max()) // 2, cv2.CMP_GT)
        return [_look(picture, opaque if mask is None else np.minimum(opaque, mask))]
    padded = _with_clear_margin(picture, alpha)
    known = None if mask is None else np.pad(mask, _CLEAR_MARGIN, mode="edge")
    return [_look(shown, known) for shown in ([padded] if one_colour else [padded, _on_other_ground(padded)])]


def spare_looks(look: Look) -> list[Look]:
    """Looks for a ground as bright as the template's ink, on which the usual one shows nothing."""
    picture, spares = look.picture, []
    if look.ink is None or look.plane != Plane.GREY:
        return []
    if picture.alpha is not None and picture.pixels.ndim == 3:
        ink = np.unravel_index(picture.alpha.argmax(), picture.shape)
        departures = abs(picture.pixels[ink].astype(int) - int(picture.grey()[ink]))
        if departures.max() >= _VIVID:
            spares.append(Look(picture, look.known, Plane(departures.argmax()), picture.grey()))
    if look.ink.thickness >= _THICK:
        inside = cv2.erode(look.ink.mask, _RIM)
        if cv2.mean(cv2.morphologyEx(picture.grey(), cv2.MORPH_GRADIENT, None), inside)[0] < _FLAT:
            spares.append(Look(picture, look.known, Plane.ROUGHNESS, cv2.blur(255 - inside, (3, 3))))
    return spares


def _look(picture: Picture, known: Bytes | None) -> Look:
    """In grey, unless its colours are all about as bright as each other."""
    plane, pixels = Plane.GREY, picture.grey()
    if picture.pixels.ndim == 3:
        spreads = cv2.meanStdDev(picture.pixels)[1]
        if cv2.meanStdDev(pixels)[1].item() < _FAINT_IN_GREY * spreads.max():
            plane = Plane(spreads.argmax())
            pixels = plane_of(picture, plane)
    return Look(picture, known, plane, pixels)


def _inner_edges(picture: Picture, inside: Bytes) -> float:
    """The length of the marked edges that lie well inside a mask, over that of its outline."""
    strength = gradient_of(picture.grey()) >> 8
    core = cv2.erode(inside, None, iterations=2) > inside.max() // 2
    length = np.count_nonzero(strength[core] > _MARKED) / 2  # an edge is two pixels thick
    return float(length / max(outline_length(np.ascontiguousarray(inside), int(inside.max()) // 2), 1))


def _translucent_share(alpha: Bytes) -> float:
    return float(np.mean((alpha > 0) & (alpha < alpha.max())))


def _is_one_colour(grey: Bytes, alpha: Bytes) -> bool:
    opacity = cv2.normalize(alpha, None, 0, 255, cv2.NORM_MINMAX)
    tones = cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)
    misfit = min(cv2.norm(tones, opacity), cv2.norm(tones, 255 - opacity))
    return bool(misfit <= _ONE_COLOUR * math.sqrt(np.count_nonzero(alpha)))


def _clearest(picture: Picture, alpha: Bytes) -> Bytes:
    """The pixel through which most of the ground shows."""
    return picture.pixels[np.unravel_index(alpha.argmin(), alpha.shape)]


def _with_clear_margin(picture: Picture, alpha: Bytes) -> Picture:
    margins, ground = [_CLEAR_MARGIN] * 4, _clearest(picture, alpha).tolist()
    pixels = cv2.copyMakeBorder(picture.pixels, *margins, cv2.BORDER_CONSTANT, value=ground)
    return Picture(pixels, np.pad(alpha, _CLEAR_MARGIN), picture.pedestal)


def _on_other_ground(picture: Picture) -> Picture:
    """The same artwork on black if it lay on white, and on a ground lighter than itself if on black."""
    assert picture.alpha is not None
    ground = float(np.mean(_clearest(picture, picture.alpha))) + picture.pedestal
    change = -ground if ground > 127 else _LIGHTER * (255 + picture.pedestal)
    clear = 1 - np.atleast_3d(picture.alpha) / 255
    moved = as_picture(np.atleast_3d(picture.pixels) + picture.pedestal + change * clear)
    return moved._replace(alpha=picture.alpha)
