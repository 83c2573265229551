"""GPU code inside binaries, and which GPUs can run it."""

from __future__ import annotations

from collections.abc import Iterable

from cudadoctor.model.values import Record, VersionText, release


class Image(Record, frozen=True, order=True):
    """A cubin or a PTX text for one architecture."""

    architecture: int  # 86 for sm_86
    suffix: str = ""  # a: that architecture only; f: its family
    ptx: VersionText = ""  # the ISA version; empty for a cubin

    @property
    def label(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.architecture}{self.suffix}"

    def runs_on(self, gpu: int, *, isolated: Iterable[int] = ()) -> bool:
        """Return whether the GPU runs it. `isolated` ones (Jetson's) share no cubins within their major."""
        if self.architecture == gpu:
            return True
        if self.suffix == "a" or self.architecture > gpu:
            return False
        if self.ptx and not self.suffix:
            return True
        return self.architecture // 10 == gpu // 10 and not {gpu, self.architecture} & set(isolated)


class Containers(Record, frozen=True):
    """So many fatbin containers hold just these images."""

    count: int
    images: tuple[Image, ...]


class GpuCode(Record, frozen=True):
    path: str
    containers: tuple[Containers, ...]
    component: str | None = None  # set where the binary is a CUDA library, not the framework's own
    doubt: str | None = None  # why its code could not be listed


def architecture_number(capability: str) -> int:
    """Return 89 for 8.9."""
    major, minor = (*release(capability), 0)[:2]
    return major * 10 + minor
