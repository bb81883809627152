"""One spec under the rules, from its data to its report."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from datalint import rulebook
from datalint.checks.context import NO_DATA, Context, Outcomes
from datalint.checks.verification import levels
from datalint.engine.registry import CHECKS, SCORE_CHECKS, UNUSED_WAIVER, Check
from datalint.engine.resolver import Resolver
from datalint.files import repository_of
from datalint.findings import SEVERITIES, Checked, Finding, Level, Report, Skip, fingerprinted
from datalint.rulebook import Rule
from datalint.spec.availability import Timeline
from datalint.spec.columns import is_pattern
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

if TYPE_CHECKING:
    from datalint.analysis.scores import Scores
    from datalint.dataset.rows import Dataset


class Run:
    """Opens the data and runs the rules. `replay` adds its findings through `context` and `resolver`."""

    def __init__(self, spec: Spec, request: Request) -> None:
        self.spec, self.timeline, self.resolver = spec, Timeline(spec), Resolver(spec, request)
        self.dataset: Dataset | None = None
        if request.has_rows(spec):
            from datalint.dataset.opening import open_dataset

            heuristics = {check.rule for check in CHECKS if check.heuristic and not self._why_left_out(check)}
            self.dataset = open_dataset(spec, request, many_passes=len(heuristics) > 1)
        self.features = self.dataset.features if self.dataset else tuple(request.features or spec.features())
        self.replayed: set[str] = set()
        """The features that rerunning the pipeline has verified."""

    def with_recomputed(self, names: Iterable[str]) -> "Run":
        """These aggregates were just built from their declarations, on every row."""
        from datalint.checks.recomputed import take_as_recomputed

        assert self.dataset
        take_as_recomputed(self.dataset, names)
        return self

    def context(self, rule: Rule, *, heuristic: bool = False, measured: dict[Hashable, Any] | None = None) -> Context:
        suspects, standing = (
            self.resolver.suspects(rule, self.features, heuristic=heuristic),
            self.resolver.hiding(rule),
        )
        view = self.spec, self.timeline, self.dataset, self.features
        proven: dict[str, Level] = dict.fromkeys(self.replayed, "replayed")
        own = self.resolver.reported(rule)
        return Context(rule, *view, suspects, tuple(standing), measured or {}, proven, self.resolver.failed, own)

    def run(self, *, heuristics: bool = True) -> "Run":
        """Run every check, or without `heuristics` only those that hold the rows to the declarations."""
        checks = [check for check in CHECKS if self._applies(check)]
        reasons = {
            check: self._why_left_out(check, heuristics=heuristics) or self._why_unable(check) for check in checks
        }
        measured = self._shared_pass([check for check in checks if not reasons[check]])
        for check in checks:
            rule = rulebook.rules()[check.rule]
            context = self.context(rule, heuristic=check.heuristic, measured=measured.get(check))
            if reason := reasons[check]:
                binding = check.load().binding(context) if check.binding else ()
                outcomes: Iterable[Finding | Skip] = [context.skip(reason), *binding]
            else:
                outcomes = check.load().check(context)
            if check.optional and rule.name in self.resolver.ran:
                outcomes = [one for one in outcomes if isinstance(one, Finding)]
            self.resolver.add(rule, outcomes, heuristic=check.heuristic and not reason)
        return self

    def judge(self, scores: "Scores") -> None:
        """Run the checks of a model's scores."""
        for check in SCORE_CHECKS:
            rule = rulebook.rules()[check.rule]
            context, reason = self.context(rule, heuristic=True), self.resolver.why_off(rule)
            self.resolver.add(rule, [context.skip(reason)] if reason else check.load().check(context, scores))

    def _applies(self, check: Check) -> bool:
        if not check.concerns(self.spec):
            # It is not even listed as skipped, unless that would leave a requirement met by silence.
            has_other_way = any(other.rule == check.rule and other.concerns(self.spec) for other in CHECKS)
            return check.rule in self.resolver.request.require and not has_other_way
        is_asked_for = self.resolver.is_asked_for(rulebook.rules()[check.rule])
        return is_asked_for and not (check.about_spec and self.spec.from_options)

    def _why_left_out(self, check: Check, *, heuristics: bool = True) -> str | None:
        request = self.resolver.request
        if reason := self.resolver.why_off(rulebook.rules()[check.rule]):
            return reason
        if check.heuristic and not request.has_rows(self.spec):
            return NO_DATA
        return "heuristics were left out" if check.heuristic and not (heuristics and request.heuristics) else None

    def _why_unable(self, check: Check) -> str | None:
        return self.context(rulebook.rules()[check.rule]).lacks(*getattr(check.load(), "NEEDS", ()))

    def _shared_pass(self, checks: list[Check]) -> dict[Check, dict[Hashable, Any]]:
        by_check: dict[Check, dict[Hashable, Any]] = {}
        if self.dataset:
            asked = {
                (check, key): aggregate
                for check in checks
                if hasattr(check.load(), "measures")
                for key, aggregate in check.load().measures(self.context(rulebook.rules()[check.rule])).items()
            }
            for (check, key), value in self.dataset.measure(asked).items():
                by_check.setdefault(check, {})[key] = value
        return by_check

    def report(self) -> Report:
        outcomes = list(self._unused_waivers())
        standing, accepted = self.resolver.resolved([one for one in outcomes if isinstance(one, Finding)])
        skipped = [*self.resolver.skipped, *(one for one in outcomes if isinstance(one, Skip))]
        skipped += self._left_to_other_commands()
        named = {name for finding in standing if finding.severity != "info" for name in finding.columns}
        on_lateness = rulebook.objecting_to("late").name
        named.update(name for skip in skipped if skip.rule == on_lateness for name in skip.columns)
        if self.dataset and self.dataset.label is None:
            named.update(self.features)  # the label may be among them, under its real name
        safe = tuple(name for name in self.features if name not in named and (self.dataset or not is_pattern(name)))
        rows = self.dataset.rows if self.dataset else None
        context = self.context(rulebook.rules()[UNUSED_WAIVER.rule])
        verification = levels(context, self.resolver.failed, recompute=False)
        return Report(
            findings=tuple(sorted(self._placed(standing), key=lambda f: (SEVERITIES.index(f.severity), f.line or 0))),
            skipped=tuple(dict.fromkeys(skipped)),
            waived=tuple(self._placed(accepted)),
            checked=(
                Checked(self.spec.file, self.spec.prediction_words, rows, safe, self._passed_over(), verification),
            ),
            sources=self.spec.texts,
        )

    def _unused_waivers(self) -> Outcomes:
        resolver, context = self.resolver, self.context(rulebook.rules()[UNUSED_WAIVER.rule])
        if self._applies(UNUSED_WAIVER) and (reason := self._why_left_out(UNUSED_WAIVER)):
            yield context.skip(reason)
        elif self.spec.model.waivers:
            yield from UNUSED_WAIVER.load().check(context, resolver.waivers.matched, resolver.ran, resolver.skipped)

    def _left_to_other_commands(self) -> Iterator[Skip]:
        request = self.resolver.request
        for name in sorted(request.select - request.ignore - request.require - self.resolver.ran):
            if command := rulebook.rules()[name].only_command:
                yield Skip(name, self.spec.file, f"only `datalint {command}` runs it")

    def _passed_over(self) -> tuple[str, ...]:
        if not self.dataset:
            return ()
        from datalint.dataset.origins import every_origin
        from datalint.io import passed_over

        origins = every_origin(self.spec, self.resolver.request)
        return tuple(dict.fromkeys(name for origin in origins for name in passed_over(origin)))

    def _placed(self, findings: list[Finding]) -> Iterator[Finding]:
        """With each one's line in the spec's own file, and its fingerprint."""
        for finding in fingerprinted(findings, self._identity):
            span = finding.marks[0].span if finding.marks else None
            yield replace(finding, line=span and self.spec.line_leading_to(span))

    @cached_property
    def _identity(self) -> str:
        """The spec's path within its repository, which is the same on every machine and from every folder."""
        path = self.spec.path.resolve()
        root = repository_of(path.parent)
        return path.relative_to(root).as_posix() if root and self.spec.on_disk else Path(self.spec.file).name
