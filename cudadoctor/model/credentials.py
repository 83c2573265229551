"""The one redaction, for all that is printed or stored.

Logs are large, so every pattern here takes linear time: it starts only at the start of a word, or its repeats
are bounded. Quotes and their backslashes stay, so that JSON stays valid. A second pass changes nothing.

A known secret is hidden wherever it stands, except inside a version. One that is a plain word or a short
number is hidden only as a whole word, since it is also a part of other names and of paths.

Patterns that few runs need are compiled on use.
A new name goes in _SECRET_WORD, and a new token's prefix in _TOKEN.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

# What follows the scheme, up to the next address of a list.
ADDRESS = re.compile(r"""://(?P<rest>(?:(?!://)[^\s"<>`])+)""")
DOTTED_HOST = r"(?:(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}|\d{1,3}(?:\.\d{1,3}){3}|localhost)"
_HOST = rf"(?:(?:{DOTTED_HOST}|\[[\da-fA-F:]{{2,45}}\])(?::\d{{1,5}})?|[\w-]{{1,63}}:\d{{1,5}})"
_BEFORE_HOST = rf"@(?={_HOST}(?:[/,;]|\W{{0,4}}$))"
_NAME_AND_PASSWORD = r"[^:\[]*:(?!\d{1,5}\W*$)"


def user_info(address: re.Match[str]) -> str:
    """Return the user and password with their `@`. A later `@`, as in `repo.git@main`, is the path's."""
    rest = address["rest"]
    authority = rest.partition("/")[0]
    if "@sha256:" in authority:
        return ""  # an image's digest
    before_host = re.search(_BEFORE_HOST, rest)
    if "@" in authority:
        has_password = ":" in authority.rpartition("@")[0]
        return rest[: before_host.end() if before_host and has_password else authority.rindex("@") + 1]
    if not is_web_address(address) or (re.fullmatch(_HOST, authority) and "." in authority):
        return ""
    if before_host:
        return rest[: before_host.end()]
    return rest[: rest.rfind("@") + 1] if re.match(_NAME_AND_PASSWORD, authority) else ""


def is_web_address(address: re.Match[str]) -> bool:
    """Return whether its scheme takes a password. In docker://ubuntu:22.04 a colon starts a tag."""
    before = address.string[max(0, address.start() - 7) : address.start()]
    return before.lower().endswith(("http", "https", "ftp", "socks5", "socks5h"))


_WORD_BREAK = re.compile(r"[._-]+|(?<=[a-z])(?=[A-Z])")
_SECRET_WORD = r"""(?:
    [A-Z]*(?:PASSWORD|PASSWD|PASSPHRASE|APIKEY) | (?:AUTH|API|ACCESS|HF)?TOKEN | (?:CLIENT)?SECRET
    | CREDENTIALS? | AUTHORIZATION | COOKIE | (?:API|ACCESS|SECRET|PRIVATE|ACCOUNT|LICENSE|SUBSCRIPTION)_?KEY
)\d*"""
# In lower case these are mostly a program's own words: a dictionary's key, a compiler's pass.
_SHORT_WORD = r"(?:KEY|AUTH|PASS|PWD|PAT|JWT|SIG)\d*"
_ENDS_IN_SECRET_WORD = rf"(?x)(?:^|_){_SECRET_WORD}$"
_ENDS_IN_SHORT_WORD = rf"(?:^|_)(?:{_SHORT_WORD}|SIGNATURE)$"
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
    return bool(re.search(_ENDS_IN_SECRET_WORD, words)) and not _ABOUT_A_SECRET.search(words)


def may_be_secret_name(name: str) -> bool:
    """Return whether only the value can tell, as with `key`."""
    words = _words(name)
    return bool(re.search(_ENDS_IN_SHORT_WORD, words)) and not _ABOUT_A_SECRET.search(words)


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).upper()


HIDDEN = "****"

# Discourse forums have their topics under /t/ too.
_CONDA_TOKEN = re.compile(r"^(?!discuss\.|forums?\.)((?:[^/]+/){1,3}?t/)[\w.%=-]+")
# Cloudsmith and Gemfury take a token ahead of the account's name, and other servers after a word.
_TOKENS_PLACE = r"""(?x) ^(?:dl\.cloudsmith\.io/(?!(?:public|basic|signed)/)
      | \w+\.fury\.io/(?=[^/]{12,}/[\w-])
      | (?:[^/]+/){1,3}?(?:priv|auth|token)/(?=[^/]{8,}/)) (?P<token>[\w.~%=-]+)"""
