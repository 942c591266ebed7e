"""The findings on a model that is too poor or too good to be true: no skill, inverted scores, or a leak."""

from collections.abc import Iterator

from evalreport.judge.finding import Context, Finding
from evalreport.judge.skill import basic_skill
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import WarningRow

NEAR_PERFECT = 0.999


def doubtful_skill(context: Context) -> Iterator[Finding]:
    reading = context.reading
    for model in reading.models:
        found = basic_skill(reading, model)
        measure = found.measure
        evidence = f"its {measure.title} is {measure.format(found.value)}, and guessing scores {found.guessing:g}"
        if found.standing == "worse":
            message = f"{model} does worse than guessing: {evidence}. Its scores or classes may be the wrong way round."
            yield Finding("inverted_scores", "critical", message, model)
        elif found.standing == "no_better":
            message = f"{model} is no better than guessing: {evidence}."
            yield Finding("no_better_than_chance", "critical", message, model)
        elif found.standing == "unclear":
            message = f"There is too little data to tell whether {model} beats guessing: {evidence}."
            yield Finding("skill_not_shown", "critical", message, model)
        # One class against many is easy, so a multiclass model is judged by its answers and not by ROC AUC.
        measure = Measure("kappa") if reading.task.kind == "multiclass" else measure
        value = reading.value(model, measure) or 0
        if found.standing == "better" and value >= NEAR_PERFECT and not reading.whole.rough:
            message = (
                f"{model} is suspiciously close to perfect: its {measure.title} is {measure.format(value)}. "
                "Check that the answer has not leaked into its inputs."
            )
            yield Finding("suspiciously_perfect", "warning", message, model)


def inverted_score_warnings(reading: Reading) -> Iterator[WarningRow]:
    measure = reading.measure("roc_auc")
    for model in reading.models:
        if (value := reading.value(model, measure)) is not None and value < 0.5 - 1e-12:
            binary = reading.task.kind == "binary"
            fix = "Check positive, score_for and lower_is_positive." if binary else "Check each class's column."
            message = (
                f"{model} has a {measure.title} of {measure.format(value)} on {reading.dataset}, below guessing. {fix}"
            )
            yield WarningRow(code="inverted_scores", dataset=reading.dataset, model=model, message=message)
