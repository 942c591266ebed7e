"""The answer in a sentence. A lead within noise is never called a win, and no gate is contradicted."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.judge.advice import Advice
from evalreport.judge.finding import Context, Finding
from evalreport.judge.gates import Checked
from evalreport.judge.lead import Lead
from evalreport.judge.skill import Skill, skill
from evalreport.results.reading import Reading
from evalreport.results.rows import DRIFTS, StabilityRow
from evalreport.wording import WHOLE_DATASET

_LEADS = {
    "better": "{best} is the best model",
    "narrow": "{best} is narrowly ahead of {rival}",
    "within_noise": "{best} scores highest, but cannot be told apart from {rival}",
    "too_small": "{best} scores highest, but there is too little data to tell it from {rival}",
    "untested": "{best} scores highest, but its lead over {rival} could not be tested",
    "tied": "{best} and {rival} are tied",
}
_ALONE = {
    "better": "{best} does clearly better than guessing",
    "no_better": "{best} does no better than guessing",
    "worse": "{best} does worse than guessing",
    "unclear": "There is too little data to tell whether {best} beats guessing",
    "too_few": "There is too little data to judge {best}",
}
_AGAINST_BASELINE = {
    "better": "is clearly better than",
    "narrow": "is narrowly ahead of",
    "within_noise": "cannot be told apart from",
}
_NARROW = (
    "The lead is at the edge of noise, where the gate's one-sided test and the leaderboard's two-sided one differ."
)


@dataclass(frozen=True)
class _Claim:
    sentence: str
    detail: str
    praises: bool = False


@dataclass(frozen=True)
class Headline:
    sentence: str
    detail: str
    finding: Finding | None = None  # that it states, so that page one need not repeat it


def headline(context: Context, advice: Advice, findings: Sequence[Finding], checks: Sequence[Checked]) -> Headline:
    """`checks` are those that this dataset's page must agree with."""
    if not context.reading.has_labels:
        return _without_labels(context.reading, findings, checks)
    said = _on_the_best(context, advice, findings, checks)
    news = next((finding for finding in findings if finding.code in DRIFTS and finding.model), None)
    if news is None or news is said.finding:
        return said
    # What changed comes first, whichever model it is about. The ranking may be the same as every week.
    return Headline(f"{news.model} {news.caveat or news.aside}. {said.sentence}", news.message, news)


def _on_the_best(context: Context, advice: Advice, findings: Sequence[Finding], checks: Sequence[Checked]) -> Headline:
    reading, measure, best = context.reading, context.measure, advice.best_model
    if best is None:
        note = reading.overall(reading.models[0], measure).note
        detail = f"No model has a value for {measure.title}. {note or ''}".strip()
        return Headline("These data cannot show how good a model is.", detail)
    claim = _among_others(context, best, advice.lead, checks) if advice.lead else _alone(context, best)
    blocked = {one.check.model for one in checks if one.blocks}
    if not claim.praises:
        who = "Every model" if len(reading.models) > 1 and blocked.issuperset(reading.models) else best
        return Headline(f"{claim.sentence}." + (f" {who} fails a gate." if best in blocked else ""), claim.detail)
    flaw = next((finding for finding in findings if finding.model == best and (finding.caveat or finding.aside)), None)
    if flaw is None:
        return Headline(claim.sentence + (", but it fails a gate." if best in blocked else "."), claim.detail)
    if flaw.aside:
        also = " It fails a gate." if best in blocked else ""
        return Headline(f"{claim.sentence}. It {flaw.aside}.{also}", str(flaw.evidence), flaw)
    also = ", and fails a gate" if best in blocked else ""
    return Headline(f"{claim.sentence} overall, but it {flaw.caveat}{also}.", str(flaw.evidence), flaw)


def _without_labels(reading: Reading, findings: Sequence[Finding], checks: Sequence[Checked]) -> Headline:
    sentence = "No labels have arrived yet, so quality cannot be judged."
    blocked = " The run fails a gate." if any(one.blocks for one in checks) else ""
    if drift := next((finding for finding in findings if finding.code in DRIFTS), None):
        news = f"{drift.model} {drift.caveat}" if drift.model else f"The mix of {reading.rows_name} has shifted"
        return Headline(f"{sentence} {news}.{blocked}", drift.message, drift)
    scores = reading.rows(StabilityRow, column=None)
    detail = "Only flag rates can be shown. With a reference, a shift in the scores would show too."
    if reading.is_the_reference:
        detail = "Run it again when they have, so that later runs can be compared with its quality."
    elif scores:
        is_known = all(row.psi is not None for row in scores)
        detail = f"The scores show no clear shift since {scores[0].reference}." if is_known else ""
    return Headline(sentence + blocked, detail)


def _against_guessing(found: Skill) -> str:
    measure = found.measure
    return f"{measure.title} is {measure.format(found.value)}, and guessing scores {measure.format(found.guessing)}."


def _alone(context: Context, best: str) -> _Claim:
    found = skill(context.reading, best, context.measure)
    sentence = _ALONE[found.standing].format(best=best)
    if found.standing in ("no_better", "worse"):
        sentence += f" in {found.measure.title}"
    return _Claim(sentence, f"Its {_against_guessing(found)}", praises=found.standing == "better")


def _among_others(context: Context, best: str, lead: Lead, checks: Sequence[Checked]) -> _Claim:
    reading, measure, rival = context.reading, context.measure, lead.rival
    ours, theirs = (measure.format(reading.value(model, measure)) for model in (best, rival))
    detail = f"{best} has {ours} in {measure.title}, and {rival} has {theirs}."
    skills = [skill(reading, model, measure) for model in reading.models]
    if not any(own.standing in ("better", "too_few") for own in skills):
        own = skills[reading.models.index(best)]
        return _Claim(
            "No model does clearly better than guessing", f"For {best}, which scores highest, {_against_guessing(own)}"
        )

    standing = _agreed(context, lead.verdict, best, rival, checks)
    if standing == "narrow":
        detail += f" {_NARROW}"
    test = reading.against_baseline(best, measure)
    if test and rival != reading.baseline:
        verdict = _agreed(context, test.verdict, best, str(reading.baseline), checks)
        if verdict in _AGAINST_BASELINE:
            detail += f" {best} {_AGAINST_BASELINE[verdict]} the baseline, {reading.baseline}."
    return _Claim(_LEADS[standing].format(best=best, rival=rival), detail, praises=standing in ("better", "narrow"))


def _agreed(context: Context, verdict: str, best: str, other: str, checks: Sequence[Checked]) -> str:
    """The verdict on a lead, or `narrow` if a gate has tested the same difference and says otherwise."""
    for one in checks:
        gating, check, gate = one.gating, one.check, one.gating.gate
        same_values = gating.reading.dataset == context.reading.dataset and gating.measure == context.measure
        same_pair = gating.gate.against_baseline and {check.model, context.reading.baseline} == {best, other}
        decided_on_whole = check.segment == WHOLE_DATASET and check.status != "undecided"
        # better_than looks for a lead of the checked model, and no_worse_than for a lead of the baseline.
        sought_leader = check.model if gate.better_than else context.reading.baseline
        if not (same_values and same_pair and decided_on_whole and sought_leader == best):
            continue
        shows_lead = check.status == ("pass" if gate.better_than else "fail")
        if shows_lead and gate.margin >= 0 and verdict not in ("better", "tied"):
            return "narrow"
        if not shows_lead and gate.margin <= 0 and verdict == "better":
            return "narrow"
    return verdict
