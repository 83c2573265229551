"""The work folder, whose environments are built once and kept, and how a command runs in one of them.

It runs as the environment's user would run it, with no GPU, no system toolkit and usually no network.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from uv import find_uv_bin

TODAY = "2026-12-25"
PYTHON = "3.11"
UV = find_uv_bin()
SYSTEM_TOOLKIT = Path("/usr/local/cuda")
LIMIT = 600
# What an installer needs to find the user's indexes, settings and caches.
INSTALLER_VARIABLES = re.compile(
    r"HOME|XDG_\w+|(PIP|UV|SSL)_\w+|\w+_CA_BUNDLE|(?i:\w+_proxy)"
    r"|CONDARC|MAMBARC|MAMBA_ROOT_PREFIX|CONDA_(PKGS_DIRS|CHANNEL\w+|SSL_VERIFY)"
)
# Run as root, a real libcuda creates /dev/nvidiactl. That must not reach the host or the next case.
PRIVATE_DEV = """\
dev=$(mktemp -d); mount -t tmpfs -o mode=755 none "$dev"
for n in null zero full random urandom tty; do touch "$dev/$n"; mount --bind /dev/$n "$dev/$n"; done
mkdir -m 1777 "$dev/shm"; ln -s /proc/self/fd "$dev/fd"
ln -s fd/0 "$dev/stdin"; ln -s fd/1 "$dev/stdout"; ln -s fd/2 "$dev/stderr"
mount --move "$dev" /dev; rmdir "$dev"
"""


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


@dataclass(frozen=True)
class Patient:
    prefix: Path
    driver: Path | None = None
    copy: Path | None = None  # mounted over the prefix, since conda writes the prefix into files
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self):
        """Return where its files are, seen from outside."""
        return self.copy or self.prefix

    def command(self, *words, online=False):
        prefix = shlex.quote(str(self.prefix))
        lines = ["set -e", PRIVATE_DEV]
        if SYSTEM_TOOLKIT.exists():
            lines.append(f"mount -t tmpfs none {SYSTEM_TOOLKIT.resolve()}")
        if self.copy:
            lines.append(f"mount --bind {shlex.quote(str(self.copy))} {prefix}")
        if (self.prefix / "conda-meta").is_dir():
            lines.append(f"activation=$({shutil.which('micromamba')} shell activate -s bash -p {prefix})")
        else:
            lines.append(f"activation={shlex.quote(f'. {prefix}/bin/activate')}")
        variables = dict(self.variables)
        if folders := [str(f) for f in (variables.get("LD_LIBRARY_PATH"), self.driver) if f]:
            variables["LD_LIBRARY_PATH"] = ":".join(folders)
        lines += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        # As after a shell profile, so that a repair's activation hook has the last word.
        lines.append('eval "$activation"')
        unshare = ["unshare", "-m" if os.geteuid() == 0 else "-Urm", *([] if online else ["-n"])]
        return [*unshare, "bash", "-c", "\n".join([*lines, 'exec "$@"']), "-", *map(str, words)]

    def run(self, *words, online=False):
        with tempfile.TemporaryDirectory() as folder:
            options = scratch(Path(folder))
            if online:
                options["env"] |= {n: v for n, v in os.environ.items() if INSTALLER_VARIABLES.fullmatch(n)}
            return subprocess.run(
                ["timeout", "-k", "5", str(LIMIT), *self.command(*words, online=online)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                **options,
            )


def scratch(folder):
    """Return options for subprocess.run: an empty home and current folder, and none of our variables."""
    for name in ("home", "cwd", "bin", "tmp"):
        (folder / name).mkdir()
    for program in filter(None, (UV, shutil.which("micromamba"))):
        (folder / "bin" / Path(program).name).symlink_to(program)
    variables = {"PATH": f"{folder}/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
    variables |= {"HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
    return {"env": variables, "cwd": folder / "cwd"}
