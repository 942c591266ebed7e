"""Turns classifiers' predictions into a decision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalreport.errors import EvalReportError, InputError
from evalreport.version import __version__

if TYPE_CHECKING:
    from evalreport.pipeline import evaluate
    from evalreport.report import Report

__all__ = ["EvalReportError", "InputError", "Report", "__version__", "evaluate"]
_LAZY = {"evaluate": "evalreport.pipeline", "Report": "evalreport.report"}  # so that `--help` need not load Polars


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'evalreport' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
