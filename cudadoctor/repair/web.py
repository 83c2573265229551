"""Ask a maker's host, or its mirror, for a page of links or for a file. Nothing else of ours speaks HTTP."""

from __future__ import annotations

import http.client
import re
import ssl
import threading
import urllib.error
import urllib.request
from concurrent import futures
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from msgspec.structs import replace

from cudadoctor import __version__
from cudadoctor.model.options import Options

SECONDS = 10  # for one whole answer
MOST_BYTES = 8 << 20
_ABSENT = (404, 410)


class HostError(Exception):
    """One sentence that names the host."""


class _NoAnswerError(HostError):
    pass


class _Answer(NamedTuple):
    address: str  # after redirects
    content_type: str
    body: bytes


def has_file(address: str, options: Options) -> bool:
    asked = options.mirrored(address)
    answer = _ask(asked, "HEAD")
    if answer and answer.content_type == "text/html":
        raise HostError(f"{host_of(asked)} answered with a web page in place of a wheel")
    return answer is not None


def wheels_on(page: str, options: Options) -> list[str]:
    """The addresses of the wheels that a page links, each at its mirror. Empty where it does not exist."""
    asked = options.mirrored(page)
    answer = _ask(asked, "GET")
    if answer is None:
        return []
    parser = _WheelLinks()
    parser.feed(answer.body.decode(errors="replace"))
    if not parser.links:
        raise HostError(f"{host_of(asked)} answered with a page that lists no wheel")

    # A link that leads into a mirror gets that mirror's login back.
    mirrors = [entry.partition("=")[2] for entry in options.mirror]
    logins = replace(options, mirror=tuple(f"{_without_login(mirror)}={mirror}" for mirror in mirrors))
    inside = tuple(f"{_without_login(mirror).rstrip('/')}/" for mirror in mirrors)
    addresses = []
    for link in parser.links:
        address = urljoin(answer.address, link)
        if asked != page and link.startswith("/") and not address.startswith(inside):
            address = urljoin(page, link)  # a plain copy of the page, which means the makers' root
        if urlsplit(address).scheme in ("https", "http", urlsplit(asked).scheme):
            addresses.append((logins if address.startswith(inside) else options).mirrored(address))
    return addresses


def why_unreachable(address: str) -> str | None:
    """None where the host answers at all, if only with an error."""
    try:
        _ask(address, "HEAD")
    except HostError as error:
        return str(error) if isinstance(error, _NoAnswerError) else None
    return None


def opened(address: str, method: str = "GET") -> http.client.HTTPResponse:
    parts, public = urlsplit(address), _without_login(address)
    logins = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username:
        user, password = unquote(parts.username), unquote(parts.password or "")
        logins.add_password(None, urljoin(public, "/"), user, password, is_authenticated=True)
    opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(logins))
    request = urllib.request.Request(public, None, {"User-Agent": f"cudadoctor/{__version__}"}, method=method)
    response: http.client.HTTPResponse = opener.open(request, timeout=SECONDS + 1)
    return response


def file_name(address: str) -> str:
    return unquote(urlsplit(address).path).rpartition("/")[2]


def host_of(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2] or address


class _WheelLinks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = (dict(attrs).get("href") or "").strip()
        # The link becomes part of a requirement, so it may hold no space.
        if tag == "a" and re.fullmatch(r"[^\s#?\[\]]+\.whl([#?]\S*)?", link):
            self.links.append(link)


def _without_login(address: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", address, count=1)


def _ask(address: str, method: str) -> _Answer | None:
    """The answer, or None where the host says that it has no such thing."""
    # A socket's time limit covers neither the name's look-up nor an answer that trickles.
    result: futures.Future[_Answer] = futures.Future()
    threading.Thread(target=_request, args=(address, method, result), daemon=True).start()
    host = host_of(address)
    try:
        answer = result.result(SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in _ABSENT:
            return None
        raise HostError(f"{host} answered with HTTP error {error.code}") from None
    except (futures.TimeoutError, TimeoutError):
        raise _NoAnswerError(f"{host} did not answer within {SECONDS} seconds") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        if isinstance(reason, FileNotFoundError):  # a mirror in a folder
            return None
        said = getattr(reason, "strerror", None) or (
            reason if isinstance(reason, OSError) else "a bad answer"
        )
        # An installer may trust a certificate that Python does not.
        kind = HostError if isinstance(reason, ssl.SSLError) else _NoAnswerError
        raise kind(f"{host} could not be reached ({said})") from None
    if len(answer.body) > MOST_BYTES:
        raise HostError(f"{host} answered with a page of more than {MOST_BYTES >> 20} MB")
    return answer


def _request(address: str, method: str, result: futures.Future[_Answer]) -> None:
    try:
        with opened(address, method) as response:
            body = response.read(MOST_BYTES + 1) if method == "GET" else b""
            result.set_result(_Answer(response.url, response.headers.get_content_type(), body))
    except Exception as error:
        result.set_exception(error)
