"""Puts the judge's parts together, once every dataset is measured and has its advice."""

from collections.abc import Mapping

from evalreport.config import Config
from evalreport.judge.advice import Advice
from evalreport.judge.calibration import judge_calibration
from evalreport.judge.decision import decide
from evalreport.judge.earlier_rates import earlier_rates
from evalreport.judge.finding import Context, Finding
from evalreport.judge.findings import find
from evalreport.judge.gaps import find_gaps
from evalreport.judge.gates import check_gates
from evalreport.judge.headline import Headline, headline
from evalreport.judge.plausibility import inverted_score_warnings
from evalreport.judge.ratios import find_ratios, unwatched_excesses
from evalreport.judge.series import past_runs
from evalreport.judge.trends import other_trends, trend
from evalreport.results import EarlierRuns, Results
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading
from evalreport.results.rows import EarlierRateRow, FindingRow, OtherTrendRow, RecommendationRow, TrendRow
from evalreport.wording import WHOLE_DATASET


def conclude(
    results: Results, advice: Mapping[str, Advice], config: Config, earlier: EarlierRuns, bases: Mapping[str, Basis]
) -> Results:
    """`bases` are what the datasets are compared with."""
    for name in config.datasets:
        results = results.adding(ratios=find_ratios(Reading(results, name), config))
    readings = {name: Reading(results, name) for name in config.datasets}
    checks = list(check_gates(readings, config, earlier, bases))
    warnings = [warning for reading in readings.values() for warning in inverted_score_warnings(reading)]
    warnings += [warning for reading in readings.values() for warning in unwatched_excesses(reading, config)]
    results = results.adding(
        gaps=[gap for reading in readings.values() for gap in find_gaps(reading)],
        calibration_verdicts=[verdict for reading in readings.values() for verdict in judge_calibration(reading)],
        warnings=warnings,
        gates=[check.row() for check in checks],
    )
    recommendations, findings, before = [], [], None
    trends, others, rates = list[TrendRow](), list[OtherTrendRow](), list[EarlierRateRow]()
    for name in config.datasets:
        reading, basis = Reading(results, name), bases.get(name)
        past = past_runs(reading, earlier, basis)
        context = Context(reading, advice[name].recommendation.measure, before, basis, past)
        found = find(context)
        # Page one carries the verdict of every gate, whichever dataset it is about.
        own = [check for check in checks if name in (config.primary, check.gating.reading.dataset)]
        said = headline(context, advice[name], found, own)
        recommendations.append(_recommendation_row(name, advice[name], said))
        findings += [_finding_row(reading, finding, said) for finding in found]
        trends += trend(context, context.measure, WHOLE_DATASET)
        others += other_trends(context, checks, found)
        rates += earlier_rates(reading, basis)
        before = readings[name]
    results = results.adding(
        recommendations=recommendations, findings=findings, trends=trends, other_trends=others, earlier_rates=rates
    )
    return decide(results, {name: own.lead for name, own in advice.items()})


def _recommendation_row(dataset: str, advice: Advice, said: Headline) -> RecommendationRow:
    recommendation, lead = advice.recommendation, advice.lead
    return RecommendationRow(
        dataset=dataset,
        metric=recommendation.measure.name,
        average=recommendation.measure.average,
        best_model=advice.best_model,
        reasons=recommendation.reasons,
        avoid=recommendation.avoid,
        ranking=advice.ranking,
        runner_up=advice.runner_up,
        lead=lead.verdict if lead else None,
        lead_p_value=lead.test.p_adjusted if lead and lead.test else None,
        headline=said.sentence,
        detail=said.detail,
        why=recommendation.why,
        rival=lead.rival if lead else None,
        against_accuracy=recommendation.against_accuracy,
        good_for=recommendation.good_for,
    )


def _finding_row(reading: Reading, finding: Finding, said: Headline) -> FindingRow:
    place = finding.segment or next((falling.segment for falling in finding.falling), WHOLE_DATASET)
    group = reading.groups.get(place, reading.whole)  # a weak spot need not be one of the groups
    return FindingRow(
        dataset=reading.dataset,
        model=finding.model,
        code=finding.code,
        severity=finding.severity,
        message=finding.message,
        in_headline=finding is said.finding,
        gist=f"{finding.aside}: {finding.cause}" if finding.cause else finding.caveat or finding.aside,
        column=finding.column or group.column,
        group=group.group,
    )
