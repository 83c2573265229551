"""Repairs that cudadoctor made to this environment. The .pth file of the same name runs them.

The last lines list them. `cudadoctor undo` takes them back, and the three files can be deleted at any time.
"""

# Every start of the environment's Python compiles this file, so what can wait is in the other script.
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, MutableMapping

SITE = "<site-packages>"  # a path inside the environment starts with this, and so outlasts a move


def located(path: str, site: str) -> str:
    return os.path.normpath(site + path[len(SITE) :]) if path.startswith(SITE) else path


def change_variable(variables: "MutableMapping[str, str]", override: "dict[str, Any]", site: str) -> bool:
    """Make the change if the fault is still there, and return whether it was."""
    change = override["change"]
    action, name, value = change["action"], change["name"], located(change.get("value", ""), site)
    entries = variables[name].split(os.pathsep) if variables.get(name) else []
    others = [entry for entry in entries if entry != value]
    if action == "prepend" and os.path.isdir(value):
        variables[name] = os.pathsep.join([value, *others])
    elif action == "drop" and others != entries:
        variables[name] = os.pathsep.join(others)
        if not others:
            del variables[name]
    elif action in ("prepend", "drop") or variables.get(name) != override.get("faulty"):
        return False
    elif action == "unset":
        variables.pop(name, None)
    elif os.path.exists(value) or not os.path.isabs(value):
        variables[name] = value
    return True


class Preloader:
    """A finder that finds nothing. It only learns that a package is about to be imported."""

    def __init__(self, preloads: "list[dict[str, Any]]", file: str) -> None:
        self.preloads, self.file = preloads, file
        self.waiting = {preload["module"] for preload in preloads}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in self.waiting:
            return
        self.waiting.discard(name)
        try:
            site, script = os.path.dirname(self.file), {"__name__": __name__}
            own = [dict(p, folder=located(p["folder"], site)) for p in self.preloads if p["module"] == name]
            with open(self.file[:-3] + "-preload.py", "rb") as source:
                exec(source.read(), script)
            script["load"](own)  # type: ignore[operator]
        except Exception:
            pass  # the package then fails or works as it did before


def _leave_sys_path(change: "dict[str, Any]", site: str) -> None:
    """Python has read its own variables by now, so what they put on sys.path is taken off again."""
    module, folder = sys.modules["site"], None
    if change["name"] == "PYTHONNOUSERSITE":
        folder, vars(module)["ENABLE_USER_SITE"] = module.USER_SITE, False
    elif change["name"] == "PYTHONPATH" and not sys.flags.ignore_environment:
        folder = os.path.abspath(change.get("value", ""))
    if folder and os.path.realpath(folder) != site:
        sys.path[:] = [entry for entry in sys.path if os.path.normcase(entry) != os.path.normcase(folder)]


def start(file: str, repairs: "dict[str, Any]") -> None:
    site = os.path.dirname(file)
    for override in repairs.get("overrides", ()):
        if change_variable(os.environ, override, site):
            _leave_sys_path(override["change"], site)
    if repairs.get("preloads"):
        sys.meta_path.insert(0, Preloader(repairs["preloads"], file))
