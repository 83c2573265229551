"""Bring the `builds` of rules/ in line with the package index and PyTorch's build matrices.

It records what is published, moves each row's `versions` to the newest published release of their series,
and prints the faults that need a decision. conda's rows are left alone.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml
from msgspec.structs import replace
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.requirements import written_name
from cudadoctor.model.tables.frameworks import Build, FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, release, satisfies
from scripts.refresh_pins import files_on

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests/rules/published.json"
MATRIX = "tools/scripts/generate_binary_build_matrix.py"
TARGETS = {"linux x86_64": "linux.*_x86_64", "linux aarch64": "linux.*_aarch64", "win32 x86_64": "win_amd64"}
PYTHONS = [f"3.{minor}" for minor in range(8, 16)]
# These are pure Python, so another package's wheels show where the build exists.
PLUG_INS = {"jax": "jax-cuda{major}-plugin"}

# By package and release, each target's first and last Python. By torch's series, each target's labels.
Published = dict[str, dict[str, dict[str, list[str]]]]
TORCH_MATRIX = "torch's matrix"


def releases_on(index: str, package: str) -> dict[str, dict[str, list[str]]]:
    """Return the final releases with a wheel that is not yanked."""
    found: dict[str, dict[str, set[str]]] = {}
    for file in files_on(index, package):
        _, version, _, tags = parse_wheel_filename(file["filename"])
        allowed = [python for python in PYTHONS if satisfies(python, file.get("requires-python") or "")]
        for target, pattern in TARGETS.items():
            fitting = [tag for tag in tags if re.search(f"^any$|{pattern}", tag.platform)]
            pythons = {python for python in allowed for tag in fitting if _serves(tag, python)}
            if pythons and not version.is_prerelease:
                found.setdefault(str(version), {}).setdefault(target, set()).update(pythons)
    return {
        version: {
            target: [min(pythons, key=release), max(pythons, key=release)]
            for target, pythons in sorted(found[version].items())
        }
        for version in sorted(found, key=release)
    }


def _serves(tag: Tag, python: str) -> bool:
    if not tag.interpreter.startswith("cp3"):
        return tag.interpreter == "py3"
    built_for = f"3.{tag.interpreter[3:]}"
    return python == built_for or (tag.abi == "abi3" and release(python) > release(built_for))


def torch_matrices(repository: str) -> dict[str, dict[str, list[str]]]:
    with tempfile.TemporaryDirectory() as clone:

        def git(*words: str) -> str:
            return subprocess.check_output(["git", *words], text=True)

        git("clone", "--quiet", "--bare", "--filter=blob:none", repository, clone)
        branches = re.findall(r"(?m) release/(2\.\d+)$", git("-C", clone, "branch"))
        return {
            series: labels_in(git("-C", clone, "show", f"release/{series}:{MATRIX}"))
            for series in sorted(branches, key=release)
        }


def labels_in(matrix: str) -> dict[str, list[str]]:
    """Return a matrix's labels. On a release's branch `test` is that release; `release` may be older."""

    def listed(name: str) -> list[str]:
        assignment = re.search(rf"(?ms)^{name}(?:_DICT)?(?:: \S+)? = (\[.*?\]|\{{.*?^\}})", matrix)
        value = ast.literal_eval(assignment[1]) if assignment else []
        cudas = value["test"] if isinstance(value, dict) else value
        return ["cu" + cuda.partition("-")[0].replace(".", "") for cuda in cudas]

    labels = listed("CUDA_ARCHES")
    return {
        "linux aarch64": listed("CUDA_AARCH64_ARCHES") or re.findall(r'CUDA_AARCH64: "(cu\d+)"', matrix),
        "linux x86_64": labels,
        "win32 x86_64": [label for label in labels if label not in listed("CUDA_ARCHES_NO_WINDOWS")],
    }


def pip_rows(spec: FrameworkSpec) -> list[Build]:
    return [row for row in spec.builds if row.manager == "pip"]


def package_of(row: Build) -> str:
    name = written_name(row.install[0])
    return PLUG_INS.get(name, name).format(major=major_of(row.cuda))


def targets_of(row: Build, spec: FrameworkSpec) -> Iterator[str]:
    for target in TARGETS:
        platform, machine = target.split()
        is_offered = load_cuda_tables(platform).framework(spec.name).builds
        if (
            is_offered
            and platform in (row.platforms or [platform])
            and machine in (row.machines or [machine])
        ):
            yield target


def pythons_of(row: Build, version: str, target: str, published: Published) -> list[str]:
    """Return the Pythons for which the row finds a wheel. A series with no matrix is taken on trust."""
    releases = published[package_of(row)]
    if "<=" in row.install[0] or written_name(row.install[0]) in PLUG_INS:
        earlier = [other for other in releases if release(other) <= release(version)]
        in_reach = earlier if "<=" in row.install[0] else _same_series(version, earlier)
        version = in_reach[-1] if in_reach else version
    matrix = published[TORCH_MATRIX].get(minor_series(version))
    if row.index and matrix and row.index.rpartition("/")[2] not in matrix[target]:
        return []
    ends = releases.get(version, {}).get(target)
    return PYTHONS[PYTHONS.index(ends[0]) : PYTHONS.index(ends[1]) + 1] if ends else []


def _same_series(version: str, others: list[str]) -> list[str]:
    return [other for other in others if minor_series(other) == minor_series(version)]


def packages_of(spec: FrameworkSpec) -> set[str]:
    """Return the row's packages. `available` may be asked about a release of the one without CUDA."""
    own = {spec.name, f"{spec.name}-cpu"} & set(spec.packages) if spec.builds or spec.pairs else set()
    return own | {package_of(row) for row in pip_rows(spec)}


