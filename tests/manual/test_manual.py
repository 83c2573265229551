"""The manual's examples are run, and what it names must exist.

A page's `console` blocks are one shell session in a folder whose .venv has a miniature torch. There,
`$ cat FILE` makes the file from the lines that follow, and `...` stands for any output.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path

import msgspec
import pytest
import typer
import yaml
from markdown_it import MarkdownIt
from support.environments import Venv, clean_variables, doctor
from support.frameworks import add_torch

from cudadoctor.cli.app import application
from cudadoctor.model.tables.frameworks import FrameworkSpec

ROOT = Path(__file__).parents[2]
PAGES = {
    path: MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
GENERATED = ("rule-names.md", "rule-reference.md")
WRITTEN = [page for page in PAGES if page.name not in GENERATED]
COMMAND_LINE = typer.main.get_command(application(""))
# The manual shows real wheels, whose missing symbol has another name than the miniature's.
IN_THE_MINIATURE = {"__nvJitLinkComplete_12_4": "__nvJitLinkCreate_12_4", " and 7 more": ""}
VARYING = r"Python 3\.\d+|[\d.]+ (s|kB|checks passed|skipped)\b"


def blocks(page, *languages):
    return [token.content for token in PAGES[page] if token.type == "fence" and token.info in languages]


def inline(page, kind):
    return [child for token in PAGES[page] for child in token.children or () if child.type == kind]


def examples(*languages):
    return [pytest.param(text, id=page.name) for page in WRITTEN for text in blocks(page, *languages)]


def commands(page):
    """The arguments of each `cudadoctor` command, in blocks and in sentences."""
    lines = "".join(blocks(page, "sh", "bat", "dockerfile")).splitlines()
    lines += re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")))
    lines += [code.content for code in inline(page, "code_inline")]
    for line in lines:
        for found in re.finditer(r"(?:^| )cudadoctor(?:\.pyz)?(?= ([^>]+))", line.partition(" # ")[0]):
            yield shlex.split(found[1])


def parse(words, command=COMMAND_LINE):
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    with command.make_context("cudadoctor", words) as context:
        if chosen := context.params.get("format"):
            assert chosen in next(each.help for each in command.params if each.name == "format")


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_each_command_parses(page):
    for words in commands(page):
        if len(words) == 1:  # a sentence may name a command without its arguments
            assert words[0] in (
                *COMMAND_LINE.commands,
                *(each.opts[0] for each in COMMAND_LINE.params),
                "--help",
            )
        elif words != ["COMMAND", "--help"]:
            parse(words)


@pytest.mark.parametrize("words", ["mend", "check --drivers 550", "fix --format github", "why --quick"])
def test_a_wrong_command_does_not_parse(words):
    with pytest.raises((KeyError, AssertionError, typer.BadParameter.__base__)):
        parse(words.split())


def pattern_of(shown):
    pieces = (re.escape(" ".join(re.sub(VARYING, "N", piece).split())) for piece in shown.split("\n...\n"))
    return ".*".join(pieces)


@pytest.mark.parametrize("page", [page for page in WRITTEN if blocks(page, "console")], ids=lambda p: p.name)
def test_the_shown_output_is_what_a_run_prints(page, tmp_path, old_toolkit):
    add_torch(Venv(tmp_path / ".venv"))
    session = "".join(blocks(page, "console"))
    for real, miniature in (IN_THE_MINIATURE | {"/opt/cuda-12.1": str(old_toolkit.parent)}).items():
        session = session.replace(real, miniature)
    # A CUDA_HOME with no toolkit ends the search before it finds this machine's own.
    variables = clean_variables(CUDA_HOME=tmp_path / ".venv", COLUMNS=200)
    for command, shown in re.findall(r"(?m)^\$ (.*)((?:\n(?!\$ ).*)*)", session):
        program, *words = shlex.split(command)
        if program == "export":
            variables.update(word.split("=", 1) for word in words)
        elif program == "cat":
            (tmp_path / words[0]).write_text(shown.lstrip("\n") + "\n", encoding="utf-8")
        else:
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
            printed = subprocess.run([program, *words], cwd=tmp_path, env=variables, **output).stdout
            flowing = " ".join(re.sub(VARYING, "N", printed).split())
            assert re.fullmatch(pattern_of(shown + "\n"), flowing), f"$ {command}\n{printed}"


@pytest.mark.parametrize("text", examples("python"))
def test_a_python_example_runs(text, working_torch, stand_in_driver):
    variables = clean_variables(LD_LIBRARY_PATH=stand_in_driver)
    # The caller's own Python has no torch, so the example is sent to one that has.
    text = text.replace("check()", f"check({str(working_torch.prefix)!r}, quick=True)")
    subprocess.run(["python", "-c", text], env=variables, check=True)


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_yaml_example_loads(text, tmp_path):
    document = yaml.safe_load(text)
    if "expect" in document:
        (tmp_path / "rule.yaml").write_text(text)
        result = doctor("rules", "test", tmp_path, "--format", "json")
        assert [example["got"] for example in result.json["examples"]] == ["fail", "pass"]
    elif "module" in document:
        msgspec.convert(document, FrameworkSpec)
    else:
        [offered] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        [hook] = document[0]["hooks"]
        assert hook["id"] == offered["id"]
        parse([*offered["entry"].split()[1:], *hook["args"]])


@pytest.mark.parametrize("text", examples("toml"))
def test_the_stored_settings_apply(text, tmp_path, torch_env):
    (tmp_path / "pyproject.toml").write_text(text)
    result = doctor("check", "--quick", "--env", torch_env.prefix, cwd=tmp_path, COLUMNS=200)
    assert all(part in result.stdout for part in ("target driver 550", "A100", "L4")), result.stderr


@pytest.mark.parametrize("text", examples("json"))
def test_an_agents_settings_name_a_command(text):
    parse(json.loads(text)["mcpServers"]["cudadoctor"]["args"])


def anchors(page):
    tokens = PAGES[page]
    titles = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for address in {link.attrs["href"] for link in inline(page, "link_open")}:
        file, _, anchor = address.partition("#")
        target = (page.parent / file).resolve() if file else page
        if "://" not in address:
            assert target.exists(), address
            assert not anchor or anchor in anchors(target), address


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_the_named_make_targets_and_modules_exist(page):
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].split()
    texts = [*(code.content for code in inline(page, "code_inline")), *blocks(page, "sh")]
    for text in texts:
        assert set(re.findall(r"(?m)^make ([\w-]+)", text)) <= set(targets), text
        if re.fullmatch(r"[a-z_]+/[a-z_/]+\.(py|yaml|toml)", text):
            assert (ROOT / text).exists() or (ROOT / "cudadoctor" / text).exists(), text


def test_the_code_names_only_pages_that_exist():
    folders = ("cudadoctor", "rules", "scripts", "examples", "benchmarks", "tests")
    files = [path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in (".py", ".yaml")]
    for path in files:
        for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md\b", path.read_text(encoding="utf-8")):
            assert (ROOT / name).exists(), f"{path} names {name}"
