"""Excel's number formats. They only round what is shown, and the cell keeps every digit."""

import math
from typing import NamedTuple

from evalreport.render.workbook.room import length
from evalreport.render.workbook.sheet import NumberStyle
from evalreport.wording import currency_affixes, printable

_SLIGHT = 1e-7  # under which a distance is rounding error, and earns no more digits
_TOO_LONG = 1e15  # to be written out
# For what would end a format's quotes or start an escape. LibreOffice misreads an escaped quote, and shows ###.
_LOOK_ALIKES = str.maketrans({'"': "”", "\\": "\N{FULLWIDTH REVERSE SOLIDUS}", "_": "\N{FULLWIDTH LOW LINE}"})


class NumberFormat(NamedTuple):
    code: str
    width: int  # of the value as shown; a narrower column shows ### instead


def number_format(style: NumberStyle, value: float, currency: str | None, signed: bool = False) -> NumberFormat:
    if style == "p_value":
        return NumberFormat('[<0.001]"< 0.001";0.000', len("< 0.001"))
    size, is_share = abs(value), style in ("percent", "rate")
    if size >= _TOO_LONG or (style == "threshold" and 0 < size < _SLIGHT):
        code, shown = "0.000E+00", f"{value:+.3E}"
    else:
        decimals = _decimals(style, size)
        code = "#,##0" + ("." + "0" * decimals if decimals else "")
        shown = f"{100 * value if is_share else value:+,.{decimals}f}"
    if is_share:
        code, shown = f"{code}%", f"{shown}%"
    if style == "money" and currency:
        before, after = currency_affixes(printable(currency))
        code, shown = _literal(before) + code + _literal(after), before + shown + after
    return NumberFormat(f"+{code};-{code};{code}" if signed else code, length(shown))


def _decimals(style: NumberStyle, size: float) -> int:
    """With more where a value would read as nothing, or as perfect."""
    if style in ("count", "money"):
        return 0 if size >= 100 or abs(size - round(size)) < 1e-9 else _to_show(size, 2)
    distance = min(size, abs(1 - size))
    if style == "threshold":  # three digits of the distance from 0 or 1, which is what tells thresholds apart
        return 2 if size >= 100 else 2 + _to_show(distance, 1)
    if style == "decimal":
        return _to_show(distance, 3)
    return _to_show(10 * distance, 2) if style == "rate" else _to_show(100 * distance, 1)


def _to_show(distance: float, least: int) -> int:
    """The decimals that reach its first digit."""
    return least if distance < _SLIGHT else max(least, math.ceil(-math.log10(distance) - 1e-9))


def _literal(text: str) -> str:
    return f'"{text.translate(_LOOK_ALIKES)}"' if text else ""
