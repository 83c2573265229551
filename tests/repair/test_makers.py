"""Makers' wheels under their real file names, on a local copy of each host."""

import base64
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from msgspec.structs import replace
from repair_harness import described
from support.indexes import serving

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import PackageChange, Search
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan, Step
from cudadoctor.repair import web
from cudadoctor.repair.makers import (
    Offers,
    for_platform,
    framework_for,
    has_source,
    makers_wheels,
)
from cudadoctor.repair.makers_plans import with_makers_asked
from cudadoctor.repair.planner import past_stubs

HOSTS = ("data.pyg.org", "github.com", "download.openmmlab.com", "abetlen.github.io")
LINUX = "cp312-cp312-linux_x86_64.whl"
SCATTER = f"torch_scatter-2.1.2+pt25cu124-{LINUX}"
PYG_PAGE = "data.pyg.org/whl/torch-2.5.0+cu124.html"
FLASH = "github.com/Dao-AILab/flash-attention/releases/download"
MAMBA = "github.com/state-spaces/mamba/releases/download"
CONV = "github.com/Dao-AILab/causal-conv1d/releases/download"


def facts_of(torch="2.5.1", cuda="12.4", driver="12.8", prefix="/env", **changes):
    environment = replace(described(Path(prefix), "venv"), **{"python_version": "3.12.1", **changes})
    package = Package("torch", torch or "", "pip", environment.site_packages[0])
    frameworks = (
        (Framework("torch", package, "torch", "cuda" if cuda else "cpu", cuda=cuda),) if torch else ()
    )
    machine = Host("Linux", libc="2.28"), Driver(cuda=driver, gpus=(Gpu(0, "A100", "8.0"),))
    return Facts(environment, *machine, packages=(package,) if torch else (), frameworks=frameworks)


def mirrored_at(mirror):
    return Options(mirror=tuple(f"https://{host}={mirror}/{host}" for host in HOSTS))


def ask(wanted, mirror, facts=None, **more):
    return makers_wheels(Dependency(wanted), facts or facts_of(), mirrored_at(mirror), **more)


def files_of(offers):
    assert offers.failures == ()
    return [unquote(requirement).rpartition("/")[2] for requirement in offers.requirements]


@pytest.fixture
def copy(tmp_path):
    def put(path, *links):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("".join(f'<a href="{link}">a wheel</a><br/>' for link in links))

    with serving(tmp_path) as server:
        server.put = put
        yield server


