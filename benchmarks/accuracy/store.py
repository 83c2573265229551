"""The work folder. What is built in it is built once, and kept between runs."""

import os
import shutil
import subprocess
import threading
from collections import defaultdict
from functools import partial

from uv import find_uv_bin

TODAY = "2026-12-25"
PYTHON = "3.11"
UV = find_uv_bin()


class BuildError(Exception):
    pass


def run(*words, **variables):
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(f"{' '.join(map(str, words))}: {done.stderr[-600:]}")
    return done.stdout


def pip_install(*words, date=TODAY):
    run(UV, "pip", "install", "-q", "--exclude-newer", date, "--only-binary", ":all:", *words)


def conda_create(prefix, *specs, **variables):
    run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *specs, **variables)


def _create(install, prefix):
    if install.cuda:
        conda_create(prefix, f"python={PYTHON}", install.requirement, CONDA_OVERRIDE_CUDA=install.cuda)
        return
    run(UV, "venv", "-q", "-p", PYTHON, prefix)
    source = ["--no-binary", install.package] if install.sdist else []
    pip_install("-p", prefix, *source, install.requirement, date=f"{install.year}-12-25")


class Store:
    def __init__(self, root):
        self.root = root.resolve()
        self._locks = defaultdict(threading.Lock)

    def path(self, kind, name):
        (self.root / kind).mkdir(parents=True, exist_ok=True)
        return self.root / kind / name

    def folder(self, kind, name, build):
        folder, marker = self.path(kind, name), self.path(kind, f"{name}.built")
        with self._locks[folder]:
            if not marker.exists():
                self.discard(kind, name)
                build(folder)
                marker.touch()
        return folder

    def discard(self, kind, name):
        self.path(kind, f"{name}.built").unlink(missing_ok=True)
        shutil.rmtree(self.path(kind, name), ignore_errors=True)

    def environment(self, install):
        return self.folder("envs", install.name, partial(_create, install))

    def driver(self):
        """Return a folder with a real libcuda, whose name hides that it is the compatibility package."""

        def build(folder):
            conda_create(folder, "cuda-compat=13.2")
            (folder / "cuda-compat").rename(folder / "host")

        return self.folder("aux", "driver", build) / "host"

    def unpacked(self, name, *words):
        """Return a folder with these wheels, installed outside any environment."""
        return self.folder("aux", name, lambda folder: pip_install("-p", PYTHON, "--target", folder, *words))
