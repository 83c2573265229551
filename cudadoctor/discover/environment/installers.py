"""Which programs install into an environment."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping

from cudadoctor.distributions.installers import InstallerSpec, installers_of
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment, Installer


def pip_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    """The installer that made the environment; else one that it holds; else the first on PATH."""
    specs = installers_of("pip")
    on_path = [spec for spec in specs if shutil.which(spec.name, path=variables.get("PATH"))]
    configuration = read_text(os.path.join(environment.prefix, "pyvenv.cfg")) or ""
    for spec in on_path:
        if spec.venv_key and re.search(rf"(?m)^{spec.venv_key} *=", configuration):
            return _from_path(spec, environment)
    for spec in specs:
        if spec.module and any(os.path.isdir(os.path.join(f, spec.module)) for f in environment.sys_path):
            return Installer(spec.name, (environment.python, "-m", spec.module))
    return _from_path(on_path[0], environment) if on_path else None


def _from_path(spec: InstallerSpec, environment: Environment) -> Installer:
    options = (spec.python_option, environment.python) if spec.python_option else ()
    return Installer(spec.name, (spec.name, *options))


def conda_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    """The conda installer that made the environment; else any other that is here."""
    if environment.kind != "conda":
        return None
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history"), 4096) or ""
    first_command = re.search(r"# cmd: (\S+)", history)
    maker = os.path.basename(first_command[1]) if first_command else None
    names = [spec.name for spec in installers_of("conda")]
    for name in sorted(names, key=lambda name: name != maker):
        if shutil.which(name, path=variables.get("PATH")):
            return Installer(name, (name,))
        # After `conda init` the command is a shell function, and only a variable knows the program.
        for program in (variables.get("MAMBA_EXE", ""), variables.get("CONDA_EXE", "")):
            if os.path.basename(program).removesuffix(".exe") == name and os.path.isfile(program):
                return Installer(name, (program,))
    return None


def conda_channels(environment: Environment) -> tuple[str, ...]:
    """The channels that install commands named, in that order; then the others, the most used first."""
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history")) or ""
    commands = " ".join(re.findall(r"(?m)^# cmd: .*", history))
    named = re.findall(r" (?:-c|--channel)[ =]([^\s-]\S*)", commands)
    used = Counter(re.findall(r"(?m)^\+(\S+)/[\w-]+::", history))
    others = (channel for channel, _ in used.most_common() if channel.rpartition("/")[2] not in named)
    return tuple(dict.fromkeys([*named, *others]))
