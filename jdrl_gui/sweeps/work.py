"""What a worker does, and what is known of the workers' progress."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jdrl_gui.base.errors import FAULTS, NotResponding, describe
from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.envs.gym.user_modules import trust
from jdrl_gui.runs.evaluating import evaluated, finish_saving
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import OF_THE_MACHINE
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.training import Training, resume_training
from jdrl_gui.runs.trust import trusting
from jdrl_gui.sweeps.grid import Job

MOST_LOSSES = 3
LOST = f"Its worker died {MOST_LOSSES} times, perhaps because it ran out of memory."


@dataclass
class Tally:
    folders: dict[Job, Path]
    finished: set[Job]
    errors: dict[Job, str] = field(default_factory=dict)
    running: dict[Job, float] = field(default_factory=dict)
    """How far each has come, where the workers say."""
    workers: int | None = None

    @property
    def left(self) -> list[Job]:
        return [job for job in self.folders if job not in self.finished and job not in self.errors]

    @property
    def fraction(self) -> float:
        ended = len(self.finished) + len(self.errors)
        return (ended + sum(self.running.values())) / len(self.folders)

    def __str__(self) -> str:
        parts = [f"{len(self.finished):,} of {len(self.folders):,} runs finished"]
        if self.errors:
            parts.append(f"{len(self.errors):,} failed")
        parts.append(f"{self.fraction:.0%}")
        if self.workers is not None:
            parts.append(f"{self.workers} worker{'s' if self.workers != 1 else ''}")
        return " · ".join(parts)


Watch = Callable[[Tally], bool]
"""Called several times a second. False stops the sweep."""


class Result(NamedTuple):
    """Of one attempt at a run. If it has neither finished nor failed, it was stopped."""

    finished: bool = False
    error: str = ""
    files: Mapping[str, bytes] = {}
    """The run's folder, if it was trained on another disk."""


class Workers(ABC):
    """Hands runs to a `concurrent.futures` executor."""

    most_losses: int
    """How often a run is submitted, if its worker keeps dying."""

    @abstractmethod
    def submit(self, job: Job, folder: Path) -> Future[Result] | None:
        """None if there is no room for it yet."""

    @abstractmethod
    def report(self, tally: Tally) -> None:
        """Set its `workers`, and its `running` where that is known."""

    @abstractmethod
    def stop(self, futures: dict[Future[Result], Job]) -> None:
        """Ask the runs in progress to save and stop, and take any others out of `futures`."""

    @abstractmethod
    def close(self) -> None:
        """However the sweep ends. Any runs in progress stop."""


def attempt(
    job: Job, folder: Path, stopping: Callable[[], bool], report: Callable[[float], object]
) -> Result:
    """Train until the end, or until `stopping`. `report` is given the fraction that is done."""

    def keep_going(fraction: float) -> bool:
        report(fraction)
        return not stopping()

    apart = threading.current_thread() is not threading.main_thread()
    try:
        return Result(supervised(partial(train, job, folder, keep_going), stopping, apart))
    except NotResponding:
        return Result()
    except FAULTS as error:
        return Result(error=describe(error))


def train(job: Job, folder: Path, keep_going: Callable[[float], bool]) -> bool:
    """Train from wherever the folder left off, and return whether the run finished."""
    setup = trusting(job.trust, lambda: prepare(job.settings, Inputs(job.inputs, from_disk=False)))
    setup.simulator.processes = processes = setup.settings.processes or 0  # the sweep has the cores
    if not setup.kind.trains:
        finish_saving(setup, folder) if saved_steps(folder) else evaluated(setup, folder)
        return True
    if saved_steps(folder):
        hidden(job.settings)  # which tells this machine the folders that another one left out
        trust(setup.settings.env)  # the user named it
        changes = setup.settings.model_dump(include=OF_THE_MACHINE)
        training = resume_training(folder, changes)
    else:
        training = Training(setup, folder)
    training.setup.simulator.processes = processes
    training.run(lambda: keep_going(training.progress.fraction))
    return training.finished