def faults(spec: FrameworkSpec, published: Published) -> Iterator[str]:
    for row in pip_rows(spec):
        for target in targets_of(row, spec):
            installable = {
                version
                for package in packages_of(spec)
                for version, targets in published[package].items()
                if target in targets and satisfies(version, row.available)
            }
            for version in sorted({*row.versions, *installable}, key=release):
                request = f"{row.install[0].format(version=version)} for {target}"
                pythons = pythons_of(row, version, target, published)
                lacking = [
                    python for python in PYTHONS if python not in pythons and spec.runs_on(version, python)
                ]
                if not pythons:
                    yield f"{request} does not exist"
                elif version in row.versions and lacking:
                    yield f"{request} has no wheel for Python {', '.join(lacking)}, which `pythons` allows"
    for series in spec.pairs.values():
        if not any(satisfies(version, f"=={series}") for version in published[spec.name]):
            yield f"{spec.name}=={series} does not exist"


def releases_without_a_row(spec: FrameworkSpec, published: Published) -> Iterator[str]:
    for package in sorted({package_of(row) for row in pip_rows(spec)}):
        newest = max(published[package], key=release)
        if not any(satisfies(newest, row.available) for row in pip_rows(spec)):
            yield f"{package} {newest}"


def refreshed(spec: FrameworkSpec, published: Published) -> FrameworkSpec:
    def serves(row: Build, version: str) -> set[tuple[str, str]]:
        targets = targets_of(row, spec)
        return {
            (target, python) for target in targets for python in pythons_of(row, version, target, published)
        }

    def newest(row: Build, old: str) -> str:
        """Return the newest release that serves all that the old one does, which may be a Python's last."""
        series = _same_series(old, list(published[package_of(row)]))
        usable = [other for other in series if satisfies(other, row.available) and serves(row, other)]
        return max(
            (other for other in usable if serves(row, other) >= serves(row, old)), key=release, default=old
        )

    rows = [
        replace(row, versions=tuple(newest(row, old) for old in row.versions))
        if row.manager == "pip"
        else row
        for row in spec.builds
    ]
    return replace(spec, builds=tuple(rows))


def with_versions_of(spec: FrameworkSpec, text: str) -> str:
    """Return the file's text with only its version lists changed, so that comments and layout stay."""
    nodes = next(value for key, value in yaml.compose(text).value if key.value == "builds").value
    for row, node in reversed(list(zip(spec.builds, nodes, strict=True))):
        for place in (value for key, value in node.value if key.value == "versions"):
            text = (
                f"{text[: place.start_mark.index]}[{', '.join(row.versions)}]{text[place.end_mark.index :]}"
            )
    return text


def write_record(published: Published) -> None:
    """Write a line for each release, so that a refresh gives a readable diff."""
    sections = []
    for name, releases in sorted(published.items()):
        lines = [f"  {json.dumps(version)}: {json.dumps(targets)}" for version, targets in releases.items()]
        sections.append(f" {json.dumps(name)}: {{\n" + ",\n".join(lines) + "\n }")
    RECORD.write_text("{\n" + ",\n".join(sections) + "\n}\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index-url", default=os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple"))
    parser.add_argument("--test-infra", default="https://github.com/pytorch/test-infra", help="or a clone")
    arguments = parser.parse_args()
    specs = load_cuda_tables("linux").frameworks
    packages = {package for spec in specs for package in packages_of(spec)}
    published = {package: releases_on(arguments.index_url, package) for package in packages}
    published[TORCH_MATRIX] = torch_matrices(arguments.test_infra)
    write_record(published)
    specs = [refreshed(spec, published) for spec in specs]
    found = [fault for spec in specs for fault in faults(spec, published)]
    for spec in filter(pip_rows, specs):
        for folder, is_makers in (("frameworks", False), ("sources", True)):
            path = ROOT / f"rules/{folder}/{spec.name}.yaml"
            if rows := tuple(row for row in spec.builds if bool(row.index) == is_makers):
                path.write_text(with_versions_of(replace(spec, builds=rows), path.read_text()))
        for name in releases_without_a_row(spec, published):
            print(f"Note: no row covers {name}")
    unchecked = {minor_series(version) for version in published["torch"] if major_of(version) == 2}
    for series in sorted(unchecked - set(published[TORCH_MATRIX]), key=release):
        print(f"Note: torch {series} has no matrix, so its rows for PyTorch's index are not checked")
    print("\n".join(found) or "Every row names only what is published.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
