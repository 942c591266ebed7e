"""Seeded synthetic prediction files, written a million rows at a time so that any size fits in memory."""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

MODELS = {"a": 1.6, "b": 1.5, "c": 1.2}  # how far each model separates the classes, in standard deviations
SEGMENTS = {"region": 8, "channel": 4, "device": 5}
CLASSES = [f"c{index}" for index in range(10)]
BLOCK = 1_000_000


def text_columns(random: np.random.Generator, rows: int, sizes: dict[str, int]) -> dict[str, pl.Series]:
    return {
        column: pl.Series([f"{column}_{value}" for value in range(size)]).gather(random.integers(0, size, rows))
        for column, size in sizes.items()
    }


def binary(
    random: np.random.Generator,
    rows: int,
    prevalence: float = 0.1,
    segments: dict[str, int] = SEGMENTS,
    decimals: int | None = None,
    weighted: bool = False,
    shift: float = 0,
    customers: int = 0,
) -> pl.DataFrame:
    label = random.random(rows) < prevalence
    shared_noise = random.normal(size=rows)
    frame = pl.DataFrame({"label": label.astype(np.int8), **text_columns(random, rows, segments)})
    for model, separation in MODELS.items():
        signal = separation * (label - 0.5) + 0.8 * shared_noise + 0.6 * random.normal(size=rows)
        score = 1 / (1 + np.exp(-separation * signal - shift) * (1 - prevalence) / prevalence)
        frame = frame.with_columns(pl.Series(model, score if decimals is None else score.round(decimals)))
    if customers:  # in no order, and each in many groups, which is the most work
        frame = frame.with_columns(customer=random.integers(0, customers, rows))
    return frame.with_columns(weight=random.uniform(0.5, 2, rows)) if weighted else frame


def scored_classes(random: np.random.Generator, rows: int) -> pl.DataFrame:
    label = random.integers(0, len(CLASSES), rows)
    odds = np.exp(random.normal(size=(rows, len(CLASSES))) + 2 * np.eye(len(CLASSES))[label])
    scores = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), schema=[f"p_{name}" for name in CLASSES])
    return scores.with_columns(label=pl.Series(CLASSES).gather(label), **text_columns(random, rows, SEGMENTS))


def predicted_classes(
    random: np.random.Generator, rows: int, classes: int, segments: dict[str, int] | None = None
) -> pl.DataFrame:
    names = pl.Series([f"class_{index}" for index in range(classes)])
    label = random.integers(0, classes, rows)
    predicted = np.where(random.random(rows) < 0.75, label, (label + random.integers(1, 20, rows)) % classes)
    frame = pl.DataFrame({"label": names.gather(label), "predicted": names.gather(predicted)})
    return frame.with_columns(**text_columns(random, rows, segments or {}))


def with_notes(frame: pl.LazyFrame, long_rows: int) -> pl.LazyFrame:
    """A text column that is 2 kB long in the first rows, and one letter after them."""
    is_long = pl.int_range(pl.len()) < long_rows
    return frame.with_columns(note=pl.when(is_long).then(pl.lit("word " * 400)).otherwise(pl.lit("x")))


def write_parts(frame: pl.DataFrame, folder: Path, suffix: str, files: int) -> None:
    folder.mkdir(exist_ok=True)
    for number, part in enumerate(frame.iter_slices(math.ceil(frame.height / files))):
        write_part = part.write_csv if suffix == ".csv" else part.write_parquet
        write_part(folder / f"part-{number:05}{suffix}")


def write(
    path: Path, make: Callable[..., pl.DataFrame], rows: int, files: int = 1, long_rows: int = 0, **options: object
) -> Path:
    """With several `files`, `path` is their folder, and the rows must fit in memory. `long_rows` is for one CSV."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        random, partial = np.random.default_rng(0), path.with_suffix(".partial")
        schema = make(np.random.default_rng(0), 1, **options).to_arrow().schema
        with pq.ParquetWriter(partial, schema) as writer:
            for start in range(0, rows, BLOCK):
                writer.write_table(make(random, min(BLOCK, rows - start), **options).to_arrow())
        if files > 1:
            write_parts(pl.read_parquet(partial), folder := path.with_suffix(".parts"), path.suffix, files)
            partial.unlink()
            partial = folder
        elif path.suffix == ".csv":
            frame = pl.scan_parquet(partial)
            frame = with_notes(frame, long_rows) if long_rows else frame
            frame.sink_csv(text := path.with_suffix(".text"))
            text.replace(partial)
        partial.rename(path)
    return path


if __name__ == "__main__":
    write(Path(sys.argv[1]), globals()[sys.argv[2]], int(sys.argv[3]), **json.loads(sys.argv[4]))
