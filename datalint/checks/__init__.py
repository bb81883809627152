"""The rules, each a module or package named after its file in `rules/`. `engine/registry.py` lists their checks.

The module of a check has:

- `check(context)`, which yields findings and skips;
- optionally `NEEDS`, what it cannot run without, so that the engine reports the skip;
- optionally `measures(context)`, aggregates that the engine evaluates for all checks in one pass.

`boundaries`, `causes`, `context`, `exports`, `recomputed`, `repeated_rows` and `verification` are no rules, but what
several of them share.
"""
