"""The rule files: each rule's default severity and thresholds, its page and its examples."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from datalint import prose
from datalint.document import Document
from datalint.findings import CannotCheck, Evidence, Severity

Topic = Literal["preprocessing", "duplicates", "entities", "features", "windows", "statistics", "order"]
Declared = Literal["late", "unknown", "fitted_on_all", "on_trust"]
_COMMANDS: dict[Evidence, str] = {"model": "probe", "code": "code", "replay": "replay"}
Judged = Literal["rows", "split", "control"]
"""Which rows may be in any set; which may be in different sets; the score on shuffled labels."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Threshold(_Strict):
    """A number that a spec may change under `rules`."""

    value: float | None
    why: str = Field(description="What it decides, and why it has this value.")


class Case(_Strict):
    """A spec and its data, which the tests run."""

    spec: str
    function: str | None = Field(default=None, description="The pipeline to replay, as `--function` names it.")
    files: dict[str, str] = Field(default={}, description="Files beside the spec, by name.")
    tables: dict[str, str] = Field(default={}, description="Larger tables by file name, each a SQL query on `random`.")


class Scripts(_Strict):
    """What `datalint code` reports under a rule, and two scripts that the tests run."""

    meaning: str
    failing: str
    passing: str


class Rule(_Strict):
    """One file in `rules/`."""

    name: str
    summary: str = Field(description="When it fires, in one line.")
    severity: Severity
    evidence: list[Evidence]
    hidden_by: list[str] = Field(default=[], description="Rules whose findings already explain this rule's.")
    blames: bool = Field(default=True, description="Whether the columns that it names leave the later heuristics.")
    on_by_default: bool = Field(default=True, description="Otherwise a spec or a run must ask for it.")
    checklist: Topic | None = Field(default=None, description="The item of a review's checklist that it helps decide.")
    finds_lateness: bool = Field(default=False, description="Whether its errors mean that a column comes too late.")
    objects_to: Declared | None = Field(default=None, description="The declaration that it reports, whatever the rows.")
    judges: Judged | None = Field(default=None, description="What it judges, for the splitter and for `probe`.")
    thresholds: dict[str, Threshold] = {}
    meaning: str
    why: str
    fix: str
    failing: Case | None = Field(default=None, description="A rule that only reads code has no spec to show.")
    passing: Case | None = None
    code: Scripts | None = None

    @property
    def default(self) -> str:
        return self.severity if self.on_by_default else "off"

    @property
    def only_command(self) -> str | None:
        """The one command that gathers its evidence, where `check` does not."""
        return _COMMANDS.get(self.evidence[0]) if len(self.evidence) == 1 else None


def folder() -> Path:
    """A wheel holds the files inside the package; a checkout holds them beside it."""
    package = Path(__file__).parent
    return package / "rules" if (package / "rules").is_dir() else package.parent / "rules"


@cache
def rules() -> dict[str, Rule]:
    """Every rule, by name."""
    found = [Rule.model_validate(Document.read(path).data) for path in folder().glob("*.yaml")]
    return {rule.name: rule for rule in sorted(found, key=lambda rule: rule.name)}


def objecting_to(declared: Declared) -> Rule:
    """The one rule that reports such a declaration."""
    (rule,) = (rule for rule in rules().values() if rule.objects_to == declared)
    return rule


def judging(judged: Judged) -> frozenset[str]:
    """The names of the rules that judge this."""
    return frozenset(rule.name for rule in rules().values() if rule.judges == judged)


def unknown_rule(name: str) -> str:
    """What to say of a name that no rule has."""
    return f"there is no rule `{name}`{prose.suggestion(name, rules()) or '; `datalint explain` lists them'}"


def known(names: Iterable[str]) -> frozenset[str]:
    """The names, which must all be rules."""
    chosen = frozenset(names)
    if unknown := sorted(name for name in chosen if name not in rules()):
        raise CannotCheck(*map(unknown_rule, unknown))
    return chosen
