"""A snapshot from Windows reads the same on any machine. Here it is a Linux one, rewritten."""

import json
import re

import pytest
from support.environments import doctor
from support.snapshots import stored_text

SITE = r"C:\My Work\env\Lib\site-packages"
FOLDER = rf"{SITE}\nvidia\cublas\bin"
PATH = r"C:\My Work\env\Scripts;C:\Windows\System32"
REWRITES = {
    "/srv/env/lib/python3.12/site-packages": "C:/My Work/env/Lib/site-packages",
    "/srv/env/bin/python": "C:/My Work/env/Scripts/python.exe",
    "/srv/env": "C:/My Work/env",
    "/opt/": "C:/opt/",
    "nvidia/cublas/lib": "nvidia/cublas/bin",
    "libcublasLt.so.12": "cublasLt64_12.dll",
    "libcublas.so.12": "cublas64_12.dll",
    "libcublas.so.13": "cublas64_13.dll",
    '"libcublas"': '"cublas64"',
    "LD_LIBRARY_PATH": "PATH",
}


def on_windows():
    """CTranslate2, whose cuBLAS is installed in a folder that is not on PATH."""
    text = stored_text("ctranslate2-off-the-path")
    for old, new in REWRITES.items():
        text = text.replace(old, new)
    document = json.loads(re.sub(r'"C:/[^"]*"', lambda match: match[0].replace("/", r"\\"), text))
    facts = document["facts"]
    facts["environment"]["platform"] = "win32"
    facts["host"] = {"system": "Windows"}
    facts["variables"] = {"PATH": PATH}
    return document


def save(document, path):
    path.write_text(json.dumps(document))
    return path


def output(*words):
    result = doctor(*words, COLUMNS=110)
    assert result.stderr == ""
    return result.stdout


@pytest.fixture
def file(tmp_path):
    return save(on_windows(), tmp_path / "windows.json")


def test_check_shortens_its_paths(file):
    assert doctor("check", "--from", file, "--format", "json").rules == ["library-unreachable"]
    assert r"cublas64_12.dll  is nvidia\cublas\bin\cublas64_12.dll" in output("check", "--from", file)


def test_the_automatic_step_stays_automatic(file):
    [step] = doctor("fix", "--dry-run", "--from", file, "--format", "json").json["steps"]
    assert step["safety"] == "safe"
    assert step["variable"] == {"action": "prepend", "name": "PATH", "value": FOLDER}
    script = output("fix", "--dry-run", "--from", file, "--format", "shell")
    assert f'set "PATH={FOLDER};%PATH%"' in script


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_dll_to_which_no_variable_leads_is_loaded_by_its_path(tmp_path, is_installed):
    document = on_windows()
    need = document["facts"]["frameworks"][0]["needs"][0]
    need |= {"path_variable": None} | ({} if is_installed else {"installed": None, "others": []})
    file = save(document, tmp_path / "s.json")
    *installs, last = doctor("fix", "--dry-run", "--from", file, "--format", "json").descriptions
    assert last == f"Have Python load cublas64_12.dll from {FOLDER} before it imports ctranslate2"
    assert len(installs) == (not is_installed)


@pytest.mark.parametrize("words", [["fix", "--dry-run"], ["check"]])
def test_commands_are_quoted_for_windows(tmp_path, words):
    """In a project the command is the user's to run, so `check` shows it too."""
    document = on_windows()
    document["facts"]["environment"]["project"] = {"tool": "uv", "folder": r"C:\My Work"}
    document["facts"]["frameworks"][0]["needs"][0] |= {"installed": None, "others": []}
    shown = output(*words, "--from", save(document, tmp_path / "s.json"))
    assert re.search(
        r'uv add --project "C:\\My Work" --frozen "cuda-toolkit\[cublas\]==[\d.*]+; .*"$', shown, re.MULTILINE
    )


def test_info_shortens_its_paths_and_names_windows_driver(tmp_path):
    document = on_windows()
    document["facts"]["build"] = False
    shown = output("info", "--from", save(document, tmp_path / "s.json"))
    assert r"  site-packages\nvidia\cublas\bin\cublas64_12.dll" in shown
    assert "nvcuda.dll is not found" in shown and "libcuda" not in shown


@pytest.mark.parametrize("name", ["cublas", "cublas64_12.dll", rf"{FOLDER}\cublas64_12.dll"])
def test_why_shows_a_files_name_under_its_folder(file, name):
    shown = output("why", name, "--from", file)
    assert "ctranslate2 4.9.4 needs cublas64_12.dll" in shown
    assert re.search(r"  site-packages\\nvidia\\cublas\\bin\n +wins +cublas64_12\.dll ", shown)


def test_diff_sees_through_the_folder_and_names_windows_files(file, tmp_path):
    moved = json.loads(json.dumps(on_windows()).replace("My Work", "Other"))
    assert "are equal" in output("diff", file, save(moved, tmp_path / "moved.json"))

    driver = {"name": "nvcuda.dll", "copy": {"path": r"C:\Windows\System32\nvcuda.dll"}, "kind": "real"}
    part = {"name": "cudnn_ops64_9.dll", "title": "cuDNN", "severity": "info"}
    moved["facts"]["driver"]["library"] = driver
    moved["facts"]["frameworks"][0]["needs"].append(part)
    _, other = doctor("diff", file, save(moved, tmp_path / "moved.json"), "--format", "json").json["groups"]
    assert [one["name"] for one in other["differences"]] == ["nvcuda.dll", "ctranslate2: cudnn_ops64"]
