"""The built-in rules and tables, the rule language, and users' rule files."""

import ast
import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.environments import doctor

from cudadoctor import probes
from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.validation import faults_of
from cudadoctor.diagnose import example_outcome
from cudadoctor.errors import RuleError
from cudadoctor.expressions.compiler import ExpressionError, compile_expression
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.subjects import types as scope_types
from cudadoctor.model.values import Unknown, release

RULES, TABLES = load_rules(), load_cuda_tables("linux")
TEAM_RULE = """\
id: team-numpy
family: package-mismatch
severity: error
for_each: environment
expect: packages["numpy"] >= "2.10"
message: "NumPy {packages.numpy} ist zu alt – 古い."
fix:
  - {goal: constrain, package: numpy, specifier: ">=2.10"}
examples:
  - {is: pass, given: {packages.numpy: 2.10}}
  - {is: fail, given: {packages.numpy: 2.9}}
"""


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_a_built_in_rule_is_valid_and_its_examples_hold(rule):
    assert list(faults_of(rule, [other for other in RULES if other is not rule])) == []
    assert [example_outcome(rule, example, TABLES) for example in rule.examples] == [
        e.outcome for e in rule.examples
    ]
    assert {"fail"} < {example.outcome for example in rule.examples}
    assert Path(rule.path).stem == rule.id
    assert rule.why


def test_framework_files_name_only_what_exists():
    for spec in TABLES.frameworks:
        components = [c for load in spec.loads for c in load.components]
        components += [
            *spec.cuda_from,
            *spec.minimums,
            *filter(None, (spec.compiler, spec.ptx_from)),
        ]
        assert set(components) <= set(TABLES.components)
        assert {load.search for load in spec.loads} <= set(TABLES.searches)
        assert not spec.probe or (Path(probes.__file__).parent / "frameworks" / f"{spec.probe}.py").exists()
        for step in spec.steps:
            ast.parse(step.run, feature_version=(3, 8))
        assert not spec.extends or TABLES.framework(spec.extends)


def test_the_tables_are_consistent():
    for column in ("cuda", "driver", "ptx"):
        versions = [release(getattr(row, column)) for row in TABLES.releases]
        assert versions == sorted(versions)
    for component in TABLES.components.values():
        assert all(re.match(component.pattern, line.file) for line in component.releases.values())


@pytest.mark.parametrize(
    ("gpu", "toolkit", "target"),
    [("8.9", "11.7", "8.6"), ("8.6", "11.0", "8.0"), ("8.7", "11.2", "8.7"), ("12.0", "12.6", "12.0")],
)
def test_an_architecture_is_capped_only_within_its_major_and_not_on_a_jetson(gpu, toolkit, target):
    assert TABLES.capped_architecture(TABLES.architecture(gpu), toolkit).capability == target


def value_of(text, **driver):
    scope = {"driver": Driver(**driver), scope_types.TABLES: TABLES}
    return compile_expression(text, "environment").evaluate(scope)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('driver.cuda > "12.9"', True),
        ('driver.cuda == "12.10.0"', True),
        ("driver.cuda.minor == 10 and driver.cuda.major in [11, 12]", True),
        ("present(driver.library.copy.path)", False),
        ("driver.started or driver.cuda.major == 12", True),
        ("driver.started and driver.cuda.major == 13", False),
        ('matches(driver.cuda, "^\\d+\\b")', True),
        ("len(driver.gpus) == 0", True),
    ],
)
def test_expressions(text, expected):
    assert value_of(text, cuda="12.10", started=Unknown("no answer")) is expected


@pytest.mark.parametrize("text", ["not driver.started", "driver.started and True", 'driver.version >= "535"'])
def test_unknown_is_neither_true_nor_false(text):
    assert isinstance(value_of(text, started=Unknown("no answer")), Unknown)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('id')",
        "driver.__class__",
        "driver.label.upper()",
        "[x for x in driver.gpus]",
        "(lambda: 1)()",
        "9 ** 9 ** 9",
        "driver.cuda > 12.1",
        "driver.cuda > 12",
        "driver.cuda > 'new'",
        "driver.cudda",
        "framework.cuda",
        "matches(driver.cuda, '(')",
        "not " * 240 + "True",
        "True and " * 200 + "True",
    ],
)
def test_what_is_no_rule_expression_is_refused(text):
    with pytest.raises(ExpressionError):
        compile_expression(text, "environment")


WORDS = [
    "driver",
    ".",
    "cuda",
    "major",
    "gpus",
    "variables",
    "present",
    "len",
    "matches",
    "not",
    "and",
    "or",
    "in",
    "==",
    "<",
    "(",
    ")",
    "[",
    "]",
    ",",
    "1",
    "'12'",
    "'x'",
    "True",
]


@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=30))
def test_any_text_is_refused_or_evaluates(text):
    try:
        expression = compile_expression(text, "environment")
    except ExpressionError as error:
        assert str(error)
    else:
        expression.evaluate({"driver": Driver(cuda="12.4"), "variables": {}, scope_types.TABLES: TABLES})


