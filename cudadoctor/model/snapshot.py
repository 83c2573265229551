"""What a snapshot file holds."""

from __future__ import annotations

from cudadoctor.model.facts import Facts
from cudadoctor.model.survey import Survey
from cudadoctor.model.values import Record

KIND = "cudadoctor snapshot"
# A new field with a default needs no new number: readers skip the fields that they do not know.
SCHEMA = 2


class Snapshot(Record, frozen=True):
    facts: Facts
    survey: Survey = Survey()
