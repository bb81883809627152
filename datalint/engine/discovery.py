"""Which specs a command is about: those under a folder, or those that a change affects."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from datalint.files import walk
from datalint.spec import signoffs
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

SPEC_NAMES = "datalint.yaml or *.datalint.yaml"
_SPEC = re.compile(r"(.*\.)?datalint\.ya?ml", re.DOTALL)
_NEAR_MISS = re.compile(r".*datalint\.ya?ml(\.txt)?", re.DOTALL | re.IGNORECASE)
_ONE_COMMAND_LINE = 24_000
"""Characters of file names that pre-commit hands over in one call on any system. Windows allows the fewest, 32,768."""


class Search(NamedTuple):
    specs: list[Path]
    passed_over: dict[Path, str]
    """What is or may hold a spec and was left out, and why."""


def search(folder: Path, *, hidden: bool = True) -> Search:
    """The specs under a folder, apart from installed packages. With `hidden`, those in hidden folders are named."""
    found = Search([], {})

    def unreadable(error: OSError) -> None:
        found.passed_over[Path(error.filename)] = f"it cannot be read: {error.strerror}"

    for parent, folders, files, _ in walk(folder, unreadable, hidden=hidden):
        for path in (parent / file for file in files if _NEAR_MISS.fullmatch(file)):
            if reason := _why_left_out(path.relative_to(folder)):
                found.passed_over[path] = reason
            else:
                found.specs.append(path)
        for link in (path for inner in folders if (path := parent / inner).is_symlink()):
            # A link may lead to a whole data lake. One that stays inside the folder leads to what is searched anyway.
            if not _is_hidden(link.relative_to(folder)) and not link.resolve().is_relative_to(folder.resolve()):
                found.passed_over[link] = "it is a link to a folder elsewhere"
    return found


def _why_left_out(file: Path) -> str | None:
    if not _SPEC.fullmatch(file.name):
        return f"a spec is named {SPEC_NAMES}"
    return "it is in a hidden folder" if _is_hidden(file.parent) else None


def _is_hidden(folder: Path) -> bool:
    return any(step.startswith(".") and step != ".." for step in folder.parts)


class Change:
    """The files that were named as changed, and those that git knows of but does not hand to hooks.

    pre-commit splits a long list of files over several calls. With `whole`, each call stands for them all.
    """

    def __init__(self, named: Sequence[Path], *, whole: bool) -> None:
        from datalint.engine import git

        self.named, in_hook = named, os.environ.get("PRE_COMMIT") == "1"
        since, until = (os.environ.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
        in_git = git.changed(since, until)
        self.knows_deletions = in_hook and in_git is not None
        self.files = [*named, *(path for path in in_git or () if path.is_symlink() or not path.is_file())]
        if whole and in_hook:
            # git sets GIT_INDEX_FILE for a commit. A run by hand may be `--all-files`, of which a hook is not told.
            every = in_git or [] if since or "GIT_INDEX_FILE" in os.environ else git.tracked()
            self.files += every if sum(len(os.fsencode(path)) + 1 for path in every) > _ONE_COMMAND_LINE else []
        self._touched = {spelling for path in self.files for spelling in _spellings(path)}
        self._folders = [path for path in self._touched if path.is_dir()]
        self._uncommitted = set(git.untracked(only_ignored=not in_hook)) - {Path()}

    def search(self) -> Search:
        """The specs under the working directory, but for copies that no commit will hold."""
        found = search(Path(), hidden=False)
        specs = [p for p in found.specs if self._uncommitted.isdisjoint((p, *p.parents)) or self._holds(p)]
        looks_like_spec = (path for path in self.named if _NEAR_MISS.fullmatch(path.name))
        return Search(
            specs, {path: why for path in looks_like_spec if (why := _why_left_out(Path(os.path.relpath(path))))}
        )

    def touches(self, files: Iterable[Path]) -> bool:
        """Where deletions are not known, any file that is missing may have just been deleted."""
        return any(self._holds(file) or not (self.knows_deletions or file.exists()) for file in files)

    def _holds(self, file: Path) -> bool:
        """Whether the file changed, or a submodule or link that it lies in."""
        return any(not self._touched.isdisjoint((path, *path.parents)) for path in _spellings(file))

    def affects(self, spec: Spec, request: Request) -> bool:
        """Whether it can alter a spec's result."""
        if self.touches(spec.documents) or self._holds(signoffs.path_for(spec)):
            return True
        if not request.read_data:
            return False
        from datalint import io as reading
        from datalint.dataset.origins import every_origin

        return any(
            self._moves(Path(origin.folder), origin.data.path) or any(reading.uses(origin, f) for f in self.files)
            for origin in every_origin(spec, request)
            if origin.data.path
        )

    def _moves(self, folder: Path, location: str) -> bool:
        """Whether a table's path or glob leads through a changed submodule or link, or to a folder that holds one."""
        root = folder.joinpath(*takewhile(lambda step: not re.search(r"[*?\[]", step), Path(location).parts))
        return self._holds(root) or any(path.is_relative_to(one) for one in _spellings(root) for path in self._folders)


def _spellings(path: Path) -> set[Path]:
    """A link that now leads elsewhere shows only in the path as written, and an edit behind a link only resolved."""
    return {Path(os.path.abspath(path)), Path(os.path.realpath(path))}  # noqa: PTH100
