"""YAML into typed records."""

from cudadoctor.catalog.built_in import load_cuda_tables
from cudadoctor.catalog.rules import load_rules

__all__ = ["load_cuda_tables", "load_rules"]
