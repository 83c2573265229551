"""Save a variable change in a Jupyter kernel's kernel.json, since no activation script reaches a kernel."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.distributions.kernel_specs import (
    KernelSpec,
    as_template,
    parse_kernel_spec,
    read_kernel_text,
)
from cudadoctor.model.facts.environment import Environment, VariableChange, path_entries, with_changes
from cudadoctor.model.paths import list_separator


def save_in_kernel(change: VariableChange, file: str, environment: Environment, journal: Journal) -> None:
    path = Path(file).resolve()
    if not os.access(path.parent, os.W_OK):
        raise RepairError(
            f"{path.parent} is read-only for this user. Copy the kernel with "
            "`jupyter kernelspec install --user --name NEW FOLDER`, and repair the copy"
        )
    text = read_kernel_text(str(path))
    spec = parse_kernel_spec(text, str(path))
    edited = _edited(spec, change, os.environ, environment)
    document = json.loads(text) | {"argv": edited.argv}
    if edited.env or "env" in document:
        document["env"] = edited.env
    journal.write_files({path: _in_the_style_of(text, document)})


def _edited(
    spec: KernelSpec, change: VariableChange, server: Mapping[str, str], environment: Environment
) -> KernelSpec:
    """Where it can, the new value still follows the server's, through a template."""
    name, platform = change.name, environment.platform
    wanted = with_changes(spec.variables(server), [change], platform).get(name)
    others = {key: value for key, value in spec.env.items() if key != name}
    if wanted is None and name not in server:
        return KernelSpec(spec.argv, others)
    if wanted is None and platform != "win32":
        return KernelSpec(_unsetting(name, spec, environment.python), others)

    argv = spec.argv
    if name in spec.unset:
        position = 1 + 2 * spec.unset.index(name)
        argv = (*argv[:position], *argv[position + 2 :])
    template = spec.env.get(name, f"${{{name}}}")
    entries = [
        entry for entry in path_entries(name, template, platform) if entry != as_template(change.value)
    ]
    if change.action == "prepend":
        entries.insert(0, as_template(change.value))
    following = KernelSpec(argv, spec.env | {name: list_separator(platform).join(entries)})
    if change.action != "set" and following.variables(server).get(name) == wanted:
        return following
    return KernelSpec(argv, spec.env | {name: as_template(wanted or "")})


def _unsetting(name: str, spec: KernelSpec, python: str) -> tuple[str, ...]:
    """The kernel's command behind `env -u`. Jupyter replaces a bare `python` only as the first word."""
    first, *rest = spec.argv
    if name in spec.unset:
        return spec.argv
    if first == "env":
        return ("env", "-u", name, *rest)
    return ("env", "-u", name, python if re.fullmatch(r"python[\d.]*", first) else first, *rest)


def _in_the_style_of(text: str, document: object) -> bytes:
    indent = re.search(r'\n([ \t]*)"', text)
    lines = json.dumps(document, indent=indent and indent[1], ensure_ascii=text.isascii())
    lines = lines.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[len(text.rstrip()) :]
    return lines.encode(errors="backslashreplace")  # for a lone surrogate, that is JSON's escape too
