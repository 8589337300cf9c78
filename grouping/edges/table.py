"""Edgels from a CSV file."""

import numpy as np

from grouping._typing import FilePath
from grouping.edges.edgels import Edgels
from grouping.io.tables import read_table

_RADIANS = ("θ", "angle", "orientation", "theta_rad", "θ_rad", "angle_rad", "theta_radians", "radians")
_DEGREES = ("theta_deg", "θ_deg", "angle_deg", "theta_degrees", "angle_degrees", "degrees")
_ALIASES = {"x_px": "x", "y_px": "y"} | dict.fromkeys(_RADIANS + _DEGREES, "theta")
_MOST_RADIANS = 2 * np.pi + 0.1  # a full turn, and room for rounding


def read_edgels(path: FilePath) -> Edgels:
    """Read a table with the columns ``x``, ``y``, ``theta`` and, if wanted, ``strength``.

    ``theta`` is the tangent in radians; name the column ``theta_deg`` for degrees. A table of just three
    columns of numbers needs no header. Commas, semicolons, tabs or spaces may separate the cells.

    Examples
    --------
    >>> _ = Path("edgels.csv").write_text("x,y,theta_deg\\n0,0,45\\n5,5,45\\n")
    >>> read_edgels("edgels.csv")
    Edgels(2 points)
    """
    table = read_table(path, ("x", "y", "theta"), aliases=_ALIASES, header_optional=True)
    xy, theta = np.column_stack([table.numbers("x"), table.numbers("y")]), table.numbers("theta")
    if table.spellings[table.columns.index("theta")] in _DEGREES:
        theta = np.radians(theta)
    elif np.abs(theta).max() > _MOST_RADIANS:
        row = int(np.argmax(np.abs(theta) > _MOST_RADIANS))
        raise table.error(
            row, f"theta is {theta[row]:g}, too much for radians; for degrees, name it theta_deg"
        )
    return Edgels(xy, theta, table.numbers("strength") if "strength" in table.columns else None)
