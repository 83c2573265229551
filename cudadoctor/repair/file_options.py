"""The option lines of a requirements file, as the variables under which pip and uv obey them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cudadoctor.distributions.settings import pip_settings
from cudadoctor.errors import DoctorError
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.options import Options
from cudadoctor.repair.undo import journal_home

_SHORT = {"-i": "index-url", "-f": "find-links", "-c": "constraint"}
# By pip's name: uv's variable, and what separates its items. A single value has no separator.
_FOR_UV = {
    "index-url": ("UV_DEFAULT_INDEX", None),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "constraint": ("UV_CONSTRAINT", " "),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "pre": ("UV_PRERELEASE", None),
}


@contextmanager
def in_force(lines: Sequence[str], options: Options) -> Iterator[None]:
    """Add the lines to the user's own settings, for this process and its installers."""
    environment, earlier = journal_home(options)[1] if lines else None, dict(os.environ)
    try:
        for line in lines:
            option, value = re.split(r"[\s=]+|$", os.path.expandvars(line), maxsplit=1)
            name = _SHORT.get(option, option.removeprefix("--"))
            if name == "prefer-binary":
                continue  # wheels come first anyway
            if name not in _FOR_UV:
                raise DoctorError(
                    f"`install` cannot follow the line {without_credentials(line)!r}; take it out"
                )
            value = (
                Path(value).absolute().as_uri()
                if name == "constraint" or (name == "find-links" and os.path.isdir(value))
                else value
            )
            variable, separator = _FOR_UV[name]
            for_pip = pip_settings(environment, os.environ).get(name, "") if environment and separator else ""
            for_uv = os.environ.get(variable, "") if separator else ""
            os.environ[f"PIP_{name.upper().replace('-', '_')}"] = f"{for_pip} {value}".strip() or "1"
            os.environ[variable] = (separator or "").join(filter(None, (for_uv, value))) or "allow"
        yield
    finally:
        for name in os.environ.keys() - earlier.keys():
            del os.environ[name]
        os.environ.update(earlier)
