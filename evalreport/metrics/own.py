"""A user's own formula over the four counts, as a metric."""

import math
import re
from itertools import accumulate, pairwise
from typing import Literal

import polars as pl

from evalreport.metrics.formulas import CELLS, OfCounts
from evalreport.metrics.metric import Metric

FUNCTIONS = ("sqrt", "power", "exp", "ln", "abs", "least", "greatest")
_TOKEN = re.compile(r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)|(?P<word>\w+)|\*\*|\S")
_ALLOWED = f"Use tp, fp, fn, tn, numbers, + - * /, brackets and the functions {', '.join(FUNCTIONS)}"


def tokens(formula: str) -> list[str]:
    """Every number is written as a float, so that no arithmetic is done in whole numbers."""
    found = []
    for match in _TOKEN.finditer(formula.lower()):
        token = match[0]
        if match["number"] and math.isfinite(float(token)):
            token = repr(float(token))
        elif token in ("^", "**"):
            raise ValueError(f"the formula holds '{token}'. Write a power as power(tp, 2)")
        elif token not in (*CELLS, *FUNCTIONS, *"+-*/(),"):
            raise ValueError(f"the formula holds '{token:.30}' at character {match.start() + 1}. {_ALLOWED}")
        found.append(token)
    return found


def parse(formula: str) -> pl.Expr:
    """Raises ValueError with the cause and the fix. SQL allows more than arithmetic, so the tokens are checked."""
    found = tokens(formula)
    if not set(found) & set(CELLS):
        raise ValueError(f"the formula names none of the four counts. {_ALLOWED}")
    depths = list(accumulate((token == "(") - (token == ")") for token in found))
    if min(depths) < 0 or depths[-1]:
        raise ValueError("the formula's brackets do not pair up. Add or remove one")
    for before, after in pairwise(["(", *found, ")"]):
        ends_a_value, starts_a_value = before not in (*"+-*/(,", *FUNCTIONS), after not in "+-*/),"
        if ends_a_value and starts_a_value:  # SQL would take the second for a name of the first
            raise ValueError(f"the formula has no operator before '{after}'. Add one, such as *")
        if before in FUNCTIONS and after != "(":
            raise ValueError(f"in the formula, {before} needs brackets, as in {before}(tp)")
        if not ends_a_value and after in "*/),":
            raise ValueError("the formula lacks a count or a number beside an operator or in brackets. Add it")
    try:
        # Spaces keep `--` from starting a comment, and in brackets the parser cannot stop early.
        return pl.sql_expr(f"({' '.join(found)})")
    except pl.exceptions.PolarsError:
        raise ValueError("the formula is not arithmetic. Check its brackets, and each function's arguments") from None


def own_metric(name: str, formula: str, direction: Literal["higher", "lower"] | None) -> Metric:
    title = name.replace("_", " ")
    return Metric(
        name, title, title, formula, "A formula of the config's own, over the four counts.",
        OfCounts(parse(formula), may_be_a_total=True),
        on_request=True, direction=direction, bounds=(-math.inf, math.inf), few_rows="cells",
        undefined="the formula gives no finite number",
    )  # fmt: skip
