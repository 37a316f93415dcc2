"""How much more memory this process may take, under every limit that is set on it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

from jdrl_gui.base.errors import JdrlError

_ROOT = Path("/")
_GROUP = "the limit of this container or job"
# By file system: the files of a group's limits and use, and the prefix of its subtree's sums.
_CGROUPS = {
    "cgroup": (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
    "cgroup2": (("memory.max", "memory.high"), "memory.current", ""),
}


class Room(NamedTuple):
    size: int
    """In bytes."""
    limit: str = ""
    """What allows no more, unless that is the machine itself."""

    def __str__(self) -> str:
        return f"{amount(self.size)} of memory is free" + (
            f" under {self.limit}" if self.limit else ""
        )


def amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:.0f} MB"


def free_memory() -> Room:
    """The least that the machine, a control group, Slurm and `ulimit` leave. Caches are free."""
    rooms = [Room(psutil.virtual_memory().available)]
    for source in (_under_cgroups, _under_slurm, _under_ulimit):
        with suppress(OSError, ValueError, psutil.Error):  # most systems lack some of them
            rooms.extend(source())
    size, limit = min(rooms)
    return Room(max(size, 0), limit)


def require_memory(
    needed: float, what: str, advice: str, error: type[JdrlError] = JdrlError
) -> None:
    if needed > (free := free_memory()).size:
        raise error(f"{what} would take about {amount(needed)}, and {free}. {advice}")


def _under_cgroups() -> Iterator[Room]:
    for folder, system in _own_groups():
        limit_files, use_file, prefix = _CGROUPS[system]
        if not (used := _words(folder / use_file)):
            continue
        words = _words(folder / "memory.stat")
        sums = dict(zip(words[::2], words[1::2], strict=False))
        cache = sum(int(sums.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
        limits = [word for name in limit_files for word in _words(folder / name)]
        limits.append(sums.get("hierarchical_memory_limit", "max"))  # of groups out of sight
        for limit in filter(str.isdigit, limits):
            yield Room(int(limit) - max(int(used[0]) - cache, 0), _GROUP)


def _own_groups() -> Iterator[tuple[Path, str]]:
    """The folders of this process's group and of those around it, with their file system."""
    paths = {}
    for line in (_ROOT / "proc/self/cgroup").read_text(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in (_ROOT / "proc/self/mountinfo").read_text(errors="replace").splitlines():
        mount, _, source = line.partition(" - ")
        if (system := source.partition(" ")[0]) not in paths:
            continue
        # A container mounts its own group, so only the rest of the path lies below that.
        top, place = mount.split()[3:5]
        parts = paths[system].relative_to(top).parts if paths[system].is_relative_to(top) else ()
        for depth in range(1 if ".." in parts else len(parts) + 1):
            yield _ROOT.joinpath(place.lstrip("/"), *parts[:depth]), system


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _under_slurm() -> Iterator[Room]:
    """Some sites have no control groups, and kill a job that is seen to hold too much."""
    node, each, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := node or each * cpus:  # 0 asks for the whole node
        yield Room((megabytes << 20) - psutil.Process().memory_info().rss, "this Slurm job's limit")


def _under_ulimit() -> Iterator[Room]:
    if not hasattr(psutil, "RLIMIT_AS"):
        return
    process = psutil.Process()
    held = process.memory_info()
    for kind, used, flag in (
        (psutil.RLIMIT_AS, held.vms, "v"),
        (psutil.RLIMIT_DATA, held.data, "d"),
    ):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield Room(limit - used, f"ulimit -{flag}")
