import numpy as np
import pytest

from grouping import InputError, read_edgels

CLEAN = "x,y,theta\n10.5,20.25,0.5\n1211.5,21,-0.125\n"


@pytest.fixture
def read(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "edgels.csv").write_bytes(text.encode(encoding))
        return read_edgels(tmp_path / "edgels.csv")

    return written


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ", ").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("\n", ",\n") + ",,,\n \n",
        "Run 7, left camera\n\n" + CLEAN.upper(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN.replace(",", " "),
        CLEAN.partition("\n")[2],
        'note,θ (rad),y,x\n"a, b",0.5,20.25,1.05e1\n,-0.125,"21",1211.5\n',
        "x,y,theta_deg\n10.5,20.25,28.64789\n1211.5,21,-7.161972\n",
    ],
)
def test_every_way_of_saving_gives_the_same_edgels(read, text):
    edgels = read(text)
    assert edgels.xy.tolist() == [[10.5, 20.25], [1211.5, 21]]
    assert np.allclose(edgels.theta, [0.5, np.pi - 0.125])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,y,theta\n", "no rows"),
        ("x,y\n1,2\n", "no column named theta"),
        ("x,y,theta,x\n1,2,3,4\n", "exactly one column named 'x'"),
        ("x,y,theta\n1,2,3\n\n1,n/a,3\n", "line 4: y is 'n/a'"),
        ("x,y,theta\n1,2,NaN\n", "line 2: theta is 'NaN'"),
        ("x,y,theta\n1,2\n", "line 2: theta is empty"),
        ("x,y,theta\n1,5,2,3\n", "line 2: 4 cells under 3"),
        ("x;y;theta\n1,234;2.5;3\n", "line 2: x is '1,234'"),
        ("x,y,theta\n1,2,3\n1,2,90\n", "line 3: .*theta_deg"),
    ],
)
def test_a_bad_table_is_named_with_its_line_and_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_other_encodings_are_named(read):
    with pytest.raises(InputError, match="UTF-8"):
        read(CLEAN, "utf-16")
