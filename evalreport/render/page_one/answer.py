"""The box at the top: the action, its reason, the failed checks, how sure it is, and the next step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.render.checks import Check, has_finding, most_stated, not_compared, pending
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.certainty import certainty
from evalreport.render.page_one.next_step import Step, next_step
from evalreport.render.page_one.reason import reason
from evalreport.render.view import View
from evalreport.results.rows import ALL_MODELS, DRIFTS
from evalreport.wording import listed

_DOUBTS = [
    *DRIFTS, "atypical_labels", "reference_replaced", "understated_band", "bands_out_of_order",
    "threshold_outside_scores", "inverted_scores", "ratio_far_above_one", "suspiciously_perfect",
]  # fmt: skip


@dataclass(frozen=True)
class Objection:
    label: str
    text: str
    tone: str
    evidence: Sequence[str]


@dataclass(frozen=True)
class Answer:
    tone: str
    action: str
    reason: str
    objections: Sequence[Objection]
    notes: Sequence[str]
    certainty: str
    step: Step


def tone_of_the_run(view: View) -> str:
    """Never green over drift, a failed back-test, a misread score, or figures that labels may yet overturn."""
    results = view.results
    if results.verdict != "fail" and (
        has_finding(view, _DOUBTS) or results.gates["warns"].any() or not view.has_labels
    ):
        return "warn"
    return results.verdict or "neutral"


def _tone(case: Case) -> str:
    """Red is for having no model to use. A model to use in a run that fails is amber."""
    advice, of_the_run = case.view.advice, tone_of_the_run(case.view)
    if advice.action == "reject":
        return "fail"
    is_in_doubt = (
        advice.too_little_data or case.flaw or case.obstacles(case.model) or advice.badly_set or case.has_slipped
    )
    return "warn" if is_in_doubt or case.is_unranked or of_the_run == "fail" else of_the_run


def _stated(view: View, check: Check) -> Objection:
    label = "Warning" if check.warns else "Failed check" if check.status == "fail" else "Counts as a failed check"
    where = "" if check.dataset == view.dataset else f" on {check.dataset}"
    tone, text = "warning" if check.warns else "", check.plain_reason or check.reason
    return Objection(label + where, text, tone, (check.anchor, "gates"))


def _counted(checks: Sequence[Check], follows: bool) -> Objection:
    """By model."""
    subjects = Counter("the data" if check.model == ALL_MODELS else check.model for check in checks)
    counts = [f"{total:,} for {subject}" for subject, total in subjects.items()]
    shown = counts if len(counts) <= 3 else [*counts[:2], f"those for {len(counts) - 2} more models"]
    label, tone = ("warnings", "warning") if checks[0].warns else ("failed checks", "")
    return Objection(f"More {label}" if follows else f"Other models' {label}", f"{listed(shown)}.", tone, ("gates",))


def _objections(case: Case) -> list[Objection]:
    """Those of the models that the action does not compare are only counted."""
    view, found = case.view, list[Objection]()
    failed = [check for check in case.objections if check.blocks]
    warned = [check for check in case.objections if check.warns]
    most = most_stated(view)
    for checks, room in ((failed, most), (warned, 1 if failed else most)):
        stated = [check for check in checks if check.model in (case.model, case.other, ALL_MODELS)][:room]
        if len(checks) == len(stated) + 1 and stated and not view.squeeze:  # counting one takes as much room
            stated = checks
        found += [_stated(view, check) for check in stated]
        if rest := [check for check in checks if check not in stated]:
            found.append(_counted(rest, follows=bool(stated)))
    return found


def answer(case: Case) -> Answer:
    view = case.view
    notes = [note for note in (not_compared(view.results), pending(view)) if note]
    if view.task.weight_type == "sampling" and view.has_labels:
        notes.append("The counts on this page are weighted.")
    action = view.advice.action_sentence or view.advice.headline
    return Answer(_tone(case), action, reason(case), _objections(case), notes, certainty(case), next_step(case))
