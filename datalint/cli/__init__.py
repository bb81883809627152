"""The command line. Each command is a module here with `configure(parser)` and `execute(args) -> status`.

One that must change its words before argparse sees them also has `before_parsing(argv, parser) -> argv`.
Nothing is imported until `run` can answer Ctrl-C.
"""

import sys

INTERRUPTED, PIPE_CLOSED = 130, 141
"""As shells report SIGINT and SIGPIPE."""


def main(argv: list[str] | tuple[str, ...] | None = None) -> int:
    """Run one command, and return the exit status: 0 clean, 1 findings, 2 could not check."""
    from datalint.cli.commands import dispatch

    return dispatch(list(sys.argv[1:] if argv is None else argv))


def run() -> None:
    """The program's entry point."""
    try:
        from datalint.cli import signals

        signals.catch()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    import atexit
    import gc
    import io
    import os

    # Taking every module apart costs as much as several rules. Registered first, this runs after all other clean-up.
    ended: list[int] = []
    atexit.register(lambda: ended and os._exit(ended[0]))
    # Imports make many objects and no garbage; collecting among them costs a tenth of a short run.
    gc.set_threshold(200_000)
    # As `one_blas_thread` does for Python callers, but before any thread is started.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for pydantic's plugins reads every installed package's metadata, and one might send specs elsewhere.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            status = main()
        finally:
            signals.hold()  # the temporary files are yet to be removed
            sys.stdout.flush()  # --help leaves by SystemExit, with its text still buffered
    except KeyboardInterrupt:
        status = signals.status()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = PIPE_CLOSED
    ended.append(status)
    sys.exit(status)
