"""The outputs that other programs read: CSV and a tree of scalars."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator

import polars as pl

from evalreport.metrics.selections import SWEEP_RATES
from evalreport.render.points import with_rates
from evalreport.results import Results
from evalreport.results.rows import MetricRow
from evalreport.wording import WHOLE_DATASET

SLICE_ROWS = 100_000  # that are turned into text at a time
# Fixed, because other programs load these files by position, and evalreport knows them by their header.
METRICS_HEADER = "dataset,model,segment,group,class,average,metric,value,standard_error,low,high,rows,note,error_bound"
SWEEPS_HEADER = "dataset,model,segment,group,class,threshold,tp,fp,fn,tn,chosen," + ",".join(SWEEP_RATES)


def _harmless(text: pl.Expr) -> pl.Expr:
    """A spreadsheet would run text that starts like a formula. A plain negative number is harmless."""
    formula = text.str.contains(r"^\s*[=+@\-]|^[\t\r]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    return pl.when(formula).then("'" + text).otherwise(text).name.keep()


def _csv_lines(rows: pl.DataFrame) -> str:
    return rows.with_columns(_harmless(pl.col(pl.String))).write_csv(include_header=False)


def _csv(results: Results, slices: Iterable[pl.DataFrame], header: str) -> Iterator[str]:
    groups = results.groups.select("dataset", "segment", "column", "group")
    yield header + "\n"
    for rows in slices:
        named = rows.join(groups, ["dataset", "segment"], "left", maintain_order="left").with_columns(segment="column")
        yield _csv_lines(named.select(header.split(",")))


def mistakes_csv(mistakes: pl.DataFrame) -> str:
    """Its header holds users' names of columns, which are made harmless like any cell."""
    header = pl.DataFrame([mistakes.columns], orient="row")
    cells = pl.DataFrame(column.alias(str(position)) for position, column in enumerate(mistakes))
    return _csv_lines(header) + _csv_lines(cells)


def metrics_csv(results: Results) -> Iterator[str]:
    return _csv(results, results.metrics.iter_slices(SLICE_ROWS), METRICS_HEADER)


def sweeps_csv(results: Results) -> Iterator[str]:
    return _csv(results, map(with_rates, results.sweeps.iter_slices(SLICE_ROWS)), SWEEPS_HEADER)


def safe_names(names: Iterable[str], forbidden: str, longest: int = 80) -> dict[str, str]:
    """Each name without the forbidden characters, and numbered where two would become one. Safe names stay."""
    safe = {name: re.sub(forbidden, "_", name)[:longest] for name in names}
    taken = {name for name, own in safe.items() if name == own}
    for name, own in safe.items():
        if name != own:
            safe[name] = next(
                new
                for number in range(1, len(safe) + 2)
                if (new := own if number == 1 else f"{own}_{number}") not in taken
            )
            taken.add(safe[name])
    return safe


def scalars(results: Results) -> list[MetricRow]:
    """The defined whole-dataset values that belong to no single class."""
    overall = results.metrics.filter(pl.col("class").is_null(), pl.col("value").is_not_null(), segment=WHOLE_DATASET)
    return list(MetricRow.from_frame(overall))


def scalar_key(scalar: MetricRow) -> str:
    """Such as `f1_macro`."""
    return f"{scalar.metric}_{scalar.average}" if scalar.average else scalar.metric


def metrics_tree(results: Results) -> str:
    # DVC reads a dot in a key as nesting.
    datasets = safe_names((dataset.name for dataset in results.run.datasets), r"\.")
    models = safe_names((model.name for model in results.run.task.models), r"\.")
    tree: dict[str, dict[str, dict[str, float | None]]] = {}
    for scalar in scalars(results):
        of_model = tree.setdefault(datasets[scalar.dataset], {}).setdefault(models[scalar.model], {})
        of_model[scalar_key(scalar)] = scalar.value
    body = json.dumps(tree, indent=2, ensure_ascii=False)
    return body + _seal(body.encode()).decode()


def _seal(body: bytes) -> bytes:
    """A checksum, as four lines of that many spaces, by which evalreport knows its file.

    A key would be read as one more dataset.
    """
    return b"\n" + b"".join(b" " * byte + b"\n" for byte in zlib.crc32(body).to_bytes(4))


def is_sealed(data: bytes) -> bool:
    body = data.rstrip()
    return data == body + _seal(body)
