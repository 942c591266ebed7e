"""The series that the report draws across runs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from evalreport.judge.finding import Context, Falling, Finding
from evalreport.judge.gates import Checked
from evalreport.metrics.stability import PSI
from evalreport.results.reading import Measure
from evalreport.results.rows import OtherTrendRow, TrendRow
from evalreport.wording import WHOLE_DATASET

WATCHED = ("roc_auc", PSI.name)  # beside the recommended and the gated metrics
MOST_GROUPS = 4


def trend(context: Context, measure: Measure, segment: str) -> Iterator[TrendRow]:
    for position, past in enumerate(context.past):
        saved, note = past.basis.reading.results, past.obstacle(measure)
        for model in context.reading.models:
            if (found := past.row(model, measure, segment)) and found.value is not None:
                yield TrendRow(
                    run_id=saved.run.run_id,
                    time=saved.run.place.time,
                    verdict=saved.verdict,
                    dataset=context.reading.dataset,
                    model=model,
                    average=measure.average,
                    metric=measure.name,
                    value=found.value,
                    low=found.low,
                    high=found.high,
                    comparable=note is None,
                    note=note,
                    as_of=saved.run.as_of.isoformat() if saved.run.as_of else None,
                    is_reference=past.is_reference,
                    position=position,
                )


def other_trends(context: Context, checks: Sequence[Checked], findings: Sequence[Finding]) -> Iterator[OtherTrendRow]:
    reading = context.reading
    own = [one for one in checks if one.gating.reading.dataset == reading.dataset]
    measures = dict.fromkeys([*(one.gating.measure for one in own), *map(reading.measure, WATCHED)])
    falling = [group for finding in findings for group in finding.falling]
    for one in own:
        if one.check.status == "fail" and one.check.segment != WHOLE_DATASET:
            falling.append(Falling(one.gating.measure, one.check.segment))
    wanted = [(measure, WHOLE_DATASET) for measure in measures if measure != context.measure]
    for measure, segment in [*wanted, *list(dict.fromkeys(falling))[:MOST_GROUPS]]:
        for row in trend(context, measure, segment):
            yield OtherTrendRow(**asdict(row), segment=segment, class_name=measure.class_name)
