"""What a program or a rule written against a release relies on."""

import json
from pathlib import Path

import pytest
from public_shapes import document_keys, flags_of, stored_keys, todays_key
from support.environments import clean_variables

import cudadoctor
from cudadoctor.catalog import load_rules
from cudadoctor.catalog.migrations import current_rule_id, migrated_rule
from cudadoctor.expressions.compiler import compile_expression
from cudadoctor.model.facts.environment import SavedVariables
from cudadoctor.model.journal import Manifest
from cudadoctor.model.rules import Rule
from cudadoctor.model.survey import Snapshot

FORMATS = {"snapshot": Snapshot, "journal": Manifest, "variables.json": SavedVariables, "rule file": Rule}


def released(name, release="v1"):
    return json.loads((Path(__file__).parent / release / f"{name}.json").read_text())


@pytest.fixture(params=["v1", "v2"])
def release(request):
    return request.param


def paths_from(path, kind, records):
    """The path and every path below it, each with the kind of value that it gives."""
    if kind.startswith("map of "):
        yield from paths_from(f"{path}.any", kind.removeprefix("map of "), records)
    elif kind in records:
        yield path, "record"
        for name, member_kind in records[kind].items():
            yield from paths_from(f"{path}.{name}", member_kind, records)
    else:
        item = kind.removeprefix("list of ")
        yield path, "list of record" if item in records else kind


def test_every_rule_id_keeps_its_family(release):
    families = {rule.id: rule.family for rule in load_rules()}
    for name, family in released("rule-ids", release).items():
        assert families[current_rule_id(name)] == family


def test_every_command_keeps_its_flags():
    for command, flags in released("flags").items():
        assert set(flags) - set(flags_of(command)) == set(), command


def test_every_name_that_a_rule_could_use_keeps_its_type(release):
    then = released("rule-names", release)
    for subject, names in then["subjects"].items():
        for name, kind in names.items():
            for path, wanted in paths_from(name, kind, then["records"]):
                rule = migrated_rule(Rule("old", "harmless", "info", subject, expect=path, message=""))
                assert (path, str(compile_expression(rule.expect, subject).type)) == (path, wanted)


@pytest.mark.parametrize("name", FORMATS)
def test_a_stored_format_keeps_its_keys_and_their_defaults(name, release):
    then, now = released("stored-keys", release)[name], stored_keys(FORMATS[name])
    if name == "snapshot":
        then = {todays_key(key): default for key, default in then.items()}
        then["facts.gaps.message"] = "required"  # in schema 1, the gap itself
    assert {key: now.get(key) for key in then} == then
    # An old file lacks a new key, so that key needs a default.
    added = [key for key in now if key not in then and key.rpartition(".")[0] in ("", *then)]
    assert [key for key in added if now[key] == "required"] == []


def test_each_json_document_has_exactly_its_listed_keys(tmp_path, stand_in_driver):
    listed, printed = released("json-keys"), document_keys(tmp_path, stand_in_driver)
    assert printed.keys() == listed.keys()
    for name, keys in printed.items():
        assert set(listed[name]) - set(keys) == set(), name
        # This machine's own toolkit can fill an object that was null in the recording.
        parents = {key.rpartition(".")[0] for key in listed[name]}
        assert [key for key in keys if key not in listed[name] and key.rpartition(".")[0] in parents] == []


def test_the_python_api_keeps_its_members(torch_env, monkeypatch):
    monkeypatch.setenv("PATH", clean_variables()["PATH"])
    assert {"DoctorError", "Finding", "Report", "Step", "check"} <= set(cudadoctor.__all__)
    options = {"build": True, "quick": True, "strict": False, "rules": (), "ignore": ("compiler-mismatch",)}
    report = cudadoctor.check(env=torch_env.prefix, driver=470, gpu="T4", **options)
    assert (report.ok, bool(report), report.exit_status, report.status) == (False, False, 1, "error")
    assert (report.warnings, report.incomplete, report.findings[0]) == ((), (), report.errors[0])
    finding, step = report.errors[0], report.plan()[0]
    assert isinstance(finding, cudadoctor.Finding) and isinstance(step, cudadoctor.Step)
    assert (finding.rule, finding.family, finding.severity) == ("driver-too-old", "driver-too-old", "error")
    assert (finding.subject, finding.caused_by) == ("torch", None)
    assert finding.message.startswith("torch 2.5.1") and finding.evidence[0].startswith("driver: 470")
    assert (step.safety, step.resolves) == ("unsafe", ("driver-too-old",))
    assert step.description and step.command[0] == "uv"
