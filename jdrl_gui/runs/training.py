"""The one training loop, which the window, the commands and the Python API all drive."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jdrl_gui.agents.agent import Budget
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, OutOfMemory, TrainingError, describe
from jdrl_gui.envs.episodes import LONGEST_WATCHED, Episode, play
from jdrl_gui.envs.policies import Policy
from jdrl_gui.runs.folders import create_run_folder, save_into_run
from jdrl_gui.runs.history import checkpoint_path, thinned
from jdrl_gui.runs.referee import Referee
from jdrl_gui.runs.resuming import read_working_state, rewrite_settings, write_working_state
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot, described_policy

# How many times each happens over a whole run.
MEASUREMENTS = 100
CHECKPOINTS = 25
_COSTLY_EVALUATIONS = 5

EVALUATION_EPISODES = 10
AUTOSAVE_SECONDS = 60.0
_SLOW_STEPS = 1000  # about what a slow task may play for one evaluation


@dataclass(frozen=True)
class Progress:
    step: int
    total: int | None
    """None where the run ends by converging."""
    unit: str
    fraction: float
    seconds: float
    device: str
    first_step: int = 0
    """Where `seconds` began, if the run was resumed."""
    memory: int = 0

    @property
    def seconds_left(self) -> float | None:
        done = self.fraction - self.first_step / (self.total or 1)
        return self.seconds * (1 - self.fraction) / done if done > 0.03 else None

    def __str__(self) -> str:
        parts = [f"{self.unit} {self.step:,}" + (f" of {self.total:,}" if self.total else "")]
        if self.step and self.seconds:
            parts.append(f"{(self.step - self.first_step) / self.seconds:,.0f} {self.unit}s/s")
        if left := self.seconds_left:
            parts.append(f"{math.ceil(left)} s left" if left < 120 else f"{left / 60:.0f} min left")
        if self.memory > 2e8:
            parts.append(f"replay up to {self.memory / 1e9:.1f} GB")
        return " · ".join([*parts, self.device])


class Training:
    """A run in progress. With no folder, nothing is written."""

    def __init__(self, setup: Setup, folder: Path | None, resumed: Snapshot | None = None) -> None:
        """A run that is `resumed` goes on in the folder that it has."""
        settings = setup.settings
        self.setup, self.folder = setup, folder
        self._first_step = resumed.step if resumed else 0
        seed = settings.seed + (self._first_step << 64)  # so that no draw is played again
        budget = Budget(settings.steps, seed, settings.device)
        self._agent = setup.kind.load()(setup.problem, setup.agent_settings, budget)
        if folder is not None and resumed is None:
            create_run_folder(folder, setup)
        self._rows: dict[int, dict[str, float]] = {}
        self._episode: Episode | None = None
        self._checkpoint_steps: tuple[int, ...] = ()
        self._saved_at = self._advanced_at = time.monotonic()
        self._seconds = 0.0
        self._referee = Referee()
        self.last_good: Snapshot
        self._working: Arrays
        if resumed:
            self._resume(resumed)
        else:
            self._evaluate()

    @property
    def finished(self) -> bool:
        return self._agent.progress >= 1

    @property
    def ending(self) -> str:
        """A word for how the run ended."""
        if not self.finished:
            return "Stopped"
        if self.setup.kind.sweeps:
            return "Converged" if self.last_good.model.exact else "Not converged"
        return "Finished"

    @property
    def progress(self) -> Progress:
        agent, kind = self._agent, self.setup.kind
        total = None if kind.sweeps else agent.total_steps
        pace = self._seconds, agent.device, self._first_step, agent.memory
        return Progress(agent.step, total, kind.unit, agent.progress, *pace)

    def run(self, keep_going: Callable[[], bool] = lambda: True) -> Snapshot:
        """Train until the end, or until `keep_going` says no, and save.

        `keep_going` is asked before every step, and may block in order to pause.
        """
        try:
            self._save()
            while not self.finished and keep_going():
                self._advance()
            self._measure()
            self._evaluate()
            self._save()
        except KeyboardInterrupt:
            self._save()
            raise
        except Exception as error:
            if isinstance(error, OutOfMemory):  # the present weights are sound, so keep them
                with suppress(Exception):
                    self._evaluate(playing=False)
            raise TrainingError(
                f"Training stopped at {self.setup.kind.unit} {self._agent.step:,}. "
                f"{describe(error).rstrip('.')}. {self._rescue()}"
            ) from error
        return self.last_good

    def snapshot(self) -> Snapshot:
        """A copy of the present state, which later steps do not change."""
        setup, arrays = self.setup, self._agent.arrays()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise TrainingError("The learned values are no longer finite.")
        model = self._agent.model(setup.problem, setup.agent_settings, arrays)
        if self._episode is None:
            policy = described_policy(setup.problem, model)
            self._episode = self._play(policy, 1)[1]
        rows = self._rows.values()
        curves = {"step": np.array(list(self._rows), dtype=np.int64)} | {
            name: np.array([row.get(name, math.nan) for row in rows]) for name in set().union(*rows)
        }
        return Snapshot(
            setup, self._agent.step, arrays, model, self._episode, curves, self._checkpoint_steps
        )

    def _advance(self) -> None:
        started, before = time.monotonic(), self._agent.progress
        self._agent.advance()

        def due(times: int) -> bool:
            return not self.finished and int(self._agent.progress * times) > int(before * times)

        if self.setup.kind.sweeps or due(MEASUREMENTS):
            self._measure()
        save_due = due(CHECKPOINTS) or started - self._saved_at > AUTOSAVE_SECONDS
        if save_due:
            costly = self.setup.simulator.slow and len(self.last_good.episode.actions) > _SLOW_STEPS
            self._evaluate(playing=due(_COSTLY_EVALUATIONS) or not costly)
            self._save()
        # Short waits between steps count towards the speed, and a pause does not.
        waited, self._advanced_at = started - self._advanced_at, time.monotonic()
        self._seconds += self._advanced_at - started + min(waited, 0.1)

    def _measure(self) -> None:
        self._rows.setdefault(self._agent.step, {}).update(self._agent.metrics())

    def _evaluate(self, playing: bool = True) -> None:
        """Score a greedy policy, and keep the state to fall back on if training fails."""
        if 0 < self._first_step == self._agent.step:
            return  # the checkpoint that was resumed stands, with its averaged weights
        if playing and self.setup.problem.policy is None:
            returns, self._episode = self._play(self.snapshot().policy, EVALUATION_EPISODES)
            self._rows.setdefault(self._agent.step, {})["greedy_return"] = float(returns.mean())
        if errors := self._referee.errors(self.snapshot()):
            self._rows.setdefault(self._agent.step, {}).update(errors)
        self.last_good, self._working = self.snapshot(), self._agent.working_state()

    def _play(self, policy: Policy, count: int) -> tuple[Array, Episode]:
        task, rng = self.setup.simulator, self._evaluation_rng()
        if not task.slow:
            return play(task, policy, count, rng)
        returns, episode = play(task, policy, 1, rng, LONGEST_WATCHED)
        if more := min(count - 1, _SLOW_STEPS // len(episode.actions)):
            returns = np.append(returns, play(task, policy, more, rng, LONGEST_WATCHED)[0])
        return returns, episode

    def _resume(self, snapshot: Snapshot) -> None:
        assert self.folder is not None
        self.last_good, self._episode = snapshot, snapshot.episode
        self._working = read_working_state(self.folder, snapshot)
        self._agent.resume(snapshot.step, snapshot.arrays, self._working)
        rewrite_settings(self.folder, self.setup.settings)
        self._checkpoint_steps = snapshot.checkpoint_steps
        for row, step in enumerate(snapshot.curves["step"].tolist()):
            columns = snapshot.curve_columns[1:]
            self._rows[step] = {name: float(column[row]) for name, column in columns}

    def _evaluation_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.setup.settings.seed, self._agent.step, 1])

    def _save(self) -> Path | None:
        if self.folder is None:
            self._saved_at = time.monotonic()  # or else a save would be due after every step
            return None
        written = sorted({*self._checkpoint_steps, self.last_good.step})
        steps = tuple(thinned(written, self.last_good.curves))
        snapshot = replace(self.last_good, checkpoint_steps=steps)
        path = save_into_run(self.folder, snapshot)
        write_working_state(self.folder, snapshot, self._working)
        for step in set(written) - set(steps):
            with suppress(OSError):
                checkpoint_path(self.folder, step).unlink()
        self.last_good, self._checkpoint_steps, self._saved_at = snapshot, steps, time.monotonic()
        return path

    def _rescue(self) -> str:
        try:
            path = self._save()
        except JdrlError:
            return "The checkpoints written before are intact."
        return f"The last good checkpoint is {path}." if path else ""
