"""evalreport as a stage of other tools' pipelines. Each tool is imported only by the module named after it."""

from typing import Any


def airflow_provider_info() -> dict[str, Any]:
    return {
        "package-name": "evalreport",
        "name": "evalreport",
        "description": "Evaluates classifiers' predictions, writes a report and checks gates.",
        "operators": [{"integration-name": "evalreport", "python-modules": ["evalreport.integrations.airflow"]}],
    }
