"""Where the user and the password lie in an address, also if nobody escaped their `/`, `@` or `:`."""

from __future__ import annotations

import re

# What follows the scheme, up to the next address of a list.
ADDRESS = re.compile(r"""://(?P<rest>(?:(?!://)[^\s"<>`])+)""")
DOTTED_HOST = r"(?:(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}|\d{1,3}(?:\.\d{1,3}){3}|localhost)"
_HOST = rf"(?:(?:{DOTTED_HOST}|\[[\da-fA-F:]{{2,45}}\])(?::\d{{1,5}})?|[\w-]{{1,63}}:\d{{1,5}})"
_IS_HOST = re.compile(_HOST)
_BEFORE_HOST = re.compile(rf"@(?={_HOST}(?:[/,;]|\W{{0,4}}$))")
_NAME_AND_PASSWORD = re.compile(r"[^:\[]*:(?!\d{1,5}\W*$)")


def user_info(address: re.Match[str]) -> str:
    """Return the user and password with their `@`. A later `@`, as in `repo.git@main`, is the path's."""
    rest = address["rest"]
    authority = rest.partition("/")[0]
    if "@sha256:" in authority:
        return ""  # an image's digest
    before_host = _BEFORE_HOST.search(rest)
    if "@" in authority:
        has_password = ":" in authority.rpartition("@")[0]
        return rest[: before_host.end() if before_host and has_password else authority.rindex("@") + 1]
    if not is_web_address(address) or (_IS_HOST.fullmatch(authority) and "." in authority):
        return ""
    if before_host:
        return rest[: before_host.end()]
    return rest[: rest.rfind("@") + 1] if _NAME_AND_PASSWORD.match(authority) else ""


def is_web_address(address: re.Match[str]) -> bool:
    """Return whether its scheme takes a password. In docker://ubuntu:22.04 a colon starts a tag."""
    before = address.string[max(0, address.start() - 7) : address.start()]
    return before.lower().endswith(("http", "https", "ftp", "socks5", "socks5h"))
