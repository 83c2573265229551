"""Windows' rules for DLLs, on small PE files. These run anywhere."""

import os

import pytest
from pe_files import ARM64, dll

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.pe import exported_names, imported_names, read_pe
from cudadoctor.binaries.reader import binary_reader
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.discover.loader.windows import WindowsLoader
from cudadoctor.model.facts.environment import Environment

CUBLAS = "cublas64_12.dll"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "venv/Lib/site-packages"


@pytest.fixture
def loader(tmp_path, site):
    """For a venv made from `python`, with `toolkit` on PATH. It reads no folder until it is asked."""
    python = dll(tmp_path / "venv/Scripts/python.exe")
    (tmp_path / "venv/pyvenv.cfg").write_bytes(f"home = {tmp_path / 'python'}\r\n".encode())
    prefix = str(tmp_path / "venv")
    environment = Environment(prefix, python, "3.12", "venv", "", "win32", "x86_64", sys_path=(str(site),))
    variables = {"SYSTEMROOT": str(tmp_path / "Windows"), "PATH": f'"{tmp_path / "toolkit"}"'}
    return WindowsLoader(Patient(environment, variables), binary_reader("win32"))


def links_of(path, loader, *earlier):
    process = SimulatedProcess(loader)
    for file in (*earlier, path):
        process.open(file)
    return {link.name: link.path for link in process.links(path)}


def test_tables_are_read_and_api_sets_left_out(tmp_path):
    imports = {CUBLAS: ["cublasCreate_v2"], "api-ms-win-crt-heap-l1-1-0.dll": ["malloc"]}
    path = dll(tmp_path / "a.pyd", imports, ["PyInit_a"], section=b".nv_fatb")
    assert read_pe(path).needed == (CUBLAS,)
    assert fatbin.SECTION in read_pe(path).sections
    assert imported_names(path) == imports
    assert exported_names(path) == {"PyInit_a"}


def test_more_exports_than_pefile_lists(tmp_path):
    names = {f"name{number}" for number in range(9000)}
    assert exported_names(dll(tmp_path / "a.dll", exports=names)) == names


def test_a_file_cut_anywhere_is_never_complete(tmp_path):
    path = dll(tmp_path / "a.dll", [CUBLAS])
    for size in range(os.path.getsize(path) - 1, -1, -31):
        os.truncate(path, size)
        assert not (read_pe(path) and read_pe(path).complete), size
        assert exported_names(path) <= {"start", "star", "sta", "st", "s"}


def test_an_extension_ignores_path_but_loadlibrary_does_not(tmp_path, site, loader):
    on_path = dll(tmp_path / "toolkit" / CUBLAS)
    assert links_of(dll(site / "pkg/_a.pyd", [CUBLAS]), loader) == {CUBLAS: None}
    assert loader.find(CUBLAS) == on_path
    assert loader.place_of(on_path, None).variable == "PATH"


def test_system32_beats_path(tmp_path, loader):
    dll(tmp_path / "toolkit" / CUBLAS)
    stray = dll(tmp_path / "Windows/System32" / CUBLAS)
    assert loader.find(CUBLAS) == stray


@pytest.mark.parametrize(
    "folder",
    [
        "venv/Lib/site-packages/pkg/sub",
        "venv/Lib/site-packages/pkg/lib",
        "venv/Lib/site-packages/pkg.libs",
        "python",
        "python/Library/bin",
        "Windows/System32",
    ],
)
def test_an_import_is_found_in_any_letter_case(tmp_path, site, loader, folder):
    library = dll(tmp_path / folder / CUBLAS)
    assert links_of(dll(site / "pkg/sub/_a.pyd", [CUBLAS.upper()]), loader) == {CUBLAS.upper(): library}


def test_what_is_loaded_first_wins(site, loader):
    dll(site / "pkg" / CUBLAS)
    first = dll(site / "other" / CUBLAS)
    assert links_of(dll(site / "pkg/_a.pyd", [CUBLAS.upper()]), loader, first) == {CUBLAS.upper(): first}


def test_a_dll_for_another_machine_is_passed_over(tmp_path, loader):
    dll(tmp_path / "python" / CUBLAS, machine=ARM64)
    native = dll(tmp_path / "toolkit" / CUBLAS)
    assert loader.find(CUBLAS) == native


def test_a_short_dll_stops_the_load(site, loader):
    short = dll(site / "pkg" / CUBLAS)
    os.truncate(short, 600)
    assert loader.trace([dll(site / "pkg/_a.pyd", [CUBLAS])]).refusal == (short, "cut short")


def test_a_missing_entry_point_is_named(site, loader):
    old = dll(site / "nvidia/nvjitlink/bin/nvJitLink_120_0.dll", exports=["__nvJitLinkCreate_12_1"])
    wanted = {"nvJitLink_120_0.dll": ["__nvJitLinkCreate_12_1", "__nvJitLinkCreate_12_4"]}
    sparse = dll(site / "nvidia/cusparse/bin/cusparse64_12.dll", wanted)
    assert loader.trace([old, sparse], bind=True).symbols == [(sparse, "__nvJitLinkCreate_12_4")]


def test_the_tables_for_windows_agree_with_themselves():
    tables = load_cuda_tables("win32")
    loads = [load for p in tables.frameworks if p.name != "jax" for load in p.loads]
    assert not [name for load in loads for name in load.names if ".so" in name]
    assert {load.search for load in loads} <= tables.searches.keys()
    for component in {tables.components[name].name for load in loads for name in load.components}:
        for name in tables.components[component].file_names(None):
            assert tables.component_of(name.replace("*", "1.dll")).name == component
            assert ".so" not in name
