"""Everything that a review shows, whichever format shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from datalint import prose
from datalint.engine.linting import Progress
from datalint.engine.run import Run
from datalint.findings import Finding, Report
from datalint.reporters.html.parts import Tone
from datalint.review.meeting.questions import Question, questions_about
from datalint.review.meeting.verdict import Item, Verdict, checklist, verdict
from datalint.spec import signoffs
from datalint.spec.meanings import UNKNOWN
from datalint.spec.signoffs import require_owner

if TYPE_CHECKING:
    from datalint.probing.result import Probed
    from datalint.review.meeting.audit import Figure

NO_OWNER = "No owner yet"


class Agenda(NamedTuple):
    """One owner's part of the meeting. `signature` says where their sign-off stands."""

    owner: str | None
    questions: Sequence[Question]
    left_out: Sequence[str]
    signature: tuple[Tone, str]

    @property
    def size(self) -> str:
        columns = prose.counted(sum(len(question.columns) for question in self.questions), "column")
        still_open = sum(question.is_open for question in self.questions)
        return f"{columns} in {prose.counted(len(self.questions), 'question')}, {still_open or 'none'} open"


@dataclass(frozen=True)
class Meeting:
    """With an `owner`, the verdict, checklist and figures still speak for the whole dataset."""

    run: Run
    report: Report
    owner: str | None
    agendas: Sequence[Agenda]
    checklist: Sequence[Item]
    figures: Sequence["Figure"]
    findings: Sequence[Finding]
    """Those that no question shows."""
    verdict: Verdict
    probed: "Probed | None"
    """With an `owner`, it holds only the score inflation of their findings."""

    def score_inflation(self, finding: Finding) -> str:
        """A sentence to follow the finding's own, where the probe measured it."""
        measured = self.probed.prices if self.probed else ()
        return "".join(f" Score: {one.words()}." for one in measured if one.fingerprint == finding.fingerprint)

    @property
    def title(self) -> str:
        spec = self.run.spec
        return spec.model.name or spec.path.name

    @property
    def questions(self) -> list[Question]:
        return [question for agenda in self.agendas for question in agenda.questions]

    @property
    def premise(self) -> str:
        spec = self.run.spec
        takes = spec.model.label.takes
        final = f", which is final {takes.relative_to('the prediction')}" if takes else ""
        return f"The model predicts `{spec.label}`{final}; {spec.prediction_words}."


def prepare(run: Run, owner: str | None, *, probing: bool, progress: Progress) -> Meeting:
    """Run the rules, and set out what they found for all owners or for one."""
    spec, data = run.spec, run.dataset
    owned = signoffs.columns_by_owner(spec, data.table.fields if data else ())
    if owner is not None:
        require_owner(spec, owner, owned)
    report, probed = run.run().report(), None
    if probing:
        from datalint.probing.analysis import probe

        report = probed = probe(run, progress=progress)
    everyones = questions_about(run.timeline, run.features, report)
    unknown = sum(len(q.columns) for q in everyones if q.meaning.is_feature and UNKNOWN in q.meaning.doubts)
    agendas = [agenda for agenda in _agendas(run, everyones) if owner in (None, agenda.owner)]
    shown = {name for agenda in agendas for question in agenda.questions for name in question.columns}
    asked = {id(finding) for question in everyones for finding in question.findings}
    general = [found for found in report.findings if id(found) not in asked and owner in (None, found.owner)]
    items = checklist(report, run.resolver.findings, unknown, shown)
    still_open = sum(question.is_open for agenda in agendas for question in agenda.questions)
    judged = verdict(report, probed, items, unknown=unknown, still_open=still_open, owner=owner)
    if probed and owner is not None:
        theirs = {f.fingerprint for f in report.findings if f.owner == owner or shown.intersection(f.columns)}
        probed = replace(probed, prices=tuple(one for one in probed.prices if one.fingerprint in theirs))
    figures = []
    if data:
        from datalint.review.meeting.audit import audit

        figures = audit(data, shown)
    return Meeting(run, report, owner, agendas, items, figures, general, judged, probed)


def _agendas(run: Run, questions: Sequence[Question]) -> list[Agenda]:
    """Owners come in the order of their most pressing question."""
    spec, data = run.spec, run.dataset
    table = data.table.fields if data else ()
    by_owner: dict[str | None, tuple[list[Question], list[str]]] = {}
    for question in questions:
        by_owner.setdefault(question.owner, ([], []))[0].append(question)
    asked = {name for question in questions for name in question.columns}
    for name in table or spec.columns.names:
        if name not in asked and name not in spec.structural and spec.declaration(name).column.role == "ignore":
            by_owner.setdefault(spec.owner(name), ([], []))[1].append(name)
    records = signoffs.read(spec)
    lapses = signoffs.lapses(run.timeline, records, table)

    def signature(owner: str | None) -> tuple[Tone, str]:
        if owner not in records:
            return "muted", "not signed"
        if any(lapse.kind != "unlisted" for lapse in lapses[owner]):
            return "doubt", f"changed since signed on {records[owner].signed}"
        return "good", f"signed on {records[owner].signed}"

    return [Agenda(owner, theirs, left_out, signature(owner)) for owner, (theirs, left_out) in by_owner.items()]
