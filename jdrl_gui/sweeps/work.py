"""What a worker does, and what is known of the workers' progress."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from jdrl_gui.base.private_paths import hidden
from jdrl_gui.envs.gym.user_modules import trust
from jdrl_gui.runs.evaluating import evaluated, finish_saving
from jdrl_gui.runs.folders import trusting
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import OF_THE_MACHINE
from jdrl_gui.runs.storage.history import saved_steps
from jdrl_gui.runs.training import Training, resume_training
from jdrl_gui.sweeps.grid import Job

MOST_LOSSES = 3
LOST = f"Its worker died {MOST_LOSSES} times, perhaps for want of memory."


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

    def end(self, job: Job, error: str) -> None:
        self.running.pop(job, None)
        if error:
            self.errors[job] = error
        else:
            self.finished.add(job)

    def __str__(self) -> str:
        parts = [f"{len(self.finished):,} of {len(self.folders):,} runs finished"]
        parts += [f"{len(self.errors):,} failed"] * bool(self.errors)
        parts.append(f"{self.fraction:.0%}")
        if self.workers is not None:
            parts.append(f"{self.workers} worker{'s' if self.workers != 1 else ''}")
        return " · ".join(parts)


Watch = Callable[[Tally], bool]
"""Called several times a second. False stops the sweep."""


def train(job: Job, folder: Path, keep_going: Callable[[float], bool] = lambda _: True) -> bool:
    """From wherever the folder has come to. Whether it finished."""
    setup = trusting(job.trust, lambda: prepare(job.settings, Inputs(job.inputs, from_disk=False)))
    setup.simulator.processes = processes = setup.settings.processes or 0  # the sweep has the cores
    if setup.kind.samples:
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
