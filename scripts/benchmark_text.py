"""Time `find_text` beside a compiled comparison of every start, on a million random letters.

python -m scripts.benchmark_text
"""

import time

import numba
import numpy as np

from grouping._typing import Bytes
from grouping.tasks import find_text

TEXT_LENGTH, LETTERS, START = 1_000_000, 26, 600_000


@numba.njit
def best_by_full_comparison(pattern: Bytes, text: Bytes) -> int:
    best = most = 0
    for start in range(len(text) - len(pattern) + 1):
        count = 0
        for letter in range(len(pattern)):
            count += text[np.uint64(start + letter)] == pattern[letter]
        if count > most:
            best, most = start, count
    return best


def time_both(length: int, kept: float) -> tuple[float, float]:
    """Seconds for each, when the text holds the pattern with this share of its letters kept."""
    rng = np.random.default_rng(0)
    text, pattern = (rng.integers(0, LETTERS, size, np.uint8) for size in (TEXT_LENGTH, length))
    same = rng.choice(length, round(kept * length), replace=False)
    text[START + same] = pattern[same]
    started = time.process_time()
    (match,) = find_text(pattern.tobytes(), text.tobytes())
    between = time.process_time()
    if match.start != best_by_full_comparison(pattern, text):
        raise SystemExit(f"find_text missed the best fit of {length} letters with {kept:.0%} kept")
    return between - started, time.process_time() - between


def main() -> None:
    time_both(30, 0)  # compiles every kernel
    print("| Pattern length | 80% fit | 40% fit | Absent | Full comparison |\n" + "| --- " * 5 + "|")
    for length in (30, 300, 3_000, 30_000):
        ours, full = zip(*(time_both(length, kept) for kept in (0.8, 0.4, 0)), strict=True)
        cells = " | ".join(f"{seconds * 1000:,.0f} ms" for seconds in (*ours, np.median(full)))
        print(f"| {length:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
