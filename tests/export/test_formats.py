import csv
import json
from xml.etree import ElementTree

import ezdxf
import numpy as np
import pytest

from grouping import InputError, group_contours, read_image, save
from grouping.matching.result import Match, Matches
from tests.scenes import washer_and_square

AWKWARD = [
    '=HYPERLINK("x")',
    "<b>&amp;</b>",
    "two\nlines",
    "0\nEOF",
    "+1",
    "@a",
    "图像",
    "bell\a",
    "lone\udc80",
]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def result():
    return group_contours(washer_and_square(), pixel_size=0.5)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_measured_row_a_contour(result, tmp_path):
    save(result, tmp_path / "a.csv")
    rows = rows_of(tmp_path / "a.csv")
    (hole,) = (row for row in rows if row["parent_number"])
    rim = rows[int(hole["parent_number"]) - 1]
    assert len(rows) == 4 and all(rim[column] for column in rim.keys() - {"image", "width", "parent_number"})
    measured = [
        float(row[key]) for row in (hole, rim) for key in ("circle_radius", "ellipse_center_x", "centroid_y")
    ]
    assert measured == pytest.approx([7.5, 30, 35, 20, 30, 35], abs=0.05)


def test_svg_has_one_stroked_path_a_contour(result, tmp_path):
    save(result, tmp_path / "a.svg")
    paths = ElementTree.parse(tmp_path / "a.svg").findall(f"{SVG}path")
    assert [path.get("d").endswith("Z") for path in paths] == [contour.closed for contour in result.contours]
    assert all(path.get("fill") == "none" and path.get("d").count("M") == 1 for path in paths)


def test_dxf_is_upright_and_in_real_units(result, tmp_path):
    save(result, tmp_path / "a.dxf", unit="mm")
    drawing = ezdxf.readfile(tmp_path / "a.dxf")
    square = min((line for line in drawing.modelspace() if line.closed), key=len)
    vertices = np.array(square.get_points("xy"))
    assert drawing.units == ezdxf.units.MM and len(drawing.modelspace()) == 4
    assert [*vertices.min(axis=0), *vertices.max(axis=0)] == pytest.approx([72.5, 32, 97.5, 57], abs=0.2)


def test_json_and_the_label_image_hold_the_whole_result(result, tmp_path):
    save(result, tmp_path / "a.json", name="parts.png")
    save(result, tmp_path / "a.labels.png")
    head = {"format": 1, "image": "parts.png", "width": 260, "height": 160}
    assert json.loads((tmp_path / "a.json").read_text()) == head | result.to_dict()
    assert np.array_equal(read_image(tmp_path / "a.labels.png"), result.label_image())


@pytest.mark.parametrize("text", AWKWARD)
def test_names_and_labels_stay_text(tmp_path, text):
    matches = Matches([Match((20.0, 20.0), -30.0, 1.0, 0.9, 1.0, (10, 10), (20.0, 20.0), label=text)])
    for ending in ("csv", "svg", "dxf", "json"):
        save(matches, tmp_path / f"a.{ending}", image=np.eye(40), name=text)
    (row,) = rows_of(tmp_path / "a.csv")
    plain = text.encode(errors="backslashreplace").decode()
    assert row["image"] == row["label"] == (f"'{plain}" if text[0] in "=+@" else plain)
    assert row["angle"] == "-30"
    svg = ElementTree.parse(tmp_path / "a.svg")
    assert [element.tag.removeprefix(SVG) for element in svg.iter()] == ["svg", "title", "path", "title"]
    assert svg.find(f"{SVG}title").text == text.replace("\a", "\ufffd").replace("\udc80", "\ufffd")
    assert len(ezdxf.readfile(tmp_path / "a.dxf").modelspace()) == 1
    assert json.loads((tmp_path / "a.json").read_text())["matches"][0]["label"] == text


def test_one_match_is_saved_as_a_list_of_one_and_a_name_may_be_a_path(tmp_path):
    match = Match((20.0, 20.0), -30.0, 1.0, 0.9, 1.0, (10, 10), (20.0, 20.0))
    save(match, tmp_path / "a.json", image=np.eye(40), name=tmp_path)
    record = json.loads((tmp_path / "a.json").read_text())
    assert record["image"] == str(tmp_path) and record["matches"] == [match.to_dict()]


@pytest.mark.parametrize("text", AWKWARD)
def test_contours_are_written_in_ascii_whatever_the_name(result, tmp_path, text):
    save(result, tmp_path / "a.json", name=text)
    assert json.loads((tmp_path / "a.json").read_text("ascii"))["image"] == text


def test_what_is_no_result_or_no_path_is_refused(result, tmp_path):
    for given, cause in (result.contours, "whole result"), (result.draw(), "not ndarray"), (None, "not None"):
        with pytest.raises(InputError, match=cause):
            save(given, tmp_path / "a.png", image=np.eye(40))
    with pytest.raises(InputError, match="path must be"):
        save(tmp_path / "a.png", result)


def test_an_unknown_ending_writes_nothing(result, tmp_path):
    with pytest.raises(InputError, match=r"\.svg"):
        save(result, tmp_path / "a.xyz")
    assert not list(tmp_path.iterdir())
