import pytest

from cudadoctor.snapshots.redaction import Identity, Redactor

ALICE = Identity(("alice",), ("/data/u/alice",), ("gpu17.lab.example", "gpu17"), ("hf_0123456789abcdef",))


@pytest.mark.parametrize(
    ("text", "masked"),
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
def test_free_text(text, masked):
    assert Redactor(ALICE).applied({"detail": text}) == {"detail": masked}


def test_variables_that_hold_secrets_or_addresses():
    hidden = (
        "TF_TOKEN_app_terraform_io",
        "TF_VAR_db",
        "NVIDIA_API_KEY",
        "NCCL_COMM_ID",
        "JAX_COORDINATOR_ADDRESS",
    )
    kept = {"CUDA_VISIBLE_DEVICES": "", "CUDA_PATH": "/opt/cuda", "NCCL_IB_PKEY": "1", "CUDA_CACHE_PATH": "c"}
    masked = Redactor(ALICE).applied({"variables": dict.fromkeys(hidden, "value") | kept})
    assert masked == {"variables": dict.fromkeys(hidden, "****") | kept}


@pytest.mark.parametrize("name", ["nvidia", "jax"])
def test_a_user_who_shares_a_name_with_cuda_loses_only_the_home(name):
    mask = Redactor(Identity((name,), (f"/home/{name}",)), ["jax"])
    assert mask.applied(f"/home/{name}/site-packages/{name}/lib") == f"/home/USER/site-packages/{name}/lib"


def test_a_containers_home_is_left_alone():
    assert Redactor(Identity(("app",), ("/", "/tmp"))).applied("/tmp/env/lib") == "/tmp/env/lib"


def test_a_package_that_shares_the_users_name_keeps_it():
    assert Redactor(ALICE).applied({"name": "alice"}) == {"name": "alice"}


def test_paths_are_masked_as_keys_too():
    assert Redactor(ALICE).applied({"/data/u/alice/lib": []}) == {"/home/USER/lib": []}
