"""Tracking through a video file, writing as it goes."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from grouping._picture import as_picture
from grouping.batch import with_progress
from grouping.cli.job import Product
from grouping.cli.outputs import VIDEO_FORMATS, Targets
from grouping.cli.process import printable, start_compiler
from grouping.cli.streams import Streams, encode, streaming
from grouping.cli.summaries import MOST_ROWS, aligned
from grouping.export.pictures import overlay
from grouping.io.video import Video, writing_video


def follow_video(job: Any, file: Path, targets: Targets, shared: Streams) -> Product:
    """`targets` are this video's own files; `shared` also takes the lines of other inputs."""
    video = Video(file)
    start_compiler()
    tracker = job.tracker()
    sightings: Counter[int] = Counter()
    spans: dict[int, tuple[int, int]] = {}  # each track's first and last frame
    with ExitStack() as stack:
        own = stack.enter_context(
            streaming({path: name for path, name in targets.items() if name not in VIDEO_FORMATS})
        )
        films = [
            stack.enter_context(writing_video(path, video.rate))
            for path, name in targets.items()
            if name in VIDEO_FORMATS
        ]
        for index, (seconds, frame) in enumerate(with_progress(video, video.length, "frame")):
            picture = as_picture(frame)
            lost_before, found = set(tracker.lost), tracker.update(picture)
            context = {
                "frame": index,
                "time": round(seconds, 4),
                "lost": sorted(set(tracker.lost) - lost_before),
            }
            report = job.report(file, found, picture._replace(pixels=frame), context)
            encoded = encode(report, own.formats | shared.formats)
            own.add(encoded)
            shared.add(encoded)
            for add_frame in films:
                add_frame(overlay(report))
            for item in found:
                sightings[item.track_id] += 1
                spans[item.track_id] = spans.get(item.track_id, (index,))[0], index
    rows = [
        {
            "track": str(track),
            "first frame": str(first),
            "last frame": str(last),
            "seen in": str(sightings[track]),
        }
        for track, (first, last) in list(spans.items())[:MOST_ROWS]
    ]
    headline = printable(f"{file}: {index + 1} frames, {len(spans) or 'no'} track{'s' * (len(spans) != 1)}")
    notes = [f"{file}: the video is cut short, after {index + 1} of {video.length} frames"] * video.cut_short
    return Product({}, (), len(spans), "\n".join([headline, *aligned(rows)]), notes)
