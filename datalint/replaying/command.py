"""A pipeline that is any program: it gets scratch files in the sources' own formats, and writes one table."""

import io
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from datalint import prose
from datalint.dataset.origins import table_wanted
from datalint.findings import CannotCheck
from datalint.io import File, files_of
from datalint.io.delimited import HEAD_LINES, dialect_of
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import Origin
from datalint.replaying.pipelines import BuildFailed, timed_out
from datalint.replaying.sources import Edit, Source, columns_of, edited
from datalint.spec.data import Data
from datalint.spec.resolved import Spec

OUTPUTS = {"output": "output.parquet", "output.parquet": "output.parquet", "output.csv": "output.csv"}
LOG_BYTES = 1_000
"""The end of a failed command's output, where its error is."""
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_PACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_CODE_ENDINGS = (".py", ".sql", ".r")


class _Format(NamedTuple):
    """How a source is written back. `path` is what the command gets, and `file` is it or lies in it."""

    path: str
    file: str
    write: Callable[[Any, Path], object]
    decimal: str = "."


class Command:
    """Runs `words` without a shell, with each `{source}` and `{output}` replaced by a path."""

    def __init__(self, words: Sequence[str], spec: Spec, timeout: float) -> None:
        self.words, self.spec, self.timeout = words, spec, timeout
        self.files = [Path(word) for word in words if word.lower().endswith(_CODE_ENDINGS)]
        self._named = {name for word in words for name in _PLACEHOLDER.findall(word)}
        self._formats: dict[str, _Format] = {}
        outputs = {OUTPUTS[name] for name in self._named if name in OUTPUTS}
        if len(outputs) != 1:
            raise CannotCheck("the command must write its table to one of {output}, a Parquet path, and {output.csv}")
        if clash := OUTPUTS.keys() & spec.sources.keys():
            raise CannotCheck(f"a command cannot tell the source {prose.named(clash)} from its output; rename it")
        if spec.sources and self._named.isdisjoint(spec.sources):
            wanted = prose.listed(f"{{{name}}}" for name in spec.sources)
            raise CannotCheck(f"the command takes no source, so it would ignore replay's inputs; pass it {wanted}")
        self._output = outputs.pop()

    def takes(self, source: str) -> bool:
        return source in self._named

    def load(self, source: Source) -> Any:
        if not self.takes(source.name):
            return source.typed
        frame, self._formats[source.name] = _stored(source)
        return frame

    def build(self, sources: Sequence[Source], edits: Mapping[str, Edit]) -> Any:
        # A new folder each time, so that no cache mistakes one build's inputs for another's.
        with tempfile.TemporaryDirectory(prefix="datalint-", ignore_cleanup_errors=True) as scratch:
            output = Path(scratch, self._output)
            paths = dict.fromkeys(OUTPUTS, output)
            for index, source in enumerate(one for one in sources if self.takes(one.name)):
                form, folder = self._formats[source.name], Path(scratch, str(index))
                (folder / form.file).parent.mkdir(parents=True)
                form.write(edited(source.frame, edits.get(source.name, Edit()), form.decimal), folder / form.file)
                paths[source.name] = folder / form.path
            words = [_PLACEHOLDER.sub(lambda found: str(paths.get(found[1], found[0])), word) for word in self.words]
            self._run(words, Path(scratch, "log"))
            if not output.exists():
                raise BuildFailed("no output", "the command ended without writing {output}")
            return self._read(output)

    def _run(self, words: list[str], log: Path) -> None:
        with log.open("wb") as stream:
            try:
                process = subprocess.Popen(
                    words, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, start_new_session=True
                )
            except OSError as error:
                raise BuildFailed(f"cannot run {self.words[0]}", error.strerror or "") from None
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise timed_out(self.timeout) from None
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                    process.wait()
        if status:
            with log.open("rb") as written:
                written.seek(max(log.stat().st_size - LOG_BYTES, 0))
                raise BuildFailed(f"exit status {status}", written.read().decode(errors="replace").strip())

    def _read(self, output: Path) -> pl.DataFrame:
        options = Data(path=output.name, format="csv" if output.suffix == ".csv" else "parquet")
        try:
            origin = Origin(options.with_defaults(self.spec.model.data), output.parent)
            table = PolarsAdapter().read([origin], table_wanted(self.spec))
            index = table.index_columns.difference(self.spec.columns.names, self.spec.structural)
            return pl.DataFrame([column for name, column in columns_of(table).items() if name not in index])
        except CannotCheck as error:
            raise BuildFailed("unreadable output", str(error)) from None


