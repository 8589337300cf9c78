"""Perceptual grouping: whole contours by the Competitive Layer Model, and templates, eyes and mouths
by Stochastic Diffusion Search.

Points are ``(x, y)``, y down, with pixel centres at integers.
"""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

__version__ = "0.1.0"

if TYPE_CHECKING:
    from grouping import clm as clm
    from grouping import matching as matching
    from grouping import sds as sds
    from grouping import tasks as tasks
    from grouping.batch import run_batch as run_batch
    from grouping.contours.group import group_contours as group_contours
    from grouping.contours.learning import fit_contour_model as fit_contour_model
    from grouping.contours.model import ContourModel as ContourModel
    from grouping.edges.detect import detect_edges as detect_edges
    from grouping.edges.edgels import Edgels as Edgels
    from grouping.edges.table import read_edgels as read_edgels
    from grouping.errors import GroupingError as GroupingError
    from grouping.errors import InputError as InputError
    from grouping.export.formats import save as save
    from grouping.faces.locate import locate_faces as locate_faces
    from grouping.faces.model import Locator as Locator
    from grouping.faces.result import Face as Face
    from grouping.faces.training.train import train_locator as train_locator
    from grouping.io.images import read_image as read_image
    from grouping.matching.locator import locate as locate
    from grouping.matching.result import Match as Match
    from grouping.matching.result import Matches as Matches
    from grouping.matching.template import Template as Template
    from grouping.tracking.tracker import Tracker as Tracker

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
