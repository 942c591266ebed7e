"""Checked predictions in; counts, metrics, intervals and paired tests out. `evaluate.py` has the steps in order."""

from evalreport.compute.evaluate import evaluate_dataset
from evalreport.compute.executors import open_mapper

__all__ = ["evaluate_dataset", "open_mapper"]
