"""Copies of templates, as a `Tracker` seeks and follows them."""

from typing import Any

import numpy as np

from grouping._picture import Picture
from grouping.matching.locator import as_templates, locate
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
        return [TemplateFollower(self._templates[match.label], match, rng) for match in matches]


class TemplateFollower:
    sure = True

    def __init__(self, template: Template, match: Match, rng: np.random.Generator) -> None:
        self.result, self.kind = match, match.label
        self._template, self._rng = template, rng

    @property
    def continuity(self) -> float:
        return self.result.visible

    @property
    def place(self) -> tuple[complex, float]:
        return complex(*self.result.center), min(self.result.size) * self.result.scale / 2

    def resemblance(self, other: "TemplateFollower") -> float:
        return 1.0

    def follow(self, view: Picture) -> bool:
        last = self.result
        found = locate(
            {str(self.kind): self._template} if self.kind else self._template,
            view,
            angles=(last.angle - 20, last.angle + 20),
            scales=(last.scale / 1.15, last.scale * 1.15),
            region=last,
            rng=self._rng,
        )
        self.result = min(found, key=lambda match: abs(complex(*match.center) - self.place[0]), default=last)
        return bool(found)
