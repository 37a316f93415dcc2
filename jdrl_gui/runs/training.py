"""The one training loop, which the window, the commands and the Python API all drive."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Budget
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import (
    FAULTS,
    JdrlError,
    NotResponding,
    OutOfMemory,
    TrainingError,
    describe,
)
from jdrl_gui.base.machine.hangs import GivenUp, supervised
from jdrl_gui.base.waiting import Cancelled, Wait, check_cancelled, watched
from jdrl_gui.envs.episodes import LONGEST_WATCHED, play
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.policies import Policy
from jdrl_gui.runs.curves import curve_columns
from jdrl_gui.runs.evaluating import evaluated, require_finite_returns
from jdrl_gui.runs.exact_error import ExactError
from jdrl_gui.runs.folders import save_into_run, write_settings
from jdrl_gui.runs.greedy_return import greedy_columns
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.resuming import Evaluation, Resumption, reopen, write_resume_file
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.shape_curve import ShapeCurve
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import opening
from jdrl_gui.runs.storage.locations import (
    EXAMPLE_PREFIX,
    checkpoint_path,
    expanded,
    run_folder,
    saved_steps,
)
from jdrl_gui.runs.storage.lock import Busy, Status, lock, read_status, require_empty, set_status
from jdrl_gui.runs.storage.notes import write_bookmarks

# How many times each happens over a whole run.
MEASUREMENTS = 100
CHECKPOINTS = 25
_COSTLY_EVALUATIONS = 5

_EARLY_BYTES, _FEWEST_EARLY = 100 << 20, 12  # a large run keeps fewer of its early steps

EVALUATION_EPISODES = 50
"""The end has four times as many. A slow environment plays as many as it has steps for."""
# The fraction of the time spent on saves beyond those of `autosave`.
_SHARE_SPARED_FOR_SAVING = 0.02
_SECONDS_BETWEEN_REPORTS = 0.1
_SLOW_STEPS = 1000  # about what a slow environment may always play for one evaluation
# Beyond that, the share of a run's steps that its evaluations get, and its last one gets again.
_SHARE_FOR_EVALUATION, _MOST_SLOW_STEPS = 0.05, 30_000


class Training:
    """A run in progress. With no folder, nothing is written."""

    def __init__(
        self,
        setup: Setup,
        folder: Path | None,
        resumed: Resumption | None = None,
    ) -> None:
        settings = setup.settings
        self.setup, self.folder = setup, folder
        self._expected_steps = resumed.saved_steps if resumed else None
        if folder is not None and self._expected_steps is None:
            require_empty(folder)
        if not resumed:
            require_finite_returns(setup)
        self._agent = setup.new_agent(Budget(settings.steps, settings.seed, settings.device))
        self._first_step = resumed.snapshot.step if resumed else 0
        self._rows: dict[int, dict[str, float]] = {}
        self._episode = setup.episode
        self._autosave_due = self._autosave_cheap = self._advanced_at = time.monotonic()
        self._seconds, self._reported_at, self._stopping = 0.0, -math.inf, False
        self._wait = Wait()
        self._owed = resumed.owed if resumed else None
        self._exact_error, self._shape_curve = ExactError(), ShapeCurve()
        self._checkpoint_steps: tuple[int, ...] = ()
        self.last_good: Snapshot
        """What to fall back on if training fails."""
        self.note = ""
        """How a resumed run falls short of one that was never stopped, or a device was given up."""
        self.limit = settings.steps
        """`keep_going` is asked as soon as this step is reached. It may move the limit."""
        if resumed:
            self._resume(resumed)
        else:
            check_cancelled("Playing the first episodes")
            self._evaluate(Evaluation())
            self.last_good = self.snapshot()
        self.note = f"{self.note} {self._agent.note}".strip()
        size = sum(map(len, setup.inputs.values()))
        size += sum(each.nbytes for each in self.last_good.arrays.values())
        self._early_steps = self._agent.early_steps[
            : max(_EARLY_BYTES // (size or 1), _FEWEST_EARLY)
        ]

    @property
    def next_visible_step(self) -> int:
        """Where the run will next look different: an iteration on, or up to 1% of its steps."""
        step, total = self._agent.step, self._agent.total_steps
        if self.setup.kind.iterates:
            return step + 1
        mark = -(-(step * MEASUREMENTS // total + 1) * total // MEASUREMENTS)
        return min(mark, self._next_early_step, total)

    @property
    def _next_early_step(self) -> int:
        later = (each for each in self._early_steps if each > self._agent.step)
        return next(later, self._agent.total_steps)

    @property
    def _planned_steps(self) -> list[int]:
        """Their checkpoints are never thinned out, so runs that differ by seed keep the same."""
        total = self._agent.total_steps
        evenly = (-(-total * part // CHECKPOINTS) for part in range(CHECKPOINTS))
        return [*self._early_steps, *evenly]

    @property
    def finished(self) -> bool:
        return self._agent.progress >= 1 and self._owed is None

    @property
    def complete(self) -> bool:
        """It has finished, and there is nothing to put right in a folder of its own."""
        if self.folder is None or self._expected_steps is None:
            return self.finished
        return self.finished and read_status(self.folder) == "finished"

    @property
    def ending(self) -> str:
        """A word for how the run ended."""
        if not self.finished:
            return "Stopped"
        if self.setup.kind.iterates:
            return "Converged" if self.last_good.model.exact else "Not converged"
        return "Finished"

    @property
    def progress(self) -> Progress:
        agent, kind = self._agent, self.setup.kind
        total = None if kind.iterates else agent.total_steps
        pace = self._seconds, agent.device, self._first_step, agent.memory
        left = total and self._wait.seconds_left(min(total, self.limit))
        return Progress(
            agent.step, total, kind.unit, agent.progress, *pace, left, agent.is_learning
        )

    def run(self, keep_going: Callable[[], bool] = lambda: True, apart: bool = False) -> Snapshot:
        """Train until the end, or until `keep_going` says no, and save.

        `keep_going` is asked many times a second, and may block in order to pause. `apart` is
        for a caller that is not the main thread, as `supervised` explains.
        """
        if (folder := self.folder) is None:
            return self._supervise(keep_going, apart)
        with lock(folder):
            self._begin_in(folder)
            status: Status = "failed"
            try:
                snapshot = self._supervise(keep_going, apart)
                status = "finished" if self.finished else "stopped"
            except (NotResponding, GivenUp):
                status = "stopped"
                raise
            finally:
                with suppress(JdrlError):  # a full disk has been reported already
                    set_status(folder, status)
        return snapshot

    def stop(self) -> None:
        """From any thread, or a signal's handler. An evaluation is left for the resumed run."""
        self._stopping = True

    def snapshot(self) -> Snapshot:
        """A copy of the present state, which later steps do not change."""
        if self._repeating:
            return self.last_good
        setup, arrays = self.setup, self._agent.arrays()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise TrainingError("The learned values are no longer finite.")
        model = self._agent.model(setup.problem, setup.agent_settings, arrays)
        if self._episode is None:
            self._episode = self._play(model.policy, 1)[1]
        rows = self._rows.values()
        curves = {"step": np.array(list(self._rows), dtype=np.int64)} | {
            name: np.array([row.get(name, math.nan) for row in rows]) for name in set().union(*rows)
        }
        parts = arrays, model, self._episode, curves, self._checkpoint_steps
        return Snapshot(
            setup, self._agent.step, *parts, folder=self.folder and self.folder.absolute()
        )

    @property
    def _repeating(self) -> bool:
        """Whether the agent is repeating its steps, to catch up with a checkpoint file."""
        return self._agent.step < self._first_step

    def _begin_in(self, folder: Path) -> None:
        """The checkpoint comes first, for a run can go on from that alone."""
        if self._expected_steps is None:
            require_empty(folder)
        elif saved_steps(folder) != self._expected_steps:
            raise Busy(folder)
        self._save()
        set_status(folder, "running")
        write_settings(folder, self.setup)
        if self.last_good.bookmarks and self._expected_steps is None:
            write_bookmarks(folder, self.last_good.bookmarks)

    def _supervise(self, keep_going: Callable[[], bool], apart: bool) -> Snapshot:
        try:
            return supervised(lambda: self._run(keep_going), lambda: self._stopping, apart)
        except NotResponding as error:  # in the middle of a step, so there is nothing to save
            raise NotResponding(self._failure(error)) from None

    def _failure(self, error: BaseException) -> str:
        return (
            f"Training stopped at {self.setup.kind.unit} {self._agent.step:,}. "
            f"{describe(error).rstrip('.')}. {self._rescue()}"
        )

    def _run(self, keep_going: Callable[[], bool]) -> Snapshot:
        try:
            if self._owed:
                self._add_checkpoint()
            self._autosave()
            while self._agent.progress < 1 and not self._stopping and keep_going():
                self._report()
                self._advance()
            if self._agent.step > self._first_step:
                if self._agent.progress >= 1:
                    self._measure()
                    self._owed = Evaluation()
                    self._settle()
                self._autosave()
        except FAULTS as error:
            if isinstance(error, OutOfMemory):  # the present weights are sound, so keep them
                with suppress(Exception):
                    self._autosave()
            raise TrainingError(self._failure(error)) from error
        return self.last_good

    def _report(self) -> None:
        if (now := time.monotonic()) > self._reported_at + _SECONDS_BETWEEN_REPORTS:
            self._reported_at, progress = now, self.progress
            check_cancelled(str(progress), progress.fraction)

    def _advance(self) -> None:
        """Measurements happen at fixed steps, so a save or a stop changes no result."""
        started, before, repeating = time.monotonic(), self._agent.progress, self._repeating
        early = self._next_early_step
        self._agent.advance_towards(min(self._next_stop(before), early))
        if repeating or self.finished:
            return

        def due(times: int) -> bool:
            return int(self._agent.progress * times) > int(before * times)

        is_early = self._agent.step >= early and self._agent.is_learning
        if self.setup.kind.iterates or is_early or due(MEASUREMENTS):
            self._measure()
        if due(CHECKPOINTS):
            costly = self.setup.simulator.slow and len(self.last_good.episode.actions) > _SLOW_STEPS
            thorough = due(_COSTLY_EVALUATIONS)
            self._owed = Evaluation(thorough or not costly, thorough)
            self._add_checkpoint()
        elif is_early:
            self._add_early_checkpoint()
        now = time.monotonic()
        if now > self._autosave_due or (due(CHECKPOINTS) and now > self._autosave_cheap):
            self._autosave()
        # Short waits between steps count towards the speed, and a pause does not.
        waited, self._advanced_at = started - self._advanced_at, time.monotonic()
        self._seconds += self._advanced_at - started + min(waited, 0.1)
        if self._agent.is_learning:  # steps before that are far quicker than the rest
            self._wait.note(self._agent.step, self._seconds)

    def _next_stop(self, progress: float) -> int:
        """No later than the first step at which anything is due."""
        shares = ((int(progress * times) + 1) / times for times in (MEASUREMENTS, CHECKPOINTS))
        return min(int(min(shares) * self._agent.total_steps), self.limit)

    def _measure(self) -> None:
        self._rows.setdefault(self._agent.step, {}).update(self._agent.metrics())

    def _add_checkpoint(self) -> None:
        self._settle()
        self.last_good = self.snapshot()
        self._save()

    def _add_early_checkpoint(self) -> None:
        """These come close together, so nothing is played or solved anew for them."""
        if self.setup.problem.policy and not self.setup.kind.iterates:
            self._rows[self._agent.step].update(self._exact_error.errors(self.snapshot()))
        if self.folder is not None:
            self.last_good = self.snapshot()
            self._save()

    def _settle(self) -> None:
        """An evaluation depends only on the step, so it may be made at any later time."""
        assert self._owed is not None
        try:
            with watched(lambda: not self._stopping):
                self._evaluate(self._owed)
            self._owed = None
        except Cancelled:
            if not self._stopping:
                raise

    def _evaluate(self, asked: Evaluation) -> None:
        """Score a greedy policy, and the distributions too if a reference is available."""
        if asked.plays and self.setup.problem.original:  # which scores itself
            self._episode = self._play(self.snapshot().policy, 1)[1]
        elif asked.plays and self.setup.problem.policy is None:
            count = EVALUATION_EPISODES * (4 if self._agent.progress >= 1 else 1)
            returns, self._episode = self._play(self.snapshot().policy, count)
            self._rows.setdefault(self._agent.step, {}).update(greedy_columns(returns))
        snapshot = self.snapshot()
        errors = self._exact_error.errors(snapshot)
        if snapshot.step:  # a run starts sooner, and an untrained shape would only stretch the axis
            errors |= self._shape_curve.errors(snapshot, asked.thorough)
        if errors:
            self._rows.setdefault(self._agent.step, {}).update(errors)

    def _play(self, policy: Policy, count: int) -> tuple[Array, Episode]:
        env, rng = self.setup.simulator, self._evaluation_rng()
        if not env.slow:
            return play(env, policy, count, rng)
        returns, episode = play(env, policy, 1, rng, LONGEST_WATCHED)
        steps = self.setup.settings.steps
        share = _SHARE_FOR_EVALUATION / (1 if self._agent.progress >= 1 else CHECKPOINTS)
        spared = max(
            min(_SLOW_STEPS, steps // CHECKPOINTS), min(int(share * steps), _MOST_SLOW_STEPS)
        )
        if more := min(count - 1, spared // len(episode.actions)):
            returns = np.append(returns, play(env, policy, more, rng, LONGEST_WATCHED)[0])
        return returns, episode

    def _resume(self, resumed: Resumption) -> None:
        agent, snapshot = self._agent, resumed.snapshot
        self.last_good, self._episode = snapshot, snapshot.episode
        for row, step in enumerate(snapshot.curves["step"].tolist()):
            columns = curve_columns(snapshot)[1:]
            self._rows[step] = {name: float(column[row]) for name, column in columns}
        with opening(resumed.source):
            if resumed.state_dict:
                agent.load_state_dict(snapshot.step, resumed.state_dict)
            elif snapshot.step:
                agent.restart(snapshot.step, snapshot.arrays)
        resumed.state_dict.clear()
        if agent.refilling:
            self.note = "The replay buffer will be refilled before learning continues."
        elif self._repeating:
            self.note = f"The first {snapshot.step:,} {self.setup.kind.unit}s will be repeated."
        elif (newest := max(resumed.saved_steps or [0])) > snapshot.step:
            self.note = (
                f"Continuing from the autosave at step {snapshot.step:,}, instead of step "
                f"{newest:,}."
            )
        self.note = f"{resumed.shortfall} {self.note}".strip()

    def _evaluation_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.setup.settings.seed, self._agent.step, 1])

    def _autosave(self) -> None:
        """The next one starts early enough to have ended within the interval."""
        started, interval = time.monotonic(), self.setup.settings.autosave
        if not self._repeating:
            if self.last_good.step != self._agent.step or self.finished:
                self.last_good = self.snapshot()
                self._save()
            if self.folder is not None:
                write_resume_file(self.folder, self.last_good, self._agent.state_dict(), self._owed)
        now = time.monotonic()
        self._autosave_due = now + max(0.8 * interval - 2 * (now - started), interval / 2)
        self._autosave_cheap = now + (now - started) / _SHARE_SPARED_FOR_SAVING

    def _save(self) -> None:
        if self.folder is not None:
            self.last_good = save_into_run(self.folder, self.last_good, self._planned_steps)
            self._checkpoint_steps = self.last_good.checkpoint_steps

    def _rescue(self) -> str:
        if self.folder is None:
            return ""
        if not (steps := saved_steps(self.folder)):
            return "The run's folder is gone."
        return f"The last good checkpoint is {checkpoint_path(self.folder, steps[-1])}."


def completed(setup: Setup) -> Snapshot:
    """The end of a run of any kind, with nothing written."""
    return Training(setup, None).run() if setup.kind.trains else evaluated(setup)


def resume_training(
    location: str | Path, changes: Mapping[str, Any], out: Path | None = None, trust: bool = False
) -> Training:
    """In the run's own folder, unless `out` names a new one. A lone checkpoint's is beside it."""
    resumed, path = reopen(location, changes, trust), expanded(location)
    if out is None and resumed.saved_steps is None:
        stem = path.stem.removeprefix(EXAMPLE_PREFIX)
        out = (run_folder(path) or path).with_name(f"{stem}-resumed")
    if out is not None:
        resumed = replace(resumed, saved_steps=None)
    return Training(resumed.snapshot.setup, out or path, resumed)
