"""Finds an instance of an environment for each piece of work, here or in a worker process.

Only an environment that branches faithfully goes to workers. Any instance can then be brought to
any of its states, so where a step is played changes no result.
"""

import pickle
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np

from jdrl_gui.base.errors import JdrlError, WorkerDied, describe
from jdrl_gui.base.machine.processes import Call, CallFailed, recipe_for, usable_cores
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.stateful.pool import Pool, Seat
from jdrl_gui.envs.stateful_env import EnvState, StatefulEnv, Trajectory
from jdrl_gui.envs.vector_actions import VectorActions

_SECONDS_BEFORE_WORKERS = 1.0  # about what they take to start
_MOST_WORKERS = 16  # unless more are asked for
_MOST_FOR_A_CORE = 4  # as a file from a larger machine may ask
_TRIAL_STEPS = 25


class InstanceSource(Protocol):
    name: str

    @property
    def action_set(self) -> int | VectorActions: ...

    draw_count: int
    processes: int | None

    def stateful_env(self) -> StatefulEnv: ...

    def portable_maker(self) -> Callable[[], StatefulEnv] | None: ...


class Lease:
    """An instance in use, or its `Seat` in a worker. It is idle once nothing refers to this."""

    def __init__(self, env: Any, idle: list[Any]) -> None:
        self.env, self._idle = env, idle
        self.restored = False
        """Whether the trajectory that holds it began with a restore."""

    def __del__(self) -> None:
        self._idle.append(self.env)


class Job(NamedTuple):
    """`function(env, *arguments)`, on an instance that stands at the state, if there is one."""

    state: EnvState | None
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()


class _Way(NamedTuple):
    """A way to reach a state: its saved copy, or else its trajectory and expected observation."""

    name: str
    saved: Any
    trajectory: Trajectory | None = None
    sight: bytes = b""


class Instances:
    """Threads never share an instance."""

    def __init__(self, env: InstanceSource) -> None:
        self._env = env
        self.idle: list[StatefulEnv] = []
        self._pool: Pool | None = None
        self._seconds_here, self._stays_here = 0.0, False

    def lease(self) -> Lease:
        """In this process."""
        with suppress(IndexError):
            return Lease(self.idle.pop(), self.idle)
        return Lease(self._env.stateful_env(), self.idle)

    def run(
        self,
        jobs: Sequence[Job],
        keep: bool,
        meanwhile: Callable[[], object] = lambda: None,
        parallel: bool = True,
    ) -> list[tuple[Any, list[Lease]]]:
        """Each result, with its instance's lease if that is to be kept.

        Unless `parallel`, workers are used only for a state whose instance is there already.
        """
        pool = self._running_pool() if parallel else _pool_holding(jobs[0].state)
        if jobs and pool:
            check_cancelled()
            try:
                with pool.held() as is_open:
                    if is_open:
                        return self._run_there(pool, jobs, keep, meanwhile)
            except CallFailed as error:  # here it can be traced to its file
                done = self._run_here(jobs, keep)
                self._stay_here(str(error).rstrip("."))
                return done
        meanwhile()
        started, done = time.thread_time(), self._run_here(jobs, keep)
        self._seconds_here += parallel * (time.thread_time() - started)
        return done

    def _run_here(self, jobs: Sequence[Job], keep: bool) -> list[tuple[Any, list[Lease]]]:
        done = []
        for state, function, arguments in jobs:
            check_cancelled()
            lease = _take_lease(state, None)
            way = None if lease else _way_to(self._env.name, state)
            lease = lease or self.lease()
            lease.restored |= bool(way and not way.trajectory)
            done.append((_work(lease.env, way, function, *arguments), [lease] * keep))
        return done

    def _run_there(
        self, pool: Pool, jobs: Sequence[Job], keep: bool, meanwhile: Callable[[], object]
    ) -> list[tuple[Any, list[Lease]]]:
        held = [_take_lease(job.state, pool) for job in jobs]
        name = self._env.name
        ways = [None if own else _way_to(name, x.state) for x, own in zip(jobs, held, strict=True)]
        costs = [1 + (way.trajectory.depth if way and way.trajectory else 0) for way in ways]
        loads, placed = [0] * pool.size, {}
        for index in sorted(range(len(jobs)), key=lambda each: (not held[each], -costs[each])):
            if not (lease := held[index]):
                worker = loads.index(min(loads))
                lease = Lease(pool.seat(worker), pool.idle[worker])
            loads[lease.env.worker] += costs[index]
            lease.restored |= bool((way := ways[index]) and not way.trajectory)
            _, function, arguments = jobs[index]
            call = Call(lease.env.number, _work, (ways[index], function, *arguments))
            placed[index] = lease, (lease.env.worker, call)
        leases, calls = zip(*(placed[index] for index in range(len(jobs))), strict=True)
        try:
            results = pool.run(calls, meanwhile)
        except WorkerDied as error:
            raise WorkerDied(
                f"{error} It was stepping {self._env.name}, which may have crashed or run out of "
                "memory. A run made by `jdrl train --processes 0` uses no worker processes."
            ) from None
        return [(result, [lease] * keep) for result, lease in zip(results, leases, strict=True)]

    def _running_pool(self) -> Pool | None:
        """Unless a number was requested, workers are used once they would help and are ready."""
        asked = self._env.processes
        if (pool := self._pool) and pool.closed and pool.started.is_set() and not pool.fault:
            self._pool, self._seconds_here = None, 0.0
        if self._stays_here or asked == 0:
            return None
        if not self._pool and (asked or self._seconds_here > _SECONDS_BEFORE_WORKERS):
            self._pool = self._new_pool(asked)
        if not (pool := self._pool) or not pool.started.wait(None if asked else 0):
            return None
        if pool.fault:
            self._stay_here(pool.fault)
        return None if pool.fault else pool

    def _new_pool(self, size: int | None) -> Pool | None:
        env, lease = self._env, self.lease()
        if not (make := env.portable_maker()):
            self._stays_here = True
            return None
        trial = Call(0, _trial, (env.action_set, env.draw_count))
        try:
            recipe, expected = recipe_for(make), _trial(lease.env, *trial.arguments)
        except Exception as error:
            self._stay_here(describe(error).rstrip("."))
            return None
        size = min(size, _MOST_FOR_A_CORE * usable_cores()) if size else None
        return Pool(env.name, recipe, size or min(usable_cores(), _MOST_WORKERS), trial, expected)

    def _stay_here(self, reason: str) -> None:
        self._stays_here = True
        warnings.warn(
            f"{self._env.name} runs on one core, because it does not work in a worker process. "
            f"{reason}.",
            stacklevel=1,
        )


