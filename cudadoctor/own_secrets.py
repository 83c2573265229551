"""The secrets in the doctor's own variables, which its children inherit and can print."""

from __future__ import annotations

import os
from functools import cache

from cudadoctor.model.credentials import secrets_in


@cache
def own_secrets() -> tuple[str, ...]:
    """Return the secret values, but no path such as that in GOOGLE_APPLICATION_CREDENTIALS."""
    return tuple(secret for secret in secrets_in(os.environ) if not _is_path(secret))


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.isdir(os.path.dirname(text))
