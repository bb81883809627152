"""The rules' code. A rule's module is named after its file in `rules/`, and has:

- `check(context)`, which yields findings and skips;
- optionally `NEEDS`, what it cannot run without, so that the engine reports the skip;
- optionally `measures(context)`, aggregates that the engine evaluates for all rules in one pass;
- optionally `ahead(context)`, which calls `shared` functions that no finding changes, while earlier rules still run.
"""
