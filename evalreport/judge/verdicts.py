"""Puts the judge's parts together: first the advice on each dataset, then what spans the whole run."""

from collections.abc import Callable
from dataclasses import asdict

from evalreport.config import Config
from evalreport.judge.calibration import judge_calibration
from evalreport.judge.findings import Context, find, inverted_score_warnings
from evalreport.judge.gaps import find_gaps
from evalreport.judge.gates import Previous, check_gates
from evalreport.judge.headline import headline
from evalreport.judge.recommendation import recommend
from evalreport.results import Results
from evalreport.results.reading import Measure, Reading, Record

Compare = Callable[[str, str, str, str | None], Record | None]  # model, other model, metric, average: a paired test


def _lead(reading: Reading, measure: Measure, best: str, second: str, compare: Compare) -> Record:
    if reading.baseline in (best, second):  # the same verdict as the leaderboard's, with its correction
        test = reading.against_baseline(second if best == reading.baseline else best, measure)
    else:
        test = compare(best, second, measure.name, measure.average)
    if reading.value(best, measure) == reading.value(second, measure) or (test and test["difference"] == 0):
        return {"lead": "tied"}
    if test is None:
        return {"lead": "untested"}
    return {"lead": "better" if test["verdict"] == "worse" else test["verdict"], "lead_p_value": test["p_adjusted"]}


def advise(results: Results, dataset: str, config: Config, compare: Compare) -> Record:
    """A dataset's recommendation, while its rows are still at hand for one more paired test."""
    reading = Reading(results, dataset)
    measure, reasons = recommend(reading, config)
    ranking = reading.ranking(measure)
    best, second, *_ = [*(model for model in ranking if reading.value(model, measure) is not None), None, None]
    lead = _lead(reading, measure, best, second, compare) if best and second else {"lead": None}
    named = {"dataset": dataset, "metric": measure.name, "average": measure.average, "ranking": ranking}
    return named | reasons | lead | {"best_model": best, "runner_up": second}


def conclude(results: Results, advice: dict[str, Record], config: Config, previous: Previous | None) -> Results:
    readings = [Reading(results, name) for name in config.datasets]
    results = results.adding(
        gaps=[gap for reading in readings for gap in find_gaps(reading)],
        calibration_verdicts=[verdict for reading in readings for verdict in judge_calibration(reading)],
        warnings=[warning for reading in readings for warning in inverted_score_warnings(reading)],
        gates=list(check_gates(results, config, previous)),
    )
    recommendations, findings, earlier = [], [], None
    for name in config.datasets:
        context = Context(Reading(results, name), Measure(advice[name]["metric"], advice[name]["average"]), earlier)
        found, earlier = find(context), context.reading
        sentence, detail = headline(context, advice[name], found)
        recommendations.append(advice[name] | {"headline": sentence, "detail": detail})
        findings += [
            asdict(finding) | {"dataset": name, "in_headline": finding.evidence == detail} for finding in found
        ]
    return results.adding(recommendations=recommendations, findings=findings)
