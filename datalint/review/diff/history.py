"""A spec, with its includes, as it stood in a git commit."""

import os
import subprocess
from pathlib import Path

from datalint.document import Document
from datalint.findings import CannotCheck
from datalint.spec.loading import load
from datalint.spec.resolved import Spec


def load_at(path: Path, ref: str) -> Spec:
    folder = path.resolve().parent
    found = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode:
        reason = found.stderr.decode(errors="replace").strip().partition("\n")[0] or "git knows no such commit"
        raise CannotCheck(f"cannot compare {path.as_posix()} against `{ref}`: {reason}")
    commit = found.stdout.decode().strip()

    def read(file: Path) -> Document:
        name = f"{ref}:{file.as_posix()}"
        blob = _git(
            folder, "cat-file", "blob", f"{commit}:./{Path(os.path.relpath(file.resolve(), folder)).as_posix()}"
        )
        if blob.returncode:
            raise CannotCheck(f"{file.as_posix()} is not in the commit `{ref}`")
        try:
            return Document(name, blob.stdout.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise CannotCheck(f"{name} is not UTF-8 text") from None

    return load(path, read)


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # Hooks in a linked worktree get GIT_DIR alone, with which git would take `folder` for the top of the checkout.
    environment = {key: value for key, value in os.environ.items() if key != "GIT_DIR" or "GIT_WORK_TREE" in os.environ}
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, capture_output=True, stdin=subprocess.DEVNULL, check=False
        )
    except OSError as error:
        raise CannotCheck(f"cannot run git: {error.strerror}") from None
