"""Tracking through a video file, writing as it goes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from grouping._picture import as_picture
from grouping.batch import with_progress
from grouping.cli.job import Product
from grouping.cli.outputs import VIDEO_FORMATS, Targets
from grouping.cli.process import printable, start_compiler
from grouping.cli.streams import Streams, encode, streaming
from grouping.cli.summaries import MOST_ROWS, aligned
from grouping.export.pictures import overlay
from grouping.io.video import Video, writing_video


class _Track(NamedTuple):
    first: int  # frame
    last: int
    seen: int  # in so many frames


def follow_video(job: Any, file: Path, targets: Targets, shared: Streams) -> Product:
    """`targets` are this video's own files; `shared` also takes the lines of other inputs."""
    video = Video(file)
    start_compiler()
    tracker = job.tracker()
    tracks: dict[int, _Track] = {}
    with ExitStack() as stack:
        tables = {path: name for path, name in targets.items() if name not in VIDEO_FORMATS}
        own = stack.enter_context(streaming(tables))
        films = [stack.enter_context(writing_video(path, video.rate)) for path in targets.keys() - tables]
        for index, (seconds, frame) in enumerate(with_progress(video, video.length, "frame")):
            picture = as_picture(frame)
            lost_before, found = set(tracker.lost), tracker.update(picture)
            lost = sorted(set(tracker.lost) - lost_before)
            context = {"frame": index, "time": round(seconds, 4), "lost": lost}
            report = job.report(file, found, picture._replace(pixels=frame), context)
            encoded = encode(report, own.formats | shared.formats)
            own.add(encoded)
            shared.add(encoded)
            for add_frame in films:
                add_frame(overlay(report))
            for item in found:
                first, _, seen = tracks.get(item.track_id, (index, index, 0))
                tracks[item.track_id] = _Track(first, index, seen + 1)
    frames = index + 1
    notes = [f"{file}: the video is cut short, after {frames} of {video.length} frames"] * video.cut_short
    return Product({}, (), len(tracks), _summary(file, frames, tracks), notes)


def _summary(file: Path, frames: int, tracks: dict[int, _Track]) -> str:
    rows = [
        {"track": str(track), "first frame": str(first), "last frame": str(last), "seen in": str(seen)}
        for track, (first, last, seen) in list(tracks.items())[:MOST_ROWS]
    ]
    headline = f"{file}: {frames} frames, {len(tracks) or 'no'} track{'s' * (len(tracks) != 1)}"
    return "\n".join([printable(headline), *aligned(rows)])
