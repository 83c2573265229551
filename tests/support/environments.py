"""A real venv, filled with small packages that have the layout of the real ones."""

import base64
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import MappingProxyType

from support.binaries import shared_library
from support.forks import Forks

SCRUBBED = (
    "CUDA",
    "NVIDIA",
    "NUMBA",
    "CUPY",
    "CONDA",
    "LD_",
    "VIRTUAL_ENV",
    "PYTHON",
    "XLA",
    "JAX",
    "FAKE",
    "COLUMNS",
)
EXTENSION = sysconfig.get_config_var("EXT_SUFFIX")
TRIGGERED = set()  # the rules that found a fault in a live check; rule_coverage.py wants them all


class Result(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def roots(self):
        """The errors and warnings that are root causes."""
        return [f for f in self.json["findings"] if f["severity"] != "info" and not f["caused_by"]]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.roots]

    def note(self, rule):
        """The message of a finding that is only information, or None."""
        notes = [f for f in self.json["findings"] if f["severity"] == "info" and f["rule"] == rule]
        return notes[0]["message"] if notes else None

    @property
    def failed_checks(self):
        """The rules that found a fault, also those whose finding joined another."""
        try:
            checks = self.json.get("checks", ())
        except json.JSONDecodeError:  # a refusal, or another format
            return set()
        return {check["rule"] for check in checks if check["outcome"] == "fail"}

    @property
    def words(self):
        """The first root cause's message and evidence."""
        return "\n".join([self.roots[0]["message"], *self.roots[0]["evidence"]])

    @property
    def commands(self):
        return [" ".join(step["command"]) for step in self.json["steps"] if step["command"]]

    @property
    def descriptions(self):
        return [step["description"] for step in self.json["steps"]]


def clean_variables(**extra):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(SCRUBBED)}
    # This interpreter's folder comes first for its uv.
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"])
    return variables | {name: str(value) for name, value in extra.items()}


FORKS = Forks(clean_variables())  # conftest.py takes it away where a test needs new processes


def doctor(*arguments, cwd="/", stdin="", wrapper=(), seconds=240, **variables):
    """Run the command line. Upper-case keywords are environment variables."""
    arguments = list(map(str, arguments))
    command = [*wrapper, sys.executable, "-m", "cudadoctor", *arguments]
    options = {"env": clean_variables(**variables), "cwd": cwd, "input": stdin, "timeout": seconds}
    if FORKS and FORKS.can_run(options["env"]) and not wrapper:
        done = FORKS.run(arguments, **options)
    else:
        done = subprocess.run(command, capture_output=True, text=True, **options)
    return Result(command, done.returncode, done.stdout, done.stderr)


def doctor_here(*arguments):
    """Run the command line with this process's own variables and folder."""
    arguments, variables = list(map(str, arguments)), dict(os.environ)
    if FORKS and FORKS.can_run(variables):
        return FORKS.run(arguments, env=variables, cwd=".", input="", timeout=240)
    command = [sys.executable, "-m", "cudadoctor", *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def check(prefix, *arguments, **variables):
    result = doctor("check", "--env", prefix, "--format", "json", *arguments, **variables)
    TRIGGERED.update(result.failed_checks)
    return result


class Venv:
    defaults = MappingProxyType({})  # variables for every command

    def __init__(self, prefix, python=None):
        self.prefix = Path(prefix)
        if python:
            subprocess.run([python, "-m", "venv", "--without-pip", self.prefix], check=True)
        else:
            venv.create(self.prefix, symlinks=True)
        self.site = next(self.prefix.glob("lib/python*/site-packages"))
        self.python = self.prefix / "bin/python"

    def check(self, *arguments, **variables):
        return check(self.prefix, *arguments, **self.defaults | variables)

    def quick(self, *arguments, **variables):
        return self.check("--build", "--quick", *arguments, **variables)

    def plan(self, *arguments, **variables):
        words = ("--dry-run", "--env", self.prefix, "--format", "json", "--build", "--quick")
        return doctor("fix", *words, *arguments, **self.defaults | variables)

    def write(self, name, text=""):
        path = self.site / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)
        return path

    def library(self, name, **options):
        return shared_library(self.site / name, **options)

    def record(self, name, version, files, requires=()):
        """Write the dist-info of a package that owns `files`, as they are on disk now."""
        folder = f"{name.replace('-', '_')}-{version}.dist-info"
        headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
        self.write(f"{folder}/METADATA", "\n".join(["Metadata-Version: 2.1", *headers, "", "Text."]))
        self.write(f"{folder}/RECORD", "".join(self._row(path) for path in files))
        return self.site / folder

    def nvidia_wheel(self, name, version, file, **options):
        path = self.library(file, **options)
        self.record(name, version, [path])
        return path

    def real_wheel(self, name):
        """Link in one of the real NVIDIA wheels that the tests depend on."""
        distribution = importlib.metadata.distribution(name)
        for file in distribution.files:
            target = self.site / file
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(distribution.locate_file(file))

    def _row(self, path):
        content = Path(path).read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        return f"{os.path.relpath(path, self.site)},sha256={digest},{len(content)}\n"
