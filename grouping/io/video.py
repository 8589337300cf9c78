"""Video files, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2

from grouping._picture import check_size, swap_red_and_blue
from grouping._typing import Bytes, FilePath
from grouping.errors import InputError, OutputError
from grouping.io.files import reading, replacing

# fmt: off
VIDEO_ENDINGS = frozenset({
    ".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv",
})
# fmt: on
CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP90"}
USUAL_RATE = 25.0  # frames a second, for a file that states none
SLACK_FRAMES = 2.5  # stated lengths are often estimates, a frame or two too long


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_ENDINGS


class Video:
    """Iterate over it for ``(seconds, frame)``, upright and RGB. Only one frame is held at a time.

    Attributes
    ----------
    rate : float
        Frames a second.
    length : int or None
        The number of frames that the file states.
    cut_short : bool
        Set once the frames have run out well before the stated end.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self.cut_short = False
        with self._capture() as capture:
            self.rate = float(capture.get(cv2.CAP_PROP_FPS)) or USUAL_RATE
            self.length = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT))) or None
            width, height = (
                int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
            )
            check_size(width, height, str(path))

    def __iter__(self) -> Iterator[tuple[float, Bytes]]:
        count, seconds = 0, 0.0
        with self._capture() as capture:
            while (frame := capture.read()[1]) is not None:
                count, seconds = count + 1, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield seconds, swap_red_and_blue(frame)
        if not count:
            raise InputError(f"{self.path}: the video has no readable frame")
        # At a varying rate the stated count is only the duration times a nominal rate.
        self.cut_short = max(count, seconds * self.rate + 1) + SLACK_FRAMES < (self.length or 0)

    @contextmanager
    def _capture(self) -> Iterator[cv2.VideoCapture]:
        with reading(self.path):
            file = Path(self.path).open("rb")  # noqa: SIM115
        with file:
            # Given a name instead of a stream, FFmpeg would take some names for addresses or patterns.
            capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])
            try:
                if not capture.isOpened():
                    raise InputError(f"{self.path}: not a video, or cut short before its index was written")
                yield capture
            finally:
                capture.release()


@contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[Bytes], None]]:
    """Yield a function that adds an RGB frame. The file appears when the block ends well."""
    writer, count = cv2.VideoWriter(), 0

    def add(frame: Bytes) -> None:
        nonlocal count
        codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
        if not (count or writer.open(str(draft), cv2.CAP_FFMPEG, codec, rate, frame.shape[1::-1])):
            raise OutputError(f"{path}: cannot write a video here")
        writer.write(swap_red_and_blue(frame))
        count += 1

    with replacing(path) as draft:
        with ExitStack() as cleanup:
            cleanup.callback(writer.release)
            yield add
        # OpenCV's writer does not report a full disk.
        if cv2.VideoCapture(str(draft), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) < max(1, count - 1):
            raise OutputError(f"{path}: the video came out incomplete; is the disk full?")
