"""Reading and writing files. None is ever left half written, and no writer undoes another's work."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from datalint.findings import CannotCheck

MOST_SECONDS_WAITING = 60
"""A turn at a file lasts well under a second, so a longer one means a process that is stuck or suspended."""

CODE_ENDINGS = (".py", ".ipynb")
_FOREIGN = {".git", "node_modules", "site-packages", "__pycache__"}
"""Folders that hold nothing of a project's own."""


class Folder(NamedTuple):
    path: Path
    folders: list[str]
    files: list[str]
    is_environment: bool


def walk(top: Path, unreadable: Callable[[OSError], None], *, hidden: bool) -> Iterator[Folder]:
    """In order, and not into installed packages or the folders of a Python environment."""
    for name, folders, files in os.walk(top, onerror=unreadable):
        is_environment = Path(name) != top and ("pyvenv.cfg" in files or "conda-meta" in folders)
        own = (one for one in folders if one not in _FOREIGN and (hidden or one[0] != "."))
        folders[:] = [] if is_environment else sorted(own)
        yield Folder(Path(name), folders, sorted(files), is_environment)


def repository_of(folder: Path) -> Path | None:
    """The top of the git checkout that holds an absolute `folder`."""
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)


def read_whole(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CannotCheck(f"cannot read {path.as_posix()}: {error.strerror}") from None


def write_whole(path: Path, text: str) -> None:
    """Write UTF-8 beside `path`, then move it into place. Links are followed, and permissions kept."""
    content = text.encode(errors="backslashreplace")
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritten(path, error) from None


def is_stream(path: Path) -> bool:
    """A device or a pipe; or /dev/stdout and its like, which may lead to a log that the shell is adding to."""
    with suppress(OSError):
        if path.exists() and not (path.is_file() or path.is_dir()):
            return True
    return path.parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd")


def same_file(one: Path | str, other: Path | str) -> bool:
    """Through any link, and in any case where the file system ignores case. Neither need exist."""
    with suppress(OSError, ValueError):
        return Path(one).samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def refuse_taken(path: Path) -> None:
    if os.path.lexists(path):
        raise CannotCheck(f"{path.as_posix()} exists, and init never overwrites a file; choose another --output")


def write_new(path: Path, text: str) -> None:
    """The name is claimed in one step, so that of two writers one fails."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        refuse_taken(path)
        raise _unwritten(path, error) from None
    try:
        write_whole(path, text)
    except BaseException:
        path.unlink()
        raise


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Take turns with other processes that read `path` to write it again. The lock ends with its process."""
    from filelock import FileLock, Timeout

    target = path.resolve()
    marker = target.with_name(f".{target.name}.lock")
    lock = FileLock(marker)
    try:
        lock.acquire(timeout=MOST_SECONDS_WAITING)
    except Timeout:
        raise CannotCheck(f"cannot write {path.as_posix()}: another datalint is still writing it") from None
    except OSError as error:
        raise _unwritten(path, error) from None
    try:
        yield
    finally:
        # Removed while it is held, so that those who wait start afresh. On Windows the release removes it.
        with suppress(OSError):
            marker.unlink()
        lock.release()


def _unwritten(path: Path, error: OSError) -> CannotCheck:
    return CannotCheck(f"cannot write {path.as_posix()}: {error.strerror}")
