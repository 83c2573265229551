"""The values with which the installers' settings are turned on."""

from __future__ import annotations


def is_on(value: object) -> bool:
    """Return whether an installer takes a setting with this value as turned on."""
    return str(value).lower() in ("1", "true", "t", "yes", "y", "on")
