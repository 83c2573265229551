"""No secret is printed, and nothing else is hidden."""

import json
import re
import time
import traceback

import pytest
from support.environments import doctor
from support.snapshots import stored_text

import cudadoctor
from cudadoctor.catalog import load_rules
from cudadoctor.cli.formats import CHECK_PRINTERS, CheckRun
from cudadoctor.model.actions import RuleAdvice
from cudadoctor.model.credentials import secrets_in, without_credentials
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan, Step
from cudadoctor.own_secrets import own_secrets
from cudadoctor.report import terminal
from cudadoctor.report.json_output import plan_document
from cudadoctor.report.plan import step_lines
from cudadoctor.snapshots import load_snapshot, snapshot_text
from cudadoctor.workflows import check as workflow

HIDDEN = {
    "https://bob:S3CRET@host/x": "https://host/x",
    "http://bob:S3CRET/x@127.0.0.1:18777/simple": "http://127.0.0.1:18777/simple",
    "https://bob:S3/CR:ET@nexus/simple": "https://nexus/simple",
    "https://bob:12/S3CRET@a.example/simple": "https://a.example/simple",
    "https://first.last:S3@CR/E?T#@a.example/x": "https://a.example/x",
    "https://bob@corp.example:S3%2FCRET@a.example": "https://a.example",
    "https://S3/CRET@a.example/x": "https://a.example/x",
    "git+https://S3CRET@a.example/r.git@main": "git+https://a.example/r.git@main",
    "https://a:S3CRET@a.example,https://b:S3CRET@b.example": "https://a.example,https://b.example",
    "('redis://:S3CRET@cache:6379')": "('redis://cache:6379')",
    "Failed to parse: http://bob:S3CRET": "Failed to parse: http://bob:****",
    "https_proxy=bob:S3CRET@proxy.example:80": "https_proxy=bob:****@proxy.example:80",
    "https://conda.example/t/ab-S3CRET/main": "https://conda.example/t/****/main",
    "https://a.example/a.whl?X-Amz-Signature=S3CRET&b=1 failed": "https://a.example/a.whl?**** failed",
    "http://a.example:81/Zq8S3CRET4F7hK2m/org/simple/a/": "http://a.example:81/****/org/simple/a/",
    "(https://a.example/r/my1S3CRETvalue/simple)": "(https://a.example/r/****/simple)",
    f"https://a.example/{'0a1b2c3d' * 4}/conda": "https://a.example/****/conda",
    "https://dl.cloudsmith.io/S3CRET/org/r/python/simple": "https://dl.cloudsmith.io/****/org/r/python/simple",
    "https://pypi.fury.io/my-own-S3CRET/org/": "https://pypi.fury.io/****/org/",
    "https://a.example/F/feed/auth/a-S3CRET/python": "https://a.example/F/feed/auth/****/python",
    "with url: /Zq8S3CRET4F7hK2m/simple/a/ (Caused": "with url: /****/simple/a/ (Caused",
    "with url: /a.whl?se=1&sig=S3CRET&b=1": "with url: /a.whl?se=1&sig=****&b=1",
    "export HF_TOKEN=S3CRET; ls": "export HF_TOKEN=****; ls",
    "PGPASSWORD='S3 CRET' psql": "PGPASSWORD='****' psql",
    "WANDB_KEY=abc DB_PASS=a,b;c": "WANDB_KEY=**** DB_PASS=****",
    "aws_secret_access_key = /S3+CRET": "aws_secret_access_key = ****",
    'login(token="S3\\"CRET", n=1)': 'login(token="****", n=1)',
    'os.environ["OPENAI_API_KEY"] = "S3CRET"': 'os.environ["OPENAI_API_KEY"] = "****"',
    '{"clientSecret": "S3CRET", "password": 123456}': '{"clientSecret": "****", "password": "****"}',
    "{'X-Api-Key': 'S3CRET'}": "{'X-Api-Key': '****'}",
    "  password: swordfish": "  password: ****",
    "Invalid token: S3CRET1": "Invalid token: ****",
    "--password S3CRET --hf-token=S3CRET -v": "--password **** --hf-token=**** -v",
    "curl -u bob:S3CRET": "curl -u bob:****",
    "machine a.example login bob password S3CRET": "machine a.example login bob password ****",
    "Authorization: Basic UzNDUkVU==": "Authorization: Basic ****",
    '-H "authorization: token S3CRET"': '-H "authorization: token ****"',
    "{'Proxy-Authorization': 'Basic S3CRET'}": "{'Proxy-Authorization': '****'}",
    "sent Bearer S3CRET": "sent Bearer ****",
    "Cookie: a=S3CRET; b=S3CRET": "Cookie: ****",
    "bad hf_S3CRETS3CRET.": "bad ****.",
    "\x1b[31mghp_" + "a" * 36: "\x1b[31m****",
    f"pypi-AgEI{'x' * 30}-a_b sk-proj-{'x' * 30} AKIA{'A1' * 8}": "**** **** ****",
    "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.S3CRET-x": "****",
    "-----BEGIN RSA PRIVATE KEY-----\nS3CRET\n-----END": "-----BEGIN RSA PRIVATE KEY-----****-----END",
}
KEPT = [
    "TOKENIZERS_PARALLELISM=false HF_TOKEN_PATH=/a/token SSH_AUTH_SOCK=/tmp/a PWD=/srv NCCL_IB_PKEY=0x8001",
    "max_tokens=512 eos_token_id=50256 pad_token=<pad> token=None use_auth_token=True key=weight",
    "pkg @ https://a.example/pkg-1.0.whl#sha256=ab12",
    "git+https://a.example:8443/org/repo@v1.2 git+ssh://git@a.example/repo.git@main git@a.example:org/r",
    "https://nexus/org/repo@v1.2 http://[::1]:8080/a http://localhost:8888. file:///home/bob@corp.example/a",
    "docker://ubuntu:22.04@sha256:ab12 nvidia/cuda:12.4@sha256:ab12 docker run -u 1000:1000",
    "https://dl.cloudsmith.io/public/org/r/python/simple https://pypi.fury.io/arrow-nightlies/",
    "https://download.pytorch.org/whl/nightly/cu126 https://flashinfer.ai/whl/cu124torch25/",
    "https://a.example/ml-project-402113/python-wheels/simple/nvidia-cudnn-cu12/",
    "https://pkgs.dev.azure.com/org/2692857e-05ef-43b4-ba9c-ccf1c22c437c/_packaging/ORT/pypi/simple/",
    f"https://a.example/packages/ab/cd/{'0a1b2c3d' * 7}/a.whl https://wheels.vllm.ai/{'0a1b2c3d' * 5}",
    "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/api/cudaGetDeviceCount",
    "https://discuss.pytorch.org/t/no-kernel-image/1234",
    "tiktoken==0.7.0 google-auth=2.29.0=pyhca7485f_0 conda-token=0.4 secretstorage>=3 keyring: 25.1",
    "hf_hub_download hf_transfer pypi-simple-index sk-learn-intelex /srv/hf_Llama3Instruct/lib",
    "/run/secrets: No such file; /opt/secret:/usr/lib /data/token=a/lib",
    "undefined symbol: _ZN5torch3jit5TokenC1Ev, memcpy@GLIBC_2.14",
    "KeyError: 'weight'; InvalidTokenError: expired; unexpected token: name; missing key: layer1.weight",
    "HF_TOKEN=$HF_TOKEN HF_TOKEN= python --password-stdin --token --verbose",
    "the password is wrong, and the bearer token has expired",
]


