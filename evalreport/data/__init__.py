"""Files, frames and queries in; checked, typed prediction columns and segment keys out."""

from evalreport.data.loading import check, load

__all__ = ["check", "load"]
