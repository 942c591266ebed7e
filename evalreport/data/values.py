"""Raw columns in, however they are spelt; numbers, lists, indicators and ids out."""

from collections.abc import Iterable

import polars as pl

from evalreport.data.categories import Fault, categorical, distinct, first_row, look_up
from evalreport.data.spelling import CONVENTIONAL_PAIRS, EMPTY_MARKERS, SPACES, binary_key, label_text, trim

_GROUPING = r"[ '’\xa0\x{202f}\x{2009}]"
_THOUSANDS = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER = {".": ",", ",": "."}


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary)


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Categorical():
        column = column.fill_null("") if column.has_nulls() else column
        blanks = [value for value in distinct(column) if not value.strip()]
        return column.is_in(blanks) if blanks else pl.repeat(False, len(column), eager=True).alias(column.name)
    return column.is_null() | (column.str.strip_chars() == "") if column.dtype == pl.String else column.is_null()


def _tidied(column: pl.Series) -> pl.Series:
    """Without spaces, signs of the wrong kind and currency symbols; null where empty."""
    text = column.cast(pl.String).str.normalize("NFKC").str.strip_chars(SPACES + '"')
    text = text.set(text.str.to_lowercase().is_in(EMPTY_MARKERS).fill_null(True), None)
    text = text.str.replace("−", "-").str.replace(r"^(-?)[$€£¥] ?|[ \xa0]?[$€£¥]$", "$1")
    return text.str.replace_all(rf"(\d){_GROUPING}(\d{{3}})", "$1$2").str.replace_all(
        rf"(\d){_GROUPING}(\d{{3}})", "$1$2"
    )


def decimal_marks(columns: Iterable[pl.Series]) -> set[str]:
    """The marks that some value can only be using for decimals."""
    marks = set()
    for column in filter(is_text, columns):
        if not column.cast(pl.String).str.contains("[.,]").any():
            continue
        text = _tidied(column.filter(column.cast(pl.String).str.contains("[.,]"))).str.replace(r"\s*%$", "")
        text = text.filter(~text.str.contains(_EITHER_WAY))
        for mark, other in _OTHER.items():
            certain = rf"^[+-]?(\d*|[\d\{other}]+)\{mark}\d+([eE][+-]?\d+)?$|^[+-]?\d+(\{other}\d{{3}}){{2,}}$"
            if text.str.contains(certain).any():
                marks.add(mark)
    return marks


def numbers(column: pl.Series, marks: set[str]) -> pl.Series:
    """Float64, null where empty. `marks` are the decimal marks known to be in use in the file."""
    if column.dtype == pl.Decimal:  # through text, which rounds once
        column, marks = column.cast(pl.String), {"."}
    if not is_text(column):
        if column.dtype.is_nested() or column.dtype.is_temporal() or column.dtype == pl.Object:
            raise Fault(f"found values of type {column.dtype}, expected numbers. A list of scores goes under scores.")
        return column.cast(pl.Float64)
    if (
        marks <= {"."}
        and (plain := column.cast(pl.String).cast(pl.Float64, strict=False)).null_count() == column.null_count()
    ):
        return plain
    text = _tidied(column)
    percent = text.str.ends_with("%")
    text = text.str.replace(r"\s*%$", "")
    marks = (decimal_marks([column]) or marks) if len(marks) > 1 else marks
    if len(marks) == 1:
        [mark] = marks
        grouped = text.str.contains(_THOUSANDS.format(_OTHER[mark], mark)).fill_null(False)
        text = text.str.replace_all(_OTHER[mark], "", literal=True).zip_with(grouped, text)
        text = text.str.replace(",", ".") if mark == "," else text
    else:
        row = first_row(text.str.contains(_EITHER_WAY) & (text.str.contains(",") | bool(marks)))
        if row is not None:
            raise Fault(
                f"'{column[row]}' could hold a decimal mark or a thousands mark. Set the dataset's decimal.", row
            )
        text = text.str.replace(",", ".")
    # Moving the exponent keeps 57.3% exactly equal to 0.573, which a division would not.
    parsed = (text + "e-2").zip_with(percent.fill_null(False), text).cast(pl.Float64, strict=False)
    row = first_row(parsed.is_null() & text.is_not_null())
    if row is not None:
        raise Fault(
            f"found '{column[row]!s:.60}', expected a number. Correct it, or remove the row if it holds units, "
            "totals or a second header.",
            row,
        )
    return parsed


def _items(column: pl.Series) -> pl.Series:
    """`[a, b]` or `{a,b}`, as JSON, Python, NumPy and PostgreSQL print lists, without the brackets."""
    return column.str.strip_chars(SPACES).str.replace(r"(?s)^[\[{(](.*)[\]})]$", "$1").str.strip_chars(SPACES)


def number_lists(column: pl.Series, length: int) -> list[pl.Series]:
    if is_text(column):
        items = _items(_tidied(column)).str.extract_all(r"[^\s,;|]+")
        column = items.list.eval(pl.element().cast(pl.Float64, strict=False).fill_null(float("nan")))
    if column.dtype not in (pl.List, pl.Array):
        raise Fault("found single values, expected a list of scores in each row. For one score, use score.")
    column = column.cast(pl.List(pl.Float64))
    row = first_row(column.list.len() != length)
    if row is not None:
        found = len(column[row])
        raise Fault(
            f"found a list of {found} scores, expected {length}. List every class, in order, under classes.", row
        )
    return [column.list.get(position) for position in range(length)]


def label_sets(column: pl.Series, separator: str) -> pl.Series:
    """A list of categories in each row. An empty cell is the empty set."""
    if column.dtype not in (pl.List, pl.Array):
        text = column.cast(pl.String).fill_null("").str.strip_chars(SPACES)
        quoted = text.str.extract_all(r""""[^"]*"|'[^']*'""").list.eval(pl.element().str.slice(1).str.head(-1))
        bracketed = text.str.contains(r"(?s)^(\[.*\]|\{.*\})$")
        listed = quoted.zip_with(text.str.contains(r"""^.\s*["']"""), _items(text).str.split(","))
        column = listed.zip_with(bracketed, text.str.split(separator))
    return column.cast(pl.List(pl.String)).fill_null([])


def set_members(sets: pl.Series) -> pl.DataFrame:
    """`row` and `name`, for each class in each set."""
    members = sets.to_frame("name").with_row_index("row").explode("name", empty_as_null=True)
    return members.with_columns(labels(members["name"])).filter(pl.col("name") != "")


def labels(column: pl.Series) -> pl.Series:
    return categorical(column, lambda text: label_text(trim(text)))


def indicators(column: pl.Series) -> pl.Series:
    column = labels(column)
    meaning = {word: bool(position) for pair in CONVENTIONAL_PAIRS for position, word in enumerate(pair)}
    for value in distinct(column):
        if binary_key(value) not in (*meaning, *EMPTY_MARKERS):
            raise Fault(f"found '{value:.60}', expected 0 or 1, or true or false.", first_row(column == value))
    return look_up(column, lambda value: meaning.get(binary_key(value)), pl.Boolean)


def ids(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars(SPACES).str.replace(r"^(-?[1-9]\d*|0)\.0$", "$1")
    return text.set((text == "").fill_null(True), None)


def clusters(column: pl.Series) -> pl.Series:
    """Like ids. Whole numbers stay as they are, since writing millions of them out takes seconds."""
    if column.dtype.is_signed_integer():
        return column
    if column.dtype.is_nested():
        raise Fault(f"found values of type {column.dtype}, expected one name or number in each row. Check cluster.")
    return ids(column.fill_nan(None) if column.dtype.is_float() else column)
