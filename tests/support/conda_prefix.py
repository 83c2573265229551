"""A conda environment in miniature."""

import json
import os
import sys


def make_conda_prefix(prefix):
    """A real interpreter that takes this folder for its own prefix, as conda's does."""
    library = os.path.dirname(os.__file__)
    for folder in ("conda-meta", "bin", "lib", "etc/conda/activate.d"):
        (prefix / folder).mkdir(parents=True)
    launcher = f'#!/bin/bash\nPYTHONHOME={prefix} exec -a "$0" {os.path.realpath(sys.executable)} "$@"\n'
    (prefix / "bin/python").write_text(launcher)
    (prefix / "bin/python").chmod(0o755)
    (prefix / "lib" / os.path.basename(library)).mkdir()
    for name in set(os.listdir(library)) - {"site-packages"}:
        (prefix / "lib" / os.path.basename(library) / name).symlink_to(os.path.join(library, name))
    return prefix


def add_conda_package(prefix, name, files, depends=(), build="0"):
    site = f"lib/{os.path.basename(os.path.dirname(os.__file__))}/site-packages"
    for path, text in files.items():
        (prefix / site / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / site / path).write_text(text)
    record = {
        "name": name,
        "version": "1.0",
        "build": build,
        "depends": depends,
        "files": [f"{site}/{path}" for path in files],
    }
    (prefix / f"conda-meta/{name}-1.0-0.json").write_text(json.dumps(record))
