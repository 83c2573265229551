"""The values with which the installers' settings are turned on."""

from __future__ import annotations


def is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "t", "yes", "y", "on")
