"""The finding that a model does clearly worse than on the dataset listed before this one."""

from collections.abc import Iterator

from evalreport import significance
from evalreport.judge.estimates import Estimates
from evalreport.judge.finding import Context, Finding
from evalreport.wording import WHOLE_DATASET, percent


def dataset_drops(context: Context) -> Iterator[Finding]:
    reading, earlier, measure = context.reading, context.earlier, context.measure
    if earlier is None or earlier.dataset == (context.basis and context.basis.name):  # that has a finding of its own
        return
    estimates = [Estimates(own, measure) for own in (earlier, reading)]
    needed = significance.quantile(1 - reading.alpha / 2 / len(reading.models))
    for model in reading.models:
        before, after = (own.uncertain((model, WHOLE_DATASET)) for own in estimates)
        if before and after and before.gain_over(after, measure).z(0) > needed:
            message = (
                f"{model} does clearly worse on {reading.dataset} than on {earlier.dataset}: its {measure.title} goes "
                f"from {measure.format(before.value)} to {measure.format(after.value)}."
            )
            code, cause = "dataset_drop", "It may be overfitted, or the data may have shifted."
            if "train" in earlier.dataset.casefold():
                code, cause = "overfitting", "That is the mark of overfitting."
            if reading.task.kind == "binary" and measure.metric.moves_with_prevalence:
                was, now = earlier.prevalence, reading.prevalence
                if abs(was - now) > 0.2 * max(was, now):
                    code = "dataset_drop"
                    cause = (
                        f"The share of {reading.cases()} went from {percent(was)} "
                        f"to {percent(now)}, which moves this metric too."
                    )
            yield Finding(code, "warning", f"{message} {cause}", model)
