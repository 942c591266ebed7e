"""Raw columns in, however they are spelt; text, labels, sets of labels and ids out."""

import polars as pl

from evalreport.data.categories import Fault, categorical, first_row
from evalreport.spelling import EMPTY_MARKERS, SPACES, label_text, trim

# As NumPy, PyTorch and Spark print a number or an array.
_PRINTED_NUMBER = r"np\.\w+\(([^()]*)\)"
_PRINTED_ARRAY = r"(?s)^(?:array|tensor|DenseVector)\((\[.*\])[^\]]*\)$"
_NESTED_TEXT = r"""^(\[\s*[\[{]|\{\s*("[^"]*"|'[^']*')\s*:|\(\d+, ?\[)"""
_NO_SETS = (
    'expected a flat list of classes or of indicators. For a record of indicators, write "column.{class}" and list '
    "the classes."
)


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary)


def filled_text(column: pl.Series) -> pl.Series:
    """Of numbers: trimmed, with plain digits and signs, and null where empty."""
    return without_empties(column.cast(pl.String).str.normalize("NFKC").str.strip_chars(SPACES + '"')).str.replace_all(
        "−", "-"
    )


def without_empties(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(EMPTY_MARKERS).fill_null(True), None)


def unwrapped(text: pl.Series) -> pl.Series:
    """`array([np.int64(1)])` is `[1]`."""
    return text.str.replace(_PRINTED_ARRAY, "$1").str.replace_all(_PRINTED_NUMBER, "$1")


def items(text: pl.Series) -> pl.Series:
    """`[a, b]` or `{a,b}`, as JSON, Python, NumPy and PostgreSQL print lists, without the brackets."""
    return text.str.strip_chars(SPACES).str.replace(r"(?s)^[\[{(](.*)[\]})]$", "$1").str.strip_chars(SPACES)


def label_sets(column: pl.Series, separator: str) -> pl.Series:
    """A list of texts in each row. An empty cell is the empty list."""
    if column.dtype.is_nested():
        column = column.cast(pl.List(column.dtype.inner)) if isinstance(column.dtype, pl.Array) else column
        if not isinstance(column.dtype, pl.List) or column.dtype.inner.is_nested():
            raise Fault(f"found values of type {column.dtype}, {_NO_SETS}")
        return column.cast(pl.List(pl.String)).fill_null([])
    text = unwrapped(column.cast(pl.String).fill_null("").str.strip_chars(SPACES))
    if (row := first_row(text.str.contains(_NESTED_TEXT))) is not None:
        raise Fault(f"found '{text[row]:.60}', {_NO_SETS}", row)
    quoted = text.str.extract_all(r""""[^"]*"|'[^']*'""").list.eval(pl.element().str.slice(1).str.head(-1))
    inner = items(text)
    spaced = inner.str.contains(r"^((-?[\d.]+|True|False)\s*)+$")  # NumPy prints no commas
    bare = inner.str.replace_all(r"\s+", ",").zip_with(spaced, inner).str.split(",")
    listed = quoted.zip_with(text.str.contains(r"""^.\s*["']"""), bare)
    return listed.zip_with(text.str.contains(r"(?s)^(\[.*\]|\{.*\}|[01]([ ,][01])+)$"), text.str.split(separator))


def set_members(sets: pl.Series) -> pl.DataFrame:
    """`row` and `name`, for each class in each set."""
    members = sets.to_frame("name").with_row_index("row").explode("name", empty_as_null=True)
    return members.with_columns(labels(members["name"])).filter(pl.col("name") != "")


def labels(column: pl.Series) -> pl.Series:
    return categorical(column, lambda text: label_text(trim(text)))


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