@pytest.mark.parametrize(("text", "public"), HIDDEN.items())
def test_secrets_are_hidden(text, public):
    assert without_credentials(text) == public == without_credentials(public)


@pytest.mark.parametrize("text", KEPT)
def test_ordinary_text_is_kept(text):
    assert without_credentials(text) == text


@pytest.mark.parametrize("indent", [None, 1])
def test_json_stays_valid(indent):
    texts = [*HIDDEN, *KEPT, "Password: ", "TOKEN=", 'see "https://a.example/?a=b"', "TOKEN=a\\"]
    texts += ["token='a", 'token="a', 'token="a\\\\"']
    for text in texts:
        public = without_credentials(json.dumps({"a": text, "b": [text], "c": "kept"}, indent=indent))
        assert json.loads(public)["c"] == "kept" and "CRET" not in public, text


def test_the_rules_own_words_are_kept():
    for rule in load_rules():
        for text in (rule.message, rule.why, rule.source, *rule.symptoms, *rule.evidence):
            assert without_credentials(text) == text


def test_time_is_linear():
    units = 'a a. a: a@ a=a: :// http://a: @a. /t/ token= token=" key=a, eyJ -sk- \\ ? -u --pat'.split()  # noqa: SIM905
    started = time.process_time()
    for unit in (*units, " "):
        without_credentials(f"key http://{unit * (30_000 // len(unit))}")
    assert time.process_time() - started < 5  # one quadratic pattern takes longer


