"""A folder of runs, such as a sweep's, as groups of runs that differ only in their seed."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.files import read_bytes
from jdrl_gui.runs.naming import algorithm_name, distinguishing_names
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.storage.contents import LARGEST_FILE, read_curves
from jdrl_gui.runs.storage.locations import expanded, locate, runs_within
from jdrl_gui.runs.storage.lock import read_status

RUNS = "runs.csv"
_FINISHED, _UNFINISHED, _FAILED = _STATUSES = "finished", "unfinished", "failed"


class Member(NamedTuple):
    folder: Path
    settings: RunSettings
    curves: Arrays
    status: str


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    members: tuple[Member, ...]
    """Its finished runs, or failing those its unfinished ones, or else those that failed.

    A mean is over the same seeds at every step, so it never jumps where one of them ends.
    """
    others: tuple[Member, ...] = ()

    @property
    def settings(self) -> RunSettings:
        return self.members[0].settings

    @property
    def label(self) -> str:
        count, every = len(self.members), len(self.members) + len(self.others)
        parts = (
            [f"{count} of {every} seeds" if self.others else f"{count} seeds"] if every > 1 else []
        )
        parts += [] if (status := self.members[0].status) == _FINISHED else [status]
        return f"{self.name} ({', '.join(parts)})" if parts else self.name

    @property
    def remark(self) -> str:
        """Which of its runs are left out, or ""."""
        counts = Counter(each.status for each in self.others)
        said = " and ".join(f"{count} {status}" for status, count in counts.items())
        runs = "runs are" if len(self.others) > 1 else "run is"
        return f"In {self.name}, {said} {runs} left out." if said else ""


@dataclass(frozen=True, eq=False)
class Sweep:
    folder: Path
    groups: tuple[Group, ...]
    unsaved: int
    """How many of its runs have no checkpoint, as they failed at once or have not begun."""
    trust: bool = False
    """Whether its runs may import the modules that they name."""

    @property
    def remarks(self) -> list[str]:
        runs = "runs have" if self.unsaved > 1 else "run has"
        unsaved = f"{self.unsaved} more {runs} no checkpoint." if self.unsaved else ""
        return [each for each in (*(x.remark for x in self.groups), unsaved) if each]


def read_sweep(
    location: str | Path,
    trust: bool = False,
    wanted: Callable[[RunSettings], bool] = lambda _: True,
) -> Sweep | None:
    """None unless it is a folder with some `wanted` runs. It loads no agent and no environment."""
    every = [_member(run.absolute()) for run in runs_within(location)]
    if not (members := [each for each in every if wanted(each.settings)]):
        return None
    names = distinguishing_names([each.settings for each in members], ignore={"seed"})
    by_name = defaultdict[str, list[Member]](list)
    for name, member in zip(names, members, strict=True):
        agent = algorithm_name(member.settings.agent)
        by_name[name if agent in name.split(", ") else f"{agent}, {name}".strip(", ")].append(
            member
        )
    folder = expanded(location).absolute()
    unsaved = _listed(folder) - {each.folder.name for each in every}
    return Sweep(folder, tuple(_group(*each) for each in by_name.items()), len(unsaved), trust)


def _member(folder: Path) -> Member:
    status = read_status(folder) or _FINISHED
    return Member(
        folder, *read_curves(locate(folder)), status if status in _STATUSES else _UNFINISHED
    )


def _group(name: str, members: list[Member]) -> Group:
    by_seed: dict[int, Member] = {}  # a copy of a run is no further evidence
    for each in sorted(members, key=lambda x: (_STATUSES.index(x.status), x.settings.seed)):
        by_seed.setdefault(each.settings.seed, each)
    best = next(iter(by_seed.values())).status
    drawn = tuple(each for each in by_seed.values() if each.status == best)
    return Group(name, drawn, tuple(each for each in by_seed.values() if each.status != best))


def _listed(folder: Path) -> set[str]:
    """The names of the runs that `jdrl sweep` was asked for."""
    if not (folder / RUNS).is_file():
        return set()
    lines = read_bytes(folder / RUNS, LARGEST_FILE).decode("utf-8-sig", "replace").splitlines()
    return {name for row in csv.DictReader(lines) if (name := row.get("run"))}
