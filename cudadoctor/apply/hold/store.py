"""Write the hold, and take it away. Both can be repeated, so either mends a run that was interrupted."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cudadoctor.apply.activation.uv_constraint import hooked_scripts, scripts_of
from cudadoctor.apply.hold.pip_conf import with_setting, without_setting
from cudadoctor.apply.installers.conda_pins import PINS, with_pins
from cudadoctor.apply.journal.blocks import script_text
from cudadoctor.apply.journal.hold_blocks import without_hold
from cudadoctor.apply.system.files import replace_content
from cudadoctor.distributions.requirements import written_name
from cudadoctor.distributions.settings import pip_file_name, pip_settings
from cudadoctor.json_text import from_json, to_json
from cudadoctor.model.facts.environment import HOLD_FOLDER, HOLD_STATE, Environment
from cudadoctor.model.hold import Held, Reach
from cudadoctor.model.values import Record

_FOR_PIP = f"{HOLD_FOLDER}/pip.txt"
_PIP_CONSTRAINTS = f"{HOLD_FOLDER}/pip-constraints.txt"
_UV_CONSTRAINTS = f"{HOLD_FOLDER}/uv-constraints.txt"
_HEADING = "# `cudadoctor protect` holds the GPU stack with this file; `cudadoctor protect --off` lifts it.\n"
# No release has this version. pip quotes a constraint that stops it, but does not name its file.
_SIGN = "!=0+held.by.cudadoctor.protect"
# uv quotes a constraint's marker, and this one is always true. It takes " --" for an option, even in quotes.
_SIGN_FOR_UV = 'platform_release != "held by cudadoctor protect (--off lifts it)"'
# Newer pips set this to 1 in an isolated build, which should be free. Elsewhere the text stays as it is.
_OUTSIDE_BUILDS = '"${_PIP_IN_BUILD_IGNORE_CONSTRAINTS}" not in python_version'


class _State(Record, frozen=True):
    schema: int = 1
    made: tuple[str, ...] = ()  # the files and folders that were not there before, under the prefix


def write_hold(environment: Environment, held: Sequence[Held]) -> tuple[Reach, ...]:
    prefix = Path(environment.prefix)
    wheels = [each.text for each in held if each.manager == "pip"]
    # The files come before the settings that name them.
    texts = {
        prefix / _PIP_CONSTRAINTS: _HEADING + "".join(f"{w},{_SIGN} ; {_OUTSIDE_BUILDS}\n" for w in wheels),
        prefix / _FOR_PIP: f"{_HEADING}-c {Path(_PIP_CONSTRAINTS).name}\n",
        prefix / _UV_CONSTRAINTS: _HEADING + "".join(f"{w} ; {_SIGN_FOR_UV}\n" for w in wheels),
    }
    reaches = [_for_pip(environment, texts), _for_uv(environment, texts)]
    if environment.kind == "conda":
        reaches.append(_for_conda(prefix / PINS, [each for each in held if each.manager == "conda"], texts))

    paths = {path for file in texts for path in (file, *file.parents) if not os.path.lexists(path)}
    made = {*_read_state(prefix).made, *(path.relative_to(prefix).as_posix() for path in paths)}
    _write({prefix / HOLD_STATE: to_json(_State(made=tuple(sorted(made))), indent=2) + "\n", **texts})
    return tuple(reaches)


def remove_hold(prefix: Path) -> bool:
    """Returns whether there was any. It needs none of our own files, which the user may have deleted."""
    removers: dict[Path, Callable[[str], str]] = {
        **dict.fromkeys((prefix / "pip.conf", prefix / "pip.ini"), without_setting),
        **dict.fromkeys((prefix / PINS, *scripts_of(prefix)), without_hold),
    }
    texts = {path: remove(script_text(path)) for path, remove in removers.items() if not path.is_symlink()}
    texts = {path: text for path, text in texts.items() if text != script_text(path)}
    # A shell that is still active names uv's file, and uv fails without it, as in an environment made anew.
    for_uv = prefix / _UV_CONSTRAINTS
    is_missed = for_uv.as_uri() in os.environ.get("UV_CONSTRAINT", "").split() and not for_uv.exists()
    if not (texts or is_missed or (prefix / HOLD_STATE).exists()):
        return False
    _write({**texts, for_uv: "# The hold of `cudadoctor protect` has been lifted.\n"})
    made = (prefix / name for name in _read_state(prefix).made)
    _delete_empty(path for path in made if path.resolve().is_relative_to(prefix.resolve()))
    for name in (_FOR_PIP, _PIP_CONSTRAINTS, HOLD_STATE):
        (prefix / name).unlink(missing_ok=True)
    return True


def _for_pip(environment: Environment, texts: dict[Path, str]) -> Reach:
    path = Path(environment.prefix, pip_file_name(environment))
    address = Path(environment.prefix, _FOR_PIP).as_uri()
    if path.is_symlink():
        return Reach("pip", obstacle=f"{path} is a link, and other environments may share its file")
    unset = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    if HOLD_FOLDER not in pip_settings(environment, unset).get("requirement", HOLD_FOLDER):
        return Reach("pip", obstacle="the hold would hide your own `requirement` setting")
    texts[path] = with_setting(script_text(path), address)
    if os.environ.get("PIP_CONFIG_FILE") == os.devnull:
        return Reach("pip", (str(path),), f"PIP_CONFIG_FILE={os.devnull} keeps it from reading {path}")
    if HOLD_FOLDER not in pip_settings(environment, os.environ).get("requirement", HOLD_FOLDER):
        return Reach("pip", (str(path),), "PIP_REQUIREMENT or PIP_CONFIG_FILE outranks the hold")
    return Reach("pip", (str(path),))


def _for_uv(environment: Environment, texts: dict[Path, str]) -> Reach:
    prefix, kind = Path(environment.prefix), environment.kind
    scripts = dict(hooked_scripts(prefix, prefix / _UV_CONSTRAINTS, conda=kind == "conda"))
    if kind == "system" or not scripts:
        address = (prefix / _UV_CONSTRAINTS).as_uri()
        return Reach("uv", obstacle=f"no activation script can take the hold; set UV_CONSTRAINT={address}")
    texts.update(scripts)
    return Reach("uv", tuple(map(str, scripts)))


def _for_conda(path: Path, held: Sequence[Held], texts: dict[Path, str]) -> Reach:
    if path.is_symlink():
        return Reach("conda", obstacle=f"{path} is a link, and other environments may share its file")
    texts[path] = with_pins(script_text(path), held)
    own = set(map(written_name, without_hold(texts[path]).splitlines()))
    return Reach("conda", (str(path),), outranked=tuple(sorted(own & {each.name for each in held})))


def _read_state(prefix: Path) -> _State:
    """Without it, a file of ours is left empty and not deleted."""
    try:
        return from_json(script_text(prefix / HOLD_STATE), _State)
    except ValueError:
        return _State()


def _write(texts: Mapping[Path, str]) -> None:
    for path, text in texts.items():
        if text != script_text(path):
            replace_content(path, os.fsencode(text))


def _delete_empty(paths: Iterable[Path]) -> None:
    # In this order, what a folder holds comes before the folder.
    for path in sorted(paths, reverse=True):
        if path.is_file() and not path.stat().st_size:
            path.unlink()
        with suppress(OSError):  # it is no folder, or holds something of the user's
            path.rmdir()
