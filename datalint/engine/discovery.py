"""Which specs a command is about."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from datalint.spec import signoffs
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

SPEC_NAMES = "datalint.yaml or *.datalint.yaml"
_ENDINGS = (".datalint.yaml", ".datalint.yml")
_FOREIGN = {"node_modules", "site-packages", "__pycache__"}


def specs_in(folder: Path) -> Iterator[Path]:
    """The specs under a folder, apart from those in hidden folders and in installed packages."""
    for parent, folders, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files and parent != str(folder)
        folders[:] = [] if is_environment else sorted(f for f in folders if f[0] != "." and f not in _FOREIGN)
        yield from (Path(parent, file) for file in sorted(files) if f".{file}".endswith(_ENDINGS))


def any_changed(paths: Iterable[Path], changed: Sequence[Path]) -> bool:
    """Whether any of a spec's files is among those changed, or is gone: git does not hand deleted files to hooks."""
    touched = {path.resolve() for path in changed}
    return any(path.resolve() in touched or not path.exists() for path in paths)


def is_affected(spec: Spec, request: Request, changed: Sequence[Path]) -> bool:
    """Whether a change to these files can change a spec's result."""
    signed = signoffs.path_for(spec)
    if any_changed([*spec.documents, *([signed] if signed.exists() else [])], changed):
        return True
    if not request.read_data:
        return False
    from datalint.dataset import reading
    from datalint.dataset.origins import source_origin, table_origins

    origins = [*table_origins(spec, request), *(source_origin(spec, name, request) for name in spec.sources)]
    return any(reading.uses(origin, file) for origin in origins if origin for file in changed)
