"""Which class is meant by a typed name, or by a column of probabilities."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np

from datalint import prose
from datalint.dataset.splitting import spells
from datalint.findings import CannotCheck
from datalint.models.target import Array, Target

ROUNDING = 0.005
"""How far each probability may be off, having been saved with two decimals."""
MOST_ROUNDING = 0.05
"""How far their sum may be off. Of many classes most are near zero, and their errors cancel."""
SUM_ERROR = 1e-9
"""Float error, so that a sum just at the limit passes."""
_PROBABILITY_WORDS = re.compile("y|p|pr|prob(a|s|ability)?|pred(icted|iction)?|score|chance|class|label|of|is")
_UNNEGATED = "(?<! not)(?<! non)(?<! no)"
_ADVICE = "name the predictions with `--predictions`: one column, or one for each class"


def class_named(typed: str, classes: Sequence[Any]) -> int:
    if found := _classes_spelled(typed, classes):
        return found[0]
    raise CannotCheck(f"there is no class `{typed}`; choose {prose.named(map(str, classes), joiner='or')}")


def class_order(names: Sequence[str], probabilities: Array, target: Target) -> list[int]:
    """For each class, the index of its column: by name, or else in ascending order where the rows bear that out."""
    classes, columns = target.classes, prose.named(names)
    off = np.abs(probabilities.sum(axis=1) - 1) > min(ROUNDING * len(names), MOST_ROUNDING) + SUM_ERROR
    if off.any():
        raise CannotCheck(
            f"{columns} do not sum to 1 on {prose.counted(int(off.sum()), 'row')}, "
            f"so they are not the classes' probabilities; {_ADVICE}"
        )
    every = list(range(len(classes)))
    named = _by_differing_part(names, classes) or [_class_within(name, classes) for name in names]
    if set(named) == set(every):
        return [named.index(index) for index in every]
    is_numbered = _by_differing_part(names, every) == every
    agrees = is_numbered or all(found in (None, index) for index, found in enumerate(named))
    if agrees and _no_swap_fits_better(probabilities, target):
        return every
    raise CannotCheck(
        f"it is not clear which of {columns} is for which class; "
        f"put each class in its column's name, as in {prose.named(f'p_{one}' for one in classes)}"
    )


def refuse_other_count(names: Sequence[str], classes: Sequence[Any]) -> None:
    if len(names) != len(classes):
        raise CannotCheck(
            f"the label has {len(classes):,} classes, so {prose.named(names)} are not their probabilities; {_ADVICE}"
        )


def class_of_single(name: str, classes: Sequence[Any]) -> int | None:
    """The class of a name such as `p_ok` or `fraud_prob`. That of `no_show_prob` is not `no`."""
    words = _words(name)
    spans = [words[start:stop] for start in range(len(words)) for stop in range(start + 1, len(words) + 1)]
    plain = [span for span in spans if all(_PROBABILITY_WORDS.fullmatch(one) for one in words if one not in span)]
    return _only([index for index, one in enumerate(classes) if _words(_spelled(one)) in plain])


def _by_differing_part(names: Sequence[str], classes: Sequence[Any]) -> list[int | None]:
    """Each name's class, where the names differ in just that, as `p(<=50K)` and `p(>50K)` do. Otherwise empty."""
    prefix, suffix = _common_length(names), _common_length([name[::-1] for name in names])
    if _words(names[0][:prefix])[-1:] == ["not"]:
        return []
    # The classes themselves may share a beginning or an end.
    for start in range(prefix, -1, -1):
        for end in range(suffix, -1, -1):
            parts = [name[start : len(name) - end] for name in names]
            if _only(_classes_spelled(parts[0], classes)) is not None:
                found = [_only(_classes_spelled(part, classes)) for part in parts]
                if set(found) == set(range(len(classes))):
                    return found
    return []


def _common_length(names: Sequence[str]) -> int:
    return len(commonprefix(names))  # noqa: RUF071 (letter by letter is what is meant)


def _classes_spelled(text: str, classes: Sequence[Any]) -> list[int]:
    """Those that are written just so, or else those that `text` is another spelling of."""
    exact = [index for index, one in enumerate(classes) if str(one) == text]
    return exact or [index for index, one in enumerate(classes) if spells(text, one)]


def _class_within(name: str, classes: Sequence[Any]) -> int | None:
    """The class whose words the name holds. `wild cat` wins over `cat`; `cat_or_dog` and `not_cat` name none."""
    phrases = [f" {' '.join(_words(_spelled(one)))} " for one in classes]
    words = f" {' '.join(_words(name))} "
    held = [index for index, phrase in enumerate(phrases) if re.search(_UNNEGATED + re.escape(phrase), words)]
    return _only([one for one in held if not any(phrases[one] in phrases[other] for other in held if other != one)])


def _no_swap_fits_better(probabilities: Array, target: Target) -> bool:
    """Whether any two classes that occur get more from their own columns than from each other's."""
    present = np.unique(target.values)
    means = np.array([probabilities[target.values == index].mean(axis=0)[present] for index in present])
    gains = np.diag(means)[:, None] - means
    return bool((gains + gains.T + np.eye(len(present)) > 0).all())


def _spelled(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _words(text: str) -> list[str]:
    """Split at punctuation, at a capital and around digits. A minus sign stays with its number."""
    return re.findall(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+", prose.parted(text).casefold())


def _only(found: Sequence[int]) -> int | None:
    return found[0] if len(found) == 1 else None
