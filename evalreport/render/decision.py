"""decision.json: what the next stage of a pipeline needs of a run, in a few lines."""

import json
from typing import Any

import polars as pl

from evalreport.predictions import Model
from evalreport.results import Results
from evalreport.results.reading import Reading
from evalreport.results.rows import GateRow, ThresholdRow

DECISION_OPENING = '{\n  "written_by": "evalreport",\n'
FORMAT_VERSION = 1
MOST_CHECKS = 100  # in each list. A gate on thousands of groups would make the file as large as the report

Thresholds = float | dict[str, float | None] | None  # one, or one for each class of a multilabel task


def decision_json(results: Results) -> str:
    run = results.run
    reading, advice = Reading(results, run.primary_dataset), results.recommendation(run.primary_dataset)
    chosen = {model.name: reading.rows(ThresholdRow, model=model.name, chosen=True) for model in run.task.models}
    thresholds = {model: _thresholds(rows) for model, rows in chosen.items()}
    decision = {
        "written_by": "evalreport",
        "format_version": FORMAT_VERSION,
        "run_id": run.run_id,
        "time": run.time,
        "as_of": run.as_of and run.as_of.isoformat(),
        "dataset": run.primary_dataset,
        "verdict": results.verdict,
        "action": advice.action,
        "model": advice.action_model,
        "threshold": thresholds[advice.action_model] if advice.action_model else None,
        "action_sentence": advice.action_sentence,
        "too_little_data": advice.too_little_data,
        "badly_set": advice.badly_set,
        "positive": run.task.classes[1] if run.task.kind == "binary" else None,
        "thresholds": thresholds,
        "models": {model.name: _how_it_flags(model, chosen[model.name]) for model in run.task.models},
        "checks": results.gates.height,
        "checks_failed": results.gates["blocks"].sum(),
        "failed_checks": _checks(results.gates.filter("blocks")),
        "warning_checks": _checks(results.gates.filter("warns")),
    }
    return json.dumps(decision, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _thresholds(chosen: list[ThresholdRow]) -> Thresholds:
    by_class = {row.class_name: row.threshold for row in chosen if row.class_name is not None}
    return by_class or next((row.threshold for row in chosen), None)


def _how_it_flags(model: Model, chosen: list[ThresholdRow]) -> dict[str, Any]:
    """A threshold is no use to a program that does not know its scale and its side."""
    side = "at_or_below" if model.lower_is_positive else "at_or_above"
    return {
        "flags": side if chosen else None,
        "score_type": model.score_type,
        "applies_to": _applies_to(model) if chosen else None,
        "tuned_on": next((row.tuned_on for row in chosen if row.tuned_on), None),
        "note": next((row.note for row in chosen if row.note), None),
    }


def _applies_to(model: Model) -> str | None:
    if model.scoring == "flipped":
        return "complement" if model.certainty else "negated_score"
    return {"as given": "score", "difference": "difference"}.get(model.scoring or "")


def _checks(gates: pl.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            "name": check.name,
            "dataset": check.dataset,
            "model": check.model,
            "segment": json.loads(check.segment),
            "class": check.class_name,
            "metric": check.metric,
            "value": check.value,
            "limit": check.limit,
            "status": check.status,
            "reason": check.reason,
        }
        for check in GateRow.from_frame(gates.head(MOST_CHECKS))
    ]
