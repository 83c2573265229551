"""Which names of variables, options and keys say that their value is a secret."""

from __future__ import annotations

import re

_WORD_BREAK = re.compile(r"[._-]+|(?<=[a-z])(?=[A-Z])")
_SECRET_WORD = r"""(?:
    [A-Z]*(?:PASSWORD|PASSWD|PASSPHRASE|APIKEY) | (?:AUTH|API|ACCESS|HF)?TOKEN | (?:CLIENT)?SECRET
    | CREDENTIALS? | AUTHORIZATION | COOKIE | (?:API|ACCESS|SECRET|PRIVATE|ACCOUNT|LICENSE|SUBSCRIPTION)_?KEY
)\d*"""
# In lower case these are mostly a program's own words: a dictionary's key, a compiler's pass.
_SHORT_WORD = r"(?:KEY|AUTH|PASS|PWD|PAT|JWT|SIG)\d*"
_ENDS_IN_SECRET_WORD = re.compile(rf"(?x)(?:^|_){_SECRET_WORD}$")
_ENDS_IN_SHORT_WORD = re.compile(rf"(?:^|_)(?:{_SHORT_WORD}|SIGNATURE)$")
# Terraform shares TensorFlow's prefix.
_SECRET_VARIABLE = re.compile(rf"(?x)(?:^|_)(?:{_SECRET_WORD}|{_SHORT_WORD})(?:_|$) | TOKEN$ | ^TF_VAR_")
_ABOUT_A_SECRET = re.compile(
    r"""(?x) ^PWD$ | (?:^|_)(?:CACHE|PUBLIC|PRIMARY|SORT)_KEY$ | (?:^|_)(?:BOS|EOS|PAD|UNK|SEP|CLS)_TOKEN$
    | _(?:FILE|PATH|DIR|HOME|SOCK|URL|NAME|USER|USERNAME|TYPE|METHOD|PROVIDER|HELPER|LIMIT|COUNT|SIZE|STDIN)$
    | (?:^|_)TOKEN_IDS?$"""
)


def is_secret_variable(name: str) -> bool:
    """Return whether the name says so. NVIDIA_API_KEY has the prefix of the variables that steer CUDA."""
    words = _words(name)
    return bool(_SECRET_VARIABLE.search(words)) and not _ABOUT_A_SECRET.search(words)


def is_secret_name(name: str) -> bool:
    """Return whether a name in free text says so. Unless it looks like a variable, its last word decides."""
    if re.match(r"[A-Z][A-Z\d]*_", name):
        return is_secret_variable(name)
    words = _words(name)
    return bool(_ENDS_IN_SECRET_WORD.search(words)) and not _ABOUT_A_SECRET.search(words)


def may_be_secret_name(name: str) -> bool:
    """Return whether only the value can tell, as with `key`."""
    words = _words(name)
    return bool(_ENDS_IN_SHORT_WORD.search(words)) and not _ABOUT_A_SECRET.search(words)


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).upper()
