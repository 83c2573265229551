"""`why` answers from the very loads that `check` simulated."""

from support.environments import doctor
from support.frameworks import add_torch


def test_a_library_that_only_the_chosen_binary_links(env, tmp_path):
    add_torch(env)
    helper = env.library("bitsandbytes/libhelper.so.1")
    binary = env.library("bitsandbytes/libbitsandbytes_cuda124.so", links=[helper], rpath="$ORIGIN")
    env.record("bitsandbytes", "0.50.2", [env.write("bitsandbytes/__init__.py"), binary, helper])
    answer = doctor(
        "why", "libhelper.so.1", "--env", env.prefix, "--build", "--quick", "--format", "json"
    ).json
    needing = [(search["who"], search["winner"]["path"]) for search in answer["searches"] if search["needed"]]
    assert needing == [("bitsandbytes", str(helper))]
