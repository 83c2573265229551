"""Faults that strangers reported in public, rebuilt in rounds, with the real library as the judge."""

from benchmarks.accuracy.cli import main

__all__ = ["main"]
