"""Gather the facts, from outside the patient."""

from cudadoctor.discover.context import Progress
from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.gather import gather, locate

__all__ = ["Patient", "Progress", "gather", "locate"]
