"""A plan as lines to run elsewhere: a shell script, a Dockerfile's steps, a Jupyter kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from cudadoctor.distributions.installers import INSTALLERS, installer_for
from cudadoctor.distributions.kernel_specs import as_template
from cudadoctor.distributions.startup_hook import hook_files
from cudadoctor.errors import DoctorError
from cudadoctor.json_text import to_json
from cudadoctor.model.actions import (
    AddHeaders,
    CopyRuntime,
    ExtendHook,
    KeepImportable,
    MakeLinks,
    RestoreActivation,
)
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import StartupHook, VariableChange, with_changes
from cudadoctor.model.paths import folder_of, list_separator
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.shells import Shell, assignment, command_for, prepending
from cudadoctor.report.steps import description
from cudadoctor.report.terminal import CONTROL, Verbatim, printable, public, users_shell, visible

_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # how Python holds such a byte
# Set but empty, these hide every GPU.
_DEVICE_LISTS = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
_LeftToFix = RestoreActivation | AddHeaders | CopyRuntime
_HEADING = "The repair that `cudadoctor fix` would make, less its journal and its verification."
_WRITE_FILE = "import sys; open(*sys.argv[1:3]).write(sys.argv[3].encode().decode('unicode_escape'))"
_PIECE = 4000
_TO_UTF8 = ("""for /f "tokens=2 delims=:." %%a in ('chcp') do set _PAGE=%%a""", "chcp 65001 >nul")
_FROM_UTF8 = ("chcp %_PAGE% >nul", "set _PAGE=")
# After `conda init` these are batch files too.
_BATCH_PROGRAM = re.compile(r".*\.(bat|cmd)|conda|mamba|micromamba", re.IGNORECASE)


def shell_script(plan: Plan, facts: Facts) -> str:
    """The plan for the user's shell. It stops at the first failure, and leaves that shell open."""
    shell = users_shell(facts.environment.platform)
    if shell == "sh":
        return _sh_script(plan, facts)
    return _batch_script(plan, facts) if shell == "cmd" else _powershell_script(plan, facts, shell)


def _sh_script(plan: Plan, facts: Facts) -> str:
    """Steps are joined by &&, since `set -e` would close a shell that sources the script."""
    lines = ["#!/bin/sh", f"# {_HEADING}"]
    if any(step.variable for step in plan.automatic):
        lines.append("# It changes variables: run it with `.` in the shell that needs them.")
    for step, variables in _with_variables(plan, facts):
        lines += _comment(description(step))
        if step.variable:
            lines.append(f"{_change('sh', step.variable, variables, facts)} &&")
        else:
            lines += [f"{command_for('sh', words)} &&" for words in _with_env(step, facts)]
    return "\n".join([*lines, "true", *_manual_steps(plan, "sh"), ""])


def _batch_script(plan: Plan, facts: Facts) -> str:
    lines = _comment(f"{_HEADING}\nSave it as a .bat file, and run that in cmd.")
    for step, variables in _with_variables(plan, facts):
        lines += _comment(description(step))
        if step.variable:
            lines.append(_change("batch", step.variable, variables, facts))
            continue
        for words in _commands(step, facts):
            lines += [_batch_command(words, step), "if %errorlevel% neq 0 goto failed"]
    lines += _manual_steps(plan, "cmd")
    if refused := next(filter(CONTROL.search, lines), None):
        raise DoctorError(f"cmd cannot hold a line break or another control character: {printable(refused)}")
    # cmd expands variables in a remark too.
    lines = ["rem " + line[2:].replace("%", "%%") if line.startswith("# ") else line for line in lines]
    before, after = ((), ()) if "".join(lines).isascii() else (_TO_UTF8, _FROM_UTF8)
    return "\n".join(["@echo off", *before, *lines, *after, "exit /b 0", ":failed", *after, "exit /b 1", ""])


def _batch_command(words: Sequence[str], step: Step) -> str:
    if not _BATCH_PROGRAM.fullmatch(words[0]):
        return command_for("batch", words, step.settings)
    # Only `call` comes back from a batch file, and it reads the line a second time.
    if refused := next((word for word in words if "^" in word), None):
        raise DoctorError(f"cmd cannot pass {printable(refused)} to {words[0]}")
    return command_for("batch", ["call", *(word.replace("%", "%%") for word in words)], step.settings)


def _powershell_script(plan: Plan, facts: Facts, shell: Shell) -> str:
    """It is ASCII, since PowerShell decodes what it redirects by the console's code page."""
    lines = [*_comment(f"{_HEADING}\nSave it as a .ps1 file, and run that in PowerShell."), "trap { break }"]
    for step, variables in _with_variables(plan, facts):
        lines += _comment(description(step))
        if step.variable:
            lines.append(_change(shell, step.variable, variables, facts))
            continue
        for words in _commands(step, facts):
            lines += [
                command_for(shell, words, step.settings),
                'if ($LASTEXITCODE) { throw "A step failed." }',
            ]
    return "\n".join([*map(_in_ascii, [*lines, *_manual_steps(plan, shell)]), ""])


