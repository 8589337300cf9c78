"""Code compiled for a processor with only the oldest vector instructions finds what this one's finds."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import grouping

ROOT = Path(__file__).parent.parent


def sample(name):
    return grouping.read_image(ROOT / "images" / name)


def matches():
    photo = sample("astronaut.jpg")
    turned = cv2.warpAffine(photo, cv2.getRotationMatrix2D((256, 256), 37, 0.8), (512, 512))
    found = grouping.locate(sample("patch.png"), np.hstack([photo, turned]))
    return [[*match.center, match.angle, match.scale, match.score] for match in found]


def faces():
    found = [
        face for name in ("astronaut.jpg", "portrait_1.jpg") for face in grouping.locate_faces(sample(name))
    ]
    return [[*face.left_eye, *face.right_eye, *face.mouth, face.score] for face in found]


def contours():
    results = [grouping.group_contours(sample(name)) for name in ("coins.png", "coffee.jpg")]
    return [[c.closed, c.saliency, c.length, *c.centroid] for result in results for c in result.contours]


JOBS = {job.__name__: job for job in (matches, faces, contours)}


@pytest.fixture(scope="module")
def generic():
    """A process for each job. They compile side by side, without the bounds checks that stop vector code."""
    settings = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "0"}
    started = {
        name: subprocess.Popen(
            [sys.executable, "-m", "tests.test_generic_cpu", name],
            cwd=ROOT,
            env=settings,
            stdout=subprocess.PIPE,
        )
        for name in JOBS
    }
    yield started
    for process in started.values():
        with process:
            process.kill()


@pytest.mark.parametrize("name", JOBS)
def test_a_generic_processor_finds_the_same(generic, name):
    (_, processor, features), found = json.load(generic[name].stdout)
    assert (processor, features) == ("generic", "")
    assert len(found) >= 2
    np.testing.assert_allclose(found, JOBS[name](), rtol=0, atol=1e-6)


if __name__ == "__main__":
    from numba.core.registry import cpu_target

    print(json.dumps([cpu_target.target_context.codegen().magic_tuple(), JOBS[sys.argv[1]]()]))
