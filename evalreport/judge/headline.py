"""The answer in a sentence. A lead within noise is never called a win."""

from collections.abc import Sequence

from evalreport.judge.findings import Context, Finding, has_skill
from evalreport.results.reading import Record

_LEADS = {
    "better": "{best} is the best model",
    "within_noise": "{best} scores highest, but cannot be told apart from {second}",
    "too_small": "{best} scores highest, but there is too little data to tell it from {second}",
    "untested": "{best} scores highest, but its lead over {second} could not be tested",
    "tied": "{best} and {second} are tied",
}
_ALONE = {
    True: "{best} does clearly better than guessing",
    False: "{best} does no better than guessing",
    None: "There is too little data to judge {best}",
}


def headline(context: Context, advice: Record, findings: Sequence[Finding]) -> tuple[str, str]:
    """The sentence, and the detail that follows it."""
    reading, measure, best, second = context.reading, context.measure, advice["best_model"], advice["runner_up"]
    if best is None:
        note = reading.overall(reading.models[0], measure)["note"]
        return (
            "These data cannot show how good a model is.",
            f"No model has a value for {measure.title}. {note or ''}".strip(),
        )
    ours, unskilled = measure.format(reading.value(best, measure)), reading.no_skill(measure)
    if second:
        detail = (
            f"{best} has {ours} in {measure.title}, and {second} has {measure.format(reading.value(second, measure))}."
        )
    else:
        detail = f"Its {measure.title} is {ours}" + (
            "." if unskilled is None else f", and guessing scores {measure.format(unskilled)}."
        )
    if second and all(has_skill(context, model) is False for model in reading.models):
        return "No model does clearly better than guessing.", detail
    skilled = has_skill(context, best)
    sentence = (_LEADS[advice["lead"]] if second else _ALONE[skilled]).format(best=best, second=second)
    flaw = next((finding for finding in findings if finding.model == best and finding.caveat), None)
    if flaw and (advice["lead"] == "better" or (not second and skilled)):
        return f"{sentence} overall, but {flaw.caveat}.", str(flaw.evidence)
    test = reading.against_baseline(best, measure)
    if test and second != reading.baseline and test["verdict"] in ("better", "within_noise"):
        relation = "is clearly better than" if test["verdict"] == "better" else "cannot be told apart from"
        detail += f" {best} {relation} the baseline, {reading.baseline}."
    return f"{sentence}.", detail
