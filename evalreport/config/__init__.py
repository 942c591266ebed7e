"""YAML or a dict in, a frozen and validated `Config` out."""

from evalreport.config.model import Config

__all__ = ["Config"]