def test_the_values_of_secret_variables():
    variables = {
        "WANDB_API_KEY": "0a1b2c3d",
        "PIP_INDEX_URL": "https://bob:p%40ss-w0rd@a.example/simple",
        "PASSWORD": "tensorflow",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "USE_AUTH": "true",
        "CACHE_KEY": "py311-cu124",
    }
    text = "0a1b2c3d p@ss-w0rd p%40ss-w0rd tensorflow true 1 py311-cu124"
    assert without_credentials(text, secrets_in(variables)) == "**** **** **** **** true 1 py311-cu124"


@pytest.mark.parametrize("secret", ["swordfish", "123456", "abc", "x", "12", "1", "true", "p!w"])
def test_a_plain_password_is_hidden(secret):
    text = "with {0}, '{0}' bob:{0} bob/{0} -p{0} \x1b[1m{0} or {0}."
    assert without_credentials(text.format(secret), secrets_in({"DB_PASS": secret})) == text.format("****")


@pytest.mark.parametrize("secret", ["12", "1", "12.4", "2.5.1+cu124", "cu124", "torch", "lib", "nccl"])
def test_a_password_spoils_no_version_path_or_longer_name(secret):
    text = "CUDA 12 12.4.1 3.12 torch==2.5.1+cu124 numpy>=1 /opt/12/torch/lib nvidia-nccl-cu12 pytorch sm_120"
    assert without_credentials(text, secrets_in({"DB_PASSWORD": secret})) == text


def failing_login(env):
    source = "import os\nraise OSError('cannot log in with ' + os.environ['DB_PASSWORD'] + ' as bob')"
    env.write("torch/__init__.py", source + " " * 400)


@pytest.mark.parametrize("secret", ["swordfish", "4711"])
def test_no_output_repeats_a_plain_password(torch_env, tmp_path, secret):
    failing_login(torch_env)
    where = ("--env", torch_env.prefix, "--build")
    snapshot = doctor("snapshot", *where, DB_PASSWORD=secret).stdout
    assert "with **** as" in snapshot and f"with {secret}" not in snapshot
    # As an earlier release wrote it.
    (tmp_path / "s.json").write_text(snapshot.replace("with ****", f"with {secret}"))
    for name in CHECK_PRINTERS:
        said = doctor("check", "--from", tmp_path / "s.json", "--format", name, DB_PASSWORD=secret).stdout
        assert "cannot log in" in said and not re.search(rf"\b{secret}\b", said), name


@pytest.mark.parametrize("secret", ["error", "torch", "lib", "0", "damaged-install"])
def test_a_password_that_is_one_of_our_words_spoils_no_verdict_or_command(torch_env, tmp_path, secret):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()

    def verdict(result):
        findings = result.json["findings"]
        commands = [step["command"] for finding in findings for step in finding["steps"]]
        return result.json["status"], [(f["rule"], f["severity"], f["subject"]) for f in findings], commands

    expected = verdict(torch_env.quick())
    assert verdict(torch_env.quick(DB_PASSWORD=secret)) == expected
    taken = doctor("snapshot", "--env", torch_env.prefix, "--build", "--quick", DB_PASSWORD=secret)
    (tmp_path / "s.json").write_text(taken.stdout)
    assert verdict(doctor("check", "--from", tmp_path / "s.json", "--format", "json"))[:2] == expected[:2]


