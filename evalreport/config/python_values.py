"""NumPy, pandas and Polars values in a config that is given as a dict."""

from typing import Any

from evalreport.errors import InputError

_LISTS = ("classes", "bins", "order", "ignore_labels")  # which are often at hand as arrays, like model.classes_


def holds_data(value: Any) -> bool:
    """An array, a series or a frame, told without importing any library."""
    return any(hasattr(type(value), name) for name in ("__array__", "__arrow_c_stream__", "collect_schema"))


def as_python(value: Any, location: tuple[str | int, ...]) -> Any:
    """A plain number or list for what `holds_data`, where a config can take one."""
    shape = getattr(value, "shape", None)
    if shape == () or (shape is not None and len(shape) == 1 and location[-1] in _LISTS):
        return value.tolist() if hasattr(value, "tolist") else value.to_list()
    fix = "A config names columns: give the frame as in evaluate(config, frame), or the arrays to from_arrays"
    if location[0] == "datasets" and len(location) <= 2:
        fix = "Give frames beside the config, as in evaluate(config, {'test': frame})"
    place = ".".join(map(str, location))
    raise InputError(f"config: {place}: found a {type(value).__name__}, expected plain values. {fix}.")
