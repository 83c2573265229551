"""conda-forge's Windows Python, with real Windows wheels: under Wine, or on Windows itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.bundles import built
from support.environments import SCRUBBED, Result

REPOSITORY = Path(__file__).parents[2]
PYTHON = "3.12"
ON_WINDOWS = sys.platform == "win32"
COMPILER = "x86_64-w64-mingw32-gcc"
PROGRAMS = ("micromamba",) if ON_WINDOWS else ("micromamba", "wine", COMPILER)
# Wine 8 lacks bcryptprimitives.dll. Rust programs, such as uv and pydantic, import this one function of it.
PROCESS_PRNG = """
unsigned char SystemFunction036(void *buffer, unsigned long length);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long length) {
    return SystemFunction036(buffer, length);
}
"""
# No dialog boxes or debugger, and conda's C runtime: Wine's lacks functions that NumPy calls.
OVERRIDES = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"
SECONDS = 500


def windows_path(path):
    return str(path) if ON_WINDOWS else "Z:" + str(path).replace("/", "\\")


def _words(command):
    words = [windows_path(word) if isinstance(word, Path) else word for word in command]
    return words if ON_WINDOWS else ["wine", *words]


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
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": OVERRIDES,
        }
        if ON_WINDOWS:
            own = {name: value for name, value in os.environ.items() if not name.startswith(SCRUBBED)}
            self._variables = own | {"LOCALAPPDATA": str(folder)}

    def start(self):
        if not ON_WINDOWS:
            self._boot()
        self._install_python()
        self._doctor = self.venv("doctor", REPOSITORY / "pyproject.toml")
        site = self._doctor / "Lib/site-packages"
        shutil.copytree(REPOSITORY / "cudadoctor", site / "cudadoctor")
        shutil.copytree(REPOSITORY / "rules", site / "cudadoctor/rules")

    def _boot(self):
        # Wine's services would keep the first command's pipes open.
        (self.folder / "prefix").mkdir()
        for command in (["wineserver", "-p"], ["wineboot", "-i"], ["wine", "winecfg", "-v", "win10"]):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(command, env=self._variables, check=True, timeout=SECONDS, **quiet)
        library = self.folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
        command = [COMPILER, "-shared", "-x", "c", "-", "-o", library]
        subprocess.run(command, input=PROCESS_PRNG, text=True, check=True)

    def stop(self):
        if not ON_WINDOWS:
            subprocess.run(["wineserver", "-k"], env=self._variables, check=False)

    def _install_python(self):
        create = ["micromamba", "create", "-y", "-q", "-p", self.base, "--platform", "win-64"]
        subprocess.run([*create, "-c", "conda-forge", f"python={PYTHON}"], check=True)
        if ON_WINDOWS:
            return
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

    def portable(self, name):
        """An application's embedded Python, with no package. Its launcher lies beside it."""
        prefix = self.folder / name / "python_embeded"
        unused = (
            "Library",
            "conda-meta",
            "site-packages",
            "include",
            "libs",
            "etc",
            "*.pdb",
            "test",
            "idlelib",
        )
        shutil.copytree(self.base, prefix, ignore=shutil.ignore_patterns(*unused))
        for library in self.base.glob("Library/bin/*.dll"):
            shutil.copy(library, prefix)
        (prefix / "Lib/site-packages").mkdir()
        (prefix / f"python{PYTHON.replace('.', '')}._pth").write_text("Lib\nDLLs\n.\nimport site\n")
        (prefix.parent / "run.bat").write_text(".\\python_embeded\\python.exe -s main.py\n")
        return prefix

    def bundled(self, prefix, *arguments, **variables):
        """What the user of an embedded Python types."""
        return self.run(prefix / "python.exe", built("windows", "--python", PYTHON), *arguments, **variables)

    def started(self, *command):
        """A program that goes on until its input is closed."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(_words(command), env=self._variables, cwd=self.folder, **pipes)

    def run(self, *command, **variables):
        words = _words(command)
        done = subprocess.run(
            words,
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
