"""Turns classifiers' predictions into a decision."""

from evalreport.version import __version__

__all__ = ["__version__"]
