"""Copies of templates, as a `Tracker` seeks and follows them."""

from typing import Any

import numpy as np

from grouping._picture import Picture
from grouping.matching.follow import Follower
from grouping.matching.locator import locate
from grouping.matching.options import as_templates
from grouping.matching.result import Match
from grouping.matching.template import Template


class TemplateQuarry:
    """The options are those of `locate`."""

    def __init__(self, target: Any, channels: str, *, mask: Any = None, **options: Any) -> None:
        self._templates = {label: template for template, label in as_templates(target, mask, channels)}
        self._wanted = self._templates.get(None, self._templates)
        self._options = options
        anywhere = {name: value for name, value in options.items() if name != "region"}
        locate(self._wanted, np.zeros((1, 1)), **anywhere)  # so that a bad option is refused now
        self.most = options.get("max_matches")

    def view(self, picture: Picture) -> Picture:
        return picture

    def search(self, view: Picture, rng: np.random.Generator) -> list["TemplateFollower"]:
        matches = locate(self._wanted, view, rng=rng, **self._options)
        colour = self._options.get("match_colour", True)
        return [TemplateFollower(self._templates[match.label], match, colour, rng) for match in matches]


class TemplateFollower:
    """One match's agents, with what `Identities` asks of them."""

    sure = True

    def __init__(
        self, template: Template, match: Match, match_colour: bool, rng: np.random.Generator
    ) -> None:
        self.result, self.kind = match, match.label
        self._agents = Follower(template, match, match_colour=match_colour, rng=rng)
        self.continuity = 1.0
        self._move = 0j

    @property
    def place(self) -> tuple[complex, float]:
        return complex(*self.result.center), min(self.result.size) * self.result.scale / 2

    def resemblance(self, other: "TemplateFollower") -> float:
        return 1.0

    def succeed(self, earlier: "TemplateFollower") -> None:
        """The template is all that there is to remember."""

    def follow(self, view: Picture) -> bool:
        match = self._agents.follow(view)
        if match is None:
            return False
        before, radius = self.place
        move = complex(*match.center) - before
        self.continuity = 1 / (1 + abs(move - self._move) / radius)  # copies differ only in how they move
        self.result, self._move = match, move
        return True
