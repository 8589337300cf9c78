import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from grouping import InputError
from tests.scenes import washer_and_square


def test_a_contour_model_is_fitted_and_used(contours):
    for name in ("photos", "masks"):
        Path(name).mkdir()
    for turns in range(4):
        scene = np.rot90(washer_and_square(), turns)
        Image.fromarray(scene).save(f"photos/{turns}.jpg")
        Image.fromarray(np.uint8(scene > 125)).save(f"masks/{turns}.png")
    run = contours("photos", "--train", "masks", "-o", "mine.npz")
    assert run.status == 0 and "100%" in run.err
    mine, shipped = (
        contours("photos/0.jpg", "--json", *model).out for model in (["--model", "mine.npz"], [])
    )
    areas = sorted(contour["area"] for contour in json.loads(mine)["contours"] if not contour["cut_by_frame"])
    assert mine != shipped and areas == pytest.approx([np.pi * 15**2, 2500, np.pi * 40**2], rel=0.02)

    Path("masks/2.png").unlink()
    with pytest.raises(InputError, match="no label mask named 2"):
        contours("photos", "--train", "masks", "-o", "mine.npz")


def test_a_locator_is_trained_and_used(locate):
    Path("photos").mkdir()
    rows = ["file,left_x,left_y,right_x,right_y"]
    for index, (x, y) in enumerate(np.random.default_rng(0).integers(20, 170, (7, 2)).tolist()):
        scene = Image.open("coins.png").convert("RGB")
        scene.paste(Image.open("patch.png"), (x, y))
        scene.save(f"photos/{index}.png")
        rows.append(f"{index}.png,{x + 26},{y + 56},{x + 86},{y + 56}")
    Path("points.csv").write_text("\n".join(rows[:-1]))
    assert locate("photos", "--train", "points.csv", "--effort", 0.1, "-o", "mine.npz").status == 0
    found = json.loads(locate("mine.npz", "photos/6.png", "--json", "-o", "found.csv").out)["faces"][0]
    assert found["points"]["left"] == pytest.approx((x + 26, y + 56), abs=6)
    assert "right_y" in Path("found.csv").read_text()
