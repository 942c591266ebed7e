"""Puts the judge's parts together: first the advice on each dataset, then what spans the whole run."""

from dataclasses import asdict

from evalreport.config import Config
from evalreport.judge.calibration import judge_calibration
from evalreport.judge.findings import Context, find, inverted_score_warnings
from evalreport.judge.gaps import find_gaps
from evalreport.judge.gates import check_gates
from evalreport.judge.headline import headline
from evalreport.judge.lead import Compare, find_lead
from evalreport.judge.recommendation import recommend
from evalreport.results import EarlierRuns, Results
from evalreport.results.reading import Measure, Reading, Record


def advise(results: Results, dataset: str, config: Config, compare: Compare) -> Record:
    """A dataset's recommendation, while its rows are still at hand for the paired tests of the lead."""
    reading = Reading(results, dataset)
    measure, reasons = recommend(reading, config)
    ranking = reading.ranking(measure)
    best, second, *_ = [*(model for model in ranking if reading.value(model, measure) is not None), None, None]
    advice: Record = {"dataset": dataset, "metric": measure.name, "average": measure.average, "ranking": ranking}
    advice |= reasons | {"best_model": best, "runner_up": second, "lead": None, "rival": None}
    if second:
        lead = find_lead(reading, measure, compare)
        advice |= {"lead": lead.verdict, "lead_p_value": lead.p_value, "rival": lead.rival}
    return advice


def conclude(results: Results, advice: dict[str, Record], config: Config, earlier: EarlierRuns) -> Results:
    readings = [Reading(results, name) for name in config.datasets]
    checks = list(check_gates(results, config, earlier))
    results = results.adding(
        gaps=[gap for reading in readings for gap in find_gaps(reading)],
        calibration_verdicts=[verdict for reading in readings for verdict in judge_calibration(reading)],
        warnings=[warning for reading in readings for warning in inverted_score_warnings(reading)],
        gates=[check.record() for check in checks],
    )
    recommendations, findings, before = [], [], None
    for name in config.datasets:
        context = Context(Reading(results, name), Measure(advice[name]["metric"], advice[name]["average"]), before)
        found, before = find(context), context.reading
        # Page one carries the verdict of every gate, whichever dataset it is about.
        own = [check for check in checks if name in (config.primary, check.gating.reading.dataset)]
        said = headline(context, advice[name], found, own)
        recommendations.append(advice[name] | {"headline": said.sentence, "detail": said.detail})
        findings += [asdict(finding) | {"dataset": name, "in_headline": finding is said.finding} for finding in found]
    return results.adding(recommendations=recommendations, findings=findings)
