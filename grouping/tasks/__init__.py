"""The two solvers at work without images."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.tasks.assignment import Assignment as Assignment
    from grouping.tasks.assignment import assign_tasks as assign_tasks
    from grouping.tasks.assignment import evaluate_tasks as evaluate_tasks
    from grouping.tasks.text import TextMatch as TextMatch
    from grouping.tasks.text import find_text as find_text

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
