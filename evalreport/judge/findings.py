"""The things worth knowing about a dataset's results, each a plain sentence with its evidence, worst first."""

from evalreport.judge.bands import bands_out_of_order, understated_bands
from evalreport.judge.calibration import miscalibration
from evalreport.judge.caveats import about_the_data
from evalreport.judge.changes import explain_changes
from evalreport.judge.decline import steady_declines
from evalreport.judge.drift import drifts
from evalreport.judge.drops import dataset_drops
from evalreport.judge.finding import Context, Finding
from evalreport.judge.pending import atypical_labels
from evalreport.judge.plausibility import doubtful_skill
from evalreport.judge.weak_groups import (
    constant_groups,
    groups_behind_baseline,
    large_gaps,
    missing_predictions,
    weak_groups,
    weak_spots,
)
from evalreport.results.rows import SEVERITIES

# A model's group is named by the first rule that finds it.
_RULES = (
    doubtful_skill,
    missing_predictions,
    constant_groups,
    explain_changes,
    steady_declines,
    drifts,
    atypical_labels,
    groups_behind_baseline,
    weak_groups,
    weak_spots,
    dataset_drops,
    understated_bands,
    bands_out_of_order,
    miscalibration,
    large_gaps,
    about_the_data,
)
_WITHOUT_LABELS = (missing_predictions, drifts, about_the_data)


def find(context: Context) -> list[Finding]:
    """By severity, and within it the better model first. A group is named once for each model."""
    found: dict[object, Finding] = {}
    rules = _RULES if context.reading.has_labels else _WITHOUT_LABELS
    for rule in rules:
        for finding in rule(context):
            found.setdefault((finding.model, finding.segment or finding.message), finding)
    places: dict[str | None, int] = {
        model: place for place, model in enumerate(context.reading.ranking(context.measure))
    }
    return sorted(
        found.values(), key=lambda finding: (SEVERITIES.index(finding.severity), places.get(finding.model, len(places)))
    )
