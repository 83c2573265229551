import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.environments import doctor
from support.snapshots import stored_file, stored_text

from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.snapshots import load_snapshot, snapshot_text
from cudadoctor.snapshots.reading import MAX_BYTES
from cudadoctor.snapshots.redaction import Identity
from cudadoctor.workflows import check as workflow
from cudadoctor.workflows.survey import diff, info, why

NAME = "numba-without-compiler"
TEXT = stored_text(NAME)


def load(folder, content):
    path = folder / "s.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_snapshot(str(path))


def changed(**fields):
    return json.dumps(json.loads(TEXT) | fields)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        json.dumps(json.loads(TEXT), sort_keys=True),
        f"Loading cuda/12.4 {{gpu}}\n{TEXT}srun: job 7 has finished\n",
        changed(added_later={"by": "a newer release"}),
    ],
    ids=["BOM", "PowerShell", "big-endian", "reformatted", "in a job's log", "unknown field"],
)
def test_it_reads_the_same_however_it_was_saved(content, tmp_path):
    assert load(tmp_path, content) == load(tmp_path, TEXT)


def test_writing_then_reading_loses_nothing(tmp_path):
    snapshot = load(tmp_path, TEXT)
    assert load(tmp_path, snapshot_text(snapshot, Identity(homes=("/home/USER",)))) == snapshot


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ("nvidia-smi has failed", "not a snapshot, as it is not JSON"),
        (bytes(range(256)), "not a snapshot"),
        ("[1, 2]", "JSON, but not a snapshot"),
        ('{"schema": 1, "findings": []}', "another command's JSON"),
        ("[" * 100_000, "not a snapshot"),
        (changed(schema=3), "schema 3, newer"),
        (changed(schema="1"), "no schema number"),
        (changed(facts={"environment": 3}), r"damaged.*facts\.environment"),
        (TEXT.replace('"facts": {', '"facts" {'), "damaged at line 5"),
        (TEXT + TEXT, "more than one snapshot"),
        (TEXT.replace('"site_packages"', '"sites"'), "no site-packages"),
        (TEXT.replace('"python_version": "', '"python_version": "' + "9" * 5000), "too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_told_apart(content, complaint, tmp_path):
    with pytest.raises(DoctorError, match=complaint):
        load(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_wherever_it_is_cut_it_is_cut_short(encoding, tmp_path):
    data = TEXT.rstrip().encode(encoding)
    for length in (*range(4, 120), *range(120, len(data), 211)):
        with pytest.raises(DoctorError, match="cut short"):
            load(tmp_path, data[:length])


def test_the_command_line_exits_2(tmp_path):
    huge = tmp_path / "huge.json"
    with huge.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for path, complaint in ((huge, "32 MiB"), (tmp_path, "directory"), (tmp_path / "absent", "No such file")):
        result = doctor("check", "--from", path)
        assert (result.returncode, result.stdout) == (2, "")
        assert complaint in result.stderr and "Traceback" not in result.stderr


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([None, "", "x", "\udc80", "{0}(", -1, 0, [], {}]))
def test_an_edited_snapshot_is_judged_or_refused(tmp_path_factory, number, value):
    document = json.loads(TEXT)
    everywhere = list(places(document))
    holder, key = everywhere[number % len(everywhere)]
    holder[key] = value
    path = tmp_path_factory.getbasetemp() / "edited.json"
    path.write_text(json.dumps(document))
    original = stored_file(NAME, path.parent)
    options = Options(snapshot=str(path))
    with contextlib.suppress(DoctorError):
        assert workflow.plan(workflow.check(options)) is not None
        assert info(options, print) and why("nvvm", options, print)
        assert diff([str(original), str(path)], Options()).groups