# Their paths hold checksums, commits and ids, and never a token.
_PUBLIC_PATHS = (
    r"(?:[\w-]+\.){0,3}(?:github(?:usercontent)?\.com|pythonhosted\.org|huggingface\.co|vllm\.ai|azure\.com)/"
)
_SEGMENT = r"(?<=/)[\w~%=-]{10,}(?![\w~%=-]|\.\w)"
_END_OF_INDEX = r"/(?:\+?simple|packages|\+f|blob|commit)\b|[?#@]|$"
_SYLLABLE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_HEXADECIMAL = r"(?=.*[a-f])(?=.*\d)[\da-f-]{20,}"
_PATH_ALONE = r"(?<=url: )/[^\s'\"]+"  # urllib3 names the host and the path apart
_QUERY = re.compile(r"\?[^'\\)]+")
_CUT_PASSWORD = re.compile(r"^([\w.%-]+:)(?!\d{1,5}\b|[{$*]|(?i:port)\b)[^/'\\)]+")
# Each hides what follows its group. Its key is looked for first, which is far quicker.
_AFTER_A_MARK = {
    "-----": r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[\w+/=\s*]|\\[nr])+",
    "earer ": r"(\b[Bb]earer +)(?!(?i:token|auth))[\w.~+/=-]+",
    "-u": r"((?<!\S)(?:-u|--user|--proxy-user)[ =]['\"]?[\w.@-]+:)(?!\d+\b|\$)[^\s'\"\\]+",
    " password ": r"(\blogin +[\w.@-]+ +password +)[^\s'\"\\]+",  # .netrc
    "url: /t/": r"(url: /t/)[\w.%=-]+",
    # A proxy's address needs no scheme.
    "@": rf"((?<![^\s='\"])(?!mailto:)[\w.%-]+:)[^\s/:@'\"]{{1,200}}(?=@{DOTTED_HOST}\b)",
}
_TOKEN = re.compile(
    r"""(?x) (?: (?<![A-Za-z\d]) | (?<=\dm) | (?<=\\n) )  # also after a colour code or an escaped line break
    (?: (?:hf_|gh[pousr]_|github_pat_|glpat-|pypi-|sk-|[sr]k_live_|xox[abeprs]-|nvapi-|npm_|AIza|ya29\.|dapi)
        (?P<body>[\w-]{10,})
      | (?:AKIA|ASIA)[A-Z\d]{12,}
      | eyJ[\w-]{8,}(?:\.[\w-]+){0,4} )"""
)
_LONG_RUN = re.compile(r"[A-Za-z\d]{20}")

_NAME = re.compile(
    r"""(?x) (?<![\w/.-]) (?P<name>[\w.-]+)
    (?: (?P<quote>\\?["']) \]? [ ]{0,8} [:=](?!=) | [ ]{0,8} =(?!=) | (?P<colon>:)(?=[ \t]) | (?=[ ]) )"""
)
_MAY_NAME_SECRET = re.compile(r"pass|pwd|pat|token|secret|key|auth|credential|cookie|jwt|sig|tf_var")
_VALUE = re.compile(
    r"""(?x) [ \t]{0,8} (?:
      # A quote before a comma or a bracket closes the string that the name is in.
      [bf]?(?P<quote>\\?["']) (?![\]}]|[,:]?(?:\s|$)|[,:]")
      (?P<quoted>(?:(?!(?P=quote)|"(?:[,:\]}\n]|$))(?:\\{3}["\\]|\\.|[^\\\n]))*)
    | (?:(?i:basic|bearer|token|digest|negotiate|apikey)[ ]+)?
      (?P<bare>(?![\[{(])(?:(?![,;&][\w-]{1,40}=)[^\s"'\\]|\\[^\s"'nr])+) )"""
)
_REST_OF_HEADER = re.compile(r"""[ \t]{0,8}(?P<bare>[^\r\n"'\\]+)""")
_NO_SECRET = re.compile(
    r"""(?x) (?i:none|null|true|false|yes|no|on|off|str) | \d{1,3} | [<>=~]?\d+\.[\d*][\w.*+=]*  # a version
    | \$[A-Z_]+ | \$[{(].* | %\w+% | <.*> | \W* | os\.(?:environ|getenv).*"""
)
_WORD_OR_NUMBER = r".{0,5}|[A-Za-z][a-z]{0,11}|[A-Z]{0,8}|[\d.]{0,7}"
_SWITCH_VALUE = r"(?i)[01]|true|false|yes|no|on|off|none"
_SWITCH_NAME = r"(?:^|_)(?:USE|NO|ALLOW|SKIP|RANDOM|AUTH|(?:EN|DIS)ABLED?|REQUIRED?)(?:_|$)"
_VERSION = r"""(?x)
    (?<![\d.]) \d{1,4}(?:\.\d{1,8}){1,4} (?:\.?(?:a|b|rc|post|dev)\d{1,8}){0,3} (?:\+[a-z\d.]{1,30})?
    | (?: \b(?i:cuda|cudnn|rocm|python|driver|version)[ ] | [=<>!~]= ) \d{1,4}\b(?!\.\d)"""
