"""Whether the model that scores highest is clearly ahead of every other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from evalreport.judge.estimates import Estimates
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ComparisonRow, LeadVerdict
from evalreport.wording import WHOLE_DATASET

# A paired test of a model and another, in a metric and an average. It gives the columns of a row of `comparisons`.
Compare = Callable[[str, str, str, str | None], Mapping[str, object] | None]
_BEYOND_DOUBT = 4  # times the usual z. A paired error is at most √2 times the unpaired one


@dataclass(frozen=True)
class Lead:
    rival: str
    verdict: LeadVerdict
    test: ComparisonRow | None = None  # of the two, either way round


def _over(reading: Reading, measure: Measure, best: str, rival: str, compare: Compare) -> Lead:
    if reading.value(rival, measure) is None:
        return Lead(rival, "untested")
    if reading.baseline in (best, rival):  # the same verdict as the leaderboard's, with its correction
        test = reading.against_baseline(rival if best == reading.baseline else best, measure)
    else:
        columns = compare(best, rival, measure.name, measure.average)
        test = ComparisonRow.from_columns({**columns, "dataset": reading.dataset}) if columns else None
    if reading.value(best, measure) == reading.value(rival, measure) or (test and test.difference == 0):
        return Lead(rival, "tied")
    if test is None or reading.follows_tuning(measure, best, rival):
        return Lead(rival, "untested")
    return Lead(rival, "better" if test.verdict == "worse" else test.verdict, test)


def find_lead(reading: Reading, measure: Measure, compare: Compare) -> Lead:
    """Over the first model that the best does not clearly beat, else over the runner-up.

    A model further down may be much noisier than the runner-up. Every test must succeed, so they need no correction.
    """
    best, second, *others = reading.ranking(measure)
    lead, estimates = _over(reading, measure, best, second, compare), Estimates(reading, measure)
    for rival in others if lead.verdict == "better" else []:
        ours, theirs = (estimates.uncertain((model, WHOLE_DATASET)) for model in (best, rival))
        if ours and theirs and ours.gain_over(theirs, measure).z(0) > _BEYOND_DOUBT * reading.z:
            continue  # which spares a pass over the rows
        if (other := _over(reading, measure, best, rival, compare)).verdict != "better":
            return other
    return lead