@contextmanager
def answering(answer):
    """A server whose every answer is `answer(handler)`: a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers.get("Authorization"))
            if reply := answer(self):
                self.send_response(reply[0])
                for header in reply[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply[2].encode() if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_which_packages_have_a_source():
    assert [has_source(name) for name in ("Flash_Attn", "pyg_lib", "six", "torch")] == [
        True,
        True,
        False,
        False,
    ]
    assert [framework_for(name) for name in ("torch-sparse", "six")] == ["torch", None]


def test_a_page_gives_the_wheels_that_fit(copy):
    fitting = [SCATTER.replace("2.1.2", version) for version in ("2.1.2", "2.1.1", "2.1.0", "2.0.9")]
    others = [
        "torch_scatter-2.2.0+pt25cu124-cp311-cp311-linux_x86_64.whl",
        "torch_scatter-2.2.0+pt25cu124-cp312-cp312-win_amd64.whl",
        f"torch_scatter-2.2.0rc1+pt25cu124-{LINUX}",
        f"torch_sparse-0.6.18+pt25cu124-{LINUX}",
        "not-a-wheel.whl",
    ]
    copy.put(PYG_PAGE, *(quote(f"torch-2.5.0+cu124/{name}") for name in (*others, *fitting[::-1])))
    assert files_of(ask("torch_scatter", copy.address)) == fitting[:3]
    assert files_of(ask("torch-scatter<2.1.2", copy.address, prefer="2.0.9+pt24cu121")) == [
        fitting[3],
        *fitting[1:3],
    ]
    assert ask("torch-scatter", copy.address, facts_of(cuda="12.1")).requirements == ()
    assert ask("torch-scatter", copy.address, facts_of(torch=None)) == Offers()


@pytest.mark.parametrize(
    "folder", ["files", "/whl/files", "https://data.pyg.org/whl/files", "/data.pyg.org/whl/files"]
)
def test_every_kind_of_link_leads_to_the_mirror(copy, folder):
    copy.put(PYG_PAGE, f"{folder}/{SCATTER}#sha256=00")
    address = f"{copy.address}/data.pyg.org/whl/files/{quote(SCATTER)}#sha256=00"
    assert ask("torch-scatter", copy.address).requirements == (f"torch-scatter @ {address}",)


def test_a_mirror_may_be_a_folder(copy, tmp_path):
    copy.put(PYG_PAGE, quote(SCATTER))
    assert files_of(ask("torch-scatter", tmp_path.as_uri())) == [SCATTER]


@pytest.mark.parametrize(
    ("torch", "cuda", "label"),
    [
        ("2.5.1", "12.4", "cu12torch2.5cxx11abiFALSE"),
        ("2.6.0", "12.4", "cu12torch2.6cxx11abiFALSE"),
        ("2.6.0+cu126", "12.6", "cu12torch2.6cxx11abiTRUE"),
        ("2.9.1+cu130", "13.0", "cu13torch2.9cxx11abiTRUE"),
    ],
)
def test_a_release_file_is_named_for_the_framework(copy, torch, cuda, label):
    for abi in ("TRUE", "FALSE"):
        copy.put(f"{FLASH}/v2.8.3/flash_attn-2.8.3+{label.partition('abi')[0]}abi{abi}-{LINUX}")
    offers = ask("flash-attn", copy.address, facts_of(torch, cuda))
    assert offers.requirements == (
        f"flash-attn @ {copy.address}/{FLASH}/v2.8.3/flash_attn-2.8.3%2B{label}-{LINUX}",
    )


@pytest.mark.parametrize(
    ("path", "cuda"),
    [
        (f"{FLASH}/v2.6.3/flash_attn-2.6.3+cu123torch2.4cxx11abiFALSE-{LINUX}", "12.1"),
        (f"{FLASH}/v2.5.8/flash_attn-2.5.8+cu118torch2.4cxx11abiFALSE-{LINUX}", "11.8"),
        (f"{MAMBA}/v2.2.4/mamba_ssm-2.2.4+cu12torch2.4cxx11abiFALSE-{LINUX}", "12.1"),
        (f"{MAMBA}/v2.2.2/mamba_ssm-2.2.2+cu122torch2.4cxx11abiFALSE-{LINUX}", "12.1"),
        (f"{CONV}/v1.5.0.post8/causal_conv1d-1.5.0.post8+cu11torch2.4cxx11abiFALSE-{LINUX}", "11.8"),
        (f"{CONV}/v1.4.0/causal_conv1d-1.4.0+cu122torch2.4cxx11abiFALSE-{LINUX}", "12.4"),
    ],
)
def test_each_makers_release_files(copy, path, cuda):
    copy.put(path)
    wheel = path.rpartition("/")[2]
    assert files_of(ask(wheel.partition("-")[0], copy.address, facts_of("2.4.1", cuda))) == [wheel]


def test_mmcv_for_an_earlier_minor_of_the_same_cuda(copy):
    wheel = "mmcv-2.2.0-cp312-cp312-manylinux1_x86_64.whl"
    copy.put("download.openmmlab.com/mmcv/dist/cu121/torch2.4/index.html", f"../torch2.4.0/{wheel}")
    assert files_of(ask("mmcv", copy.address, facts_of("2.4.1+cu124"))) == [wheel]
    assert files_of(ask("mmcv", copy.address, facts_of("2.4.1+cu118", "11.8"))) == []


@pytest.mark.parametrize(
    ("torch", "driver", "build"),
    [(None, "12.2", "cu121"), (None, "13.0", "cu130"), ("2.5.1", "13.0", "cu124")],
)
def test_llama_follows_the_driver_and_its_neighbours(copy, torch, driver, build):
    file = "github.com/abetlen/llama-cpp-python/releases/download/v0.3.4-{}/llama_cpp_python-0.3.4-" + LINUX
    for each in ("cu121", "cu124", "cu130"):
        page = f"abetlen.github.io/llama-cpp-python/whl/{each}/llama-cpp-python/index.html"
        copy.put(page, f"https://{file.format(each)}")
    [found] = ask("llama-cpp-python[server]", copy.address, facts_of(torch, driver=driver)).requirements
    assert found == f"llama-cpp-python[server] @ {copy.address}/{file.format(build)}"
    assert load_cuda_tables("linux").source_of("llama-cpp-python").offers(found)


def test_third_parties_are_named_and_not_asked(copy):
    [line] = ask("sageattention", copy.address).third_parties
    assert line.endswith(" https://wheels.astral.sh/simple/cu124/") and copy.asked == []


@pytest.mark.parametrize(
    ("wanted", "torch", "platform", "given"),
    [
        ("triton", "2.10.0", "win32", "triton-windows==3.6.*"),
        ("triton==3.2.0", "2.6.0", "win32", "triton-windows==3.2.0.*"),
        ("triton", "2.6.0", "linux", "triton"),
    ],
)
def test_triton_on_windows(wanted, torch, platform, given):
    assert for_platform(Dependency(wanted), facts_of(torch, platform=platform)).text == given


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("tensorrt_cu12_libs", "https://pypi.nvidia.com"),
        ("cudf-cu12", "https://pypi.nvidia.com"),
        ("six", None),
    ],
)
def test_a_stub_leads_to_its_makers_index(name, index):
    plan = Plan((Step(PackageChange("pip", "reinstall", (f"{name}==1",))),))
    assert past_stubs(plan, facts_of(), load_cuda_tables("linux")).package_changes[0].index == index


@pytest.mark.parametrize(
    ("torch", "label"), [("2.5.1+cu118", "pt25cu118"), ("2.5.1", "pt25cu124"), ("2.8.0", None)]
)
def test_an_addon_follows_the_framework_that_a_plan_installs(copy, torch, label):
    for cuda in ("cu118", "cu124"):
        copy.put(PYG_PAGE.replace("cu124", cuda), SCATTER.replace("cu124", cuda))
    facts = facts_of("2.5.1+cpu", None)
    addon = Package("torch-scatter", "2.1.2+pt25cpu", "pip", "", off_index="a vendor's own build")
    searches = (Search("torch-scatter", beside="torch"), Search("torchvision", beside="torch"))
    plan = Plan((Step(PackageChange("pip", "install", (f"torch=={torch}",), searches=searches)),))
    facts = replace(facts, packages=(*facts.packages, addon))
    *own, other = with_makers_asked([plan], facts, mirrored_at(copy.address))[0].package_changes[0].searches
    assert other == searches[1]
    assert [Dependency(search.requirement).wheel_version for search in own] == (
        [f"2.1.2+{label}"] if label else []
    )


def test_the_files_of_torch_tell_its_abi(copy, tmp_path):
    facts = facts_of(prefix=tmp_path)
    library = Path(facts.packages[0].location, "torch/lib/libc10.so")
    library.parent.mkdir(parents=True)
    library.write_bytes(b"\0_ZN3c1010ReplaceAllERNSt7__cxx1112basic_stringIcEE\0")
    wheel = f"flash_attn-2.8.3+cu12torch2.5cxx11abiTRUE-{LINUX}"
    copy.put(f"{FLASH}/v2.8.3/{wheel}")
    assert files_of(ask("flash-attn==2.8.3", copy.address, facts)) == [wheel]


def test_the_index_names_releases_that_the_data_does_not(copy):
    wheels = {
        version: f"flash_attn-{version}+cu12torch2.5cxx11abiFALSE-{LINUX}" for version in ("9.0", "2.8.3")
    }
    for version, wheel in wheels.items():
        copy.put(f"{FLASH}/v{version}/{wheel}")
    assert files_of(ask("flash-attn", copy.address, versions=lambda: ["9.0", "junk"])) == [*wheels.values()]
    assert files_of(ask("flash-attn==9.0", copy.address, versions=pytest.fail)) == [wheels["9.0"]]


@pytest.mark.parametrize("package", ["torch-scatter", "flash-attn"])
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((503, {}, "busy"), "HTTP error 503"),
        ((200, {"Content-Type": "text/html"}, "<a href='/login'>Sign in</a>"), "page"),
        (None, "could not be reached"),
    ],
)
def test_a_bad_answer_is_named_and_not_asked_again(package, reply, words):
    with answering(lambda _: reply) as server:
        offers = ask(package, f"http://me:hunter2@{server.host}")
    [failure] = offers.failures
    assert server.host in failure and words in failure and "hunter2" not in failure
    assert (offers.requirements, len(server.logins)) == ((), 1)


def test_a_silent_host_and_an_endless_page_are_given_up(monkeypatch, copy):
    monkeypatch.setattr(web, "MOST_BYTES", 20)
    copy.put(PYG_PAGE, SCATTER)
    assert "a page of more than" in ask("torch-scatter", copy.address).failures[0]
    monkeypatch.setattr(web, "SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        [failure] = ask("flash-attn", f"http://127.0.0.1:{silent.getsockname()[1]}").failures
    assert "did not answer" in failure


def test_a_mirrors_login_goes_only_to_that_mirror():
    def page(handler):
        elsewhere = f"http://{other.host}/{SCATTER.replace('2.1.2', '2.1.1')}"
        if "pyg" in handler.path:
            return 200, {}, f"<a href='{SCATTER}'></a><a href='{elsewhere}'></a>"
        return 302, {"Location": f"http://{other.host}/asset"}, ""

    with answering(lambda _: (200, {}, "")) as other, answering(page) as mirror:
        address = f"http://me:p%40ss@{mirror.host}"
        own, foreign = ask("torch-scatter", address).requirements
        [release] = ask("flash-attn==2.8.3", address).requirements
    assert address in own and address in release and "me:" not in foreign
    assert set(mirror.logins) == {"Basic " + base64.b64encode(b"me:p@ss").decode()}
    assert other.logins == [None]


@pytest.mark.parametrize("reply", [None, (403, {}, "no listing")])
def test_only_an_index_that_gives_no_answer_is_left_for_last(reply):
    with answering(lambda _: reply) as server:
        makers = PackageChange(
            "pip", "install", ("torch==2.13.0+cu126",), index=f"http://{server.host}/whl/cu126"
        )
        own = PackageChange("pip", "install", ("torch==2.10.0",))
        plans = with_makers_asked([Plan((Step(makers),)), Plan((Step(own),))], facts_of(), Options())
    assert [plan.package_changes[0] for plan in plans] == ([makers, own] if reply else [own, makers])
    assert [server.host in attempt.reason.detail for attempt in plans[0].tried] == ([] if reply else [True])
