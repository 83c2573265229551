"""A plan as lines to run elsewhere: a shell script, a Dockerfile's steps, a Jupyter kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from cudadoctor.distributions.installers import INSTALLERS, installer_for
from cudadoctor.distributions.kernel_specs import as_template
from cudadoctor.errors import DoctorError
from cudadoctor.json_text import to_json
from cudadoctor.model.actions import KeepImportable, MakeLinks, RestoreActivation
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange, with_changes
from cudadoctor.model.paths import folder_of, list_separator
from cudadoctor.model.plans import Plan, Step
from cudadoctor.report.steps import description
from cudadoctor.report.terminal import CONTROL, Verbatim, command_line, printable, public, shell_word, visible

_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # how Python holds such a byte
# Set but empty, these hide every GPU.
_DEVICE_LISTS = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")


def shell_script(plan: Plan, facts: Facts) -> str:
    """The plan for sh. Steps are joined by &&, since `set -e` would close a shell that sources the script."""
    lines = [
        "#!/bin/sh",
        "# The repair that `cudadoctor fix` would make, less its journal and its verification.",
    ]
    if any(step.variable for step in plan.automatic):
        lines.append("# It changes variables: run it with `.` in the shell that needs them.")
    for step, variables in _with_variables(plan, facts):
        if step.variable:
            command = _export(step.variable, variables, facts.environment.platform)
        else:
            command = " &&\n".join(" ".join(map(shell_word, words)) for words in _commands(step))
        lines += [*_comment(description(step)), f"{command} &&"]
    return "\n".join([*lines, "true", *_manual_steps(plan), ""])


def dockerfile_steps(plan: Plan, facts: Facts) -> str:
    lines: list[str] = []
    for step, variables in _with_variables(plan, facts):
        lines += _comment(description(step))
        lines += [_env_line(step.variable, variables)] if step.variable else _run_lines(step, facts)
    return "\n".join([*(lines or ["# No automatic repair is needed or possible."]), *_manual_steps(plan), ""])


def env_lines(changes: Sequence[VariableChange], variables: Mapping[str, str]) -> list[str]:
    """A Dockerfile's lines for the repaired `variables`. One with a whole value covers the prepends."""
    whole = {change.name: change for change in changes if change.action != "prepend"}
    return [_env_line(change, variables) for change in changes if whole.get(change.name, change) is change]


def kernel_entry(changes: Sequence[VariableChange], variables: Mapping[str, str], python: str) -> str:
    """The part of kernel.json for the repaired `variables`. Jupyter expands `$NAME`, and cannot unset."""
    unset, values = [], {}
    for name in dict.fromkeys(change.name for change in changes):
        if name in variables:
            values[name] = as_template(variables[name])
        else:
            unset += ["-u", name]
    entry: dict[str, object] = {}
    if unset:
        entry["argv"] = ["env", *unset, python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    if values:
        entry["env"] = values
    return _json_line(entry)[1:-1]


def _with_variables(plan: Plan, facts: Facts) -> Iterator[tuple[Step, Mapping[str, str]]]:
    """Each automatic step, with the variables as it leaves them."""
    variables = facts.variables
    for step in plan.automatic:
        if isinstance(step.action, RestoreActivation):
            continue
        if step.variable:
            variables = with_changes(variables, [step.variable], facts.environment.platform)
        yield step, variables


def _commands(step: Step, *settings: str) -> list[list[str]]:
    if isinstance(step.action, MakeLinks):
        links = [["ln", "-sfT", link.target, link.path] for link in step.action.links]
        return [["mkdir", "-p", folder_of(step.action.links[0].path)], *links]
    if isinstance(step.action, KeepImportable):
        return [["sh", "-c", 'printf "%s\\n" "$1" > "$2"', "-", step.action.line, step.action.file]]
    if step.cuda_override:
        settings += (f"CONDA_OVERRIDE_CUDA={step.cuda_override}",)
    command = list(map(with_public_addresses, step.command or ()))
    return [["env", *settings, *command] if settings else command]


def _export(change: VariableChange, variables: Mapping[str, str], platform: str) -> str:
    name = change.name
    if change.action == "prepend":
        return f'export {name}={shell_word(change.value)}"${{{name}:+{list_separator(platform)}${name}}}"'
    return f"export {name}={shell_word(variables[name])}" if name in variables else f"unset {name}"


def _json_line(value: object) -> str:
    return CONTROL.sub(lambda match: to_json(match[0])[1:-1], to_json(value, ascii_only=False))


def _run_lines(step: Step, facts: Facts) -> list[str]:
    """The step in the exec form, in which no shell reads the words."""
    installer = installer_for(step.packages.manager, facts.environment) if step.packages else None
    no_cache = INSTALLERS[installer.name].no_cache if installer else None
    commands = _commands(step, no_cache) if no_cache else _commands(step)
    return [f"RUN {_json_line(list(map(_dockerfile_text, command)))}" for command in commands]


def _env_line(change: VariableChange, variables: Mapping[str, str]) -> str:
    name = change.name
    if change.action == "prepend":
        return f'ENV {name}="{_escaped(change.value)}${{{name}:+:${name}}}"'
    if name not in variables and name in _DEVICE_LISTS:
        return f"# ENV cannot unset a variable: delete the line that sets {name}."
    return f'ENV {name}="{_escaped(variables.get(name, ""))}"'


def _escaped(value: str) -> str:
    if CONTROL.search(_dockerfile_text(value).replace("\t", "")):
        raise DoctorError(f"a Dockerfile cannot hold a line break or another control character: {value!r}")
    return re.sub(r'["$\\]', r"\\\g<0>", value)


def _dockerfile_text(text: str) -> str:
    if _NOT_UTF8.search(text):
        raise DoctorError(f"a Dockerfile cannot hold text that is not UTF-8: {text!r}")
    return text


def _manual_steps(plan: Plan) -> Iterator[str]:
    for step in plan.steps:
        if isinstance(step.action, RestoreActivation):
            yield from _comment(f"Left to `cudadoctor fix`: {description(step)}")
        if step.safety != "manual":
            continue
        yield from _comment(f"By hand: {description(step)}")
        if step.command:
            yield f"#   {printable(Verbatim(command_line(step.command, 'linux')))}"


def _comment(text: str) -> list[str]:
    return [f"# {visible(line)}" for line in public(text).split("\n")]
