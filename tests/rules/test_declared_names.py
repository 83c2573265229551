"""The names that rules see are declared, and each one can be read from real facts."""

import runpy
from pathlib import Path

import pytest

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.diagnose.instances import instances_of
from cudadoctor.expressions.compiler import ExpressionError, compile_expression
from cudadoctor.expressions.members import read_member
from cudadoctor.model.subjects.scopes import NAMES
from cudadoctor.model.values import Unknown
from cudadoctor.snapshots import load_snapshot

TABLES = load_cuda_tables("linux")
PAGES = runpy.run_path(str(Path(__file__).parents[2] / "scripts/rule_names.py"))
PYTHON_TYPES = {"bool": bool, "int": int, "text": str, "version": str, "list": tuple, "map": dict}


@pytest.mark.parametrize("record", PAGES["record_types"](), ids=lambda record: record.title)
def test_each_declared_name_is_a_member_of_its_record(record):
    for name, declared in record.members.items():
        assert declared.compute or hasattr(record.record, name), name


def test_a_member_that_is_not_declared_is_not_visible():
    with pytest.raises(ExpressionError, match="unknown name `load_failed`"):
        compile_expression("driver.load_failed", "environment")


def assert_is_of(kind, value, path):
    if value is None or isinstance(value, Unknown):
        return
    assert isinstance(value, kind.record or PYTHON_TYPES[kind.kind]), path
    for name, declared in kind.members.items():
        assert_is_of(declared.type, read_member(value, kind, name, TABLES), f"{path}.{name}")


def test_real_facts_give_values_of_the_declared_types():
    snapshot = load_snapshot(str(Path(__file__).parents[1] / "compatibility/v1/snapshot.json"))
    for instance in instances_of(snapshot.facts, TABLES):
        for name, declared in NAMES[instance.kind].items():
            assert_is_of(declared.type, instance.scope[name], name)


def test_the_page_of_names_is_up_to_date():
    assert PAGES["PAGE"].read_text(encoding="utf-8") == PAGES["page"](), "run `make docs`"
