"""Writing files so that none is ever left half written."""

import os
from pathlib import Path

from datalint.findings import CannotCheck


def write_whole(path: Path, text: str) -> None:
    """Write UTF-8 beside `path`, then move it into place. Links are followed, and permissions kept."""
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            path.write_bytes(text.encode())  # a device or a pipe, such as /dev/stdout
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("xb") as stream:
                stream.write(text.encode(errors="backslashreplace"))
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CannotCheck(f"cannot write {path.as_posix()}: {error.strerror}") from None
