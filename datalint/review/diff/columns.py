"""What changed in the meaning of each column, through its own declaration or another's."""

from collections.abc import Iterator

from datalint import prose
from datalint.review.diff.changes import Change, Direction, looser_if
from datalint.spec import meanings
from datalint.spec.availability import Timeline
from datalint.spec.columns import is_pattern
from datalint.spec.meanings import Meaning, meaning_of
from datalint.spec.resolved import Spec

_DOUBTS = {
    meanings.AFTER: "at some time after the prediction",
    meanings.LABEL: "only with the label",
    meanings.WHOLE_SOURCE: "only once its source is complete",
    meanings.UNKNOWN: "at an unknown time",
    meanings.FITTED_ON_ALL: "once all rows are seen",
    meanings.TOUCHES_T0: "once the instant of the prediction has passed",
}
_MADE = {
    "derived_from": "its inputs are now",
    "aggregate": "its aggregate is now",
    "source": "its source is now",
    "window": "its window is now",
    "fitted_on": "it is now fitted on",
}


def column_changes(old: Spec, new: Spec) -> Iterator[Change]:
    before, after = Timeline(old), Timeline(new)
    for name in dict.fromkeys((*new.columns.names, *old.columns.names)):
        subject = f"each column matching `{name}`" if is_pattern(name) else f"`{name}`"
        was_declared, is_declared = (bool(spec.declaration(name).entries) for spec in (old, new))
        # A change is for the owner who vouched for the old meaning, even if the same edit names another.
        owner = (old if was_declared else new).owner(name)
        was, now = meaning_of(before, name), meaning_of(after, name)
        said = list(_differences(was, now, was_declared, is_declared))
        if was_declared and is_declared and owner != new.owner(name):
            said.append(
                ("changed", f"now belongs to {new.owner(name) or 'nobody'}; it belonged to {owner or 'nobody'}")
            )
        for direction, predicate in said:
            yield Change(direction, "columns", f"{subject} {predicate}", owner, (name,))


def _differences(was: Meaning, now: Meaning, was_declared: bool, is_declared: bool) -> Iterator[tuple[Direction, str]]:
    if was.is_feature != now.is_feature:
        role = "is now a feature" if now.is_feature else "is now ignored, so it is no longer checked as a feature"
        yield looser_if(was.is_feature), role
        # Whether it is dated matters only to the columns made from it, which report that themselves.
        if not now.is_feature:
            return
    if was.facts["available"] == now.facts["available"] and was.made == now.made:
        return
    if not was_declared:
        yield "changed", f"is newly declared, as available {_when(now)}"
    elif not is_declared:
        yield "loosened" if was.is_late else "changed", f"is no longer declared; it was available {_when(was)}"
    else:
        clauses = [
            f"{words} {now.made.get(key, 'none')} (before: {was.made.get(key, 'none')})"
            for key, words in _MADE.items()
            if was.made.get(key) != now.made.get(key)
        ]
        opening = f"is now available {_when(now)}; it was available {_when(was)}"
        if _when(was) == _when(now):
            opening = "is made differently"
        yield _direction(was, now), "; ".join([opening, *clauses])


def _direction(was: Meaning, now: Meaning) -> Direction:
    if was.is_late != now.is_late:
        return looser_if(was.is_late)
    earlier = was.at is not None and now.at is not None and was.at.longest > now.at.longest
    stamp_eased = any(name not in now.stamps or at.may_exceed(now.stamps[name]) for name, at in was.stamps.items())
    if earlier or stamp_eased or _less_checked(was, now) or was.doubts - now.doubts:
        return "loosened"
    same = was.facts["available"] == now.facts["available"] and not _less_checked(now, was)
    return "changed" if same or meanings.UNKNOWN in now.doubts - was.doubts else "tightened"


def _less_checked(was: Meaning, now: Meaning) -> bool:
    return (was.is_recomputed and not now.is_recomputed) or (now.on_trust and not was.on_trust)


def _when(meaning: Meaning) -> str:
    stamps = (shift.relative_to(f"the time in `{name}`") for name, shift in sorted(meaning.stamps.items()))
    moments = [*stamps, *(_DOUBTS[doubt] for doubt in sorted(meaning.doubts))]
    if meaning.at is not None and (meaning.at or not moments):
        moments.insert(0, meaning.at.relative_to("the prediction"))
    return prose.listed(moments, joiner="or") + ", whichever is later" * (len(moments) > 1)
