"""One frozen row class for each table of a report.

`segment` holds a JSON object as text, `{}` for the whole dataset; report.json writes it as an object.
`class_name` is the column `class`. It and `average` are None for a binary task and for whole-task metrics.
`tp`, `fp`, `fn`, `tn`, `positives` and `weight` are sums of weights. `rows` counts rows, and under count weights the
rows that they stand for. Whoever fills a table may leave out a column whose field has a default.
"""

from evalreport.results.rows.base import Row
from evalreport.results.rows.judged import (
    DRIFTS,
    SEVERITIES,
    Avoided,
    CalibrationVerdict,
    CalibrationVerdictRow,
    FindingRow,
    GapRow,
    GateRow,
    GateStatus,
    LeadVerdict,
    RecommendationRow,
    Severity,
    Verdict,
    WarningRow,
)
from evalreport.results.rows.measured import (
    CalibrationRow,
    ClassRow,
    ComparisonRow,
    ComparisonVerdict,
    ConfusionRow,
    DistributionRow,
    GainRow,
    GroupRow,
    MetricRow,
    MissingPredictionRow,
    NetBenefitRow,
    NoSkillRow,
    SweepRow,
    ThresholdRow,
    TieRow,
    WeakSpotRow,
)
from evalreport.results.rows.monitored import (
    ChangeRow,
    DecileRow,
    OtherTrendRow,
    StabilityBinRow,
    StabilityRow,
    TrendRow,
)
from evalreport.results.rows.validated import BandRow, FlaggedBy, RatioRow, SwapRow

__all__ = [
    "DRIFTS",
    "SEVERITIES",
    "Avoided",
    "BandRow",
    "CalibrationRow",
    "CalibrationVerdict",
    "CalibrationVerdictRow",
    "ChangeRow",
    "ClassRow",
    "ComparisonRow",
    "ComparisonVerdict",
    "ConfusionRow",
    "DecileRow",
    "DistributionRow",
    "FindingRow",
    "FlaggedBy",
    "GainRow",
    "GapRow",
    "GateRow",
    "GateStatus",
    "GroupRow",
    "LeadVerdict",
    "MetricRow",
    "MissingPredictionRow",
    "NetBenefitRow",
    "NoSkillRow",
    "OtherTrendRow",
    "RatioRow",
    "RecommendationRow",
    "Row",
    "Severity",
    "StabilityBinRow",
    "StabilityRow",
    "SwapRow",
    "SweepRow",
    "ThresholdRow",
    "TieRow",
    "TrendRow",
    "Verdict",
    "WarningRow",
    "WeakSpotRow",
]
