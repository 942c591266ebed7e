"""Checks what `evaluate` is called with. A frame in the wrong place must never be asked for its truth value."""

import os
from collections.abc import Mapping
from typing import Any

from evalreport.config import Config, load_config
from evalreport.config.loading import ONLY_DATASET
from evalreport.config.python_values import holds_data
from evalreport.errors import InputError


def checked_arguments(config: Any, datasets: Any, run_id: Any) -> tuple[Config, dict[str, Any]]:
    """The config, and the frames by their datasets' names."""
    if not isinstance(config, str | os.PathLike | Mapping):
        fix = "evaluate(config, frame), or from_arrays(y_true, y_score) without a config"
        raise InputError(f"config: found a {type(config).__name__}, expected a path or a dict. Call {fix}.")
    if not isinstance(run_id, str | None):
        raise InputError(f"run_id: found a {type(run_id).__name__}, expected text. Give str(run_id).")
    if holds_data(datasets):
        loaded = load_config(config, frames=[ONLY_DATASET])
        return loaded, {loaded.primary: _kept(datasets)}
    datasets = {} if datasets is None else datasets
    if not isinstance(datasets, Mapping) or not all(isinstance(name, str) and name for name in datasets):
        raise InputError(
            f"datasets: found a {type(datasets).__name__}, expected a frame, or frames by name as in "
            "{'test': frame}. Name a file under datasets in the config, and give arrays to from_arrays."
        )
    return load_config(config, frames=list(datasets)), {name: _kept(own) for name, own in datasets.items()}


def _kept(frame: Any) -> Any:
    """An Arrow reader gives its rows only once, and the mistakes may be asked for later."""
    return frame.read_all() if hasattr(type(frame), "read_all") else frame
