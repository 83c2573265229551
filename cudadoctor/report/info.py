"""The report of `info`, as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.survey import ComponentInfo, InfoResult, Winner
from cudadoctor.report.summary import origin
from cudadoctor.report.terminal import Line, Span, wrapped

Row = tuple[str, Span]
_COLUMN = 22
_ABSENT = ("none", "dim")
_UNKNOWN = ("unknown", "dim")


def info_lines(info: InfoResult) -> Iterator[Line]:
    sections: dict[str, Iterable[Row]] = {
        "System": _system(info),
        "Driver and GPUs": _driver(info),
        "Toolkits": _toolkits(info),
        "Frameworks": _frameworks(info),
        "Libraries and tools": _components(info),
        "NVRTC": _nvrtcs(info),
        "As CuPy tells": [(item.name, _failed(item.error) or item.value or "") for item in info.cupy],
        "CUDA packages": [("", f"{package.label} ({package.manager})") for package in info.packages],
        "Variables": [("", f"{name}={value}") for name, value in info.variables.items()],
        "Incomplete": [("", gap) for gap in info.incomplete],
    }
    for title, rows in sections.items():
        yield from _section(title, rows)


def _section(title: str, rows: Iterable[Row]) -> Iterator[Line]:
    table = list(rows)
    column = _COLUMN if any(label for label, _ in table) else 0
    if table:
        yield []
        yield [(title, "bold")]
    for label, text in table:
        yield ["  ", (f"{label} ".ljust(column) if column else "", "cyan"), text]


def _system(info: InfoResult) -> Iterator[Row]:
    yield "OS", info.os
    yield "Python", info.python
    yield from ((name, version or _ABSENT) for name, version in info.python_packages.items())
    yield "platform", info.platform or _ABSENT


def _driver(info: InfoResult) -> Iterator[Row]:
    yield "driver version", info.driver_version or _UNKNOWN
    yield "driver's CUDA", info.driver_cuda or _UNKNOWN
    yield "driver library", info.driver_path or _ABSENT
    if error := _failed(info.driver_error):
        yield "", error
    yield from ((f"GPU {gpu.index}", _gpu(gpu)) for gpu in info.gpus)
    if not info.gpus:
        yield "GPUs", _ABSENT


def _gpu(gpu: Gpu) -> str:
    capability = gpu.gfx or (gpu.capability and f"compute capability {gpu.capability}")
    parts = (
        gpu.name,
        capability,
        gpu.memory_mib and f"{gpu.memory_mib} MiB",
        gpu.pci_id and f"PCI {gpu.pci_id}",
    )
    return ", ".join(part for part in parts if part)


def _toolkits(info: InfoResult) -> Iterator[Row]:
    yield "CUDA root", info.cuda_root or _ABSENT
    yield "nvcc", info.nvcc or _ABSENT
    yield "include folders", ", ".join(info.include_folders) or _ABSENT
    for toolkit in info.toolkits:
        yield f"CUDA {toolkit.version or '(unknown)'}", f"{toolkit.root} ({toolkit.origin})"
    if info.platform == "ROCm" or info.rocm_root or info.hipcc or info.rocm_libraries:
        yield "ROCm root", info.rocm_root or _ABSENT
        yield "ROCm version", info.rocm_version or _UNKNOWN
        yield "hipcc", info.hipcc or _ABSENT
        yield from (("ROCm library", copy.label) for copy in info.rocm_libraries)


def _frameworks(info: InfoResult) -> Iterator[Row]:
    for framework in info.frameworks:
        built_for = f" ({framework.built_for})" if framework.built_for else ""
        yield framework.name, f"{framework.package.label}, {framework.backend} build{built_for}"


def _components(info: InfoResult) -> Iterator[Row]:
    for component in info.libraries:
        title = component.title.removeprefix("the ").removeprefix("a ")
        yield from _under(title, list(_copies(component)) or [_ABSENT])


def _copies(component: ComponentInfo) -> Iterator[Span]:
    for winner in component.winners:
        yield from _winner(winner)
    if component.missed_by:
        yield f"not found by {', '.join(component.missed_by)}", "bold red"
    verdict = "loses" if component.winners else "unused"
    for copy in component.losers:
        yield f"{verdict}: {copy.path} ({origin(copy)})", "dim"


def _winner(winner: Winner) -> Iterator[Span]:
    copy = winner.copy
    yield f"{winner.reported or copy.version or 'version unknown'}  {copy.path}"
    through = f", through {copy.variable}" if copy.variable else ""
    yield (f"  {origin(copy)}; found by {', '.join(winner.users)}{through}", "dim")
    if error := _failed(winner.error):
        yield error


def _nvrtcs(info: InfoResult) -> Iterator[Row]:
    for nvrtc in info.nvrtc:
        yield "library", nvrtc.path
        if nvrtc.architectures:
            targets = " ".join(f"sm_{number}" for number in nvrtc.architectures)
            yield from _under("compiles for", wrapped(targets, _COLUMN + 2))
        if nvrtc.bindings:
            lacks = f"{', '.join(nvrtc.lacks) or 'none'} (of those in cuda-bindings {nvrtc.bindings})"
            yield from _under("calls that it lacks", wrapped(lacks, _COLUMN + 2))
        if error := _failed(nvrtc.error):
            yield "", error


def _under(label: str, texts: Iterable[Span]) -> Iterator[Row]:
    """Yield rows of which only the first shows the label."""
    for text in texts:
        yield label, text
        label = ""


def _failed(error: str | None) -> Span | None:
    return (f"error: {error.splitlines()[0]}", "red") if error else None
