"""A draft as a commented YAML file, and in a few lines for the terminal."""

from collections.abc import Iterator

from datalint import prose
from datalint.drafting.draft import Draft, Entry
from datalint.drafting.lines import block, comment
from datalint.drafting.patterns import grouped
from datalint.reporters.escaping import command_line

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
    "-1d or +4h, or {column: STAMP}. Add an `owner` to ask, or `role: ignore` if the model does not get the column."
)


def render(draft: Draft) -> str:
    settings = draft.settings
    others = [key for key in settings if key not in _HEAD and key not in _QUESTIONS]
    sections = [
        [*comment(_PREFACE), *(line for key in _HEAD for line in _setting(draft, key))],
        *(list(_setting(draft, key)) for key in (*_QUESTIONS, *others)),
        list(_columns(draft)),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def summary(draft: Draft, file: str) -> Iterator[str]:
    yield f"wrote {file}: {prose.counted(len(draft.columns), 'column')}"
    if suspects := [name for name, entry in draft.columns.items() if entry.evidence]:
        yield f"{prose.counted(len(suspects), 'suspect')}: {prose.named(suspects)}"
    if draft.guesses:
        yield f"guessed, and left as comments for you to confirm: {prose.named(draft.guesses)}"
    yield f"next: edit it, then run {command_line('datalint', 'review', file, '--output', 'review.html')}"


def _setting(draft: Draft, key: str) -> Iterator[str]:
    guess = draft.guesses.get(key)
    for text in (_QUESTIONS.get(key, ""), guess.why if guess else "", *draft.notes.get(key, ())):
        yield from comment(text)
    spread = key not in (*_HEAD, "prediction_point")
    if key in draft.settings:
        yield from block(key, draft.settings[key], spread=spread)
    elif guess or key in _EXAMPLES:
        yield from (f"#{line}" for line in block(key, guess.value if guess else _EXAMPLES[key], spread=spread))
    if key == "label" and "maturation" not in draft.settings[key]:
        yield "  #maturation: 30d"


def _columns(draft: Draft) -> Iterator[str]:
    for text in (_COLUMNS, *draft.warnings, *draft.notes.get("columns", ())):
        yield from comment(text)
    yield "columns:"
    apart = False
    suspects_first = sorted(grouped(draft.columns).items(), key=lambda item: not item[1].evidence)
    for place, (name, entry) in enumerate(suspects_first):
        lines = list(_entry(name, entry))
        if place and (apart or len(lines) > 1):
            yield ""
        apart = len(lines) > 1
        yield from lines


def _entry(name: str, entry: Entry) -> Iterator[str]:
    for text in (*entry.evidence, *entry.notes):
        yield from comment(text, "  ")
    yield from block(name, entry.keys, "  ")
