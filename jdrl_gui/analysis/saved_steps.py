"""Opens the saved steps of a run, of a sweep's runs, and of whatever they are compared with."""

import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from jdrl_gui.analysis.comparison import Comparison, same_memory
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.query import Query
from jdrl_gui.runs.checkpoint import read_checkpoint
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.groups import Group, Sweep
from jdrl_gui.runs.history import at_step
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import checkpoint_path, saved_steps

_LARGEST_KEPT = 2 << 20  # bytes of a step's arrays. A larger one is read each time it is needed.

Steps = dict[int, Callable[[], Snapshot]]
"""One run's, in order. Each function gives that step."""


class Series(NamedTuple):
    """The runs behind one line."""

    label: str
    last: Snapshot
    """A step of its first run, whose settings represent them all."""
    seeds: list[Steps]
    is_level: bool = False
    """It has one step to show, which is drawn across the whole axis."""
    is_group: bool = False
    is_other: bool = False
    """It is what the run on screen is compared with."""


@dataclass(frozen=True, eq=False)
class SavedSteps:
    series: list[Series]
    remarks: list[str]
    """What was left out, as sentences."""

    @property
    def are_at_hand(self) -> bool:
        """Whether each is in memory."""
        return all(_is_small(each.last) for each in self.series)


@dataclass(frozen=True)
class SavedStepsQuery(Query[SavedSteps]):
    """It does not depend on the state, so a pointer that moves opens no file."""

    is_cached = False

    own: Snapshot = field(compare=False)
    """The run's newest step."""
    comparison: Comparison | None
    version: Hashable = field(init=False)

    def __post_init__(self) -> None:
        own = self.own
        object.__setattr__(
            self, "version", (own.setup, own.folder, own.sweep, own.checkpoint_steps)
        )

    @property
    def subject(self) -> Hashable:
        return SavedStepsQuery, self.own.setup, self.own.folder, self.comparison

    def estimates(self) -> Iterator[SavedSteps]:
        own, other, found = self.own, self.comparison, SavedSteps([], [])
        if own.sweep:
            _add_groups(found, own, own.sweep)
        else:
            found.series.append(Series("", own, [_steps(own, own.folder)]))
        if other and other.sweep:
            _add_groups(found, own, other.sweep)
        elif other:
            found.series.append(_compared(own, other))
        yield found


def has_history(snapshot: Snapshot) -> bool:
    """Whether other steps of its training are available."""
    return bool(snapshot.folder if snapshot.setup.kind.trains else snapshot.setup.lineage.models)


def _compared(own: Snapshot, comparison: Comparison) -> Series:
    other, label = comparison.snapshot, comparison.label
    is_own = other.setup is own.setup or (other.folder and other.folder == own.folder)
    if has_history(other) and not is_own and other.setup.kind.unit == own.setup.kind.unit:
        return Series(label, other, [_steps(other, other.folder)], is_other=True)
    return Series(label, other, [{other.step: lambda: other}], is_level=True, is_other=True)


def _add_groups(found: SavedSteps, own: Snapshot, sweep: Sweep) -> None:
    found.remarks.extend(sweep.remarks)
    for group in sweep.groups:
        if reason := _why_left_out(own, group, sweep.trust):
            found.remarks.append(f"{group.name} is left out, as {reason}.")
            continue
        # Runs that differ only in their seed build the same models, so they share a setup.
        last = _opened(own, group, sweep.trust)
        seeds = [_steps(last, each.folder) for each in group.members]
        is_level = not last.setup.kind.trains or last.setup.kind.unit != own.setup.kind.unit
        seeds = [dict([each.popitem()]) for each in seeds] if is_level else seeds
        found.series.append(Series(group.label, last, seeds, is_level, is_group=True))


def _opened(own: Snapshot, group: Group, trust: bool) -> Snapshot:
    if group not in (loaded := own.setup.loaded_steps):
        check_cancelled(f"Opening {group.name}")
        loaded[group] = open_snapshot(group.members[0].folder, trust)
    opened: Snapshot = loaded[group]
    return opened


def _why_left_out(own: Snapshot, group: Group, trust: bool) -> str:
    """A state must mean the same to both."""
    mine, theirs = own.setup.settings, group.settings
    if Path(mine.env).name != Path(theirs.env).name:
        return "it is on another environment"
    if own.simulator.slow and json.dumps(mine.env_args) != json.dumps(theirs.env_args):
        return "its environment has different settings"
    other = _opened(own, group, trust)
    if own.simulator.space != other.simulator.space or not same_memory(own, other):
        return "it has different states"
    return "" if own.entries == other.entries else "it describes different returns"


def _steps(like: Snapshot, folder: Path | None) -> Steps:
    """Of the run in that folder, or else of the models that `like` was opened from."""
    models = like.setup.lineage.models
    steps, loaded = (
        list(models) if models or not folder else saved_steps(folder),
        like.setup.loaded_steps,
    )
    found: Steps = {}
    for index, step in enumerate(steps):
        if (folder, step) not in loaded:
            check_cancelled(f"Opening saved step {index + 1} of {len(steps)}", index / len(steps))
            read = partial(at_step, like, None, step)
            if folder and not models:
                read = partial(
                    read_checkpoint, checkpoint_path(folder, step), like.setup, like.episode
                )
            read_once = cache(read)
            try:
                read_once() if _is_small(like) else None
            except JdrlError:
                if folder and step not in saved_steps(folder):  # it was thinned out meanwhile
                    continue
                raise
            loaded[folder, step] = read_once if _is_small(like) else read
        found[step] = loaded[folder, step]
    return found or {like.step: lambda: like}  # its folder may have been deleted


def _is_small(snapshot: Snapshot) -> bool:
    return sum(each.nbytes for each in snapshot.arrays.values()) <= _LARGEST_KEPT
