"""What the test images are made of: a Debian base, NVIDIA's own files, and an extension from nvcc."""

import os
import shutil
import ssl
import zipfile

from images import output_of

_BALLAST = ("dev/*", "var/cache/apt/*", "var/lib/apt/lists/*", "usr/share/doc/*", "usr/share/locale/*")
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_KERNEL = 'extern "C" __global__ void blur(float* x) { x[threadIdx.x] /= 2; }'

# The host's certificates, since a proxy may have its own.
BASE = f"""
FROM scratch
ADD base.tar /
COPY certificates.crt {_CERTIFICATES}
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENV PIP_CERT={_CERTIFICATES} SSL_CERT_FILE={_CERTIFICATES} CURL_CA_BUNDLE={_CERTIFICATES}
ENV CONDA_SSL_VERIFY={_CERTIFICATES} MAMBA_SSL_VERIFY={_CERTIFICATES}
"""
CONDA_BASE = """
RUN --mount=target=/context /context/micromamba create -y -q -p /opt/conda -c conda-forge mamba \\
    && /context/micromamba clean -y -q --all --force-pkgs-dirs
ENV PATH=/opt/conda/bin:$PATH
"""


def make_base(cache, context):
    """Python and pip, with no compiler, binutils or nvidia-smi. debootstrap runs once."""
    archive, tree = cache / "base.tar", context / "tree"
    if not archive.exists():
        packages = "--include=python3,python3-venv,python3-pip,ca-certificates"
        output_of("debootstrap", "--variant=minbase", packages, "bookworm", tree)
        output_of("tar", "-C", tree, *(f"--exclude=./{b}" for b in _BALLAST), "-cf", cache / "partial", ".")
        os.replace(cache / "partial", archive)
        shutil.rmtree(tree)
    shutil.copy(archive, context)
    shutil.copy(ssl.get_default_verify_paths().cafile or _CERTIFICATES, context / "certificates.crt")


def conda_packages(prefix, *specs):
    output_of("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *specs)
    return prefix


def make_extension(toolkit, architecture, folder):
    """A wheel whose one library holds a cubin for that architecture, and no PTX."""
    source, library = folder / "blur.cu", folder / "_blur.so"
    source.write_text(_KERNEL)
    code = f"-gencode=arch=compute_{architecture},code=sm_{architecture}"
    options = ("-shared", "-Xcompiler=-fPIC", "-allow-unsupported-compiler", code)
    output_of(toolkit / "bin/nvcc", *options, source, "-o", library)
    files = {
        "blur/__init__.py": "",
        "blur/_blur.so": library.read_bytes(),
        "blur-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: blur\nVersion: 1.0\n",
        "blur-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / "blur-1.0-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
        wheel.writestr("blur-1.0.dist-info/RECORD", "".join(f"{name},,\n" for name in files))
