import json
import pickle

import numpy as np
import pytest

from grouping import locate
from grouping.matching import explain


@pytest.mark.parametrize("options", [{}, {"max_matches": 1, "rng": 3}])
def test_it_reports_the_real_search(camera, head, options):
    report = explain(head, camera, **options)
    assert report.matches == locate(head, camera, **options)
    assert report.alpha_min == pytest.approx(1 / (2 - report.beta))
    assert report.alpha > 0.9 > 0.5 > report.beta > 0 and report.holds and 1 < report.m < report.n
    on_target = [
        (np.hypot(*(step.centers[step.active] - (239.5, 149.5)).T) < 8).sum() for step in report.history
    ]
    assert max(on_target) >= 5
    assert f"{report.m}-of-{report.n}" in str(report) and "Found 1 match" in str(report)
    assert json.loads(json.dumps(pickle.loads(pickle.dumps(report)).to_dict()))["holds"]


def test_it_says_why_nothing_was_found(head, coffee):
    assert "closest candidate" in explain(head, coffee).verdict
    blank = explain(head, np.zeros((200, 200)))
    assert not blank.holds and blank.history == () and "Not found" in str(blank)
