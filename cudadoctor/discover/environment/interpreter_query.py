"""Ask an interpreter which environment it belongs to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from cudadoctor.binaries.elf import read_elf
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.replies import InterpreterReply
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment, Linkage
from cudadoctor.model.values import release

_QUERY_SECONDS = 30
_OLDEST_PYTHON = (3, 8)
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def ask_interpreter(
    python: str, chosen_by: str, variables: Mapping[str, str], prober: Prober
) -> tuple[Environment, bool]:
    """The environment, and whether `python` is a wrapper around another program."""
    answer = prober.ask("interpreter", InterpreterReply, python, variables, _QUERY_SECONDS)
    reply = answer.reply
    if answer.broke or release(reply.version) < _OLDEST_PYTHON:
        why = answer.broke or f"is Python {reply.version}"
        raise DoctorError(f"{python} is not a working Python 3.8 or newer: it {why}")

    prefix = os.path.abspath(reply.prefix)
    sys_path = tuple(
        dict.fromkeys(os.path.realpath(entry) for entry in reply.sys_path if os.path.isdir(entry))
    )
    target, *others = dict.fromkeys(map(os.path.realpath, reply.site_packages))
    environment = Environment(
        prefix=prefix,
        python=reply.python or python,
        python_version=reply.version,
        kind="venv" if reply.in_venv else _kind_of(prefix),
        chosen_by=chosen_by,
        platform=reply.platform,
        machine=_MACHINES.get(reply.machine, reply.machine),
        site_packages=(target, *(folder for folder in others if folder in sys_path)),
        user_site=reply.user_site and os.path.realpath(reply.user_site),
        sys_path=sys_path,
        include=reply.include,
        externally_managed=reply.externally_managed,
        writable=all(os.access(folder, os.W_OK) for folder in (prefix, target) if os.path.exists(folder)),
        linkage=_linkage(reply.binary) if reply.binary else None,
    )
    if reply.binary is None or reply.binary == os.path.realpath(python):
        return environment, False
    # A Python that its wrapper starts through ld.so may not run without it.
    needs_wrapper = os.path.basename(reply.binary).startswith("ld-")
    return replace(environment, python=python) if needs_wrapper else environment, True


def _linkage(binary: str) -> Linkage | None:
    elf = read_elf(binary)
    if elf is None or elf.soname:  # a loader that a wrapper runs by hand has a name, and needs nothing
        return None
    if "libc.so.6" in elf.needed:
        return "glibc"
    # musl calls itself libc.so, and Alpine renames it.
    if any(name == "libc.so" or name.startswith("libc.musl-") for name in elf.needed):
        return "musl"
    return None if elf.needed else "static"


def _kind_of(prefix: str) -> Literal["conda", "system"]:
    return "conda" if os.path.isdir(os.path.join(prefix, "conda-meta")) else "system"
