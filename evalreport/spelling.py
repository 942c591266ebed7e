"""When two spellings mean the same header, label or empty cell."""

import re
import unicodedata

SPACES = "\0 \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
# Empty in a number or date column. In a label, only where they would be a stray class.
EMPTY_MARKERS = (
    "", "na", "n/a", "<na>", "n.a.", "null", "none", "nil", "nat", "\\n", "-", "–", "—", ".", "?",
    "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
CONVENTIONAL_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("f", "t"))
TOTALS = re.compile(
    r"((grand|sub)[ -]?)?totals?( \(.*\))?:?|(sum|summe|gesamt|gesamtergebnis|totaal|average|mean):?", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"([+-]?)(0|[1-9]\d*)(?:\.0*|,0{1,2}|\.0+[eE][+-]0+)?")


def trim(text: str) -> str:
    trimmed = text.strip(SPACES)
    if text.startswith(" ") and re.fullmatch(r'".*"', trimmed):  # a CSV parser keeps quotes that follow a space
        trimmed = trimmed[1:-1].strip(SPACES)
    return unicodedata.normalize("NFC", trimmed)


def header_key(name: str) -> str:
    return " ".join(trim(name).casefold().split())


def label_text(text: str) -> str:
    """`1.0` and `+1` are `1`. Leading zeros are kept, because they tell codes apart."""
    whole = _WHOLE_NUMBER.fullmatch(text.replace("−", "-"))
    return text if not whole else "-" * (whole[1] == "-" and whole[2] != "0") + whole[2]


def config_key(value: str) -> str:
    """By which a value that a config names is found in a column, whose type may be number, boolean or text."""
    text = label_text(trim(value))
    return text.casefold() if text.casefold() in ("true", "false") else text


def binary_key(label: str) -> str:
    folded = label.casefold()
    return {"true": "1", "false": "0"}.get(folded, folded)


def value_key(value: str) -> str:
    """The same for True, 1 and 1.0, and different for words that differ in case."""
    key = config_key(value)
    return binary_key(key) if key in ("true", "false") else key


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text))


def is_fraction(text: str) -> bool:
    return is_number(text) and not float(text.replace(",", ".")).is_integer()


def natural_order(text: str | None) -> tuple[bool, bool, float, list[str | int], str]:
    """Numbers by value, `c2` before `c10`, and the missing value last."""
    if text is None:
        return (True, False, 0, [], "")
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    number = float(text.replace(",", ".")) if is_number(text) else None
    return (
        False,
        number is None,
        number or 0,
        [int(part) if odd % 2 else part for odd, part in enumerate(parts)],
        text,
    )
