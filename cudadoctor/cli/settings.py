"""Each option comes from the command line, else CUDADOCTOR_<OPTION>, else [tool.cudadoctor].

Each source is read into a dict, and `resolve` lays them over each other. A stored value is checked where it
is read, in `_setting`, so that the complaint names its variable or file. `plain_options` reads the usual
command lines of `check` without typer, for the sake of start-up time.

A new shared option is a field of Options, an entry in options.py, and a name in _TEXTS, _SWITCHES or _LISTS.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options

MAX_BYTES = 4 << 20
_MOST_SECONDS = 86400
_PREFIX = "CUDADOCTOR_"
_TEXTS = ("env", "kernel", "driver", "timeout", "format")
_SWITCHES = ("build", "quick", "strict")
# And what separates their items in a variable.
_LISTS = {"gpu": ",", "ignore": ",", "for": ",", "mirror": ",", "rules": os.pathsep}
_FIELDS = {"for": "check_for"}  # the options whose field in Options has another name
_KEYS = (*_TEXTS, *_SWITCHES, *_LISTS)
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
# A Dockerfile's ARG is a variable in every RUN, and these names say which cudadoctor to install.
_NOT_SETTINGS = ("version", "ref", "source", "url")


def resolve(given: Mapping[str, Any], formats: tuple[str, ...]) -> tuple[Options, str]:
    """Return the options and the format. `given` has each option of the command, None if it is unset."""
    keys = {field: key for key, field in _FIELDS.items()}
    given = {keys.get(name, name): value for name, value in given.items()}
    typed = {}
    for name, value in given.items():
        if value not in (None, []):
            typed[name] = _items(name, value) if name in _LISTS else value
    if "timeout" in typed:
        typed["timeout"] = _seconds(typed["timeout"], "--timeout")
    values = _overlaid(_overlaid(_from_project(), _from_variables(os.environ)), typed)
    for entry in values.get("mirror", ()):
        if not re.fullmatch(r"https?://[^=\s]+=(https?|file)://\S+", entry):
            raise DoctorError(
                f"the mirror {entry!r} is not two addresses, as in https://github.com=https://HOST/PATH"
            )
    chosen = values.pop("format", "text").strip().lower()
    # A stored format is meant for the commands that have it.
    if "format" in typed and chosen not in formats:
        raise DoctorError(f"there is no format {chosen!r} here; choose from {', '.join(formats)}")
    options = Options(**{_FIELDS.get(name, name): value for name, value in values.items() if name in given})
    return options, chosen if chosen in formats else "text"


def plain_options(words: Sequence[str]) -> dict[str, Any] | None:
    """Return what typer would make of `--switch` and `--option VALUE`, or None for anything else."""
    given: dict[str, Any] = dict.fromkeys(_KEYS)
    rest = iter(words)
    for word in rest:
        name = word[2:] if word.startswith("--") else ""
        if name not in (*_KEYS, "lock") or name == "mirror":
            return None
        if name in _SWITCHES:
            given[name] = True
            continue
        value = next(rest, None)
        if value is None:
            return None
        given[name] = [*(given[name] or ()), value] if name in _LISTS else value
    return given


def asked_format(words: Sequence[str]) -> str:
    """Return the format for a failure, which may lie in these very words or in another setting."""
    asked = []
    with suppress(DoctorError):
        path = _nearest_project()
        asked += [value for key, value in (_table(path) if path else {}).items() if key.lower() == "format"]
    asked += [
        text for name, text in os.environ.items() if name.upper() == f"{_PREFIX}FORMAT" and text.strip()
    ]
    for before, word in pairwise(["", *words]):
        if before == "--format" or word.startswith("--format="):
            asked.append(word.removeprefix("--format="))
    return str(asked[-1]).strip().lower() if asked else "text"


def _overlaid(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Return the upper settings laid over the lower.

    A target implies --build, so turning that off also sets aside a target from a lower source. Likewise, an
    environment sets aside a kernel, and a kernel an environment.
    """
    dropped = ["driver", "gpu"] if upper.get("build") is False else []
    if "env" in upper or "kernel" in upper:
        dropped += ["env", "kernel"]
    return {name: value for name, value in lower.items() if name not in dropped} | upper


