"""conda-forge's Windows Python under Wine, with real Windows wheels. Nothing here is a stand-in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.environments import Result

REPOSITORY = Path(__file__).parents[2]
PYTHON = "3.12"
# Wine 8 lacks bcryptprimitives.dll, which the pydantic of later typers imports.
TYPER = "typer<0.20"
# No dialog boxes or debugger, and conda's C runtime: Wine's lacks functions that NumPy calls.
OVERRIDES = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"
SECONDS = 500


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def install(site, *requirements):
    platform = ["--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:"]
    # Copies, since tests damage the files.
    command = ["pip", "install", "-q", "--link-mode", "copy", "--target", site, *platform, *requirements]
    subprocess.run([sys.executable, "-m", "uv", *command], check=True)


def download(folder, *requirements):
    platform = ["--platform", "win_amd64", "--python-version", PYTHON, "--no-deps"]
    command = [sys.executable, "-m", "pip", "download", "-q", "--dest", folder, *platform, *requirements]
    subprocess.run(command, check=True)


class Wine:
    def __init__(self, folder):
        self.folder, self.base = folder, folder / "python"
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": OVERRIDES,
        }

    def start(self):
        # Wine's services would keep the first command's pipes open.
        (self.folder / "prefix").mkdir()
        for command in (["wineserver", "-p"], ["wineboot", "-i"], ["wine", "winecfg", "-v", "win10"]):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(command, env=self._variables, check=True, timeout=SECONDS, **quiet)
        self._install_python()
        self._doctor = self.venv("doctor", REPOSITORY / "pyproject.toml", TYPER)
        site = self._doctor / "Lib/site-packages"
        shutil.copytree(REPOSITORY / "cudadoctor", site / "cudadoctor")
        shutil.copytree(REPOSITORY / "rules", site / "cudadoctor/rules")

    def stop(self):
        subprocess.run(["wineserver", "-k"], env=self._variables, check=False)

    def _install_python(self):
        create = ["micromamba", "create", "-y", "-q", "-p", self.base, "--platform", "win-64"]
        subprocess.run([*create, "-c", "conda-forge", f"python={PYTHON}"], check=True)
        # It hangs or crashes under Wine, and Python does without it.
        (self.base / "DLLs/_wmi.pyd").unlink()
        # micromamba on Linux puts pure-Python packages in lib, which Windows cannot tell from Lib.
        shutil.rmtree(self.base / "lib", ignore_errors=True)

    def venv(self, name, *requirements):
        prefix = self.folder / name
        made = self.run(self.base / "python.exe", "-m", "venv", "--without-pip", prefix)
        assert made.returncode == 0, made.stderr
        words = [word for r in requirements for word in (("-r", r) if isinstance(r, Path) else (r,))]
        if words:
            install(prefix / "Lib/site-packages", *words)
        return prefix

    def run(self, *command, **variables):
        words = [windows_path(word) if isinstance(word, Path) else word for word in command]
        done = subprocess.run(
            ["wine", *words],
            env=self._variables | variables,
            cwd=self.folder,
            input="",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS,
        )
        return Result(words, done.returncode, done.stdout, done.stderr)

    def python(self, *arguments, **variables):
        """The one that has cudadoctor installed."""
        return self.run(self._doctor / "Scripts/python.exe", *arguments, **variables)

    def doctor(self, *arguments, **variables):
        return self.python("-m", "cudadoctor", *arguments, **variables)
