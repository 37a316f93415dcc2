"""Shrinking screens for a network."""

from functools import cache

import numpy as np

from jdrl_gui.base.arrays import Array, interval_overlap

SIDE = 84
"""Mnih et al. (2015) shrink each screen to a square of this side."""


def shrink(planes: Array, rows: int = SIDE, columns: int = SIDE) -> Array:
    """Each new pixel of uint8 [..., rows, columns] is the mean over the area that it covers."""
    down, across = areas(planes.shape[-2], rows), areas(planes.shape[-1], columns)
    return np.asarray(down @ planes.astype(np.float32) @ across.T + 0.5, dtype=np.uint8)


@cache
def areas(old: int, new: int) -> Array:
    """[new, old]: the share of each new pixel that each old one covers."""
    edges, pixels = np.linspace(0, old, new + 1)[:, None], np.arange(old)
    shares = interval_overlap(edges[:-1], edges[1:], pixels, pixels + 1) * new / old
    return np.asarray(shares, dtype=np.float32)


def opaque(picture: Array) -> Array:
    """RGBA from grey [rows, columns] or RGB [rows, columns, 3], as bytes or as floats."""
    if picture.dtype.kind in "fb":  # which run from 0 to 1, unless they plainly do not
        picture = np.nan_to_num(picture * (255.0 if picture.max() <= 1 + 1e-6 else 1.0))
        picture = picture.round().clip(0, 255)
    pixels = np.full((*picture.shape[:2], 4), 255, dtype=np.uint8)
    for channel in range(3):  # which is several times as quick as copying runs of three bytes
        pixels[..., channel] = (
            picture[..., channel % picture.shape[2]] if picture.ndim == 3 else picture
        )
    return pixels
