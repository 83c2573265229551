"""Everything that discovery found. Diagnosis and planning read nothing else, so a snapshot replays.

A snapshot stores these records under their fields' names. A new field therefore needs a default, and a
renamed one needs a new schema.
"""

from __future__ import annotations

from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment, SameEntries
from cudadoctor.model.facts.frameworks import Framework, Hidden, TestStep
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.libraries import Toolkit
from cudadoctor.model.facts.listed import ListedRequirement
from cudadoctor.model.facts.packages import Damage, InstallRun, Manager, Overlap, Package
from cudadoctor.model.facts.toolchains import Purpose, Toolchain
from cudadoctor.model.values import Record

KERNEL_TEST = "kernel test"


class KernelTest(Record, frozen=True):
    """The compile-and-run test, with the compilers of these frameworks."""

    frameworks: tuple[str, ...]
    steps: tuple[TestStep, ...]


class Gap(Record, frozen=True):
    """A whole probe or package list that could not be had."""

    message: str
    live_test: str | None = None  # the framework whose test broke off, or KERNEL_TEST

    @property
    def subject(self) -> str:
        """What is missing. It leaves out how a live test ended, which differs from run to run."""
        return self.live_test or self.message


class Facts(Record, frozen=True):
    environment: Environment
    host: Host
    driver: Driver
    build: bool = False  # the GPU is elsewhere
    quick: bool = False
    variables: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    packages: tuple[Package, ...] = ()
    toolkits: tuple[Toolkit, ...] = ()
    frameworks: tuple[Framework, ...] = ()
    damage: tuple[Damage, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    kernel_tests: tuple[KernelTest, ...] = ()
    hidden: tuple[Hidden, ...] = ()
    check_for: tuple[str, ...] = ()  # the frameworks that --for names
    gaps: tuple[Gap, ...] = ()
    same_entries: tuple[SameEntries, ...] = ()
    lock: bool = False  # they come from the lock file that the environment's prefix names
    purposes: tuple[Purpose, ...] = ()  # what else --for names
    toolchains: tuple[Toolchain, ...] = ()
    install_runs: tuple[InstallRun, ...] = ()  # the earliest first; none where the times prove nothing
    listed: tuple[ListedRequirement, ...] = ()  # what its application and the plug-ins require

    @property
    def gpu_expected(self) -> bool:
        nvml = self.driver.nvml
        return bool(self.build or self.driver.gpus or self.host.has_gpu or (nvml and nvml.gpus))

    @property
    def amd_only(self) -> bool:
        return self.driver.amd_only if self.build else self.host.amd_only

    def framework(self, name: str | None) -> Framework | None:
        return next((framework for framework in self.frameworks if framework.name == name), None)

    def package(self, name: str | None, manager: Manager | None = None) -> Package | None:
        for package in self.packages:
            if package.name == name and manager in (None, package.manager):
                return package
        return None
