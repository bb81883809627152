"""A draft as a commented YAML file, in which users' text means nothing but itself, and its summary."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from datalint import prose
from datalint.drafting import names
from datalint.drafting.draft import UNKNOWN, Draft, Entry
from datalint.reporters.escaping import command_line, inert, without_log_commands
from datalint.spec.columns import is_pattern, matches
from datalint.spec.values import keyed, one_line

_PREFACE = (
    "Drafted by `datalint init`. A key with # right before it is a guess or an example, and is not in force: "
    "correct it, then remove the #."
)
_HEAD = ("version", "name", "description", "owner", "data")
_QUESTIONS = {
    "prediction_point": "When is each prediction made? It may be offset from a column: {column: ..., offset: -2h}.",
    "entities": "What are the rows about? Add `scoring: known` if production re-scores those that it trained on.",
    "label": "What is predicted? `maturation` is how long after the prediction the label is final.",
    "split": "Which rows are held out?",
}
_EXAMPLES = {"prediction_point": "COLUMN", "entities": [{"keys": "COLUMN"}], "split": {"strategy": "random"}}
_COLUMNS = (
    "When was each value last written? Replace `unknown` with `before`, `after`, an offset from the prediction such as "
    "-1d or +4h, or {column: TIMESTAMP}. Add an `owner` to ask, or `role: ignore` if the model does not get the column."
)
LEAST_MEMBERS = 3
"""A pattern for two columns saves one question, and hides two names."""
LEAST_PER_SUBFAMILY = 5
"""A family is asked about in parts where they are this large on average: `f_web_*` and `f_pay_*`, not `f_*`."""
MOST_MEMBERS_SHOWN = 20
"""So many names fill three or four lines of a comment."""

# These say what kind of value a column holds, and nothing of who writes it or when.
_KINDS = names.TIME | names.KEY | names.QUANTITY
_BOUNDARY = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])")
WIDTH = 110
"""With its `# `, a comment stays within the 120 characters that editors commonly show."""


def render(draft: Draft) -> str:
    settings = draft.settings
    others = [key for key in settings if key not in _HEAD and key not in _QUESTIONS]
    sections = [
        [*_comment(_PREFACE), *(line for key in _HEAD for line in _setting(draft, key))],
        *(list(_setting(draft, key)) for key in (*_QUESTIONS, *others)),
        list(_columns(draft)),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def summary(draft: Draft, file: str) -> Iterator[str]:
    yield f"wrote {file}: {prose.counted(len(draft.columns), 'column')}"
    if found := [name for name, entry in draft.columns.items() if entry.is_reproduced]:
        yield f"{len(found):,} reproduced from events: {prose.named(found)}"
    if suspects := [name for name, entry in draft.columns.items() if entry.evidence]:
        yield f"{prose.counted(len(suspects), 'suspect')}: {prose.named(suspects)}"
    if draft.guesses:
        yield f"guessed, and left as comments for you to confirm: {prose.named(draft.guesses)}"
    yield f"next: edit it, then run {command_line('datalint', 'review', file, '--output', 'review.html')}"


def _setting(draft: Draft, key: str) -> Iterator[str]:
    guess = draft.guesses.get(key)
    for text in (_QUESTIONS.get(key, ""), guess.why if guess else "", *draft.notes.get(key, ())):
        yield from _comment(text)
    spread = key not in (*_HEAD, "prediction_point")
    if key in draft.settings:
        yield from _block(key, draft.settings[key], spread=spread)
    elif guess or key in _EXAMPLES:
        yield from (f"#{line}" for line in _block(key, guess.value if guess else _EXAMPLES[key], spread=spread))
    if key == "label" and "maturation" not in draft.settings[key]:
        yield "  #maturation: 30d"


def _columns(draft: Draft) -> Iterator[str]:
    for text in (_COLUMNS, *draft.warnings, *draft.notes.get("columns", ())):
        yield from _comment(text)
    yield "columns:"
    apart = False
    suspects_first = sorted(_with_patterns(draft.columns).items(), key=lambda item: not item[1].evidence)
    for index, (name, entry) in enumerate(suspects_first):
        lines = list(_entry(name, entry))
        if index and (apart or len(lines) > 1):
            yield ""
        apart = len(lines) > 1
        yield from lines


def _entry(name: str, entry: Entry) -> Iterator[str]:
    for text in (*entry.evidence, *entry.notes):
        yield from _comment(text, "  ")
    yield from _block(name, entry.keys, "  ")


def _with_patterns(columns: dict[str, Entry]) -> dict[str, Entry]:
    """The entries, with families of columns of unknown availability as patterns. No column comes under two patterns.

    A column with anything said of it keeps its own entry, so that an answer for its family does not apply to it.
    """
    starred = [name for name in columns if is_pattern(name)]
    free = [name for name, entry in columns.items() if _is_bare(entry) and not any(matches(s, name) for s in starred)]
    entries, family_of, covered = {}, {}, set[str]()
    for pattern, members in (*_by_start(free, 0), *_by_end(free)):
        reached = [name for name in columns if matches(pattern, name)]
        owners = {columns[name].keys.get("owner") for name in members}
        # Keys merge, so a pattern's owner would pass to every column that it reaches and that names none.
        adopts = owners != {None} and any("owner" not in columns[name].keys for name in reached)
        if len(owners) == 1 and not adopts and covered.isdisjoint(reached):
            covered.update(reached)
            family_of.update(dict.fromkeys(members, pattern))
            note = f"{prose.counted(len(members), 'column')}: {prose.listed(members, MOST_MEMBERS_SHOWN)}."
            entries[pattern] = replace(columns[members[0]], notes=[note])
    for name in starred:
        if others := [other for other in columns if other != name and matches(name, other)]:
            note = f"The * in this name makes it a pattern too, so keep the entries for {prose.named(others)}."
            entries[name] = replace(columns[name], notes=[*columns[name].notes, note])
    return {key: entries.get(key) or columns[key] for key in (family_of.get(name, name) for name in columns)}


def _is_bare(entry: Entry) -> bool:
    said = {key: value for key, value in entry.keys.items() if key != "owner"}
    return said == {"available_at": UNKNOWN} and not entry.notes and not entry.evidence


def _by_start(columns: Sequence[str], shared: int) -> Iterator[tuple[str, list[str]]]:
    """Families among names that agree in their first `shared` characters."""
    families: dict[str, list[str]] = {}
    for name in columns:
        if boundary := _BOUNDARY.search(name, shared + 1):
            families.setdefault(name[: boundary.start()], []).append(name)
    for start, members in families.items():
        if len(members) >= LEAST_MEMBERS:
            parts = list(_by_start(members, len(start)))
            questions = len(members) - sum(len(part) - 1 for _, part in parts)
            if questions <= max(len(members) / LEAST_PER_SUBFAMILY, 1) or names.words(start) <= _KINDS:
                yield from parts
            else:
                yield f"{start}*", members


def _by_end(columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    families: dict[str, list[str]] = {}
    for name in columns:
        if (end := re.search(r"[\W_][^\W_]+\Z", name)) and not names.words(end[0]) <= _KINDS:
            families.setdefault(end[0], []).append(name)
    yield from ((f"*{end}", members) for end, members in families.items() if len(members) >= LEAST_MEMBERS)


def _inline(value: Any) -> str:
    return without_log_commands(one_line(value), r"\x23")


def _block(name: str, value: Any, indent: str = "", *, spread: bool = False) -> list[str]:
    """A key and its value: on one line where that fits, unless `spread`."""
    head, whole = keyed(_inline(name), indent), keyed(_inline(name), indent, _inline(value))
    if value and (spread or len(whole[-1]) > WIDTH):
        if isinstance(value, Mapping):
            return [*head, *(line for inner, item in value.items() for line in _block(inner, item, f"{indent}  "))]
        if isinstance(value, list):
            return [*head, *(f"{indent}  - {_inline(item)}" for item in value)]
    return whole


def _comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(inert(text), WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]
