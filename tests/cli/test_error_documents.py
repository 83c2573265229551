"""Exit status 2 gives one JSON document wherever JSON was asked for."""

import json
import subprocess
import sys

import pytest
from support.environments import clean_variables, doctor

JSON = ("--format", "json")


def error_of(result):
    document = json.loads(result.stdout)
    assert (result.returncode, list(document), document["schema"]) == (2, ["schema", "error"], 1)
    return document["error"]


@pytest.mark.parametrize(
    ("words", "variables", "named"),
    [
        (["--env", "nowhere", *JSON], {}, "nowhere"),
        (["fix", "--env=nowhere", "--format=JSON"], {}, "nowhere"),
        (["undo", "--format", "text", "--env", "nowhere", *JSON], {}, "nowhere"),
        (["check", "--quik", *JSON], {}, "--quik"),
        (["chek", *JSON], {}, "chek"),
        (["why"], {"CUDADOCTOR_FORMAT": "Json "}, "Missing argument"),
        (["info"], {"CUDADOCTOR_FORMAT": "json", "CUDADOCTOR_QUICK": "maybe"}, "CUDADOCTOR_QUICK"),
    ],
)
def test_the_document_names_the_cause(words, variables, named):
    result = doctor(*words, **variables)
    assert named in error_of(result) and named in result.stderr


def test_a_project_can_ask_for_json_beside_a_bad_setting(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.cudadoctor]\nquik = true\nformat = "json"\n')
    assert "did you mean quick?" in error_of(doctor("check", cwd=tmp_path))
    assert doctor("check", cwd=tmp_path, CUDADOCTOR_FORMAT="text").stdout == ""


@pytest.mark.parametrize("command", [["python", *JSON], ["--", "python", *JSON]])
def test_the_options_of_a_program_ask_for_nothing(command):
    result = doctor("run", "--env", "nowhere", *command)
    assert (result.returncode, result.stdout) == (2, "")


def test_a_secret_is_hidden():
    error = error_of(doctor("resolve", "https://bob:S3CRET@host/x", *JSON))
    assert "host/x" in error and "S3CRET" not in error


def test_a_bug_gives_the_document():
    script = "import cudadoctor.cli as cli; cli._run = lambda arguments: 1 / 0; cli.main()"
    command = [sys.executable, "-c", script, *JSON]
    result = subprocess.run(command, env=clean_variables(), capture_output=True, text=True)
    assert "ZeroDivisionError" in error_of(result) and "Traceback" in result.stderr


def test_diff_keeps_its_answer_in_the_one_document(tmp_path, env):
    snapshot = doctor("snapshot", "--env", env.prefix, "--build", "--quick").stdout
    for name, text in (("a", snapshot), ("b", snapshot), ("cut", snapshot[:100])):
        (tmp_path / f"{name}.json").write_text(text)
    result = doctor("diff", *sorted(tmp_path.glob("*.json")), *JSON)
    assert result.returncode == 2 and "cut.json" in result.json["error"]
    assert len(result.json["groups"][0]["snapshots"]) == 2
