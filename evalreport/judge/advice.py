"""Which metric to trust on one dataset, and which model is best by it."""

from dataclasses import dataclass

from evalreport.config import Config
from evalreport.judge.lead import Compare, Lead, find_lead
from evalreport.judge.recommendation import Recommendation, recommend
from evalreport.results import Results
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading


@dataclass(frozen=True)
class Advice:
    recommendation: Recommendation
    ranking: list[str]  # every model, best first
    best_model: str | None  # None when no model has a value
    runner_up: str | None
    lead: Lead | None  # None without a runner-up


def advise(results: Results, dataset: str, config: Config, compare: Compare) -> Advice:
    """Called while the dataset's rows are still at hand for the paired tests of the lead."""
    reading = Reading(results, dataset)
    recommendation = recommend(reading, config)
    measure = recommendation.measure
    ranking = reading.ranking(measure)
    with_a_value = (model for model in ranking if reading.value(model, measure) is not None)
    best = next(with_a_value, None)
    runner_up = next(with_a_value, None)
    lead = find_lead(reading, measure, compare) if runner_up else None
    return Advice(recommendation, ranking, best, runner_up, lead)


def advise_without_labels(reading: Reading, config: Config, basis: Basis | None) -> Advice:
    """No model is best. The metric is the one that trends should go on showing."""
    earlier = basis.recommended if basis else None
    if config.primary_metric:
        name, why = config.primary_metric, "The config asks for it."
    elif basis and earlier and earlier in config.catalogue and not basis.obstacle(reading, earlier):
        name, why = earlier, f"It is what {basis.name} was judged by."
    else:
        name = "roc_auc" if any(model.has_scores for model in reading.task.models) else "f1"
        why = "It stands in until labels show which metric suits the data."
    why += " It needs labels, and none has arrived."
    return Advice(Recommendation(reading.measure(name), why, [why], [], [], None), reading.models, None, None, None)
