"""The standard streams: colour, and a line of progress, both for a person at a terminal only."""

import atexit
import os
import sys
import threading
import time
from contextlib import suppress
from typing import TextIO

from datalint.findings import CannotCheck
from datalint.prose import printable

QUIET_SECONDS = 1.5
"""A run that ends sooner shows no progress, which would only flicker."""
_REDRAW_SECONDS = 0.25
"""Often enough to look alive."""
_USUAL_COLUMNS = 80
"""For a terminal that does not give its width."""
_ERASE_LINE = "\r\x1b[K"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return _is_terminal(stream) and not os.environ.get("NO_COLOR")


class _ProgressLine(threading.Thread):
    """Drawn from a thread, since one step may spend minutes inside a single query."""

    current: "_ProgressLine | None" = None

    def __init__(self, step: str) -> None:
        super().__init__(daemon=True)
        self.step, self.done = step, threading.Event()

    def run(self) -> None:
        began = time.monotonic()
        if self.done.wait(QUIET_SECONDS):
            return
        with suppress(OSError):
            while not self.done.is_set():
                # A line that wrapped could not be erased. No character is wider than two cells.
                room = (os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS) - 1
                line = f"[{time.monotonic() - began:.0f}s] {printable(self.step)}"
                self._draw(line[: room if line.isascii() else room // 2])
                self.done.wait(_REDRAW_SECONDS)
            self._draw("")

    def _draw(self, line: str) -> None:
        print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)


def progress(step: str) -> None:
    """Say what is under way, on a terminal only, and only once the run has proved long."""
    if _ProgressLine.current:
        _ProgressLine.current.step = step
    elif _is_terminal(sys.stderr):
        line = _ProgressLine(step)
        line.start()
        _ProgressLine.current = line
        atexit.register(end_progress)  # Ctrl-C can land inside the usual clean-up


def end_progress() -> None:
    if line := _ProgressLine.current:
        line.done.set()
        line.join()
        _ProgressLine.current = None


def show(text: str, stream: TextIO) -> None:
    """Write to a standard stream, in place of any line of progress."""
    end_progress()
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # What is still buffered would fail once more, aloud, as the interpreter exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise CannotCheck(f"cannot write the output: {error.strerror}") from None
