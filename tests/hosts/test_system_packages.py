"""What only the system can supply is named as its package manager knows it."""

import pytest
from support.imports import LOAD, absent_library, add_gpu_package

from cudadoctor.report.steps import description


@pytest.mark.parametrize(
    ("manager", "library", "advice"),
    [
        ("apt-get", "libsox.so", "with: sudo apt-get install libsox-dev"),
        ("apt-get", "librare.so.3", "To learn its name, run: apt-file search librare.so.3"),
        ("dnf", "librare.so.3", "with: sudo dnf install 'librare.so.3()(64bit)'"),
        ("pacman", "librare.so.3", "Install the package that supplies librare.so.3."),
    ],
)
def test_a_missing_library(machine, env, manager, library, advice):
    machine.write(f"/usr/bin/{manager}")
    links = [absent_library(env, library)]
    add_gpu_package(env, "solver", LOAD + "load('libkernels.so')", libkernels={"links": links})
    (step,) = machine.healthy().check(env, quick=False).steps
    assert step.safety == "manual" and description(step).endswith(advice)
