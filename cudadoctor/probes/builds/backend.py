"""Call one hook of a source tree's build backend (PEP 517), and write its answer to a file as JSON.

It is a plain script that runs in the tree. Its arguments: that file, the backend, the hook, the hook's folder
or an empty text, and the backend's own paths.
"""

import importlib
import json
import os
import sys
from functools import reduce


def main(answer: str, backend: str, hook: str, folder: str, *paths: str) -> None:
    sys.path[:1] = map(os.path.abspath, paths)  # in place of this script's folder
    module, _, inner = backend.partition(":")
    hooks = reduce(getattr, filter(None, inner.split(".")), importlib.import_module(module))
    result = getattr(hooks, hook)(folder) if folder else getattr(hooks, hook, list)()
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
