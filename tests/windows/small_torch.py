"""A miniature torch and torchvision for Windows, on a copy of PyPI and of PyTorch's index."""

from pathlib import Path

from pe_files import dll
from support.binaries import fatbin
from support.indexes import publish

TORCHVISION = {"2.5.1": "0.20.1", "2.7.1": "0.22.1", "2.16.0": "0.29.2"}
BUILDS = {"cu124": ("2.5.1", ["sm_80", "sm_90"]), "cu128": ("2.7.1", ["sm_80", "sm_90", "sm_120"])}


def publish_torch(web, more=()):
    binary = Path(dll(web / "any.dll")).read_bytes()
    for version in TORCHVISION:
        _publish_set(web / "simple", version, None, binary, more)
    for label, (version, code) in BUILDS.items():
        binary = Path(dll(web / "any.dll", section=b".nv_fatb", start=fatbin(code))).read_bytes()
        _publish_set(web / "whl" / label, version, label, binary, more)
    for version in ("1.0", "2.0"):
        publish(web / "simple", "bystander", version)


def _publish_set(index, version, label, binary, more):
    """As on PyPI, a CPU build has its label only inside."""
    suffix, cuda = (f"+{label}", f"{label[2:4]}.{label[4:]}") if label else ("", None)
    libraries = ["torch_python", *(["torch_cuda", "caffe2_nvrtc"] if label else [])]
    files = {f"torch/lib/{name}.dll": binary for name in libraries} | dict(more)
    files["torch/_C.cp312-win_amd64.pyd"] = binary
    files["torch/version.py"] = f"__version__ = '{version}+{label or 'cpu'}'\ncuda = {cuda!r}\nhip = None\n"
    publish(index, "torch", version + suffix, files, ["bystander"], offers=["metadata", "hash"])
    own = TORCHVISION[version]
    files = {
        "torchvision/_C.pyd": binary,
        "torchvision/version.py": f"__version__ = '{own}+{label or 'cpu'}'",
    }
    publish(index, "torchvision", own + suffix, files, [f"torch=={version}{suffix}"], offers=["metadata"])
