"""Finds why CUDA does not work in a Python environment, and repairs it. docs/automation.md has the API."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["DoctorError", "Finding", "Report", "Step", "check"]

if TYPE_CHECKING:
    from cudadoctor.api import Report, Step, check
    from cudadoctor.errors import DoctorError
    from cudadoctor.model.findings import Finding
else:
    # Every command imports this package, and must not pay for what it does not use.
    _HOMES = {"DoctorError": "errors", "Finding": "model.findings"}

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)

    def __dir__():
        return __all__
