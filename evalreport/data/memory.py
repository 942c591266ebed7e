"""Chooses between exact and streaming computation."""

import os
from collections.abc import Sequence
from pathlib import Path

from evalreport import progress
from evalreport.config import Config
from evalreport.data.fields import Field
from evalreport.data.table import Table
from evalreport.errors import InputError

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def default_limit() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**33]
    limits += [
        int(text) for path in _CONTAINER_LIMITS if path.exists() and (text := path.read_text().strip()).isdecimal()
    ]
    return min(limits) * 3 // 4


def exact_bytes(rows: int, scores: int, other_columns: int, paired: bool) -> int:
    """Generous, because balanced classes and weights make the sweeps several times larger."""
    return 300 * 10**6 + rows * (150 + (120 if paired else 50) * scores + 10 * other_columns)


def _obstacles(config: Config, tables: Sequence[Table], fields: Sequence[Field]) -> list[str]:
    found = [table.held_whole for table in tables if table.held_whole]
    if any(config.model(name).path for name in config.model_names):
        found.append("a model's own path, which is joined on id")
    if config.model_column:
        found.append("model_column")
    if any(field.cut and field.cut.quantiles for field in fields):
        found.append("segments by quantiles (bins can)")
    if config.discover:
        found.append("discover")
    if config.compute.dask not in (None, "local") and any(table.local_only for table in tables):
        found.append("frames in memory and compressed, re-encoded or remote text, which workers cannot reach")
    return list(dict.fromkeys(found))


def should_stream(config: Config, name: str, tables: Sequence[Table], fields: Sequence[Field], scores: int) -> bool:
    settings, rows = config.compute, sum(table.rows for table in tables)
    limit = settings.memory_limit or default_limit()
    needed = exact_bytes(rows, scores, len(fields), config.baseline is not None)
    automatic = settings.mode == "auto" and not settings.dask
    streams = needed > limit if automatic else settings.mode != "exact"
    sizes = f"needs about {needed / 1e9:.2f} GB of the {limit / 1e9:.2f} GB allowed"
    if streams and (obstacles := _obstacles(config, tables, fields)):
        why = f"Computing '{name}' exactly {sizes}, so it must stream. " if automatic else ""
        raise InputError(f"{why}These cannot stream: {'; '.join(obstacles)}. Remove them, or set compute.mode: exact.")
    if automatic:
        progress.announce(f"{name}: {'streaming mode, since exact mode' if streams else 'exact mode, which'} {sizes}")
    return streams
