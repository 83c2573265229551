"""A plan whose words and values hold all that cmd or PowerShell could take for code."""

import json

from cudadoctor.model.actions import PackageChange, RuleAdvice, SetVariable
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment, VariableChange
from cudadoctor.model.facts.host import Host
from cudadoctor.model.plans import Plan, Step
from cudadoctor.report import script

WORDS = [
    "torch==2.5.1+cu124",
    "cuda-version>=12,<13",
    "toolkit[cublas]==12.*",
    "C:\\My Work (old)\\",
    "R&D|x ^ y",
    "%OLD%",
    "100%",
    "https://a.example/t-2%2Bcu1-x%2By.whl#sha256=1",
    "$OLD `n $(mkdir injected) @args",
    "it's \u2018so\u2019 \u201cq\u201d Jos\u00e9 \u4e2d",
    "-Dx.y:z",
    'blas; sys_platform == "win32"',
]
VALUE = "C:\\R&D (x)\\%OLD% $OLD ^ `a'"
DUMP = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
FACTS = Facts(
    Environment("C:\\env", "C:\\env\\python.exe", "3.12", "venv", "--env", "win32", "x86_64"),
    Host("Windows"),
    Driver(),
    variables={"OLD": "old", "GONE": "1"},
)


def running(*command, override=None):
    change = PackageChange("conda", "install", ("100% %~x & mkdir injected ^",), cuda_override=override)
    return Step(change, command=command)


def steps(python, words=WORDS):
    changes = [("set", "WHOLE", VALUE), ("prepend", "OLD", VALUE), ("unset", "GONE")]
    return [
        *(Step(SetVariable(VariableChange(*change))) for change in changes),
        running(python, "-c", DUMP, *words, override="12.4"),
        Step(RuleAdvice("Ask\nmkdir injected"), command=("x", "y\nmkdir injected")),
    ]


def script_for(shell, plan_steps, monkeypatch):
    monkeypatch.setattr(script, "users_shell", lambda _: shell)
    return script.shell_script(Plan(tuple(plan_steps)), FACTS)


def assert_all_arrived(output, words=WORDS):
    arrived, variables = json.loads(output)
    assert arrived == words
    names = ("WHOLE", "OLD", "GONE", "CONDA_OVERRIDE_CUDA")
    assert list(map(variables.get, names)) == [VALUE, f"{VALUE};old", None, "12.4"]
