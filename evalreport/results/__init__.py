"""The one saved result that every output reads."""

from evalreport.results.earlier import EarlierRuns
from evalreport.results.facts import DatasetFacts, RunFacts
from evalreport.results.store import FORMAT_VERSION, Results
from evalreport.results.tables import TABLES, conform

__all__ = ["FORMAT_VERSION", "TABLES", "DatasetFacts", "EarlierRuns", "Results", "RunFacts", "conform"]