@pytest.mark.parametrize(
    "content",
    [
        TEAM_RULE.encode(),
        TEAM_RULE.encode("utf-8-sig"),
        TEAM_RULE.encode("utf-16"),
        TEAM_RULE.replace("error", "ERROR").replace("is: pass", "is: Pass").encode(),
        TEAM_RULE.replace("\n", "\r\n").encode(),
        f"\n\n---\n# ours\n{TEAM_RULE}\n\n---\n".encode(),
    ],
    ids=["clean", "bom", "utf-16", "letter-case", "crlf", "empty-documents"],
)
def test_a_users_rule_loads_as_it_is_saved(tmp_path, content):
    (tmp_path / "Team.YML").write_bytes(content)
    rule = load_rules([str(tmp_path)])[-1]
    assert rule.message == "NumPy {packages.numpy} ist zu alt – 古い."
    assert [example_outcome(rule, example, TABLES) for example in rule.examples] == ["pass", "fail"]


def test_a_users_repair_is_shown_and_never_applied(env, tmp_path):
    (tmp_path / "team.yaml").write_text(TEAM_RULE + "built_in: true\n")
    env.record("numpy", "2.9.1", [])
    assert env.check("--rules", tmp_path / "team.yaml").words.startswith("NumPy 2.9.1 ist")
    (step,) = env.plan("--rules", tmp_path / "team.yaml").json["steps"]
    assert (step["safety"], step["command"]) == ("manual", None)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("severity", "severty", 3, "severty"),
        ("package-mismatch", "mismatch", 2, "wrong-build"),
        ('packages["numpy"]', "pakages.numpy", 5, "unknown name `pakages`"),
        ("{packages.numpy} ist", "{driver.nope} ist", 6, "unknown name `nope`"),
        (', specifier: ">=2.10"', "", 8, "needs `specifier`"),
        ("packages.numpy: 2.9", "numpy: 2.9", 11, "`numpy` is not a fact"),
        ("team-numpy", "driver-too-old", 1, "already a rule"),
        ("for_each: environment", "for_each: environment\nid: again", 5, "given twice"),
        ("fix:", "\tfix:", 7, "not valid YAML"),
        ("fix:", "schema: 0\nfix:", 7, "schema"),
        ("fix:", "schema: 3\nnew_field: x\nfix:", 7, "schema 3, newer than the 2"),
        ("fix:", "x: " + "[" * 30 + "]" * 30 + "\nfix:", 7, "levels"),
        ("fix:", "a: &a [x, x]\nb: &b [*a, *a]\nfix:", 8, "alias"),
        ("fix:", "#" + "x" * (1 << 20) + "\nfix:", 1, "MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rule_gives_its_file_and_line(tmp_path, old, new, line, words):
    (tmp_path / "team.yaml").write_text(TEAM_RULE.replace(old, new, 1))
    with pytest.raises(RuleError, match=f"team.yaml:{line}: .*{re.escape(words)}"):
        load_rules([str(tmp_path / "team.yaml")])


def test_every_fault_is_listed_at_once_with_exit_status_2(tmp_path):
    (tmp_path / "a.yaml").write_text(TEAM_RULE.replace("packages", "pakages", 2))
    (tmp_path / "b.yaml").write_bytes(TEAM_RULE.replace("古い", "ü").replace("–", "-").encode("latin-1"))
    result = doctor("check", "--rules", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.findall(r"(\w\.yaml:\d+)", result.stderr) == ["a.yaml:5", "a.yaml:6", "b.yaml:1"]


def test_rules_test_fails_on_an_example_that_does_not_hold(tmp_path):
    (tmp_path / "team.yaml").write_text(TEAM_RULE.replace("is: fail", "is: pass"))
    result = doctor("rules", "test", tmp_path)
    assert result.returncode == 1
    assert "example 2 of team-numpy is fail, not pass" in result.stdout


def test_rules_list_honours_ignore():
    listed = doctor("rules", "list", "--ignore", "Wrong-Build", "--format", "json").json["rules"]
    assert {rule["id"] for rule in listed} == {rule.id for rule in RULES if rule.family != "wrong-build"}
    assert "did you mean driver-too-old" in doctor("rules", "list", "--ignore", "driver-to-old").stderr


def test_the_rule_reference_is_up_to_date():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/rule_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run `make docs`"


@pytest.mark.parametrize(
    "text",
    [
        "x: " + "[" * 400_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
        TEAM_RULE.replace('packages["numpy"]', "(" * 300_000),
    ],
    ids=["nesting", "alias-bomb", "expression"],
)
def test_past_a_limit_comes_a_refusal_under_caps_on_memory_and_work(tmp_path, text):
    (tmp_path / "team.yaml").write_text(text)
    capped = ("sh", "-c", 'ulimit -v 500000; ulimit -t 10; exec "$@"', "-")
    result = doctor("rules", "test", tmp_path, wrapper=capped)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "team.yaml:" in result.stderr
