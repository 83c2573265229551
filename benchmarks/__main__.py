"""`make bench`, or `make bench ARGS="peers scale"` for some of them.

`accuracy`, `regression` and `big_stack` download many GB, and `revisions` needs the git history, so they run
only by name. Options after the name are theirs.
"""

import compileall
import importlib
import sys
from itertools import takewhile

import cudadoctor

# An install compiles it, as it does the other doctors. A checkout under PYTHONDONTWRITEBYTECODE has none.
compileall.compile_dir(cudadoctor.__path__[0], quiet=1)
names = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
options = sys.argv[1 + len(names) :]
for name in names or (
    "peers",
    "scale",
    "logs",
    "snapshots",
    "locks",
    "repair",
    "search",
    "install",
    "watched_run",
    "hook",
):
    print(f"\n== {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").main(*options)
