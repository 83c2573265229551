"""The secrets in the variables of the doctor and of the patient, which children inherit and can print."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache

from cudadoctor.model.credentials import secrets_in

_noted: set[str] = set()


def note_secrets(variables: Mapping[str, str]) -> None:
    """Hide the secrets of these variables too, such as those that an activation or a kernel sets."""
    others = {name: value for name, value in variables.items() if os.environ.get(name) != value}
    _noted.update(secrets_in(others))
    own_secrets.cache_clear()  # a caller of the API may have changed its own since


@cache
def own_secrets() -> tuple[str, ...]:
    """Return the secrets, the longest first, but no path such as that in GOOGLE_APPLICATION_CREDENTIALS."""
    secrets = (secret for secret in {*secrets_in(os.environ), *_noted} if not _is_path(secret))
    return tuple(sorted(secrets, key=lambda secret: (-len(secret), secret)))


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.isdir(os.path.dirname(text))