def _stored(source: Source) -> tuple[Any, _Format]:
    """One file keeps its own types or spelling. Several become one, in a folder if they were named by theirs."""
    files = files_of(source.origin)
    first, location = files[0], source.origin.data.path or ""
    name = Path(first.name).name
    if (file := source.parquet_file) and find_spec("pyarrow"):
        parquet = import_module("pyarrow.parquet")  # which keeps pandas' index and categories
        frame, form = parquet.ParquetFile(file).read(), _Format(name, name, parquet.write_table)
    elif first.format in ("csv", "tsv") and (text := _as_text(source, files)):
        frame, form = text[0], _Format(name, name, *text[1:])
    elif first.format == "jsonl" and len(files) == 1 and not (first.is_remote or first.compression):
        frame = pl.read_ndjson(io.BytesIO(Path(first.address).read_bytes()), infer_schema_length=None)
        form = _Format(name, name, pl.DataFrame.write_ndjson)
    else:
        name = name.removesuffix(first.compression or "")
        frame, form = source.as_stored(), _Format(name, name, _writer(source, first.format))
    if Path(source.origin.folder, location).is_dir() and Path(first.address).is_file():
        form = form._replace(path="data", file=f"data/{form.file}")
    return frame, form


def _writer(source: Source, format: str) -> Callable[[pl.DataFrame, Path], object]:
    data = source.origin.data
    writers: dict[str, Callable[[pl.DataFrame, Path], object]] = {
        "parquet": pl.DataFrame.write_parquet,
        "arrow": pl.DataFrame.write_ipc,
        "jsonl": pl.DataFrame.write_ndjson,
        "csv": lambda frame, path: frame.write_csv(path, separator=data.separator or ","),
        "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
        "delta": lambda frame, path: frame.write_delta(path),
        "excel": lambda frame, path: frame.write_excel(path, data.sheet),
    }
    if format == "excel" and not find_spec("xlsxwriter"):
        raise CannotCheck(f"giving a command the workbook `{source.name}` needs XlsxWriter: pip install xlsxwriter")
    if format not in writers:
        raise CannotCheck(f"a command cannot be given a copy of the {format} table `{source.name}`; use --function")
    return writers[format]


def _as_text(source: Source, files: Sequence[File]) -> tuple[pl.DataFrame, Callable[[Any, Path], object], str] | None:
    """Every cell as it is spelled, under the first file's own header. None where that does not give the same rows."""
    data, first = source.origin.data, files[0]
    if any(file.is_remote or file.partitions or file.compression not in (None, *_PACKERS) for file in files):
        return None
    encoding, parts, heads = data.encoding or "utf-8", [], []
    for file in files:
        with import_module(_PACKERS.get(file.compression or "", "io")).open(file.address, "rb") as stream:
            lines = stream.read().decode(encoding).split("\n", HEAD_LINES + (data.header_row or 0))
        start = [line.removeprefix("\ufeff").rstrip("\r") for line in lines[:-1] or lines]
        dialect = dialect_of(start, data, source.columns, tabs=first.format == "tsv")
        if dialect is None or len(dialect.header) != len(source.columns):
            return None
        heads.append("".join(f"{line}\n" for line in lines[: dialect.lines_above_rows]))
        body = "\n".join(lines[dialect.lines_above_rows :]).encode()
        schema = dict.fromkeys(source.columns, pl.String)
        try:
            cells = pl.read_csv(
                body, has_header=False, separator=dialect.separator, quote_char=dialect.quote, schema=schema
            )
        except pl.exceptions.PolarsError:
            return None
        parts.append(cells.filter(pl.any_horizontal(pl.all().is_not_null())))
    frame = pl.concat(parts)
    if dialect is None or len(frame) != source.height or len({head.strip() for head in heads}) > 1:
        return None
    separator, quote = dialect.separator, dialect.quote

    def write(rows: pl.DataFrame, path: Path) -> None:
        body = rows.write_csv(include_header=False, separator=separator, quote_style="necessary" if quote else "never")
        with import_module(_PACKERS.get(first.compression or "", "io")).open(path, "wb") as stream:
            stream.write((heads[0] + body).encode(encoding))

    return frame, write, dialect.decimal or "."
