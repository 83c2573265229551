"""uv as the resolver for an environment that pip owns, under pip's settings. It installs nothing there.

pip's own dry run may download whole wheels, and pip cannot ask for the release of a date.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.request import url2pathname

from cudadoctor.apply.installers.uv import UvBackend
from cudadoctor.distributions.settings import is_on, pip_settings

_SAME_VALUE = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "constraint": "UV_CONSTRAINT",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "retries": "UV_HTTP_RETRIES",
    "uploaded-prior-to": "UV_EXCLUDE_NEWER",
}
# pip takes the best release of all its indexes, and trusts the system's certificates.
_LIKE_PIP = {"UV_NO_CONFIG": "1", "UV_INDEX_STRATEGY": "unsafe-best-match", "UV_SYSTEM_CERTS": "1"}


class UvForPip(UvBackend):
    @cached_property
    def _pip(self) -> dict[str, str]:
        return pip_settings(self.environment, os.environ)

    @property
    def _own(self) -> Mapping[str, str]:
        pip = self._pip
        own = {variable: " ".join(pip[name].split()) for name, variable in _SAME_VALUE.items() if name in pip}
        if "proxy" in pip:
            own |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip["proxy"])
        if is_on(pip.get("pre")):
            own["UV_PRERELEASE"] = "allow"
        if pip.get("keyring-provider") == "subprocess":
            own["UV_KEYRING_PROVIDER"] = "subprocess"
        links = [link for link in pip.get("find-links", "").split() if _may_exist(link)]
        if links:
            own["UV_FIND_LINKS"] = ",".join(links)
        # The plan's index has the build that is wanted, and the best of all would be the plain release.
        return own | _LIKE_PIP | ({"UV_INDEX_STRATEGY": "first-index"} if self.change.index else {})

    def _variables(self) -> dict[str, str | None]:
        variables: dict[str, str | None] = {name: None for name in os.environ if name.startswith("UV_")}
        # Someone who does not use uv gets no cache of it in their home folder.
        cache = {"UV_CACHE_DIR": str(self.workspace.scratch("uv-cache"))}
        return {**variables, **super()._variables(), **self._own, **cache}

    def _run(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> tuple[str, str]:
        offline = ["--no-index"] if is_on(self._pip.get("no-index")) else []
        return super()._run(verb, [*offline, *words], extra)


def _may_exist(link: str) -> bool:
    """Whether it may be there. pip passes over a folder that is not, and uv fails."""
    if link.startswith("file:"):
        return Path(url2pathname(link.removeprefix("file:"))).exists()
    return "://" in link or os.path.exists(link)
