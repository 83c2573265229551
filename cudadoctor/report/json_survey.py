"""The JSON of `info`, `why` and `diff`. As in json_output.py, each key is spelt out."""

from __future__ import annotations

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.survey.answers import (
    Comparison,
    ComponentInfo,
    Difference,
    FrameworkInfo,
    Group,
    InfoResult,
    LookupResult,
    SearchedDir,
    WhyResult,
    Winner,
)
from cudadoctor.model.survey.records import CupyDetail, Nvrtc
from cudadoctor.model.survey.symbols import Counterpart, Exporter, Symbol, SymbolUser
from cudadoctor.report.json_output import SCHEMA, Document


def info_document(info: InfoResult) -> Document:
    return {
        "schema": SCHEMA,
        "environment": info.environment,
        "os": info.os,
        "python": info.python,
        "python_packages": info.python_packages,
        "platform": info.platform,
        "driver_version": info.driver_version,
        "driver_cuda": info.driver_cuda,
        "driver_path": info.driver_path,
        "driver_error": info.driver_error,
        "gpus": [_gpu(gpu) for gpu in info.gpus],
        "cuda_root": info.cuda_root,
        "nvcc": info.nvcc,
        "include_folders": info.include_folders,
        "toolkits": [_toolkit(toolkit) for toolkit in info.toolkits],
        "rocm_root": info.rocm_root,
        "rocm_version": info.rocm_version,
        "hipcc": info.hipcc,
        "rocm_libraries": [_file(copy) for copy in info.rocm_libraries],
        "frameworks": [_framework(framework) for framework in info.frameworks],
        "libraries": [_component(component) for component in info.libraries],
        "nvrtc": [_nvrtc(nvrtc) for nvrtc in info.nvrtc],
        "cupy": [_cupy_detail(detail) for detail in info.cupy],
        "packages": [_package(package) for package in info.packages],
        "variables": info.variables,
        "incomplete": info.incomplete,
    }


def why_document(answer: WhyResult) -> Document:
    return {
        "schema": SCHEMA,
        "kind": "file",
        "title": answer.title,
        "searches": [_search(search) for search in answer.searches],
        "copies": [_file(copy) for copy in answer.copies],
        "unsearched": answer.unsearched,
    }


def symbol_document(symbol: Symbol) -> Document:
    return {
        "schema": SCHEMA,
        "kind": "symbol",
        "name": symbol.name,
        "library": symbol.library,
        "exporters": [_exporter(exporter) for exporter in symbol.exporters],
        "users": [_symbol_user(user) for user in symbol.users],
        "hip": symbol.hip and _counterpart(symbol.hip),
        "nearest": symbol.nearest,
    }


def comparison_document(comparison: Comparison) -> Document:
    return {
        "schema": SCHEMA,
        "groups": [_group(group) for group in comparison.groups],
        "unreadable": comparison.unreadable,
    }


def _file(copy: LocatedFile) -> Document:
    return {
        "path": copy.path,
        "version": copy.version,
        "cuda_major": copy.cuda_major,
        "owner": copy.owner and _package(copy.owner),
        "via": copy.via,
        "variable": copy.variable,
    }


def _package(package: Package) -> Document:
    return {
        "name": package.name,
        "version": package.version,
        "manager": package.manager,
        "location": package.location,
    }


def _gpu(gpu: Gpu) -> Document:
    return {
        "index": gpu.index,
        "name": gpu.name,
        "capability": gpu.capability,
        "gfx": gpu.gfx,
        "memory_mib": gpu.memory_mib,
        "pci_id": gpu.pci_id,
    }


def _toolkit(toolkit: Toolkit) -> Document:
    return {"root": toolkit.root, "origin": toolkit.origin, "version": toolkit.version, "nvcc": toolkit.nvcc}


def _framework(framework: FrameworkInfo) -> Document:
    return {
        "name": framework.name,
        "package": _package(framework.package),
        "backend": framework.backend,
        "built_for": framework.built_for,
    }


def _component(component: ComponentInfo) -> Document:
    return {
        "name": component.name,
        "title": component.title,
        "winners": [_winner(winner) for winner in component.winners],
        "losers": [_file(copy) for copy in component.losers],
        "missed_by": component.missed_by,
    }


def _winner(winner: Winner) -> Document:
    return {
        "copy": _file(winner.copy),
        "users": winner.users,
        "reported": winner.reported,
        "error": winner.error,
    }


def _nvrtc(nvrtc: Nvrtc) -> Document:
    return {
        "path": nvrtc.path,
        "architectures": nvrtc.architectures,
        "lacks": nvrtc.lacks,
        "bindings": nvrtc.bindings,
        "error": nvrtc.error,
    }


def _cupy_detail(detail: CupyDetail) -> Document:
    return {"name": detail.name, "value": detail.value, "error": detail.error}


def _search(search: LookupResult) -> Document:
    return {
        "who": search.who,
        "label": search.label,
        "needed": search.needed,
        "file": search.file,
        "purpose": search.purpose,
        "needed_by": search.needed_by,
        "winner": search.winner and _file(search.winner),
        "stops": [_searched_dir(place) for place in search.places],
        "remarks": search.remarks,
    }


def _searched_dir(place: SearchedDir) -> Document:
    return {
        "via": place.via,
        "folder": place.folder,
        "variable": place.variable,
        "copies": [_file(copy) for copy in place.copies],
        "winner": place.winner,
    }


def _exporter(exporter: Exporter) -> Document:
    return {"copy": _file(exporter.copy), "exports": exporter.exports, "versions": exporter.versions}


def _symbol_user(user: SymbolUser) -> Document:
    return {
        "who": user.who,
        "binaries": user.binaries,
        "version": user.version,
        "loads": user.loads and _file(user.loads),
        "gets": user.gets,
    }


def _counterpart(hip: Counterpart) -> Document:
    return {
        "name": hip.name,
        "library": hip.library,
        "exporters": [_exporter(exporter) for exporter in hip.exporters],
    }


def _group(group: Group) -> Document:
    return {
        "snapshots": group.snapshots,
        "status": group.status,
        "differences": [_difference(difference) for difference in group.differences],
    }


def _difference(difference: Difference) -> Document:
    return {
        "topic": difference.topic,
        "name": difference.name,
        "matters": difference.matters,
        "baseline": difference.baseline,
        "value": difference.value,
    }