def _in_ascii(line: str) -> str:
    """Any other character stands in a comment or in double quotes, where it may have an escape."""

    def as_code(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        data = match[1].encode("utf-16-be", "surrogatepass")
        return "".join(f"$([char]0x{unit})" for unit in data.hex(" ", 2).split())

    return re.sub("``|`?([^ -~])", as_code, line)


def dockerfile_steps(plan: Plan, facts: Facts) -> str:
    lines: list[str] = []
    for step, variables in _with_variables(plan, facts, variables_last=True):
        lines += _comment(description(step))
        lines += [_env_line(step.variable, variables)] if step.variable else _run_lines(step, facts)
    return "\n".join(
        [*(lines or ["# No automatic repair is needed or possible."]), *_manual_steps(plan, "sh"), ""]
    )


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


def _with_variables(
    plan: Plan, facts: Facts, *, variables_last: bool = False
) -> Iterator[tuple[Step, Mapping[str, str]]]:
    """Each automatic step, with the variables as it leaves them, and then one that writes the start-up hook.

    Variables that last, as an image's do, need no hook.
    """
    variables = facts.variables
    for step in plan.automatic:
        if isinstance(step.action, _LeftToFix | ExtendHook):
            continue
        if step.variable:
            variables = with_changes(variables, [step.variable], facts.environment.platform)
        yield step, variables
    hooks = [step.hook for step in plan.automatic if step.hook and not (variables_last and step.variable)]
    if hooks:
        yield Step(ExtendHook(reduce(StartupHook.merged, hooks))), variables


def _commands(step: Step, facts: Facts) -> list[list[str]]:
    if isinstance(step.action, MakeLinks):
        links = [["ln", "-sfT", link.target, link.path] for link in step.action.links]
        return [["mkdir", "-p", folder_of(step.action.links[0].path)], *links]
    if isinstance(step.action, KeepImportable):
        return _writing({step.action.file: f"{step.action.line}\n"}, facts)
    if step.hook:
        hook = (facts.environment.hook or StartupHook()).merged(step.hook)
        return _writing(hook_files(facts.environment, hook), facts)
    return [list(map(with_public_addresses, step.command or ()))]


def _writing(files: Mapping[str, str], facts: Facts) -> list[list[str]]:
    """The commands that write these ASCII files. cmd takes no line break, and no line of over 8 kB."""
    commands = []
    for path, text in files.items():
        for start in range(0, len(text), _PIECE):
            piece, mode = (
                text[start : start + _PIECE].encode("unicode_escape").decode(),
                "a" if start else "w",
            )
            commands.append([facts.environment.python, "-S", "-c", _WRITE_FILE, path, mode, piece])
    return commands


def _with_env(step: Step, facts: Facts, *settings: str) -> list[list[str]]:
    """The step's commands, with its installer's variables given to `env`."""
    settings += tuple(f"{name}={value}" for name, value in step.settings)
    return [["env", *settings, *words] if settings else words for words in _commands(step, facts)]


def _change(shell: Shell, change: VariableChange, variables: Mapping[str, str], facts: Facts) -> str:
    separator = list_separator(facts.environment.platform)
    if change.action == "prepend":
        return prepending(shell, change.name, change.value, separator)
    return assignment(shell, change.name, variables.get(change.name), separator)


def _json_line(value: object) -> str:
    return CONTROL.sub(lambda match: to_json(match[0])[1:-1], to_json(value, ascii_only=False))


def _run_lines(step: Step, facts: Facts) -> list[str]:
    """The step in the exec form, in which no shell reads the words."""
    installer = installer_for(step.packages.manager, facts.environment) if step.packages else None
    no_cache = INSTALLERS[installer.name].no_cache if installer else None
    commands = _with_env(step, facts, no_cache) if no_cache else _with_env(step, facts)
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


def _manual_steps(plan: Plan, shell: Shell) -> Iterator[str]:
    for step in plan.steps:
        if isinstance(step.action, _LeftToFix):
            yield from _comment(f"Left to `cudadoctor fix`: {description(step)}")
        if step.safety != "manual":
            continue
        yield from _comment(f"By hand: {description(step)}")
        if step.command:
            yield f"#   {printable(Verbatim(command_for(shell, step.command, step.settings)))}"


def _comment(text: str) -> list[str]:
    return [f"# {visible(line)}" for line in public(text).split("\n")]
