"""The public edge detector."""

from typing import Any

from grouping._picture import as_picture
from grouping.edges.edgels import Edgels
from grouping.edges.noise import banding
from grouping.edges.steps import find_steps


def detect_edges(image: Any, *, channels: str = "rgb") -> Edgels:
    """Sub-pixel step edges of a grey or colour image, about a pixel apart.

    Every edge that stands out from the image's noise is kept, texture included.

    Parameters
    ----------
    image : array or PIL image
        Grey, RGB or RGBA, of any real type.
    channels : {"rgb", "bgr"}

    Returns
    -------
    Edgels
        `strength` is the contrast of the step, where the image's whole range is 255.

    Examples
    --------
    >>> image = np.zeros((20, 20))
    >>> image[:, 8:] = 1
    >>> edgels = detect_edges(image)
    >>> len(edgels), round(edgels.xy[0, 0].item(), 2)
    (20, 7.5)
    """
    picture = as_picture(image, channels)
    return find_steps(picture.pixels, banding(picture)).points.to_edgels(1.0)
