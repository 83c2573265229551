"""How a file came to be found: the values of `via` that code or rules compare.

They are public, as rules, snapshots and JSON hold them. rules/cuda/searches.yaml names further steps.
"""

from __future__ import annotations

RPATH = "RPATH"
RUNPATH = "RUNPATH"
LD_LIBRARY_PATH = "LD_LIBRARY_PATH"
LD_PRELOAD = "LD_PRELOAD"
PRELOAD_FILE = "/etc/ld.so.preload"  # it also stands in the place of the variable
SYSTEM = "system"
PYTHONPATH = "PYTHONPATH"
USER_SITE = "the user site"
LOADED_ALREADY = "loaded already"
STARTUP_HOOK = "cudadoctor's start-up hook"
LIVE_TEST = "the live test"
