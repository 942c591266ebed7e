"""Numbers in; recommendations, findings and gate verdicts out."""

from evalreport.judge.feasibility import check_feasible
from evalreport.judge.verdicts import Compare, advise, conclude

__all__ = ["Compare", "advise", "check_feasible", "conclude"]
