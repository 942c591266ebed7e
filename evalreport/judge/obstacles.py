"""What keeps a model from being used: a check that blocks, no skill, or a group that it serves worse than now."""

from collections.abc import Iterator

import polars as pl

from evalreport.judge.losses import losses
from evalreport.judge.score_bands import ScoreBands
from evalreport.judge.silences import silences
from evalreport.judge.skill import skill
from evalreport.results.reading import Measure, Place, Reading
from evalreport.results.rows import ALL_MODELS, Cause, ComparisonRow, ObstacleRow
from evalreport.wording import WHOLE_DATASET, describe_segment, in_segment

_UNSKILLED = {"no_better": "does no better than guessing", "worse": "does worse than guessing"}
_Found = Iterator[tuple[str, str, str]]  # a model, a segment and a reason


def worse_than_baseline(bands: ScoreBands, measure: Measure) -> list[ComparisonRow]:
    """The tests that show it, on the whole dataset or in a group, the largest harm first."""
    worse = bands.reading.rows(ComparisonRow, measure.selects, verdict="worse")
    if not measure.metric.at_threshold:
        worse = [test for test in worse if not bands.handicap(test.model, bands.reading.groups[test.segment])]
    return sorted(worse, key=lambda test: measure.metric.sign * (test.difference or 0))


def constant_answers(bands: ScoreBands, measure: Measure) -> dict[Place, str]:
    """Such as "flags nothing", where that leaves the measure without a value and so out of every test."""
    groups = bands.reading.groups
    return {
        (model, segment): silence.answer
        for (model, segment), silence in silences(bands.reading, measure).items()
        if silence.answer and not silence.everywhere and not groups[segment].small
        if not bands.explain_poor_ranking(model, groups[segment])
    }


def _unskilled(reading: Reading, measure: Measure) -> _Found:
    for model in reading.models:
        found = skill(reading, model, measure)
        if found.standing in _UNSKILLED:
            by = reading.lay_title(found.measure, before_a_figure=False)
            yield model, WHOLE_DATASET, f"{_UNSKILLED[found.standing]}, going by its {by}"


def _worse_in_a_group(reading: Reading, measure: Measure) -> _Found:
    """No answers, or one answer for all, is worse than any that the baseline gives."""
    baseline, bands = reading.baseline, ScoreBands(reading)
    for segment, loss in losses(reading).items():
        if baseline in loss.lacking:
            continue
        for model in loss.lacking:
            yield model, segment, f"has no prediction for {loss.extent(model)} in {describe_segment(segment)}"
    constant = constant_answers(bands, measure)
    for (model, segment), answer in constant.items():
        if (baseline, segment) not in constant:
            yield model, segment, f"{answer} in {describe_segment(segment)}"
    for test in worse_than_baseline(bands, measure):
        if test.segment != WHOLE_DATASET:
            worse = "behind" if reading.follows_tuning(measure, test.model, baseline) else "clearly worse than"
            yield test.model, test.segment, f"is {worse} {baseline} in {describe_segment(test.segment)}"


def _failed_checks(reading: Reading) -> _Found:
    """The primary dataset carries the verdict of every gate, whichever dataset it is about."""
    failed = reading.results.gates.filter("blocks")
    if reading.dataset != reading.results.run.primary_dataset:
        failed = failed.filter(pl.col("dataset") == reading.dataset)
    for checked, segment in failed.select("model", "segment").unique(maintain_order=True).iter_rows():
        for model in reading.models if checked == ALL_MODELS else [checked]:
            yield model, segment, f"fails a check{in_segment(segment)}"


def find_obstacles(reading: Reading, measure: Measure) -> list[ObstacleRow]:
    causes: dict[Cause, _Found] = {}
    if reading.has_labels:
        causes["no_skill"] = _unskilled(reading, measure)
    if reading.has_labels and reading.baseline:
        causes["worse_in_group"] = _worse_in_a_group(reading, measure)
    causes["failed_check"] = _failed_checks(reading)
    return [
        ObstacleRow(dataset=reading.dataset, model=model, segment=segment, cause=cause, reason=reason)
        for cause, found in causes.items()
        for model, segment, reason in dict.fromkeys(found)
    ]
