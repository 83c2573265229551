"""uv as the resolver for an environment that pip owns, under pip's settings. It installs nothing there.

pip's own dry run may download whole wheels, and pip cannot ask for the release of a date.
pip goes on past an index that fails, and uv stops. So such an index is left out, and uv is asked again.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

from cudadoctor.apply.installers.pip import keyring_provider
from cudadoctor.apply.installers.uv import UvBackend
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.distributions.requirements import written_name
from cudadoctor.distributions.settings import is_on, pip_settings
from cudadoctor.model.credentials import without_credentials
from cudadoctor.own_secrets import note_secrets, own_secrets

_PYPI = "https://pypi.org/simple"
_SAME_VALUE = {
    "constraint": "UV_CONSTRAINT",
    "trusted-host": "UV_INSECURE_HOST",
    "client-cert": "SSL_CLIENT_CERT",
    "retries": "UV_HTTP_RETRIES",
    "uploaded-prior-to": "UV_EXCLUDE_NEWER",
}
# pip takes the best release of all its indexes, and trusts the system's certificates.
_LIKE_PIP = {"UV_NO_CONFIG": "1", "UV_INDEX_STRATEGY": "unsafe-best-match", "UV_SYSTEM_CERTS": "1"}
# uv cannot import a keyring. As pip does, this asks for the index's address, and then for its host.
_ASK_KEYRING = """
import sys, keyring
user = sys.argv[1] or None
for service in sys.argv[2:]:
    found = keyring.get_credential(service, user)
    if found:
        print(found.username, found.password, sep="\\n")
        break
