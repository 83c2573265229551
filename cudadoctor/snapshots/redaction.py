"""Hide who and where, but keep every path distinct and consistent, so that the findings stay the same.

It works on a record's JSON form. Secrets are hidden everywhere. Home folders and the names of the user and
the host are replaced in every path, in every variable, and in the fields that FREE_TEXT names. Other text
keeps them, since there a word is a package's name or our own, and rules compare it. For the same reason a
secret that is a plain word is hidden only in variables and in those fields.

So a new field that can hold another program's words must be added to FREE_TEXT, by its stored key.
"""

from __future__ import annotations

import contextlib
import getpass
import os
import platform
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import msgspec

from cudadoctor.model.credentials import HIDDEN, is_plain, without_credentials, without_secret
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.survey import Snapshot
from cudadoctor.own_secrets import own_secrets

_ADDRESS_VARIABLE = re.compile(
    r"_(ADDR|ADDRESS|HOST|HOSTNAME|HOSTID|COMM_ID|USER|USERNAME|EMAIL)$|^TF_CONFIG$"
)
_PATH_START, _NAME_END = r"(?<![\w.\]-])", r"(?![^/\\\s:;,'\"`)\]])"
_ANY_HOME = r"(?:(?:/var|/mnt/[a-z])?/(?:home|Users)/|[A-Za-z]:[\\/]+Users[\\/]+)[^/\\\s:;,'\"`)\]]+"
FREE_TEXT = (
    "detail",
    "doubt",
    "entry",
    "error",
    "errors",
    "failure",
    "fault",
    "gaps",
    "load_error",
    "output",
    "value",
)
_SETTINGS = ("entry", "value", "variables")
_LONGEST_SETTING = 5  # rules compare such values as `0`, `cpu` and `false`, so a replay needs them
DIAGNOSIS_TEXT = ("evidence", "message", "reason")  # findings and checks quote the fields above
# Accounts and machines with these names identify no one, and the words mean something else in a path.
_COMMON_NAME = re.compile(
    r"""(?ix) .{0,2} | \d+ | root|user|admin|app|ubuntu|debian|linux|localhost|docker|host|home|
    nvidia|cuda\d*|cudnn|nccl|nvvm|rocm|gpu|jetson|tegra|wsl|compat|stubs|python\d*|(mini|ana)?conda\d?|(micro)?mamba|
    v?envs?|lib(64)?|bin|usr|opt|local|dev|include|site|packages"""
)


@dataclass(frozen=True)
class Identity:
    users: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()

    @classmethod
    def here(cls) -> Identity:
        users = [os.environ.get(name, "") for name in ("USER", "USERNAME", "SUDO_USER")]
        with contextlib.suppress(KeyError, OSError):  # a container's user need have no name
            users.append(getpass.getuser())
        homes = [os.path.expanduser(f"~{user}") for user in ("", *users)]
        homes = [os.path.normpath(home) for home in homes if os.path.isabs(home)]
        return cls(
            tuple(users),
            (*homes, *map(os.path.realpath, homes)),
            (platform.node(), platform.node().partition(".")[0]),
            own_secrets(),
        )


class Redactor:
    def __init__(
        self,
        identity: Identity,
        meaningful: Collection[str] = (),
        free_text_keys: Collection[str] = FREE_TEXT,
    ) -> None:
        """A user who shares a `meaningful` name, such as jax, is hidden only in the home folder."""
        self._free_text_keys = free_text_keys
        aliases = dict.fromkeys(identity.hosts, "HOST") | dict.fromkeys(identity.users, "USER")
        self._names = {}
        for name, alias in aliases.items():
            if not _COMMON_NAME.fullmatch(name) and name not in meaningful:
                self._names[name] = alias
        self._name = re.compile(rf"(?<![A-Za-z0-9])(?:{_any_of(self._names)})(?![A-Za-z0-9])")

        homes = [home for home in identity.homes if _is_personal(home, identity)]
        self._home = re.compile(rf"{_PATH_START}(?:{_any_of(homes)}|{_ANY_HOME}){_NAME_END}")
        self._home_numbers = dict.fromkeys(homes[:1], 1)  # the user's own is USER, the next USER2

        distinct = [secret for secret in identity.secrets if not is_plain(secret)]
        unlike_settings = [secret for secret in identity.secrets if len(secret) > _LONGEST_SETTING]
        self._public = cache(partial(without_credentials, known=distinct))
        self._public_setting = cache(partial(without_credentials, known=unlike_settings))
        self._public_prose = cache(partial(without_credentials, known=identity.secrets))
        self._text = cache(self._redacted)

    def applied(self, value: Any, free_text: str | None = None) -> Any:
        """Return the value with names hidden in paths, and under the key in `free_text`."""
        if isinstance(value, str) and free_text:
            return self._text((self._public_setting if free_text in _SETTINGS else self._public_prose)(value))
        if isinstance(value, str):
            return self._text(self._public(value)) if "/" in value or "\\" in value else self._public(value)
        if isinstance(value, dict):
            return {self.applied(key): self._field(key, item, free_text) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.applied(item, free_text) for item in value]
        return value

    def _field(self, key: str, value: Any, free_text: str | None) -> Any:
        if key == "variables":
            return {name: self._variable(name, text) for name, text in value.items()}
        return self.applied(value, key if key in self._free_text_keys else free_text)

    def _variable(self, name: str, value: str) -> str:
        is_address = value and _ADDRESS_VARIABLE.search(name)
        return HIDDEN if is_address else str(self.applied(without_secret(name, value), "variables"))

    def _redacted(self, text: str) -> str:
        text = self._home.sub(self._home_alias, text)
        return self._name.sub(lambda match: self._names[match[0]], text)

    def _home_alias(self, match: re.Match[str]) -> str:
        number = self._home_numbers.setdefault(match[0], len(self._home_numbers) + 1)
        alias = f"USER{number}" if number > 1 else "USER"
        return f"/home/{alias}" if match[0].startswith("/") else f"C:\\Users\\{alias}"


def redacted_snapshot(snapshot: Snapshot, identity: Identity) -> dict[str, Any]:
    """Return the snapshot's JSON form, without secrets and without who and where."""
    redactor = Redactor(identity, _framework_names(snapshot.facts))
    return dict(redactor.applied(msgspec.to_builtins(snapshot)))


def redacted_diagnosis(diagnosis: Diagnosis) -> Diagnosis:
    redactor = Redactor(Identity.here(), _framework_names(diagnosis.facts), (*FREE_TEXT, *DIAGNOSIS_TEXT))
    return msgspec.convert(redactor.applied(msgspec.to_builtins(diagnosis)), Diagnosis)


def _framework_names(facts: Facts) -> set[str]:
    names = set()
    for framework in facts.frameworks:
        names |= {framework.name, framework.module}
    return names


def _is_personal(home: str, identity: Identity) -> bool:
    """Return whether the folder is one user's. A container's home can be / or /tmp."""
    depth = len(re.findall(r"[/\\][^/\\]", home))
    return depth > 1 or home[1:] in identity.users


def _any_of(texts: Iterable[str]) -> str:
    """Return a pattern for the longest of them; for none, one that never matches."""
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"
