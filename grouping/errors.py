"""The errors that this package raises on purpose. Each message is one line that names the cause."""


class GroupingError(Exception):
    """The base of this package's errors."""


class InputError(GroupingError, ValueError):
    """An array, file or option that cannot be used."""


class OutputError(GroupingError, OSError):
    """A result that could not be written."""


def describe(error: BaseException) -> str:
    """An error as one line."""
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):  # the second is OpenCV's
        return "not enough memory"
    return (
        str(error)
        if isinstance(error, GroupingError)
        else " ".join(f"{type(error).__name__}: {error}".split())
    )
