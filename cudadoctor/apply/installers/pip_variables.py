"""The settings under which a repair runs pip. docs/installer-settings.md lists them.

No option can take back a file's `target`. So pip reads no file, and gets the user's settings as variables.
That also gives `pip wheel`, which downloads for us, the settings of the `[install]` section.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

_ELSEWHERE = ("target", "prefix", "root", "user", "python", "src", "install-option", "global-option")
_OTHER_MACHINE = ("platform", "python-version", "implementation", "abi")
_WIDER = ("upgrade", "upgrade-strategy", "force-reinstall", "ignore-installed")
_MORE_PACKAGES = ("requirement", "requirements-from-script", "editable", "group")
_NARROWER = ("no-deps", "only-deps", "dry-run", "isolated")
_OUTPUT = ("quiet", "verbose", "debug", "report", "wheel-dir", "no-clean")
_OVERRIDDEN = (*_ELSEWHERE, *_OTHER_MACHINE, *_WIDER, *_MORE_PACKAGES, *_NARROWER, *_OUTPUT)
# The others chose and checked the wheels. Applied again, `no-binary` would reject one that it had built.
_FOR_LOCAL_WHEELS = ("compile", "no-compile", "break-system-packages", "log", "root-user-action")
_OURS = {"config-file": os.devnull, "user": "0", "no-input": "1", "disable-pip-version-check": "1"}


def for_downloading(settings: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in settings.items() if name not in _OVERRIDDEN}
    # The old resolver would break the packages that we hold.
    kept["use-deprecated"] = kept.get("use-deprecated", "").replace("legacy-resolver", "").strip()
    # Nothing is compiled, unless the user asks for that.
    return kept if "no-binary" in kept else kept | {"only-binary": ":all:"}


def for_changing(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if name in _FOR_LOCAL_WHEELS}


def as_variables(settings: Mapping[str, str]) -> dict[str, str | None]:
    """They take the place of all the user's own."""
    variables: dict[str, str | None] = {name: None for name in os.environ if name.startswith("PIP_")}
    for name, value in {**settings, **_OURS}.items():
        variables["PIP_" + name.upper().replace("-", "_")] = value
    return variables