def come_back(env: StatefulEnv, name: str, state: EnvState) -> None:
    """Bring an instance to a state."""
    _work(env, _way_to(name, state), lambda _: None)


def _way_to(name: str, state: EnvState | None) -> _Way | None:
    if state is None:
        return None
    if state.saved is not None:
        return _Way(name, state.saved)
    return _Way(name, None, state.trajectory, state.result.sight)


def _pool_holding(state: EnvState | None) -> Pool | None:
    leases = state.lease[:] if state else []
    return leases[0].env.pool if leases and isinstance(leases[0].env, Seat) else None


def _take_lease(state: EnvState | None, pool: Pool | None) -> Lease | None:
    """Of the instance that still stands at the state, if that is in the pool, or else here."""
    with suppress(IndexError):
        if state and _pool_holding(state) is pool:
            lease: Lease = state.lease.pop()
            return lease
    return None


def _work(env: StatefulEnv, way: _Way | None, function: Callable[..., Any], *arguments: Any) -> Any:
    if way and way.trajectory is None:
        env.restore(way.saved)
    elif way and way.trajectory and way.trajectory.replay(env).sight != way.sight:
        raise JdrlError(
            f"{way.name} did not come back to the same state when its first "
            f"{way.trajectory.depth:,} steps were replayed. Its code may have changed. `jdrl "
            "check-env` tests whether it can branch."
        )
    return function(env, *arguments)


def _trial(env: StatefulEnv, actions: int | VectorActions, draw_count: int) -> list[object]:
    """Play a few random steps, to compare with a worker's. Their results must be picklable."""
    rng, results = np.random.default_rng(0), [env.reset(0)]
    while len(results) <= _TRIAL_STEPS and not results[-1].ended:
        action = results[-1].legal_action(rng.random(), actions)
        results.append(env.step(action, rng.random(draw_count)))
    pickle.dumps((results, env.save() if env.restores else None))
    return [(each.sight, each.reward, each.ended) for each in results]
