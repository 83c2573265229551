"""Real environments, repaired by the engine of `fix`. Only the diagnoses and the plans are the test's own."""

import hashlib
import os
import shutil
import stat
import subprocess
import sys
import venv
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path

from uv import find_uv_bin

from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.distributions.metadata import read_distributions
from cudadoctor.model.actions import PackageChange, SetVariable
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment, Installer, VariableChange
from cudadoctor.model.facts.host import Host
from cudadoctor.model.findings import Check, Diagnosis, Finding
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan, Step
from cudadoctor.repair.fix import fix
from cudadoctor.repair.job import Job
from cudadoctor.repair.undo import clear_unfinished, undo_latest
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.steps import attempt_text

AWKWARD = "a b'c\"d $HOME `id` é\\ ‘x’"
PYTHON = "{}.{}".format(*sys.version_info)


@dataclass
class Answers:
    plan: bool = True
    is_unattended: bool = False
    asked_moves: list = field(default_factory=list)  # of installed packages that the plan did not name
    describe = Prompts(yes=False, format="json").describe
    progress = Prompts(yes=False, format="json").progress

    def approves_plan(self, plan, diagnosis):
        for change in plan.package_changes:
            self.asked_moves += [
                move for move in change.resolved if move.displaces and move.name not in change.movable
            ]
        return self.plan

    def approves_undo(self, repair):
        return True


@dataclass
class Outcome:
    record: object

    def __getattr__(self, name):
        return getattr(self.record, name)

    @property
    def reason(self):
        """Why it was taken back, or else why nothing could be applied."""
        return "\n".join(map(attempt_text, self.failures or self.tried))


@dataclass
class RepairTarget:
    environment: Environment

    @property
    def prefix(self):
        return Path(self.environment.prefix)

    @property
    def site(self):
        return Path(self.environment.site_packages[0])

    def install(self, *words):
        self.use_installer("install", *words)

    def use_installer(self, *words):
        installer = self.environment.pip
        target = ["--python", self.environment.python] if installer.name == "uv" else []
        run(*installer.command, *(["pip"] if target else []), *words, *target)

    def versions(self):
        packages = read_distributions(str(self.prefix), self.environment.site_packages)
        return {package.name: package.exact_version for package in packages if package.name != "pip"}

    def build_of(self, module):
        return run(self.environment.python, "-c", f"import {module}; print({module}.BUILD)").strip()

    def diagnosis(self, *rules, passed=(), severity="error", **facts):
        findings = tuple(Finding(rule, "wrong-build", severity, "subject", f"{rule} found") for rule in rules)
        checks = tuple(Check(rule, "subject", "pass") for rule in passed)
        return Diagnosis(Facts(self.environment, Host("Linux"), Driver(), **facts), findings, checks)

    def fix(self, *steps, diagnoses=None, answers=None, image=False):
        """By default each round mends one of the steps' faults, and uncovers the next."""
        answers = answers or Answers()
        faults = dict.fromkeys(step.resolves[0] for step in steps)
        seen = iter(diagnoses or [*map(self.diagnosis, faults), self.diagnosis()])

        healthy = self.diagnosis()

        class ScriptedJob(Job):
            def diagnose(self):
                return next(seen)

            def diagnose_copy(self, python, shell):
                return healthy

            def plans(self, diagnosis):
                found = {finding.key for finding in diagnosis.findings}
                return [Plan(tuple(step for step in steps if found.intersection(step.repairs)))]

        with lock_environment(self.prefix, lambda: None) as workspace:
            clear_unfinished(workspace, answers)
            return Outcome(fix(ScriptedJob(Options(), None, answers, workspace, image)))

    def undo(self):
        with lock_environment(self.prefix, lambda: None) as workspace:
            return undo_latest(workspace, Answers())


def make_venv(prefix, installer, separate=False):
    """Only a `separate` one can be rehearsed in a copy."""
    if installer == "uv":
        run(find_uv_bin(), "venv", "--python", sys.executable, prefix)
    else:
        venv.create(prefix, symlinks=True)
    python, site = str(prefix / "bin/python"), prefix / f"lib/python{PYTHON}/site-packages"
    if installer == "pip":
        # Linked or copied, since ensurepip takes seconds.
        pip = distribution("pip")
        for name in ("pip", f"pip-{pip.version}.dist-info"):
            if separate:
                shutil.copytree(pip.locate_file(name), site / name)
            else:
                (site / name).symlink_to(pip.locate_file(name))
    command = (find_uv_bin(),) if installer == "uv" else (python, "-m", "pip")
    return RepairTarget(described(prefix, "venv", pip=Installer(installer, command)))


def described(prefix, kind, **more):
    site = str(prefix / f"lib/python{PYTHON}/site-packages")
    python = str(prefix / "bin/python")
    return Environment(str(prefix), python, PYTHON, kind, "--env", sys.platform, "x86_64", (site,), **more)


def packages(action, *requirements, manager="pip", resolves="fault", **more):
    return Step(PackageChange(manager, action, requirements, **more), ((resolves, "subject"),))


def variable(action, name, value="", resolves="fault"):
    return Step(SetVariable(VariableChange(action, name, value)), ((resolves, "subject"),))


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fingerprint(prefix, with_our_state=True):
    """Every folder, link and file with its owner, its mode and all its bytes: bytecode and our state too."""
    paths = [Path(at, name) for at, folders, files in os.walk(prefix) for name in (*folders, *files)]
    if not with_our_state:
        paths = [path for path in paths if not path.is_relative_to(prefix / ".cudadoctor")]
    # A kill can fall between an installer's script and the record that vouches for it.
    if (prefix / ".cudadoctor/set-aside").exists():
        paths = [path for path in paths if "set-aside" not in path.parts and path.name != ".cudadoctor"]
    return {str(path.relative_to(prefix)): _content(path) for path in paths}


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    status = path.stat()
    digest = path.is_file() and hashlib.sha1(path.read_bytes()).hexdigest()
    return stat.filemode(status.st_mode), status.st_uid, status.st_gid, digest
