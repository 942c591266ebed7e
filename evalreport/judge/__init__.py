"""Numbers in; recommendations, findings and gate verdicts out."""

from evalreport.judge.advice import Advice, advise, advise_without_labels
from evalreport.judge.decision import decide
from evalreport.judge.feasibility import check_feasible
from evalreport.judge.harm import COMPARED, STEADY
from evalreport.judge.lead import Compare
from evalreport.judge.notices import measuring_notices
from evalreport.judge.trends import WATCHED
from evalreport.judge.verdicts import conclude

__all__ = [
    "COMPARED",
    "STEADY",
    "WATCHED",
    "Advice",
    "Compare",
    "advise",
    "advise_without_labels",
    "check_feasible",
    "conclude",
    "decide",
    "measuring_notices",
]
