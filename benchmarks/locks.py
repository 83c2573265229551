"""How the CPU time of `check --lock` grows with a lock, and its time beside a quick check of torch."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from benchmarks.timing import DOCTOR, cpu_seconds, medians

TORCH = "torch==2.6.0"
SIZES = (500, 5000)  # packages
PACKAGES_PER_EXTRA = 10
WHEELS = 20  # of each package
REQUIRES = 3
LINUX = "sys_platform == 'linux'"


def packages(size):
    """Yield each package's name, version, needs and extra. All need torch, and some come with an extra."""
    shared = [f"package-{number}" for number in range(size - len(extras(size)) - 1)]
    yield *TORCH.split("=="), [], None
    for at, name in enumerate(shared):
        yield name, "1.0", ["torch", *shared[at + 1 : at + REQUIRES]], None
    for at, extra in enumerate(extras(size)):
        yield f"for-{extra}", "1.0", ["torch", shared[at * 2]], extra


def extras(size):
    return [f"extra-{number}" for number in range(size // PACKAGES_PER_EXTRA)]


def head(table, name, version):
    return f'\n[[{table}]]\nname = "{name}"\nversion = "{version}"\n'


def uv_lock(size):
    text = 'version = 1\nrequires-python = ">=3.10"\n' + head("package", "sim", "1")
    text += 'source = { virtual = "." }\ndependencies = [{ name = "package-0" }]\n'
    text += "[package.optional-dependencies]\n"
    text += "".join(f'{extra} = [{{ name = "for-{extra}" }}]\n' for extra in extras(size))
    for name, version, needs, _ in packages(size):
        digest = hashlib.sha256(name.encode()).hexdigest()
        edges = "".join(f'    {{ name = "{needed}", marker = "{LINUX}" }},\n' for needed in needs)
        wheels = "".join(
            f'    {{ url = "https://example.org/{digest}/{name}-{version}-cp3{n}-abi3-linux_x86_64.whl", '
            f'hash = "sha256:{digest}", size = 1000, upload-time = "2026-01-01T00:00:00Z" }},\n'
            for n in range(WHEELS)
        )
        text += head("package", name, version) + 'source = { registry = "https://example.org/simple" }\n'
        text += f"dependencies = [\n{edges}]\nwheels = [\n{wheels}]\n"
    return text


def pylock(size):
    text = f'lock-version = "1.0"\nextras = {extras(size)}\n'
    for name, version, needs, extra in packages(size):
        edges = ", ".join(f'{{ name = "{needed}" }}' for needed in needs)
        marker = f"'{extra}' in extras" if extra else LINUX
        text += head("packages", name, version) + f'marker = "{marker}"\ndependencies = [{edges}]\n'
    return text


def pdm_lock(size):
    text = f'[metadata]\nlock_version = "4.5.0"\ngroups = {["default", *extras(size)]}\n'
    for name, version, needs, extra in packages(size):
        text += head("package", name, version) + f"groups = {[extra or 'default']}\ndependencies = {needs}\n"
    return text


def poetry_lock(size):
    text = '[metadata]\nlock-version = "2.1"\ncontent-hash = ""\n[extras]\n'
    text += "".join(f'{extra} = ["for-{extra}"]\n' for extra in extras(size))
    for name, version, needs, extra in packages(size):
        marker = f"extra == '{extra}'" if extra else LINUX
        text += head("package", name, version) + f'groups = ["main"]\nmarkers = "{marker}"\n'
        text += "[package.dependencies]\n" + "".join(f'{needed} = "*"\n' for needed in needs)
    return text


FORMATS = {"uv.lock": uv_lock, "pylock.toml": pylock, "pdm.lock": pdm_lock, "poetry.lock": poetry_lock}


def check_command(folder, name, size):
    path = Path(folder, f"{size}.{name}")
    path.write_text(FORMATS[name](size))
    # No build for this driver exists in any extra, so each of them has a finding.
    return [DOCTOR, "check", "--lock", path, "--driver", "470"]


def print_growth(folder, runs=5):
    commands = {(name, size): check_command(folder, name, size) for name in FORMATS for size in SIZES}
    times = medians(commands, runs, clock=cpu_seconds)
    print(f"  CPU time for {SIZES[0]} and {SIZES[1]} packages, with an extra for every {PACKAGES_PER_EXTRA}")
    for name in FORMATS:
        small, large = (times[name, size] for size in SIZES)
        print(f"  {name:28}{small:6.2f} s{large:7.2f} s{large / small:7.2f} ×")


def print_beside_quick_check(folder):
    prefix = Path(folder, "env")
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, prefix], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", prefix, TORCH], check=True)
    quick = f"--quick on {TORCH}"
    commands = {
        quick: [DOCTOR, "check", "--build", "--quick", "--env", prefix],
        f"uv.lock of {SIZES[0]} packages": check_command(folder, "uv.lock", SIZES[0]),
    }
    times = medians(commands, 7)
    for name, seconds in times.items():
        print(f"  {name:28}{seconds:6.2f} s{seconds / times[quick]:7.2f} ×")


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_growth(folder)
        print_beside_quick_check(folder)
