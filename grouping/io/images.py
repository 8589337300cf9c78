"""Image files."""

import cv2

from grouping._typing import Array, FilePath


def read_image(path: FilePath) -> Array:
    """Read an image file as H x W, RGB or RGBA."""
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 else image[..., [2, 1, 0, 3][: image.shape[2]]].copy()
