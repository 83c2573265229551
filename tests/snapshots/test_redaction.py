import json

import msgspec
import pytest
from support.snapshots import stored_text

from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.survey import Snapshot
from cudadoctor.snapshots import load_snapshot, snapshot_text
from cudadoctor.snapshots.redaction import DIAGNOSIS_TEXT, FREE_TEXT, Identity, Redactor, redacted_diagnosis
from cudadoctor.workflows import check as workflow

ALICE = Identity(("alice",), ("/data/u/alice",), ("gpu17.lab.example", "gpu17"), ("hf_0123456789abcdef",))


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("/data/u/alice/env:/data/u/alice2/env", "/home/USER/env:/data/u/alice2/env"),
        ("/home/bob/a:/home/carol/a:/home/bob", "/home/USER2/a:/home/USER3/a:/home/USER2"),
        (r"C:\Users\bob\cuda", r"C:\Users\USER2\cuda"),
        ("/scratch/alice/alice-env/malice", "/scratch/USER/USER-env/malice"),
        ("gpu17.lab.example and gpu17:42 [0] NCCL WARN", "HOST and HOST:42 [0] NCCL WARN"),
        ("https://me:pw@pkgs.example/simple", "https://pkgs.example/simple"),
        ("https://conda.example/t/tk-123/main", "https://conda.example/t/****/main"),
        ("--api_key=abc --max_tokens=5 Bearer xyz", "--api_key=**** --max_tokens=5 Bearer ****"),
        ("bad login hf_0123456789abcdef.", "bad login ****."),
        ("/usr/local/cuda/home/lib", "/usr/local/cuda/home/lib"),
    ],
)
def test_free_text(text, redacted):
    assert Redactor(ALICE).applied({"detail": text}) == {"detail": redacted}


def test_variables_that_hold_secrets_or_addresses():
    hidden = (
        "TF_TOKEN_app_terraform_io",
        "TF_VAR_db",
        "NVIDIA_API_KEY",
        "NCCL_COMM_ID",
        "JAX_COORDINATOR_ADDRESS",
    )
    kept = {"CUDA_VISIBLE_DEVICES": "", "CUDA_PATH": "/opt/cuda", "NCCL_IB_PKEY": "1", "CUDA_CACHE_PATH": "c"}
    redacted = Redactor(ALICE).applied({"variables": dict.fromkeys(hidden, "value") | kept})
    assert redacted == {"variables": dict.fromkeys(hidden, "****") | kept}


@pytest.mark.parametrize("name", ["nvidia", "jax"])
def test_a_user_who_shares_a_name_with_cuda_loses_only_the_home(name):
    redactor = Redactor(Identity((name,), (f"/home/{name}",)), ["jax"])
    assert (
        redactor.applied(f"/home/{name}/site-packages/{name}/lib") == f"/home/USER/site-packages/{name}/lib"
    )


def test_a_containers_home_is_left_alone():
    assert Redactor(Identity(("app",), ("/", "/tmp"))).applied("/tmp/env/lib") == "/tmp/env/lib"


def test_a_package_that_shares_the_users_name_keeps_it():
    assert Redactor(ALICE).applied({"name": "alice"}) == {"name": "alice"}


def test_paths_are_redacted_as_keys_too():
    assert Redactor(ALICE).applied({"/data/u/alice/lib": []}) == {"/home/USER/lib": []}


def stored_names(kind):
    """The key of every field in a record type, and in the records below it."""
    _, records = msgspec.json.schema_components([kind])
    return {key for record in records.values() for key in record.get("properties", ())}


def test_each_free_text_field_is_a_stored_key():
    """A field that was renamed would no longer be redacted."""
    assert set(FREE_TEXT) - stored_names(Snapshot) == set()
    assert set(DIAGNOSIS_TEXT) - stored_names(Diagnosis) == set()


@pytest.fixture
def talkative(tmp_path):
    """A snapshot in which other programs' words name the host, outside any path."""
    document = json.loads(stored_text("torch-healthy"))
    facts = document["facts"]
    facts["driver"] = {"doubt": "gpu17 gave no trace", "gpus": [{"index": 0, "name": "A", "fault": "gpu17"}]}
    torch = next(framework for framework in facts["frameworks"] if framework["name"] == "torch")
    torch["needs"][0] |= {"found": None, "doubt": "gpu17 gave no trace"}
    torch["rungs"] = [{"name": "import torch", "outcome": "fail", "detail": "OSError: gpu17 refused"}]
    (tmp_path / "s.json").write_text(json.dumps(document))
    return str(tmp_path / "s.json")


def test_doubts_and_faults_name_no_one(talkative):
    text = snapshot_text(load_snapshot(talkative), ALICE)
    assert "gpu17" not in text and "HOST gave no trace" in text


def test_findings_and_reasons_that_quote_them_name_no_one(talkative, monkeypatch):
    monkeypatch.setenv("USER", "gpu17")
    text = repr(redacted_diagnosis(workflow.check(Options(snapshot=talkative))))
    assert "gpu17" not in text
    assert "reason='USER gave no trace'" in text and "USER refused" in text
