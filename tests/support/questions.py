"""Shorthands for asking the command line."""

from support.environments import doctor


def ask(env, *words, **variables):
    result = doctor(*words, "--env", env.prefix, "--format", "json", **variables)
    assert result.returncode == 0, result.stderr
    return result.json


def search_of(answer, who):
    return next(search for search in answer["searches"] if search["who"] == who)


def part_of(info, name):
    return next(part for part in info["libraries"] if part["name"] == name)


def save_snapshot(env, path, *words, **variables):
    result = doctor("snapshot", "--env", env.prefix, *words, **variables)
    assert result.returncode == 0, result.stderr
    path.write_text(result.stdout)
    return path
