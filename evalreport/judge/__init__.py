"""Numbers in; recommendations, findings and gate verdicts out."""

from evalreport.judge.feasibility import check_feasible
from evalreport.judge.lead import Compare
from evalreport.judge.verdicts import advise, conclude

__all__ = ["Compare", "advise", "check_feasible", "conclude"]