"""


class UvForPip(UvBackend):
    def compile(self, requirements: Sequence[str], constraints: Sequence[str], *options: str) -> str:
        self._try_indexes(requirements)
        return super().compile(requirements, constraints, *options)

    @cached_property
    def _pip(self) -> dict[str, str]:
        return pip_settings(self.environment, os.environ)

    @property
    def _indexes(self) -> list[str]:
        """The indexes that have not failed, with the main one last."""
        if is_on(self._pip.get("no-index")):
            return []
        extras = self._pip.get("extra-index-url", "").split()
        if self.change.index:  # uv then stops at the first that refuses
            extras = [index for index in extras if _as_shown(index) not in self.access.refused]
        indexes = [*extras, self._pip.get("index-url", _PYPI).strip()]
        return [index for index in indexes if index not in self.access.dead]

    @property
    def _links(self) -> list[str]:
        links = self._pip.get("find-links", "").split()
        return [link for link in links if _may_exist(link) and link not in self.access.dead]

    @property
    def _own(self) -> Mapping[str, str]:
        pip, logins = self._pip, self.access.logins or {}
        own = {variable: " ".join(pip[name].split()) for name, variable in _SAME_VALUE.items() if name in pip}
        indexes = [logins.get(index, index) for index in self._indexes]
        main = indexes.pop() if indexes else self.change.index
        sources = {
            "UV_DEFAULT_INDEX": main,
            "UV_INDEX": " ".join(indexes),
            "UV_FIND_LINKS": ",".join(self._links),
        }
        own |= {name: value for name, value in sources.items() if value}
        if "proxy" in pip:
            own |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip["proxy"])
        # In pip's copy of requests, the variables outrank the setting.
        if (
            trusted := os.environ.get("REQUESTS_CA_BUNDLE")
            or os.environ.get("CURL_CA_BUNDLE")
            or pip.get("cert")
        ):
            trusted = os.path.expanduser(trusted)
            own["SSL_CERT_DIR" if os.path.isdir(trusted) else "SSL_CERT_FILE"] = trusted
        if is_on(pip.get("pre")):
            own["UV_PRERELEASE"] = "allow"
        if self._keyring == "subprocess":
            own["UV_KEYRING_PROVIDER"] = "subprocess"
        # The plan's index has the build that is wanted, and the best of all would be the plain release.
        return own | _LIKE_PIP | ({"UV_INDEX_STRATEGY": "first-index"} if self.change.index else {})

    @cached_property
    def _keyring(self) -> str:
        return keyring_provider(self._pip, self.versions)

    def _variables(self) -> dict[str, str | None]:
        variables: dict[str, str | None] = {name: None for name in os.environ if name.startswith("UV_")}
        # Someone who does not use uv gets no cache of it in their home folder.
        cache = {"UV_CACHE_DIR": str(self.workspace.scratch("uv-cache"))}
        return {**variables, **super()._variables(), **self._own, **cache}

    def _run(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> tuple[str, str]:
        self._try_indexes(self.change.requirements)
        while True:
            has_index = self._indexes or (self.change.index and not is_on(self._pip.get("no-index")))
            indexes = self._joined({"UV_INDEX": self.change.index})
            try:
                return super()._run(
                    verb, words if has_index else ["--no-index", *words], {**extra, **indexes}
                )
            except InstallerError as error:
                sources = [*self._indexes, *self._links]
                named = [source for source in sources if _is_named(source, error.said)]
                is_last = len(set(sources)) == 1 and not self.change.index
                if not (named and self.lacks_index(error)) or is_last or "--offline" in words:
                    raise
                self.access.dead[max(named, key=len)] = error.said.rpartition("\n")[2].strip()

    def _try_indexes(self, requirements: Sequence[str]) -> None:
        """Find those that refuse us, and log in where pip would. Beside another index, uv tells of none."""
        name = next(filter(None, (written_name(text) for text in requirements if text[:1] != "-")), None)
        if self.access.logins is not None or not name:
            return
        self.access.logins = {}
        if len([*self._indexes, *self._links]) == 1 and self._keyring != "import":
            return
        for index in self._indexes:
            if index == _PYPI or not index.startswith("http"):
                continue
            is_refused = self._refuses(index, name)
            if is_refused and self._keyring == "import" and (login := self._with_password(index)):
                self.access.logins[index] = login
                self._refuses(login, name)

    def _refuses(self, index: str, name: str) -> bool:
        self.access.refused.pop(_as_shown(index), None)
        alone = {"UV_DEFAULT_INDEX": index, "UV_INDEX": None, "UV_FIND_LINKS": None, "UV_HTTP_RETRIES": "0"}
        # No release meets this, so only the package's page is fetched.
        self._look_for_refusals("compile", [str(self.constraints_file([f"{name}==0.dev0"]))], alone)
        return _as_shown(index) in self.access.refused

    def _with_password(self, index: str) -> str | None:
        parts = urlsplit(index)
        host = parts.netloc.rpartition("@")[2]
        services = [parts._replace(netloc=host).geturl().rstrip("/") + "/", host]
        command = [self.environment.python, "-c", _ASK_KEYRING, unquote(parts.username or ""), *services]
        try:
            answer = self.workspace.run("keyring", command, {})[0].splitlines()
        except InstallerError:
            return None  # pip, too, goes on without it
        if len(answer) < 2:
            return None
        user, password = answer[-2:]
        note_secrets({"KEYRING_PASSWORD": password})
        return parts._replace(netloc=f"{quote(user, safe='')}:{quote(password, safe='')}@{host}").geturl()


def _as_shown(address: str) -> str:
    """The address as it stands in an installer's error."""
    return without_credentials(address, own_secrets()).partition("?")[0].rstrip("/")


def _is_named(address: str, said: str) -> bool:
    return bool(re.search(rf"{re.escape(_as_shown(address))}(?![\w.:-])", said, re.IGNORECASE))


def _may_exist(link: str) -> bool:
    """Whether it may be there. pip passes over a folder that is not, and uv fails."""
    if link.startswith("file:"):
        return Path(url2pathname(link.removeprefix("file:"))).exists()
    return "://" in link or os.path.exists(link)
