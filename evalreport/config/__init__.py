"""YAML or a dict in, a frozen and validated `Config` out."""

from evalreport.config.loading import json_schema, load_config
from evalreport.config.model import Config

__all__ = ["Config", "json_schema", "load_config"]
