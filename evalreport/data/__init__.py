"""Files, frames and queries in; checked, typed prediction columns and segment keys out."""

from evalreport.data.load import Precedent, check_columns, load_datasets

__all__ = ["Precedent", "check_columns", "load_datasets"]
