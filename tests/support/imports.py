"""Small packages whose import really loads their binaries, or really fails."""

LOAD = "import ctypes, os\ndef load(name): ctypes.CDLL(os.path.join(os.path.dirname(__file__), name))\n"
SWALLOW = (
    LOAD + "def attempt(name):\n    try: load(name)\n    except OSError as error: print('warning:', error)\n"
)
NEEDS_CUDA = ["nvidia-cuda-runtime-cu12"]
CODE = [["sm_80", "sm_86"]]


def add_python_package(env, name, source="", requires=(), version="1.0", **modules):
    files = [
        env.write(f"{name}/{module}.py", text) for module, text in {"__init__": source, **modules}.items()
    ]
    return env.record(name, version, files, requires)


def add_gpu_package(env, name, source="", requires=(), **binaries):
    """Each keyword is a binary, with its options for `shared_library`. By default one works."""
    options = binaries or {"libkernels": {}}
    files = [env.library(f"{name}/{stem}.so", gpu_code=CODE, **more) for stem, more in options.items()]
    return env.record(name, "1.0", [*files, env.write(f"{name}/__init__.py", source)], requires)


def absent_library(env, name):
    """One to link against, where no loader looks."""
    return env.library(f"../../../build/{name}")


def marks(result):
    return {package["name"]: package["examined"] for package in result.json["packages"]}
