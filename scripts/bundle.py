"""Build what a machine with no network needs: cudadoctor.pyz, or the kit of `make test-gpu`."""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
SHIV = "shiv==1.0.8"  # bundle_main.py calls its `_bootstrap`
GLIBC = "manylinux_2_28"  # RHEL 8's, as for torch's wheels
TEST_TOOLS = ("pytest", "hypothesis", "tomli")
WITHOUT_CACHES = shutil.ignore_patterns("__pycache__", "*.egg-info")


def install(folder: Path, python: str, machine: str, *others: str) -> None:
    """Install cudadoctor into the folder. Wheels are chosen for the target, whose Python need not be here."""
    with tempfile.TemporaryDirectory() as source:
        # From a copy, since setuptools keeps deleted modules in a checkout's build/.
        for name in ("cudadoctor", "rules"):
            shutil.copytree(ROOT / name, Path(source, name), ignore=WITHOUT_CACHES)
        for name in ("pyproject.toml", "setup.py", "README.md"):
            shutil.copy(ROOT / name, source)
        subprocess.run([*UV, "build", "--wheel", "--python", sys.executable, source], check=True)
        [wheel] = Path(source).glob("dist/*.whl")
        target = ["--python-version", python, "--python-platform", f"{machine}-{GLIBC}", "--target", folder]
        options = ["--python", sys.executable, "--only-binary", ":all:", *target]
        subprocess.run([*UV, "pip", "install", *options, wheel, *others], check=True)
    # Scripts name this machine's Python. zstandard's second backend needs cffi, which is not installed.
    for unused in (*folder.glob("bin/*"), *folder.glob("zstandard/_cffi.*.so")):
        if unused.name != "uv":
            unused.unlink()


def build_pyz(output: Path, scratch: Path, python: str, machine: str) -> None:
    packages, plain = scratch / "packages", scratch / "plain.pyz"
    install(packages, python, machine)
    options = ["--site-packages", packages, "--entry-point", "cudadoctor.cli:main", "--uncompressed"]
    shiv = [*UV, "tool", "run", "--python", sys.executable, SHIV]
    subprocess.run([*shiv, *options, "--output-file", plain], check=True)

    # shiv has no hook that runs before it unpacks, so its `__main__.py` gives way to ours.
    with output.open("wb") as file, zipfile.ZipFile(plain) as old:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
            new.write(ROOT / "scripts/bundle_main.py", "__main__.py")
            new.writestr("_bootstrap/target.txt", f"{python} {machine}")
            for member in old.infolist():
                if member.filename != "__main__.py":
                    new.writestr(member, old.read(member), zipfile.ZIP_DEFLATED)
    output.chmod(0o755)


def build_kit(output: Path, scratch: Path, python: str, machine: str) -> None:
    """Pack the GPU tests with their packages. The Makefile knows a kit by its kit.mk."""
    kit = scratch / "cudadoctor-gpu-tests"
    install(kit / "packages", python, machine, *TEST_TOOLS)
    for name in ("tests/gpu", "tests/support"):
        shutil.copytree(ROOT / name, kit / name, ignore=WITHOUT_CACHES)
    for name in ("Makefile", "pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, kit / name)
    (kit / "kit.mk").write_text(f"KIT_PYTHON := {python}\n")
    with tarfile.open(output, "w:gz", compresslevel=6) as archive:
        archive.add(kit, kit.name)


def python_version(text: str) -> str:
    if not re.fullmatch(r"3\.[1-9]\d", text):
        raise argparse.ArgumentTypeError(f"give 3.10 or a later version as X.Y, and not {text!r}")
    return text


def main() -> None:
    builders = {"pyz": build_pyz, "kit": build_kit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=builders)
    parser.add_argument("output", type=Path)
    parser.add_argument("--python", type=python_version, default="{}.{}".format(*sys.version_info))
    parser.add_argument("--machine", choices=("x86_64", "aarch64"), default=platform.machine())
    options = parser.parse_args()
    machine = {"arm64": "aarch64", "AMD64": "x86_64"}.get(options.machine, options.machine)

    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            builders[options.what](options.output, Path(scratch), options.python, machine)
        except subprocess.CalledProcessError as error:
            sys.exit(error.returncode)  # uv has said why
    size = options.output.stat().st_size / 1e6
    print(f"{options.output}: {size:.1f} MB, for Python {options.python} on Linux {machine}")


if __name__ == "__main__":
    main()