# A plain word in one of these is a folder's name or a package's.
_PATH_OR_PIN = (
    r"""(?x) (?: (?<![\w:/])[.~]{0,2}/(?!/) | \b[A-Z]:\\ ) [^\s:;,'"]+ | \b[\w,\[\]]{1,40}[=<>!~]=\d"""
)
_NEARBY = 300  # how far around a secret those are looked for


def without_credentials(text: str, known: Iterable[str] = ()) -> str:
    """Return the text with its secrets hidden, and the `known` ones wherever they appear."""
    for secret in known:
        if secret in text:
            text = _occurrences(secret).sub(_hidden_occurrence, text)
    text = with_public_addresses(text)
    for mark, pattern in _AFTER_A_MARK.items():
        if mark in text:
            text = re.sub(pattern, rf"\1{HIDDEN}", text)
    return _TOKEN.sub(_hidden_token, _without_named_values(text))


def with_public_addresses(text: str) -> str:
    """Return the text without the credentials of its addresses. A command can lose no more and still run."""
    text = ADDRESS.sub(_public_address, text)
    if "url: /" not in text:
        return text
    return re.sub(_PATH_ALONE, lambda path: _without_path_tokens(path[0]), text)


def is_plain(secret: str) -> bool:
    """Return whether it is a word or a number that may also stand in a text by chance."""
    return bool(re.fullmatch(_WORD_OR_NUMBER, unquote(secret)))


def without_secret(name: str, value: str) -> str:
    """Return a variable's value, hidden if its name says that it is a secret."""
    return HIDDEN if value and is_secret_variable(name) else without_credentials(value)


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    """Return the secrets. HF_HUB_DISABLE_IMPLICIT_TOKEN=1 is a switch, and none."""
    secrets: set[str] = set()
    for name, value in variables.items():
        is_secret = is_secret_variable(name)
        if is_secret and re.fullmatch(_SWITCH_VALUE, value) and re.search(_SWITCH_NAME, _words(name)):
            continue
        for secret in value.splitlines() if is_secret else _passwords_in(value):
            secrets |= {secret.strip(), unquote(secret), quote(secret, safe="", errors="replace")}
    return {secret for secret in secrets if re.search(r"\w|\S{4}", unquote(secret))}


def _passwords_in(text: str) -> Iterator[str]:
    for address in ADDRESS.finditer(text):
        user, _, password = user_info(address).removesuffix("@").partition(":")
        if password or _LONG_RUN.search(user):
            yield password or user
        if is_web_address(address):
            yield from _path_tokens(address["rest"].removeprefix(user_info(address)))


@lru_cache
def _occurrences(secret: str) -> re.Pattern[str]:
    if not is_plain(secret):
        return re.compile(re.escape(secret))
    # A word also starts after a colour code, an escaped line break, and the option of `mysql -pWORD`.
    start = r"(?:(?<![^\W_])(?<!\w[._-])|(?<=\dm)|(?<=\\n)|(?<=\s-p))"
    return re.compile(rf"{start}{re.escape(secret)}(?![^\W_]|[._-]\w)")


def _hidden_occurrence(secret: re.Match[str]) -> str:
    start, end = secret.span()
    for whole in (_VERSION, _PATH_OR_PIN) if is_plain(secret[0]) else (_VERSION,):
        nearby = re.compile(whole).finditer(secret.string, max(0, start - _NEARBY), end + _NEARBY)
        if any(each.start() <= start and end <= each.end() for each in nearby):
            return secret[0]
    return HIDDEN


