"""Indexes that are dead, that refuse, or that need a keyring or a certificate."""

import base64
import contextlib
import functools
import shutil
import socket
import ssl
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from repair_harness import fingerprint, make_venv, packages, run
from support.environments import doctor
from support.indexes import publish, serving

from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.repair.index import Resolver

KEYRING = """from types import SimpleNamespace
def get_credential(service, user):
    return SimpleNamespace(username="bob", password="p@ss") if "127.0.0.1" in service else None
"""


class Guarded(SimpleHTTPRequestHandler):
    def do_GET(self):
        is_bob = self.headers["Authorization"] == f"Basic {base64.b64encode(b'bob:p@ss').decode()}"
        return super().do_GET() if is_bob or not self.server.refusal else self.send_error(self.server.refusal)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def guarded(folder, refusal=None, certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Guarded, directory=folder)) as server:
        server.refusal = refusal
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def _impatient(monkeypatch, _own_settings):
    for name, value in {"PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def dead():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture
def private(tmp_path):
    """An index on which the two newest releases of toydep break toy-gpu."""
    folder = tmp_path / "private"
    release = functools.partial(publish, folder, offers=("metadata", "hash"))
    release("toydep", "1.0", {"toydep/__init__.py": "old = 1"}, uploaded="2024-01-01")
    release("toydep", "2.0", uploaded="2025-01-01")
    release("toydep", "3.0", uploaded="2026-01-01")
    code = {"toy_gpu/__init__.py": "from toydep import old"}
    release("toy-gpu", "1.0", code, ["toydep"], uploaded="2024-02-01")
    return folder


@pytest.fixture
def pip_patient(tmp_path):
    return make_venv(tmp_path / "env", "pip", separate=True)


def releases_of_toydep(patient):
    """As uv lists them, since pip's own resolver, which stands in where uv fails, lists none."""
    with lock_environment(patient.prefix, lambda: None) as workspace:
        resolver = Resolver(patient.diagnosis().facts, workspace)
        resolver.resolve(packages("install", "toydep").packages)
        return [(release.version, release.uploaded.year) for release in resolver.releases(["toydep<3"], None)]


def test_the_search_goes_on_past_a_dead_extra_index(pip_patient, private, dead, monkeypatch):
    with serving(private) as server:
        monkeypatch.setenv("PIP_INDEX_URL", server.address)
        pip_patient.install("toy-gpu")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{dead}/Zq8S3CRET4F7hK2m/simple")
        result = doctor("fix", "--env", pip_patient.prefix, "--build", "--yes")
    assert result.returncode == 0, result.stdout
    assert "Rehearsing toydep==1.0" in result.stderr and "S3CRET" not in result.stdout + result.stderr
    assert pip_patient.versions() == {"toy-gpu": "1.0", "toydep": "1.0"}


@pytest.mark.parametrize("setting", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"])
def test_releases_are_listed_by_date_past_any_dead_source(pip_patient, private, dead, monkeypatch, setting):
    with guarded(private) as live:
        monkeypatch.setenv("PIP_INDEX_URL", live)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", live)
        monkeypatch.setenv(setting, dead.replace("//", "//bob:pw@") + "/simple/")
        assert releases_of_toydep(pip_patient) == [("2.0", 2025)]


def test_a_makers_build_is_had_past_dead_and_refusing_extras(
    pip_patient, indexes, private, dead, monkeypatch
):
    with guarded(private, 401) as refusing:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{dead} {refusing}")
        outcome = pip_patient.fix(packages("install", "engine", index=indexes[1]))
    assert pip_patient.versions().get("engine") == "1.0+cu126", outcome.reason


def test_where_uv_itself_stops_at_a_dead_index_nothing_is_applied(uv_patient, dead, monkeypatch):
    before = fingerprint(uv_patient.prefix)
    monkeypatch.setenv("UV_INDEX", dead)
    reason = uv_patient.fix(packages("install", "blas")).reason
    assert "could not be asked" in reason and dead in reason
    assert fingerprint(uv_patient.prefix) == before


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_is_told_as_one(patient, private, monkeypatch, status):
    with guarded(private, status) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        monkeypatch.setenv("UV_DEFAULT_INDEX", address)
        reason = patient.fix(packages("install", "toydep")).reason
        result = doctor("resolve", "toydep", "--env", patient.prefix, "--driver", "580")
    assert reason.startswith(f"The index could not be asked. {address} refused access ({status}")
    assert result.returncode == 2 and f"{address} refused access ({status}" in result.stderr
    assert not result.stdout


def test_a_refusal_is_told_where_another_index_has_older_releases(pip_patient, indexes, private, monkeypatch):
    with guarded(private, 401) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", indexes[0])
        assert f"{address} refused access (401" in pip_patient.fix(packages("install", "blas>1")).reason
        assert pip_patient.fix(packages("install", "blas")).state == "repaired"


def test_resolve_names_a_refusal_where_the_other_index_has_nothing_that_fits(
    pip_patient, private, monkeypatch
):
    publish(private, "cupy-cuda13x", "14.0.1")
    with guarded(private, 401) as address:
        monkeypatch.setenv("PIP_INDEX_URL", private.as_uri())
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", address)
        result = doctor("resolve", "cupy-cuda13x", "--env", pip_patient.prefix, "--driver", "535")
    assert result.returncode == 2 and f"{address} refused access (401" in result.stderr


@pytest.mark.parametrize("provider", ["", "import"])
def test_pips_keyring_gives_the_password(pip_patient, private, tmp_path, monkeypatch, provider):
    publish(tmp_path / "tools", "keyring", "1.0", {"keyring/__init__.py": KEYRING})
    pip_patient.install("--index-url", (tmp_path / "tools").as_uri(), "keyring")
    with guarded(private, 401) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        monkeypatch.setenv("PIP_KEYRING_PROVIDER", provider)
        assert releases_of_toydep(pip_patient) == [("2.0", 2025)]
        outcome = pip_patient.fix(packages("install", "toydep"))
    assert pip_patient.versions().get("toydep") == "3.0", outcome.reason


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize(("setting", "path"), [("REQUESTS_CA_BUNDLE", "ca/ca.pem"), ("PIP_CERT", "ca")])
def test_pips_certificates_are_trusted(pip_patient, private, tmp_path, monkeypatch, setting, path):
    (tmp_path / "ca").mkdir()
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-days", "2"]
    run(*new, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca/ca.pem")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    run(
        *new,
        "-subj",
        "/CN=s",
        "-keyout",
        "s.key",
        "-out",
        "s.pem",
        "-CA",
        "ca/ca.pem",
        "-CAkey",
        "ca.key",
        *leaf,
    )
    run("openssl", "rehash", "ca")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(setting, str(tmp_path / path))
    with guarded(private, certificate=("s.pem", "s.key")) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert releases_of_toydep(pip_patient) == [("2.0", 2025)]
