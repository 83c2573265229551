"""Run a command as an environment's user would, with no GPU, no system toolkit and usually no network."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.accuracy.store import UV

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
