"""Describe what is public today, in the form in which `v1/` records it."""

import json
import re
import subprocess

import msgspec
from support.binaries import shared_library
from support.environments import Venv, clean_variables, doctor
from support.frameworks import add_cuda_wheels, add_cupy, add_torch
from support.indexes import publish

from cudadoctor.snapshots.migrations import RENAMED_KEYS

# Objects whose keys are the user's own names.
MAPS = ("variables", "python_packages", "given")


def stored_keys(record_type, path="", within=()):
    """Each key of a stored format, with the value that a reader takes where the key is left out."""
    keys, record = {}, _struct_in(record_type)
    if record.cls in within:
        return keys  # a record that holds others of its kind
    for field in record.fields:
        name = path + field.encode_name
        keys[name] = _default_of(field)
        if _struct_in(field.type):
            keys |= stored_keys(field.type, f"{name}.", (*within, record.cls))
    return keys


def _struct_in(kind):
    if isinstance(kind, type):
        kind = msgspec.inspect.type_info(kind)
    if isinstance(kind, msgspec.inspect.StructType):
        return kind
    inner = [
        *getattr(kind, "types", ()),
        *(getattr(kind, name) for name in ("item_type", "value_type", "type") if hasattr(kind, name)),
    ]
    return next(filter(None, map(_struct_in, inner)), None)


def _default_of(field):
    if field.required:
        return "required"
    default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return json.dumps(msgspec.to_builtins(default))


def todays_key(path):
    """A path of keys in a snapshot of schema 1, as it is written now."""
    return ".".join(RENAMED_KEYS.get(key, key) for key in path.split("."))


def key_paths(value, path=""):
    paths = set()
    if isinstance(value, list):
        for item in value:
            paths |= key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            paths.add(path + key)
            if key not in MAPS:
                paths |= key_paths(item, f"{path}{key}.")
    return paths


def document_keys(folder, driver):
    """Run every command that prints JSON, on environments that leave no list empty."""
    documents = _questions(folder, driver) | _repairs(folder)
    return {name: sorted(key_paths(result.json)) for name, result in documents.items()}


def _questions(folder, driver):
    env = Venv(folder / "questions")
    add_torch(env)
    add_cupy(env)
    add_cuda_wheels(env, without=("cusparse",))
    old = folder / "cuda/lib64"
    shared_library(old / "libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"])
    shared_library(old / "libcudart.so.12")
    shared_library(old / "librccl.so.1", defines=["ncclCommRegister"])
    variables = {"LD_LIBRARY_PATH": f"{driver}:{old}", "CUDA_HOME": old.parent}
    here = ("--env", env.prefix, "--format", "json")
    for name, extra in (("one", variables), ("two", {})):
        (folder / f"{name}.json").write_text(doctor("snapshot", *here, "--quick", **extra).stdout)
    return {
        "check": doctor("check", *here, "--quick", "--gpu", "sm_130", "--driver", "990", **variables),
        "fix --dry-run": doctor("fix", "--dry-run", *here, "--quick", **variables),
        "info": doctor("info", *here, **variables),
        "why FILE": doctor("why", "nvjitlink", *here, "--quick", **variables),
        "why SYMBOL": doctor("why", "ncclCommRegister", *here, "--quick", **variables),
        "explain TEXT": doctor("explain", "CUDA_ERROR_NO_DEVICE", *here),
        "explain RULE": doctor("explain", "library-shadowed", *here),
        "diff": doctor("diff", folder / "one.json", folder / "two.json", "--format", "json"),
        "exit 2": doctor("check", "--env", folder / "nowhere", "--format", "json"),
        "rules list": doctor("rules", "list", "--format", "json"),
        "rules test": doctor("rules", "test", "--format", "json"),
    }


def _repairs(folder):
    env = Venv(folder / "repairs")
    for version, cuda in (("2.10.0+cpu", None), ("2.10.0", "12.8")):
        publish(folder / "index", "torch", version, {"torch/version.py": f"cuda = {cuda!r}\nhip = None\n"})
    variables = {
        "UV_NO_CONFIG": "1",
        "UV_DEFAULT_INDEX": (folder / "index").as_uri(),
        "UV_CACHE_DIR": folder / "cache",
        "CUDA_HOME": folder / "gone",
    }
    install = ["uv", "pip", "install", "--python", env.python, "torch===2.10.0+cpu"]
    subprocess.run(install, env=clean_variables(**variables), check=True)
    rule = folder / "rule.yaml"
    rule.write_text(
        "{id: stays, family: harmless, severity: warning, for_each: environment, expect: False, message: No.}"
    )
    here = ("--env", env.prefix, "--format", "json")
    return {
        "fix": doctor("fix", "--yes", "--build", "--quick", "--rules", rule, *here, **variables),
        "protect": doctor("protect", "--build", "--quick", *here, **variables),
        "protect --off": doctor("protect", "--off", *here),
        "undo --list": doctor("undo", "--list", *here),
        "undo": doctor("undo", "--yes", *here),
    }


def flags_of(command):
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", doctor(*command.split(), "--help").stdout)))
