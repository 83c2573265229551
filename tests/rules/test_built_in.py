"""The install parses `rules/`, and that must never hide an edit."""

import json
import zlib

import pytest
import yaml

from cudadoctor.catalog import user_rules
from cudadoctor.distributions import rule_files

CONTENT = b"cuda: 12.10\n"


@pytest.fixture
def rules(tmp_path, monkeypatch):
    (tmp_path / "parsed.json").write_text(json.dumps({zlib.crc32(CONTENT): {"parsed": "at install"}}))
    monkeypatch.setattr(rule_files, "BUILT_IN", tmp_path)
    rule_files._parsed_at_install.cache_clear()
    yield tmp_path
    rule_files._parsed_at_install.cache_clear()


def test_an_unchanged_file_is_not_parsed_again(rules):
    (rules / "table.yaml").write_bytes(CONTENT)
    assert rule_files.read_built_in(rules / "table.yaml") == {"parsed": "at install"}


def test_an_edit_counts_at_once(rules):
    (rules / "table.yaml").write_bytes(b"cuda: 12.20\n")
    assert rule_files.read_built_in(rules / "table.yaml") == {"cuda": "12.20"}


def test_a_checkout_that_was_never_built_works(rules):
    (rules / "parsed.json").unlink()
    (rules / "table.yaml").write_bytes(CONTENT)
    assert rule_files.read_built_in(rules / "table.yaml") == {"cuda": "12.10"}


@pytest.mark.parametrize("folder", ["applications", "checks", "cuda", "frameworks", "sources"])
def test_no_file_gives_a_key_twice(folder):
    """YAML would keep the last in silence. The reader of users' files refuses that."""
    for path in (rule_files.BUILT_IN / folder).glob("*.yaml"):
        assert user_rules.content(yaml.compose(path.read_bytes(), yaml.CBaseLoader), path)
