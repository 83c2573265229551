"""The files in site-packages that repair a Python as it starts: a .pth file, and its two scripts.

They are copies of probes/startup.py and probes/preload.py. The last statement of the first lists the repairs.
That list is the only record of them, so what `check` believes is what Python runs.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping

import msgspec
from msgspec.structs import replace

from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment, StartupHook
from cudadoctor.model.paths import is_under, path_under
from cudadoctor.probes import preload, startup

_NAME = "00-cudadoctor"  # first, since other .pth files import packages and add to sys.path
_SCHEMA = 1
# `site` names the folder in its own variable, and reads a venv's .pth files twice. A call of `compile` would
# cost another millisecond.
_RUN = f"""\
try:
    file = os.path.join(os.path.realpath(sitedir), "{_NAME}.py")
    if file not in vars(sys).setdefault("_cudadoctor_hooks", []):
        sys._cudadoctor_hooks.append(file)
        with open(file, "rb") as source:
            exec(source.read(), dict(__name__="cudadoctor_hook", __file__=file))
except Exception:
    pass
"""
_PTH = f"import os, sys; exec({_RUN!a})\n"
_CALL = "\n\nstart(\n    __file__,\n"


def read_hook(environment: Environment) -> StartupHook | None:
    """The repairs that this Python makes as it starts. A hook that is damaged makes none."""
    site = environment.hook_folder
    if not site or f"{_NAME}.py" not in (read_text(path_under(site, f"{_NAME}.pth")) or ""):
        return None
    import ast

    try:
        match [
            ast.parse(read_text(path_under(site, _NAME + end)) or "").body for end in ("-preload.py", ".py")
        ]:
            case [[_, *_], [*_, ast.Expr(ast.Call(args=[_, repairs]))]]:
                stored = msgspec.convert(ast.literal_eval(repairs), StartupHook)
                return _with_paths(stored, lambda path: startup.located(path, site))
    except (SyntaxError, ValueError, TypeError):
        pass
    return None


def hook_files(environment: Environment, hook: StartupHook) -> dict[str, str]:
    """The text of each file, in ASCII: Python cannot start if its locale fails to read a .pth file."""
    site, prefix = environment.site_packages[0], os.path.realpath(environment.prefix)

    def movable(path: str) -> str:
        # The site is a real path, and the prefix may be reached through a link.
        real = prefix + path.removeprefix(environment.prefix) if is_under(path, environment.prefix) else path
        return f"{startup.SITE}/{os.path.relpath(real, site)}" if is_under(real, prefix) else path

    lines = [f"        'schema': {_SCHEMA},"]
    for key, entries in msgspec.to_builtins(_with_paths(hook, movable)).items():
        lines += [f"        {key!a}: [", *(f"            {entry!a}," for entry in entries), "        ],"]
    script = (read_text(startup.__file__) or "") + _CALL + "\n".join(["    {", *lines, "    },", ")", ""])
    texts = {"-preload.py": read_text(preload.__file__) or "", ".py": script, ".pth": _PTH}
    return {path_under(site, _NAME + ending): text for ending, text in texts.items()}


def variables_at_start(variables: Mapping[str, str], hook: StartupHook | None) -> dict[str, str]:
    """The variables as a program finds them, once the hook has run."""
    changed = dict(variables)
    for override in hook.overrides if hook else ():
        startup.change_variable(changed, msgspec.to_builtins(override), "")
    return changed


def libraries_before(module: str, hook: StartupHook | None) -> Iterable[str]:
    """The files that the hook loads before this module, in their order."""
    own = [each for each in hook.preloads if each.module == module.partition(".")[0]] if hook else []
    return preload.libraries(msgspec.to_builtins(own)) if own else ()


def _with_paths(hook: StartupHook, convert: Callable[[str], str]) -> StartupHook:
    """An entry that is dropped stays as it is written, since it is compared as text."""
    overrides = (
        each if each.change.action == "drop" else replace(each, change=replace(each.change, value=value))
        for each in hook.overrides
        for value in [convert(each.change.value)]
    )
    preloads = (replace(each, folder=convert(each.folder)) for each in hook.preloads)
    return replace(hook, overrides=tuple(overrides), preloads=tuple(preloads))