def _items(name: str, values: Sequence[object]) -> tuple[str, ...]:
    texts = [str(value) for value in values]
    items = texts if name == "rules" else ",".join(texts).split(",")  # a path may hold a comma
    return tuple(item.strip() for item in items if item.strip())


def _from_variables(variables: Mapping[str, str]) -> dict[str, Any]:
    settings = {}
    for name, text in variables.items():
        key = name[len(_PREFIX) :].lower()
        if name.upper().startswith(_PREFIX) and text.strip() and key not in _NOT_SETTINGS:
            value = text.split(_LISTS[key]) if key in _LISTS else text.strip()
            settings[key] = _setting(key, value, name)
    return settings


def _from_project() -> dict[str, Any]:
    """Return the settings of the nearest pyproject.toml. Its paths are relative to it."""
    path = _nearest_project()
    if path is None:
        return {}
    values = {}
    for key, value in _table(path).items():
        if key.lower() == "mirror":
            continue  # a cloned project must not redirect a download
        values[key.lower()] = _setting(key.lower(), value, f"{path}: [tool.cudadoctor] {key}")
    if "rules" in values:
        values["rules"] = tuple(str(path.parent / os.path.expanduser(rules)) for rules in values["rules"])
    # Anything else is a conda environment's name, or a program on PATH.
    if values.get("env") and os.path.exists(path.parent / values["env"]):
        values["env"] = str(path.parent / values["env"])
    return values


def _nearest_project() -> Path | None:
    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise DoctorError("the current folder has been deleted; change to another") from None
    for folder in (here, *here.parents):
        if os.path.isfile(folder / "pyproject.toml"):
            return folder / "pyproject.toml"
    return None


def _table(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DoctorError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise DoctorError(f"{path}: larger than {MAX_BYTES >> 20} MiB")
    if b"cudadoctor" not in data.replace(b"\0", b"").lower():
        return {}  # its other faults are no business of ours
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        # As text, a driver 535.10 keeps its last digit.
        tools = tomllib.loads(data.decode("utf-8-sig"), parse_float=str).get("tool", {})
    except UnicodeDecodeError:
        raise DoctorError(f"{path}: not UTF-8 text, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise DoctorError(f"{path}: not valid TOML: {error}") from None
    named = {name.lower(): table for name, table in tools.items()} if isinstance(tools, dict) else {}
    table = named.get("cudadoctor", {})
    if not isinstance(table, dict):
        raise DoctorError(f"{path}: tool.cudadoctor must be a table")
    return table


def _setting(key: str, value: object, origin: str) -> Any:
    if key not in _KEYS:
        import difflib

        nearest = difflib.get_close_matches(key, _KEYS, 1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"they are {', '.join(_KEYS)}"
        raise DoctorError(f"{origin} is not a setting; {hint}")
    if key in _SWITCHES:
        if str(value).lower() not in _TRUTH:
            raise DoctorError(f"{origin} must be true or false, not {value!r}")
        return _TRUTH[str(value).lower()]
    if key == "timeout":
        return _seconds(value, origin)
    items = value if isinstance(value, list) and key in _LISTS else [value]
    if not all(isinstance(item, str | int) and not isinstance(item, bool) for item in items):
        raise DoctorError(f"{origin} must be {'a list of texts' if key in _LISTS else 'text'}, not {value!r}")
    if key == "format":
        _check_format(value, origin)
    return _items(key, items) if key in _LISTS else str(value)


def _seconds(value: object, origin: str) -> int:
    whole = re.fullmatch(r"(\d{1,5})(\.0*)? ?s?", str(value).strip(), re.ASCII | re.IGNORECASE)
    if not (whole and 1 <= int(whole[1]) <= _MOST_SECONDS):
        raise DoctorError(f"{origin} must be whole seconds, from 1 to {_MOST_SECONDS}, not {value!r}")
    return int(whole[1])


def _check_format(value: object, origin: str) -> None:
    from cudadoctor.cli.formats import FORMATS  # it imports all of `check`, which `run` can do without

    if str(value).strip().lower() not in FORMATS:
        raise DoctorError(f"{origin} must be one of {', '.join(FORMATS)}, not {value!r}")
