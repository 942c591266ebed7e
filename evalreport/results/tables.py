"""The columns of every table in a report.

`segment` holds a JSON object as text, `{}` for the whole dataset; report.json writes it as an object.
`class` and `average` are null for a binary task and for whole-task metrics. `tp`, `fp`, `fn`, `tn`, `positives`
and `weight` are sums of weights. `rows` counts rows, and under count weights the rows that they stand for.
"""

from typing import Any

import polars as pl

Text, Number, Whole, Flag = pl.String, pl.Float64, pl.Int64, pl.Boolean
SEVERITIES = ("critical", "warning", "note")


def _columns(dtype: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), dtype)


_COUNTS = _columns(Number, "tp fp fn tn")

TABLES: dict[str, dict[str, Any]] = {
    # `note` says why a value or interval is missing. `error_bound` is set for curve metrics of a streamed dataset.
    # `effective_rows` is what the value rests on: a proportion's denominator, all rows for a mean, or the rarer class.
    "metrics": _columns(Text, "dataset model segment class average metric")
    | _columns(Number, "value standard_error low high")
    | {"rows": Whole, "note": Text, "error_bound": Number, "effective_rows": Number},
    # `verdict`: better, worse, within_noise, too_small or untested; a metric without a direction is higher or lower.
    # `disagreements`, for recall and its kin: the effective rows that one model gets right and the other wrong.
    "comparisons": _columns(Text, "dataset model baseline segment class average metric")
    | _columns(Number, "difference standard_error low high p_value p_adjusted")
    | _columns(Text, "verdict note")
    | {"disagreements": Number},
    # `ranking` lists the models, best first. `lead` is the verdict of the best against `rival`, also `tied`, and null
    # for one model. `rival` is the first model that the best does not clearly beat, else the runner-up.
    # `headline` and `detail` answer "which model?"; `why` is the reason in lay words.
    "recommendations": _columns(Text, "dataset metric average best_model")
    | {"reasons": pl.List(Text), "avoid": pl.List(pl.Struct({"metric": Text, "reason": Text}))}
    | {"ranking": pl.List(Text), "runner_up": Text, "lead": Text, "lead_p_value": Number}
    | _columns(Text, "headline detail why rival"),
    # `blocks`: this check fails the run.
    "gates": _columns(Text, "name dataset model segment class average metric")
    | _columns(Number, "value limit")
    | {"status": Text, "reason": Text, "blocks": Flag},
    "gaps": _columns(Text, "dataset model column class average metric")
    | _columns(Number, "gap ratio")
    | _columns(Text, "highest lowest")
    | _columns(Number, "highest_value lowest_value p_adjusted")
    | {"beyond_noise": Flag},
    "weak_spots": _columns(Text, "dataset model segment metric")
    | _columns(Number, "value rest p_adjusted")
    | {"rows": Whole},
    # `flag_everything` is the net benefit of flagging every row.
    "net_benefit": _columns(Text, "dataset model") | _columns(Number, "threshold value flag_everything"),
    "warnings": _columns(Text, "code dataset model message"),
    # Worst first within each dataset.
    "findings": _columns(Text, "dataset model code severity message") | {"in_headline": Flag},
    # In display order, the whole dataset first. `column` and `group` are names to show, null for the whole dataset.
    # `positives` is null unless the task is binary. `small`: under min_rows. `rough`: under 30 rows of a class.
    "groups": _columns(Text, "dataset segment column group")
    | {"rows": Whole, "weight": Number, "positives": Number, "rarest_class_rows": Whole}
    | _columns(Flag, "small rough ordered"),
    # Each class's weight and rows in the whole dataset. A binary task lists its negative, then its positive class.
    "classes": _columns(Text, "dataset class") | {"weight": Number, "rows": Whole},
    # The share of the positives that sit on a binary model's commonest score, and on a top score that rows share.
    "ties": _columns(Text, "dataset model") | _columns(Number, "share top_share"),
    # What a model that knows only the class shares would score on the whole dataset.
    "no_skill": _columns(Text, "dataset average metric") | {"value": Number},
    # Exact counts at a thinned set of thresholds, highest first. `chosen` marks the model's own threshold.
    "sweeps": _columns(Text, "dataset model segment class") | {"threshold": Number} | _COUNTS | {"chosen": Flag},
    # What each rule would choose, with its counts on the whole dataset. `rule` is also fixed, flag_nothing or
    # flag_everything; `description` says it in words; `cost` is the total. Only a binary task lists unchosen rules.
    "thresholds": _columns(Text, "dataset model class rule description tuned_on")
    | {"threshold": Number}
    | _COUNTS
    | {"cost": Number, "chosen": Flag, "note": Text},
    # The non-empty cells of a multiclass confusion matrix on the whole dataset.
    "confusions": _columns(Text, "dataset model actual predicted") | {"weight": Number},
    # Reliability bins, finer near 0 and 1 and merged where sparse. Multiclass: of the top class. Multilabel: pooled.
    "calibration": _columns(Text, "dataset model")
    | _columns(Number, "start end predicted observed low high weight effective_rows")
    | {"rows": Whole},
    # One sentence per model on whether its probabilities can be believed. `verdict`: calibrated, overstates,
    # understates, overconfident, underconfident, uneven or too_small.
    "calibration_verdicts": _columns(Text, "dataset model verdict message"),
    # Binary: flagging the top `share` of the rows.
    "gains": _columns(Text, "dataset model") | _columns(Number, "share flagged positives recall precision lift"),
    # Binary: a histogram of the scores by class.
    "distributions": _columns(Text, "dataset model") | _columns(Number, "start end positives negatives"),
    # The recommended metric in each saved run and in this one, oldest first. `note` says why a run is not comparable.
    "trends": _columns(Text, "run_id time verdict dataset model average metric")
    | _columns(Number, "value low high")
    | {"comparable": Flag, "note": Text},
    # Labelled rows that were left out of a group: `rows` lack this model's score or prediction, `dropped` any model's.
    # A null `class` stands for all; a binary task names both of its own. A group that lost every row is only here.
    "missing_predictions": _columns(Text, "dataset model segment class") | _columns(Whole, "rows dropped"),
}
