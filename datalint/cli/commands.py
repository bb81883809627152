"""From the words of a command line to the command that they name, and its exit status."""

import argparse
import sys
from importlib import import_module
from typing import cast

from datalint import __version__
from datalint.cli import signals

_USAGE_ERROR = 2
"""The status with which argparse exits."""
GROUPS = {
    "with no spec": {
        "code": "find leaks in Python scripts and notebooks",
        "scan": "look for leaks in the rows of a table",
    },
    "with a pipeline": {
        "replay": "rerun a pipeline without the future, to prove its features",
    },
    "with a spec and a team": {
        "init": "draft a spec from data, event tables or dbt",
        "review": "write the page on which owners date their columns",
        "check": "lint specs, and hold their data to them",
        "sign": "record that an owner confirmed their columns",
        "diff": "say what changed in meaning between two specs",
    },
    "after a finding": {
        "explain": "describe a rule, or list them all",
        "fix": "write the dataset as it should have been, with its spec",
        "probe": "fit models to measure each leak's score inflation",
        "errors": "show where a model goes wrong",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}


def _overview() -> str:
    """argparse lists commands under one heading only, so the groups are laid out here."""
    sections = (
        "\n".join([f"{title}:", *(f"  {name:9}{summary}" for name, summary in group.items())])
        for title, group in GROUPS.items()
    )
    return "\n\n".join(["A linter for data leakage.", *sections])


def dispatch(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="datalint", description=_overview(), formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"datalint {__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", help="one of the above; COMMAND --help lists its options"
    )
    # Only the chosen command is imported, which keeps start-up short.
    chosen = argv[0] if argv and argv[0] in COMMANDS else None
    for name in [chosen] if chosen else COMMANDS:
        command = commands.add_parser(name, description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.")
    if chosen:
        module = import_module(f"datalint.cli.{chosen}")
        module.configure(command)
        if hasattr(module, "before_parsing"):
            argv = module.before_parsing(argv, command)
    try:
        args = parser.parse_args(argv)
        if "resolve" in args:
            args.resolve(args)
    except SystemExit as stop:
        if stop.code == _USAGE_ERROR and chosen and (formats := command.get_default("formats")):
            from datalint.cli.destinations import claim_after_wrong_call

            claim_after_wrong_call(chosen, argv[1:], formats)
        raise
    return _execute(args)


def _execute(args: argparse.Namespace) -> int:
    from datalint.cli import destinations, output, terminal

    try:
        if "destinations" in args:
            destinations.claim(args)
        signals.release()
        output.rules_named(getattr(args, "require", []))  # a misspelt rule is refused before a long run, not after
        status: int = import_module(f"datalint.cli.{args.command}").execute(args)
        terminal.show("", sys.stdout)
    except (BrokenPipeError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        signals.exit_if_signalled()  # compiled modules turn an interruption into errors of their own
        return output.show_failure(cast(Exception, error), args)
    finally:
        terminal.end_progress()
    return status
