"""One swarm's search of one band of the image, whole or an iteration at a time."""

import cmath
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from grouping._records import Record
from grouping._typing import Bools, Floats
from grouping.matching.agents import AGENTS, BIN, HARVEST_STREAK, Problem, iterate, pass_rate, swarm_maker
from grouping.matching.field import HALF_TURN, TURN, Field
from grouping.matching.harvest import KEPT, Rough, settle
from grouping.matching.index import ENTRIES
from grouping.matching.plan import Task
from grouping.matching.pose import Pose
from grouping.matching.prior import ANGLE, ENTRY, POLARITY, SCALE, STREAK, X, Y, suggest
from grouping.matching.sightings import CELL, Sightings


class Search:
    """`band` holds the rows of cells in which the sightings lie."""

    def __init__(
        self, field: Field, band: range, sightings: Sightings, task: Task, seed: int, diffusion: str
    ) -> None:
        suggestions = suggest(sightings, task.entries, task.limits)
        bins = np.zeros((len(band) * CELL // BIN + 2, field.gradient.shape[1] // BIN + 1, 2), np.int32)
        bits, kept = (HALF_TURN if task.mixed else TURN) - 1, np.empty(bins.size, KEPT)
        self.problem = Problem(
            field, sightings, suggestions, task.entries, task.limits, bits, bins, kept, band.start * CELL
        )
        self.task, self._swarms = task, swarm_maker(diffusion, task.faintest)()
        self._swarms["stream"] = seed

    @property
    def swarm(self) -> Record:
        return self._swarms[0]

    @property
    def needed(self) -> int:
        """The m of the m-of-n test, which the first iteration chooses."""
        return int(self.swarm["needed"])

    def adopt(self, poses: Sequence[Pose]) -> None:
        """Give the first agents these poses, as if they had just passed a test."""
        for agent, pose in enumerate(poses[: AGENTS // 2]):
            self.swarm["hypotheses"][agent], self.swarm["active"][agent] = self._as_hypothesis(pose), True

    def advance(self) -> bool:
        """Do one iteration, and say whether there are more."""
        iterate(self.problem, self._swarms, 1)
        return bool(self.swarm["idle"] <= HARVEST_STREAK)

    def finish(self) -> None:
        iterate(self.problem, self._swarms, sys.maxsize)

    def harvest(self) -> list[Rough]:
        """The poses that kept passing, settled."""
        return settle(self.problem.field, self.task, self.problem.kept[: self.swarm["harvested"]])

    def agents(self) -> tuple[list[Pose], Bools, Bools]:
        """Per agent with a pose: the pose, whether it passed its test, and whether that was its first."""
        field, posed = self.problem.field, self.swarm["hypotheses"][:, ENTRY] >= 0
        rows = self.swarm["hypotheses"][posed]
        arms = self._entries(rows[:, ENTRY].astype(int)) * rows[:, SCALE] * np.exp(1j * rows[:, ANGLE])
        centres = (field.left, field.top) + rows[:, [X, Y]] * field.step - np.c_[arms.real, arms.imag]
        poses = [Pose(*row) for row in np.c_[centres, rows[:, [ANGLE, SCALE, POLARITY]]].tolist()]
        return poses, self.swarm["passed"][posed] >= self.needed, rows[:, STREAK] == 1

    def pass_rate(self, pose: Pose) -> float:
        """The share of all possible tests that a pose passes, in the view nearest its size."""
        return pass_rate(self.problem, self._as_hypothesis(pose), self.needed)

    def _entries(self, numbers: Any) -> Any:
        """Where some entries lie in the template, as complex numbers."""
        marks, groups, _ = self.problem.entries
        at = groups["source"][numbers // ENTRIES], groups["first"][numbers // ENTRIES] + numbers % ENTRIES
        return marks["x"][at] + 1j * marks["y"][at]

    def _as_hypothesis(self, pose: Pose) -> Floats:
        field, zooms = self.problem.field, self.problem.entries.groups["zoom"].tolist()
        misfits = [abs(math.log(zoom * field.step / pose.scale)) for zoom in zooms]
        entry = ENTRIES * misfits.index(min(misfits))
        arm = complex(self._entries(entry)) * cmath.rect(pose.scale, pose.angle)
        x, y = (pose.x + arm.real - field.left) / field.step, (pose.y + arm.imag - field.top) / field.step
        return np.array([x, y, pose.angle, pose.scale, pose.polarity % 2, entry, 0])
