"""The install parses `rules/`, and that must never hide an edit."""

import json
import zlib

import pytest
import yaml

from cudadoctor.catalog import built_in, user_rules

CONTENT = b"cuda: 12.10\n"


@pytest.fixture
def rules(tmp_path, monkeypatch):
    (tmp_path / "parsed.json").write_text(json.dumps({zlib.crc32(CONTENT): {"parsed": "at install"}}))
    monkeypatch.setattr(built_in, "BUILT_IN", tmp_path)
    built_in._parsed_at_install.cache_clear()
    yield tmp_path
    built_in._parsed_at_install.cache_clear()


def test_an_unchanged_file_is_not_parsed_again(rules):
    (rules / "table.yaml").write_bytes(CONTENT)
    assert built_in.read_built_in(rules / "table.yaml") == {"parsed": "at install"}


def test_an_edit_counts_at_once(rules):
    (rules / "table.yaml").write_bytes(b"cuda: 12.20\n")
    assert built_in.read_built_in(rules / "table.yaml") == {"cuda": "12.20"}


def test_a_checkout_that_was_never_built_works(rules):
    (rules / "parsed.json").unlink()
    (rules / "table.yaml").write_bytes(CONTENT)
    assert built_in.read_built_in(rules / "table.yaml") == {"cuda": "12.10"}


@pytest.mark.parametrize("folder", ["checks", "cuda", "frameworks", "sources"])
def test_no_file_gives_a_key_twice(folder):
    """YAML would keep the last in silence. The reader of users' files refuses that."""
    for path in (built_in.BUILT_IN / folder).glob("*.yaml"):
        assert user_rules.content(yaml.compose(path.read_bytes(), yaml.CBaseLoader), path)
