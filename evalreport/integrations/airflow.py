"""An Airflow 3 operator. Importing it is cheap, because Airflow parses DAG files over and over."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalreport.errors import InputError, missing_extra

try:
    from airflow.sdk import BaseOperator
except ModuleNotFoundError as error:
    if error.name not in ("airflow", "airflow.sdk"):  # Airflow is there but broken, and its own error says how
        raise
    raise ImportError(str(missing_extra("The operator, which is for Airflow 3.1 or later,", "airflow"))) from None
try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # Airflow 3.1
    from airflow.exceptions import AirflowFailException

__all__ = ["EvalReportOperator"]

_MOST_FAILURES = 10  # in the summary, which is stored in Airflow's database


class EvalReportOperator(BaseOperator):  # type: ignore[misc]
    """Runs `config`, a path or a dict. `overrides` maps dotted keys to values, as `--set` does.

    A failed gate or bad input fails the task without a retry, since the same input would fail again.
    """

    template_fields: Sequence[str] = ("config", "overrides", "out", "report_id")

    def __init__(
        self,
        *,
        config: str | Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        out: str | None = None,
        formats: Sequence[str] | None = None,
        report_id: str = "{{ run_id }}",
        fail_on_gate: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.overrides, self.out, self.formats = config, overrides, out, formats
        self.report_id, self.fail_on_gate = report_id, fail_on_gate

    def execute(self, context: Any) -> dict[str, Any]:
        import json

        from evalreport.config import load_config
        from evalreport.run import run_evaluation

        overrides = [
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in (self.overrides or {}).items()
        ]
        out = str(self.out) if self.out else None
        try:
            config = load_config(self.config, overrides)
            report, paths = run_evaluation(config, out, self.formats, str(self.report_id))
        except InputError as error:
            raise AirflowFailException(str(error)) from None
        advice = report.recommendation(report.run.primary_dataset)
        failures = report.gates.filter("blocks")["reason"].head(_MOST_FAILURES).to_list()
        summary = {
            "action": advice.action,
            "action_model": advice.action_model,
            "action_sentence": advice.action_sentence,
            "headline": advice.headline,
            "best_model": advice.best_model,
            "metric": advice.metric,
            "verdict": report.verdict,
            "failed_gates": failures,
            "files": [str(path) for path in paths],
        }
        if failures and self.fail_on_gate:
            context["ti"].xcom_push(key="return_value", value=summary)
            raise AirflowFailException("A gate failed. " + " ".join(failures))
        return summary
