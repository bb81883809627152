"""`datalint replay`"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from datalint.cli import output, signals
from datalint.cli.options import add_data_root_option, request_of
from datalint.cli.terminal import progress
from datalint.findings import CannotCheck
from datalint.spec.loading import load
from datalint.spec.resolved import Spec

if TYPE_CHECKING:
    from datalint.replaying.analysis import Replayed
    from datalint.replaying.pipelines import Pipeline

_WAYS = "--function FILE:NAME, --sql FILE or -- COMMAND"
_MOST_SECONDS = 2**31
"""The system's timers overflow beyond it."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    add_pipeline_options(parser)
    add_data_root_option(parser)
    output.add_report_options(parser)


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the pipeline to replay",
        "A function, SQL, or a command after `--`, as in: -- python build.py {orders} {output}",
    )
    group.add_argument("--function", metavar="FILE:NAME", help="takes each source by name, and returns the table")
    group.add_argument("--frames", choices=["pandas", "polars"], help="what the function takes (default: pandas)")
    group.add_argument("--sql", type=Path, metavar="FILE", help="a query for DuckDB, with each source as a view")
    group.add_argument("--dialect", metavar="NAME", help="the SQL's own dialect, such as snowflake or bigquery")
    group.add_argument("--builds", type=int, metavar="N", help="the most calls of the pipeline (default: 24)")
    group.add_argument("--sample", type=int, metavar="N", help="run the experiments on this many whole entities")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for one build (default: 3600)")


def before_parsing(argv: Sequence[str], parser: argparse.ArgumentParser) -> list[str]:
    """The command after `--` becomes `args.words`. A lone word there is a spec, as it is to any other program."""
    words = list(argv)
    end = words.index("--") if "--" in words[:-2] else len(words)
    parser.set_defaults(words=words[end + 1 :])
    return words[:end]


def is_asked_for(args: argparse.Namespace) -> bool:
    options = args.function, args.frames, args.sql, args.dialect, args.builds, args.sample, args.timeout
    return bool(args.words) or any(option is not None for option in options)


def execute(args: argparse.Namespace) -> int:
    return output.finish(replayed(load(args.spec), args).report(), args)


def replayed(spec: Spec, args: argparse.Namespace) -> "Replayed":
    from datalint.replaying.analysis import BUILDS, replay

    def step(words: str) -> None:
        signals.exit_if_signalled()  # the pipeline may have caught it
        progress(words)

    step(f"reading the sources of {spec.file}")
    builds = BUILDS if args.builds is None else args.builds
    with _printing_aside():
        return replay(spec, request_of(args), _pipeline(spec, args), builds=builds, sample=args.sample, progress=step)


@contextmanager
def _printing_aside() -> Iterator[None]:
    """What the pipeline prints is no part of the report, be it from Python, a compiled library or a child process."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _pipeline(spec: Spec, args: argparse.Namespace) -> "Pipeline":
    from datalint.replaying.command import Command
    from datalint.replaying.pipelines import TIMEOUT_SECONDS, Function, Sql

    faults = {
        f"name the pipeline with one of {_WAYS}": sum(map(bool, (args.function, args.sql, args.words))) != 1,
        "--frames goes with --function": args.frames and not args.function,
        "--dialect goes with --sql": args.dialect and not args.sql,
        "--timeout cannot stop a function on Windows": args.timeout and args.function and os.name != "posix",
        "--timeout must be more than 0 seconds": args.timeout is not None and not 0 < args.timeout < _MOST_SECONDS,
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        raise CannotCheck(*found)
    timeout = args.timeout or TIMEOUT_SECONDS
    if args.function:
        return Function.named(args.function, args.frames or "pandas", timeout if os.name == "posix" else None)
    return Sql(args.sql, args.dialect, timeout) if args.sql else Command(args.words, spec, timeout)
