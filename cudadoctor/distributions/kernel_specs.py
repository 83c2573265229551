"""Read a Jupyter kernel's kernel.json as jupyter_client does: `check` looks there, and `fix` writes there."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from itertools import takewhile
from string import Template
from typing import Any

import msgspec

from cudadoctor.errors import DoctorError
from cudadoctor.files import open_regular
from cudadoctor.json_text import from_json

MAX_BYTES = 1 << 20
_LOCAL = "local-provisioner"


class KernelSpec(msgspec.Struct, frozen=True):
    argv: tuple[str, ...] = ()
    env: dict[str, str] = {}
    language: str = ""
    display_name: str = ""
    metadata: dict[str, Any] = {}

    @property
    def unset(self) -> tuple[str, ...]:
        """The variables that a leading `env -u NAME` takes away."""
        pairs = zip(self.argv[1::2], self.argv[2::2], strict=False) if self.argv[0] == "env" else ()
        return tuple(name for _, name in takewhile(lambda pair: pair[0] == "-u", pairs))

    @property
    def provisioner(self) -> str | None:
        """The plug-in that starts it, unless that is a plain child process."""
        for key, field in (("kernel_provisioner", "provisioner_name"), ("process_proxy", "class_name")):
            table = self.metadata.get(key)
            if isinstance(table, dict) and table.get(field, _LOCAL) != _LOCAL:
                return str(table[field])
        return None

    def variables(self, server: Mapping[str, str]) -> dict[str, str]:
        """Return the kernel's variables.

        A template sees the server's variables and not its neighbours. An unknown name stays as it is.
        """
        own = {name: Template(value).safe_substitute(server) for name, value in self.env.items()}
        dropped = (*self.unset, "PYTHONEXECUTABLE")
        return {name: value for name, value in {**server, **own}.items() if name not in dropped}


def read_kernel_text(path: str) -> str:
    try:
        with open_regular(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DoctorError(f"{path} cannot be read: {error.strerror or error}") from None
    if len(data) > MAX_BYTES:
        raise DoctorError(f"{path}: larger than {MAX_BYTES >> 20} MiB")
    if data.startswith(codecs.BOM_UTF8):
        raise DoctorError(f"{path} starts with a byte order mark, which Jupyter refuses; save it without one")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise DoctorError(f"{path} is not UTF-8 text, which Jupyter needs") from None


def parse_kernel_spec(text: str, path: str) -> KernelSpec:
    try:
        spec = from_json(text, KernelSpec)
    except ValueError as error:
        raise DoctorError(f"{path} is no kernel that Jupyter could start: {error}") from None
    words = (*spec.argv, *spec.env, *spec.env.values())
    if not spec.argv or any("\0" in word for word in words) or any("=" in name for name in spec.env):
        why = "a NUL character, or an = in a variable's name" if spec.argv else "no argv"
        raise DoctorError(f"{path} is no kernel that Jupyter could start: it has {why}")
    return spec


def as_template(value: str) -> str:
    return value.replace("$", "$$")
