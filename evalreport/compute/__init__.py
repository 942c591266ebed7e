"""Checked predictions in; counts, metrics, intervals and paired tests out."""

from evalreport.compute.evaluation import Evaluation
from evalreport.compute.mappers import open_mapper

__all__ = ["Evaluation", "open_mapper"]