def _path_tokens(place: str) -> list[str]:
    """Return the parts of a host's path that are tokens, by where they stand or by their look."""
    if re.match(_PUBLIC_PATHS, place):
        return []
    end = re.search(_END_OF_INDEX, place)
    assert end
    segments = re.findall(_SEGMENT, place[: end.start()])
    tokens = [segment for segment in segments if _is_generated(segment, in_index="simple" in end[0])]
    placed = re.match(_TOKENS_PLACE, place)
    return [*tokens, placed["token"]] if placed else tokens


def _is_generated(segment: str, *, in_index: bool) -> bool:
    """Return whether no person named it. Letters and digits at random make very short syllables."""
    for run in re.findall(r"[A-Za-z\d]{10,}", segment):
        syllables = len(re.findall(_SYLLABLE, run))
        if syllables * 2.5 > len(run) or (in_index and syllables > 2 and re.search(r"\d", run)):
            return True
    is_mixed = all(re.search(kind, segment) for kind in ("[a-z][A-Z]", r"\d[A-Za-z]"))
    return bool(re.fullmatch(_HEXADECIMAL, segment)) or (in_index and is_mixed)


def _without_path_tokens(place: str) -> str:
    tokens = set(_path_tokens(place))
    return re.sub(
        r"(?<=/)[\w~%=-]+(?:\.[\w~%=-]+)*", lambda part: HIDDEN if part[0] in tokens else part[0], place
    )


def _public_address(address: re.Match[str]) -> str:
    """Return it with no trace of the user, so that an installer still finds the password in its settings."""
    user = user_info(address)
    rest = address["rest"].removeprefix("" if user == "git@" else user)
    if is_web_address(address):
        rest = _CONDA_TOKEN.sub(rf"\1{HIDDEN}", _CUT_PASSWORD.sub(rf"\1{HIDDEN}", rest))
        rest = _without_path_tokens(rest)
    return "://" + _QUERY.sub(f"?{HIDDEN}", rest)


def _hidden_token(token: re.Match[str]) -> str:
    """Return the match, hidden if it is a token. hf_hub_download and pypi-simple only start like one."""
    body = token["body"]
    in_path = token.string.endswith(("/", "\\"), 0, token.start())
    is_mixed = body and not in_path and re.search("[A-Z]", body) and re.search(r"\d", body)
    return HIDDEN if not body or is_mixed or _LONG_RUN.search(body) else token[0]


def _without_named_values(text: str) -> str:
    """Return the text without the secrets in `NAME=value`, `"name": "value"`, `Name: x` and `--name x`."""
    if not _MAY_NAME_SECRET.search(text.lower()):
        return text
    parts, copied, read = [], 0, 0
    for name in _NAME.finditer(text):
        value = _value_after(name) if name.start() >= read else None
        if not value:
            continue
        group = value.lastgroup or 0
        secret = value[group] if group == "quoted" else value[group].rstrip(",;)]}`")
        read = value.end()
        if _is_secret(name, secret):
            needs_quotes = name["quote"] and group == "bare"  # a number, in JSON
            hidden = f"{name['quote']}{HIDDEN}{name['quote']}" if needs_quotes else HIDDEN
            parts += [text[copied : value.start(group)], hidden]
            copied = value.start(group) + len(secret)
    return "".join(parts) + text[copied:]


def _value_after(name: re.Match[str]) -> re.Match[str] | None:
    """Return the value that follows, or None where the name is no secret's."""
    word, text = name["name"], name.string
    if name[0] == word and not word.startswith("--"):
        return None
    if not _MAY_NAME_SECRET.search(word.lower()):
        return None
    if not (is_secret_name(word) or may_be_secret_name(word)):
        return None
    if name["colon"] and word.lower().endswith("cookie"):
        return _REST_OF_HEADER.match(text, name.end())
    is_empty = name[0] == f"{word}=" and text.startswith(" ", name.end())
    is_switch = name[0] == word and text.startswith(" -", name.end())
    return None if is_empty or is_switch else _VALUE.match(text, name.end())


def _is_secret(name: re.Match[str], value: str) -> bool:
    if _NO_SECRET.fullmatch(value):
        return False
    if is_secret_name(name["name"]):
        # A sentence can end in the word, as in "Invalid token: expected a name".
        is_sentence = name["colon"] and name["name"].lower() in ("token", "credentials")
        return not (is_sentence and re.fullmatch(_WORD_OR_NUMBER, value))
    is_generated = re.fullmatch(r"[A-Za-z\d+%=-][A-Za-z\d+/%=-]{5,}", value) and re.search(r"\d", value)
    return bool(is_generated and (len(value) >= 16 or re.search("[A-Z]", value)))
