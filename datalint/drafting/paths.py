"""The paths in a draft, as seen from the folder that it is written to."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datalint.credentials import without_credentials
from datalint.drafting.draft import Draft


def relocate(draft: Draft, folder: Path) -> None:
    """Make the draft fit to keep in `folder`. It is printed or committed, so URLs lose their logins and queries."""

    def moved(path: str) -> str:
        if "://" not in path:
            return _seen_from(folder, path)
        if (bare := without_credentials(path)) != path:
            draft.warnings.append(f"The login and query of {bare} were left out of the draft; `check` may need them.")
        return bare

    draft.settings = with_paths(draft.settings, moved)


def with_paths(settings: dict[str, Any], move: Callable[[str], str]) -> dict[str, Any]:
    """The settings with `move` applied to each path and URL."""

    def moved(value: Any, key: str) -> Any:
        if key in ("data", "path", "include") and isinstance(value, str):
            return move(value)
        if isinstance(value, dict) and key != "date_format":  # its keys are the names of columns
            return {inner: moved(item, inner) for inner, item in value.items()}
        return [moved(item, key) for item in value] if isinstance(value, list) else value

    return {
        key: moved(value, key) if key in ("data", "split", "sources", "include") else value
        for key, value in settings.items()
    }


def _seen_from(folder: Path, path: str) -> str:
    """`path` relative to `folder`. An absolute one stays so, unless it lies under that folder or the current one."""
    typed, start = Path(path), folder.resolve()
    if typed.is_absolute() and not any(typed.is_relative_to(near) for near in (start, Path.cwd())):
        return typed.as_posix()
    # After a link, `..` leads out of the link's target.
    return Path(os.path.relpath(typed.resolve() if ".." in typed.parts else typed, start)).as_posix()
