"""False alarms and named faults on real installs, with the real library as the judge."""

from benchmarks.regression.cli import main

__all__ = ["main"]
