"""Build what runs with nothing installed: cudadoctor.pyz, or the kit of `make test-gpu`."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
SHIV = "shiv==1.0.8"  # bundle_main.py calls its `_bootstrap`
GLIBC = "manylinux_2_28"  # RHEL 8's, as for torch's wheels
TEST_TOOLS = ("pytest", "hypothesis", "tomli")
WITHOUT_CACHES = shutil.ignore_patterns("__pycache__", "*.egg-info")
WINDOWS_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")  # an application's user has no other Python
OWN_UV = """\
# uv's own module would prefer a uv beside the Python that runs the bundle, however old.
from pathlib import Path

def find_uv_bin():
    return str(Path(__file__).parents[1] / "bin" / "{}")
"""


class Target(NamedTuple):
    system: str  # as `sys.platform` has it
    machine: str
    pythons: tuple[str, ...]  # the oldest first

    @property
    def platform(self) -> str:
        return f"{self.machine}-{'pc-windows-msvc' if self.system == 'win32' else GLIBC}"


def build_wheel(scratch: Path) -> Path:
    source = scratch / "source"
    # From a copy, since setuptools keeps deleted modules in a checkout's build/.
    for name in ("cudadoctor", "rules"):
        shutil.copytree(ROOT / name, source / name, ignore=WITHOUT_CACHES)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([*UV, "build", "--wheel", "--python", sys.executable, source], check=True)
    [wheel] = source.glob("dist/*.whl")
    return wheel


def install(folder: Path, scratch: Path, target: Target, *others: str) -> None:
    """Install cudadoctor into the folder. Wheels are chosen for the target, whose Pythons need not be here.

    A compiled module has its Python in its name. So several Pythons can share one folder, if they all get
    the releases that the oldest gets.
    """
    wheel, pins = build_wheel(scratch), scratch / "pins.txt"
    pins.touch()
    for python in target.pythons:
        own = scratch / python
        wheels = ["--python-version", python, "--python-platform", target.platform, "--only-binary", ":all:"]
        options = ["--python", sys.executable, "--target", own, "--constraints", pins.as_uri(), *wheels]
        subprocess.run([*UV, "pip", "install", *options, wheel, *others], check=True)
        with pins.open("a") as file:
            file.writelines(record.stem.replace("-", "==") + "\n" for record in own.glob("*.dist-info"))
        shutil.copytree(own, folder, dirs_exist_ok=True)
    # Scripts name this machine's Python. zstandard's second backend needs cffi, which is not installed.
    for unused in (*folder.glob("bin/*"), *folder.glob("zstandard/_cffi.*")):
        if unused.stem != "uv":
            unused.unlink()


def build_pyz(output: Path, scratch: Path, target: Target) -> None:
    packages, plain = scratch / "packages", scratch / "plain.pyz"
    install(packages, scratch, target)
    (packages / "uv/__init__.py").write_text(OWN_UV.format("uv.exe" if target.system == "win32" else "uv"))
    options = ["--site-packages", packages, "--entry-point", "cudadoctor.cli:main", "--uncompressed"]
    shiv = [*UV, "tool", "run", "--python", sys.executable, SHIV]
    subprocess.run([*shiv, *options, "--output-file", plain], check=True)

    # shiv has no hook that runs before it unpacks, so its `__main__.py` gives way to ours.
    with output.open("wb") as file, zipfile.ZipFile(plain) as old:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
            new.write(ROOT / "scripts/bundle_main.py", "__main__.py")
            new.writestr("_bootstrap/target.txt", " ".join([target.system, target.machine, *target.pythons]))
            # The id names the unpacked folder, and would take 64 of the 260 characters that Windows allows.
            settings = json.loads(old.read("environment.json"))
            new.writestr("environment.json", json.dumps(settings | {"build_id": settings["build_id"][:12]}))
            for member in old.infolist():
                if member.filename not in ("__main__.py", "environment.json"):
                    new.writestr(member, old.read(member), zipfile.ZIP_DEFLATED)
    output.chmod(0o755)


def build_kit(output: Path, scratch: Path, target: Target) -> None:
    """Pack the GPU tests with their packages. The Makefile knows a kit by its kit.mk."""
    kit = scratch / "cudadoctor-gpu-tests"
    install(kit / "packages", scratch, target, *TEST_TOOLS)
    for name in ("tests/gpu", "tests/support"):
        shutil.copytree(ROOT / name, kit / name, ignore=WITHOUT_CACHES)
    for name in ("Makefile", "pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, kit / name)
    (kit / "kit.mk").write_text(f"KIT_PYTHON := {target.pythons[0]}\n")
    with tarfile.open(output, "w:gz", compresslevel=6) as archive:
        archive.add(kit, kit.name)


def python_version(text: str) -> str:
    if not re.fullmatch(r"3\.[1-9]\d", text):
        raise argparse.ArgumentTypeError(f"give 3.10 or a later version as X.Y, and not {text!r}")
    return text


def main() -> None:
    builders = {"pyz": build_pyz, "windows": build_pyz, "kit": build_kit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=builders)
    parser.add_argument("output", type=Path)
    parser.add_argument("--python", type=python_version)
    parser.add_argument("--machine", choices=("x86_64", "aarch64"), default=platform.machine())
    options = parser.parse_args()
    machine = {"arm64": "aarch64", "AMD64": "x86_64"}.get(options.machine, options.machine)
    if options.what == "windows":
        target = Target("win32", "x86_64", (options.python,) if options.python else WINDOWS_PYTHONS)
    else:
        target = Target("linux", machine, (options.python or "{}.{}".format(*sys.version_info),))

    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            builders[options.what](options.output, Path(scratch), target)
        except subprocess.CalledProcessError as error:
            sys.exit(error.returncode)  # uv has said why
    size = options.output.stat().st_size / 1e6
    system = "Windows" if target.system == "win32" else "Linux"
    pythons = ", ".join(target.pythons)
    print(f"{options.output}: {size:.1f} MB, for Python {pythons} on {system} {target.machine}")


if __name__ == "__main__":
    main()
