"""The names that rules see are declared, and each one can be read from real facts."""

import runpy
from pathlib import Path

import pytest

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.diagnose.instances import instances_of
from cudadoctor.expressions.compiler import ExpressionError, compile_expression
from cudadoctor.expressions.members import read_member
from cudadoctor.model.subjects import NAMES
from cudadoctor.model.values import Unknown
from cudadoctor.snapshots import load_snapshot

TABLES = load_cuda_tables("linux")
PAGES = runpy.run_path(str(Path(__file__).parents[2] / "scripts/rule_names.py"))
PYTHON_TYPES = {"bool": bool, "int": int, "text": str, "version": str, "list": tuple, "map": dict}


@pytest.mark.parametrize("record", PAGES["record_types"](), ids=PAGES["title_of"])
def test_each_declared_name_has_a_meaning(record):
    assert [name for name in record.members if not PAGES["meaning_of"](record, name)] == []


@pytest.mark.parametrize(
    "path", ["driver.load_failed", "gpu.crowded", "framework.need", "spec.builds", "driver.__class__"]
)
def test_a_member_that_is_not_declared_is_not_visible(path):
    with pytest.raises(ExpressionError, match=f"unknown name `{path.partition('.')[2]}`"):
        compile_expression(path, "code")


def assert_is_of(kind, value, path):
    if value is None or isinstance(value, Unknown):
        return
    assert isinstance(value, kind.record or PYTHON_TYPES[kind.kind]), path
    for name, member in kind.members.items():
        assert_is_of(member, read_member(value, kind, name, TABLES), f"{path}.{name}")


def test_real_facts_give_values_of_the_declared_types():
    snapshot = load_snapshot(str(Path(__file__).parents[1] / "compatibility/v1/snapshot.json"))
    for instance in instances_of(snapshot.facts, TABLES):
        for name, declared in NAMES[instance.kind].items():
            assert_is_of(declared.type, instance.scope[name], name)


def test_the_page_of_names_is_up_to_date():
    assert PAGES["PAGE"].read_text(encoding="utf-8") == PAGES["page"](), "run `make docs`"
