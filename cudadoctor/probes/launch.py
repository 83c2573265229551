"""Tell how this Python was started, in `launch.json` beside a copy of this file.

It stands in for the module that a launcher would run, so it takes no request and needs no runner.
"""

from __future__ import annotations

import json
import os
import sys


def _words_in(path: str) -> list[str]:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).split("\0")[:-1]


def starting_variables() -> dict[str, str]:
    """The variables as the process started. The loader and Python know nothing of later changes."""
    try:
        items = [word.partition("=") for word in _words_in("/proc/self/environ")]
    except OSError:
        items = []
    # A process that sets its own title overwrites them.
    return {name: value for name, equals, value in items if name and equals} or dict(os.environ)


def main() -> None:
    variables, program = starting_variables(), [sys.executable]
    if sys.platform != "win32" and os.path.exists("/proc/self/exe"):
        arguments = _words_in("/proc/self/cmdline")[1 : -len(sys.argv)]
        program = [os.readlink("/proc/self/exe"), *(word for word in arguments if word != "-m")]
    # Later probes start without this one's -E, -I or -s, so the variables must say the same.
    if sys.flags.ignore_environment:
        variables = {name: value for name, value in variables.items() if not name.startswith("PYTHON")}
    if sys.flags.no_user_site:
        variables.setdefault("PYTHONNOUSERSITE", "1")
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "launch.json"), "w") as answer:
        json.dump({"python": sys.executable, "variables": variables, "program": program}, answer)


if __name__ == "__main__":
    main()
