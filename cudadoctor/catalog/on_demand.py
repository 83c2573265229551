"""Load the tables that `check` does without."""

from __future__ import annotations

from functools import cache

import msgspec

from cudadoctor.distributions.rule_files import BUILT_IN, read_built_in
from cudadoctor.model.explanations import Messages
from cudadoctor.model.pasted import PastedTables
from cudadoctor.model.tables.survey import SurveyTables


@cache
def load_survey_tables() -> SurveyTables:
    survey, hip = (read_built_in(BUILT_IN / "cuda" / f"{name}.yaml") for name in ("survey", "hip"))
    return msgspec.convert(survey | hip, SurveyTables, strict=False)


@cache
def load_messages() -> Messages:
    tables = read_built_in(BUILT_IN / "cuda" / "messages.yaml")
    tables["names"] = read_built_in(BUILT_IN / "cuda" / "errors.yaml")
    tables["signs"] = read_built_in(BUILT_IN / "cuda" / "signs.yaml")
    tables["summaries"] = read_built_in(BUILT_IN / "cuda" / "summaries.yaml")
    return msgspec.convert(tables, Messages, strict=False, str_keys=True)


@cache
def load_pasted_tables() -> PastedTables:
    tables = read_built_in(BUILT_IN / "cuda" / "pasted.yaml")
    return msgspec.convert(tables, PastedTables, strict=False, str_keys=True)
