"""Which metric to trust on one dataset, and which model is best by it."""

from dataclasses import dataclass

from evalreport.config import Config
from evalreport.judge.lead import Compare, Lead, find_lead
from evalreport.judge.recommendation import Recommendation, recommend
from evalreport.results import Results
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
