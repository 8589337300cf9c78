"""Buttons that differ only in their print."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from grouping import locate

LABELS = ["Save", "Stop", "OK", "No", "Cancel", "Help", "Undo", "Redo", "Start"]
BLUE, GREEN = (20, 100, 200), (20, 140, 40)
THEMES = {  # the page, the face, the frame and the print
    "light": ("#f0f0f0", "#e1e1e1", "#787878", "black"),
    "dark": ("#202020", "#3c3c3c", "#6e6e6e", "#ebebeb"),
    "solid": ("white", BLUE, BLUE, "white"),
    "faint": ("#fafafa", "#d7d7d7", "#d7d7d7", "#282828"),
    "outlined": ("white", "white", GREEN, GREEN),
}


def buttons(labels, theme, zoom=1, nudge=0):
    """A row of them, 100 px apart at a zoom of 1. `nudge` moves the print to the right."""
    page, face, frame, ink = THEMES[theme]
    image = Image.new("RGB", (round(zoom * (100 * len(labels) + 20)), round(zoom * 70)), page)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14 * zoom)
    for place, label in enumerate(labels):
        left, top, right, bottom = (round(zoom * at) for at in (10 + 100 * place, 20, 94 + 100 * place, 48))
        draw.rectangle((left, top, right - 1, bottom - 1), face, frame, int(zoom))
        draw.text(((left + right) // 2 + nudge, (top + bottom) // 2), label, ink, font, anchor="mm")
    return np.array(image)


def button(label, theme):
    return buttons([label], theme)[16:52, 6:98]


def places(matches, zoom=1):
    return [int(match.center[0] / zoom // 100) for match in matches]


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("place", range(6))
def test_a_button_with_another_label_is_rejected(place, theme):
    template, image = button(LABELS[place], theme), buttons(LABELS, theme)
    assert places(locate(template, image)) == [place]
    assert places(locate(template, cv2.imdecode(cv2.imencode(".jpg", image)[1], 0))) == [place]
    assert locate(template, buttons(LABELS[:place] + LABELS[place + 1 :], theme), max_matches=1) == []


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("zoom", [1, 1.25, 1.5, 2])
def test_the_right_label_comes_first_at_any_display_zoom(zoom, theme):
    image = buttons(LABELS, theme, zoom)
    found = [places(locate(button(label, theme), image), zoom) for label in LABELS]
    assert [each[0] for each in found] == list(range(len(LABELS)))
    assert sum(map(len, found)) <= len(LABELS) + (0 if zoom == 1 else 2)  # a like word may follow


@pytest.mark.parametrize("theme", THEMES)
def test_a_button_is_found_in_a_jpeg_that_fades_thin_coloured_lines(theme):
    encoded = cv2.imencode(".jpg", buttons(LABELS, theme), [cv2.IMWRITE_JPEG_QUALITY, 40])[1]
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    found = [places(locate(button(label, theme), image, max_matches=1)) for label in LABELS]
    assert found == [[place] for place in range(len(LABELS))]


@pytest.mark.parametrize("theme", THEMES)
def test_print_may_lie_a_pixel_aside_in_its_frame(theme):
    image = np.vstack([buttons(["Cancel", "Help"], theme, nudge=nudge) for nudge in (-1, 0, 1)])
    assert places(locate(button("Cancel", theme), image)) == [0, 0, 0]


@pytest.mark.parametrize("cover", [np.s_[:, 75:], np.s_[28:42, 40:52]])
def test_a_covered_button_is_found(cover):
    image = buttons(["Cancel"], "light")
    image[cover] = 130
    assert places(locate(button("Cancel", "light"), image)) == [0]
