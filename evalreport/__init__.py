"""Turns classifiers' predictions into a decision."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalreport.errors import EvalReportError, InputError
from evalreport.version import __version__

__all__ = ["EvalReportError", "InputError", "Report", "__version__", "evaluate", "from_arrays"]

if TYPE_CHECKING:
    from evalreport.arrays import from_arrays
    from evalreport.pipeline import evaluate
    from evalreport.report import Report
else:  # loaded on first use, so that `--help` need not load Polars
    _MODULES = {"evaluate": "pipeline", "from_arrays": "arrays", "Report": "report"}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'evalreport' has no attribute {name!r}")
        return getattr(import_module(f"evalreport.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]