def test_the_api_returns_and_raises_no_secret(torch_env, monkeypatch, own_secret):
    failing_login(torch_env)
    cudadoctor.check(torch_env.prefix, build=True, quick=True)
    monkeypatch.setenv("DB_PASSWORD", "swordfish")  # after the first call
    report = cudadoctor.check(torch_env.prefix, build=True)
    for shown in (report.findings, report.errors, report, report._repr_html_()):
        assert "with **** as" in str(shown) and "swordfish" not in str(shown)
    with pytest.raises(cudadoctor.DoctorError) as raised:
        cudadoctor.check(f"/no/such/{own_secret}")
    assert "/no/such/****" in str(raised.value)
    assert own_secret not in "".join(traceback.format_exception(raised.value))


def test_a_secret_that_only_the_patient_has_is_hidden(torch_env, tmp_path):
    failing_login(torch_env)
    argv = [str(torch_env.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (tmp_path / "kernels/mine").mkdir(parents=True)
    (tmp_path / "kernels/mine/kernel.json").write_text(
        json.dumps({"argv": argv, "language": "python", "env": {"DB_PASSWORD": "swordfish"}})
    )
    said = doctor("check", "--kernel", "mine", "--build", "--format", "json", JUPYTER_PATH=tmp_path).stdout
    assert "with **** as" in said and "swordfish" not in said


def test_a_line_to_copy_loses_the_credentials_of_its_addresses():
    line = terminal.Verbatim('+url = "https://bob:S3CRET@a.example/simple"')
    assert terminal.printable(line) == '+url = "https://a.example/simple"'


@pytest.fixture
def own_secret(monkeypatch):
    monkeypatch.setenv("MY_SERVICE_TOKEN", "0wn-S3CRET")
    own_secrets.cache_clear()
    yield "0wn-S3CRET"
    own_secrets.cache_clear()


def test_no_format_repeats_what_an_import_printed(own_secret, tmp_path, capsys):
    said = f"Authorization: Basic S3CRET\nOSError: {own_secret} refused by https://a:S3/CRET@a.example/x"
    document = json.loads(stored_text("torch-healthy"))
    torch = next(framework for framework in document["facts"]["frameworks"] if framework["name"] == "torch")
    torch["rungs"] = [{"name": "import torch", "outcome": "fail", "detail": said, "output": said}]
    (tmp_path / "s.json").write_text(json.dumps(document))
    diagnosis = workflow.check(Options(snapshot=str(tmp_path / "s.json")))
    for name, printer in CHECK_PRINTERS.items():
        printer(CheckRun(diagnosis, 0, Options(snapshot="s.json")))
        printed = capsys.readouterr().out
        assert "refused" in printed and "CRET" not in printed, name
    assert "CRET" not in snapshot_text(load_snapshot(str(tmp_path / "s.json")))


def test_a_command_to_run_stays_whole(own_secret, capsys):
    step = Step(RuleAdvice("Install"), command=("uv", "--python", f"/srv/{own_secret}/python"))
    terminal.show(step_lines(1, step, "linux"))
    assert " ".join(step.command) in capsys.readouterr().out
    terminal.write_json(plan_document(Plan((step,))))
    assert json.loads(capsys.readouterr().out)["steps"][0]["command"] == list(step.command)


def test_a_complaint_about_the_arguments_repeats_no_secret_or_escape():
    result = doctor("undo", "https://bob:S3CRET@a.example/\x1b[2J\x07")
    assert result.returncode == 2 and "https://a.example/" in result.stderr
    assert result.stderr.replace("\n", "").isprintable()


def test_a_bugs_traceback_holds_no_secret(capsys):
    try:
        raise ValueError("HF_TOKEN=S3CRET")
    except ValueError:
        terminal.report_bug()
    assert "ValueError: HF_TOKEN=****" in capsys.readouterr().err
