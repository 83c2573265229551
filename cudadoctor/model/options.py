"""What the caller asks for."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.values import Record

# The saved variable changes that an examination makes itself. `unhooked` leaves out those for which the
# start-up hook stands in.
Assumed = Literal["none", "unhooked", "all"]


class Options(Record, frozen=True):
    """The options of every command that looks at an environment. cli/options.py has their help."""

    env: str | None = None
    build: bool = False
    driver: str | None = None
    gpu: tuple[str, ...] = ()
    quick: bool = False
    strict: bool = False
    rules: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    snapshot: str | None = None  # --from: judge the facts in this file, and look at no environment
    check_for: tuple[str, ...] = ()  # --for: the packages that the user means to run on the GPU
    lock: str | None = None  # --lock: judge this file, and look at no environment
    python: str | None = None  # for a lock and for `resolve`, the target's Python and platform
    platform: str | None = None
    kernel: str | None = None  # --kernel: a Jupyter kernel's name, in place of `env`
    timeout: int | None = None  # seconds for each step of a probe, in place of the built-in limits
    unrepaired: bool = False  # leave out the saved variable changes that the shell does not have
    activated: bool = False  # make them all, also those for which the start-up hook stands in
    mirror: tuple[str, ...] = ()  # FROM=TO: a maker's address that starts with FROM is asked for at TO

    @property
    def assumed(self) -> Assumed:
        return "none" if self.unrepaired else "all" if self.activated else "unhooked"

    def mirrored(self, address: str) -> str:
        """Return where to ask for a maker's address. The longest FROM that ends at a slash wins."""
        pairs = (entry.partition("=") for entry in sorted(self.mirror, key=lambda entry: -entry.index("=")))
        for start, _, other in pairs:
            if f"{address}/".startswith(f"{start.rstrip('/')}/"):
                return other.rstrip("/") + address[len(start.rstrip("/")) :]
        return address
