import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import InputError
from grouping.tasks import find_text, text
from tests.reference.sds import text_fits


def letters(rng, alphabet, count):
    return "".join(rng.choice(list(alphabet), count))


@given(
    st.sampled_from(["a", "ab", "acgt", "aaaaaaab", "abcdefghijklmnopqrstuvwxyz", "αβγδεζηθ🙂\ud800"]),
    st.integers(1, 80),
    st.integers(0, 2000),
    st.sampled_from([1, 3, None]),
    st.sampled_from([0, 0.3, 0.7, 1]),
    st.integers(0, 99),
)
def test_matches_are_those_of_a_full_comparison(alphabet, length, extra, max_matches, min_score, seed):
    rng = np.random.default_rng(seed)
    pattern = letters(rng, alphabet, length)
    copies = [
        "".join(letter if rng.random() < kept else "?" for letter in pattern) for kept in rng.random(seed % 5)
    ]
    haystack = "".join(letters(rng, alphabet, extra // 4) + copy for copy in [*copies, "?" * length])
    found = find_text(pattern, haystack, max_matches=max_matches, min_score=min_score, rng=seed)
    expected = [fit for fit in text_fits(pattern, haystack) if fit[1] >= min_score][:max_matches]
    assert [(match.start, match.score) for match in found] == expected


def test_the_best_is_found_among_a_crowd_of_near_equals():
    pattern = "the competitive layer model and stochastic diffusion"
    near = pattern.replace("y", "i")
    assert find_text(pattern, near * 1000 + pattern + near * 1000)[0].start == 1000 * len(near)


@pytest.mark.parametrize("start", [0, 7777, 20_000])
def test_the_swarm_finds_a_match_far_below_alpha_min(start, monkeypatch):
    monkeypatch.delattr(text, "_compare_every_start")
    rng = np.random.default_rng(0)
    haystack, pattern = rng.integers(0, 26, 20_200, np.uint8), rng.integers(0, 26, 200, np.uint8)
    haystack[start : start + 200 : 5] = pattern[::5]
    haystack[start + 1 : start + 200 : 5] = pattern[1::5]
    (match,) = find_text(pattern.tobytes(), haystack.tobytes())
    assert (match.start, match.text) == (start, haystack[start : start + 200].tobytes())
    assert json.loads(json.dumps(match.to_dict()))["text"].encode("latin-1") == match.text


def test_a_long_pattern_with_no_good_fit_is_compared_everywhere():
    rng = np.random.default_rng(0)
    haystack, pattern = rng.integers(0, 26, 6000, np.uint8), rng.integers(0, 26, 1000, np.uint8)
    counts = (np.lib.stride_tricks.sliding_window_view(haystack, 1000) == pattern).sum(axis=1)
    found = find_text(pattern.tobytes(), haystack.tobytes(), max_matches=None)
    assert [match.start for match in found] == np.argsort(-counts, kind="stable").tolist()


def test_nothing_in_common_is_no_match():
    assert find_text("xyz", "abcdef") == []


@pytest.mark.parametrize(
    ("pattern", "haystack", "options"),
    [
        ("", "abc", {}),
        ("abcd", "abc", {}),
        ("a", b"abc", {}),
        (None, "abc", {}),
        ("a", "abc", {"min_score": 2}),
        ("a", "abc", {"max_matches": 0}),
    ],
)
def test_bad_input_is_refused(pattern, haystack, options):
    with pytest.raises(InputError):
        find_text(pattern, haystack, **options)
