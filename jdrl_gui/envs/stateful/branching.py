"""Checks that an environment can be branched faithfully.

Restoring a state twice and comparing would miss incomplete snapshots, so four instances play the
same steps: a reference that is never restored, a twin with the same seed, one that branches before
each step, and one with another history that loads each of those snapshots. All four must agree,
across episode boundaries.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.parts import Branching
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful_env import SEEDS, StatefulEnv, StepResult, Trajectory

STEPS = 2000
SHORT_STEPS, SHORT_SECONDS = 250, 4.0

_CAUSES = {
    "twin": "between two instances with the same seed and actions. The environment uses a random "
    "number generator that cannot be seeded, such as the global `random` or `numpy.random`, or its "
    "instances share state. Use `self.np_random`",
    "branched": "after a branch was played and undone. Something that a step changes is missing "
    "from {what}",
    "loaded": "in another instance that was brought to the same state. Something that a step or a "
    "reset changes is missing from {what}",
}


@dataclass(frozen=True)
class Verdict:
    steps: int
    episodes: int
    restores: bool
    fault: str = ""
    """Where and how the instances differed, or "" if they never did."""
    drew: bool = True


class BranchingCheck:
    """A check that resumes after being cancelled, so a moving pointer cannot restart it for ever.

    It stops early once it has used `seconds` of CPU time.
    """

    def __init__(
        self,
        simulator: Simulator,
        steps: int = STEPS,
        seed: int = 0,
        seconds: float = math.inf,
        make: Callable[[], StatefulEnv] | None = None,
    ) -> None:
        """`make` gives the instances, if they are not to be the simulator's usual ones."""
        make = make or getattr(simulator, "stateful_env", lambda: _ArrayEnv(simulator))
        self._asked = simulator, make, steps, seed
        self._seconds, self._lock = seconds, threading.Lock()
        self._begin()

    def verdict(self) -> Verdict:
        while True:
            with self._lock:
                if self._so_far and self._left is None:
                    return self._so_far
                step = self._so_far.steps if self._so_far else 0
                check_cancelled(f"Checking that the environment can branch: step {step:,}")
                self._advance()

    def _begin(self) -> None:
        self._left: Iterator[Verdict | None] | None = _verdicts(*self._asked)
        self._so_far: Verdict | None = None
        self._spent = 0.0

    def _advance(self) -> None:
        assert self._left is not None
        started = time.thread_time()
        try:
            self._so_far = next(self._left)
        except StopIteration:
            self._left = None
        except BaseException:  # which has ended the generator
            self._begin()
            raise
        self._spent += time.thread_time() - started
        if self._so_far and self._spent > self._seconds:
            self._left = None


def short_check(env: Simulator, make: Callable[[], StatefulEnv] | None = None) -> BranchingCheck:
    return BranchingCheck(env, SHORT_STEPS, seconds=SHORT_SECONDS, make=make)


class CheckedBranching(Branching):
    """The branching of a stateful environment, which gets a short check when first needed."""

    def __init__(self, env: Any) -> None:
        self._env, self._check = env, short_check(env)

    @property
    def fault(self) -> str:
        return self._check.verdict().fault

    def require(self) -> None:
        if self.fault:
            raise self._refusal(f"{self.fault} The c51 agent can still learn it.")

    def conditioning(self, state: Array) -> Conditioning:
        return "state"

    def _refusal(self, reason: str) -> JdrlError:
        return JdrlError(
            f"{self._env.name} cannot be branched faithfully, which joint agents and rollouts "
            f"need. {reason}"
        )


def _verdicts(
    simulator: Simulator, make: Callable[[], StatefulEnv], steps: int, seed: int
) -> Iterator[Verdict | None]:
    """None while the instances are made, and then the verdict so far at each step."""
    rng, actions = np.random.default_rng(seed), simulator.action_set
    instances: list[StatefulEnv] = []
    for _ in range(4):
        instances.append(make())
        yield None
    reference, twin, branched, loaded = instances
    restores, episodes, drew, fault = reference.restores, 0, False, ""
    longest = min(simulator.time_limit, max(2 * steps // 3, 1))
    trajectory: Trajectory | None = None

    last, unrestored = StepResult(np.empty(0)), False

    def wander(env: StatefulEnv, result: StepResult) -> None:
        play_randomly(env, result, int(rng.integers(1, 4)), simulator, rng)

    def bring_back(env: StatefulEnv, saved: Any, trajectory: Trajectory) -> None:
        if saved is not None:
            env.restore(saved)
        else:
            trajectory.replay(env)

    for step in range(steps + 1):
        yield Verdict(step, episodes, restores, fault, drew)
        # Unseeded randomness may show first in a branch, so after a fault the twins continue alone.
        playing = {"reference": reference, "twin": twin} | ({} if fault else {"branched": branched})
        if trajectory is None:
            trajectory, episodes = Trajectory(int(rng.integers(SEEDS))), episodes + 1
            if not fault:
                wander(loaded, loaded.reset(trajectory.seed + 1))
                playing["loaded"] = loaded
            results = {role: each.reset(trajectory.seed) for role, each in playing.items()}
            # A restore would cover up what a wrapper remembers of other episodes.
            unrestored = not fault and episodes % 2 == 1 and bool(loaded.suspects(reference))
        else:
            # A replay costs as many steps as its depth, so deep ones are spaced out.
            saved = branched.save() if restores and not fault else None
            is_due = saved is not None or trajectory.depth % (1 + trajectory.depth // 10) == 0
            if is_due and not fault:
                wander(branched, last)
                bring_back(branched, saved, trajectory)
                if trajectory.depth % 10 == 1 and not (unrestored and restores):
                    wander(loaded, loaded.reset(int(rng.integers(SEEDS))))
                if not (unrestored and restores):
                    bring_back(loaded, saved, trajectory)
                playing["loaded"] = loaded
            trajectory = trajectory.then(
                last.legal_action(rng.random(), actions), rng.random(simulator.draw_count)
            )
            results = {
                role: each.step(trajectory.action, trajectory.draws)
                for role, each in playing.items()
            }
            drew |= results["reference"].drew
        last = results["reference"]
        if last.ended or trajectory.depth >= longest:
            trajectory = None
        if found := _difference({k: _seen(playing[k], each) for k, each in results.items()}):
            name, role = found
            what = "the saved state" if restores else "what reset() sets"
            fault = f"At step {step:,}, the {name} differed {_CAUSES[role].format(what=what)}."
            if role != "twin" and (suspects := playing[role].suspects(reference)):
                fault += f" The wrapper {' and '.join(suspects)} keeps state of its own."
            if role == "twin":
                break
    yield Verdict(steps, episodes, restores, fault, drew)


def play_randomly(
    env: StatefulEnv, result: StepResult, steps: int, simulator: Simulator, rng: np.random.Generator
) -> int:
    """Play randomly from `result`, for `steps` or to the episode's end. Return the steps played."""
    for step in range(steps):
        if result.ended:
            return step
        action = result.legal_action(rng.random(), simulator.action_set)
        result = env.step(action, rng.random(simulator.draw_count))
    return steps


def diverge(
    pair: Sequence[StatefulEnv],
    last: StepResult,
    steps: int,
    simulator: Simulator,
    rng: np.random.Generator,
) -> bool:
    """Whether two instances with equal observations later differ, given equal actions and draws."""
    for _ in range(steps):
        if last.ended:
            break
        move = (
            last.legal_action(rng.random(), simulator.action_set),
            rng.random(simulator.draw_count),
        )
        last, other = (env.step(*move) for env in pair)
        if _difference({"reference": _seen(pair[0], last), "": _seen(pair[1], other)}):
            return True
    return False


def _seen(env: StatefulEnv, result: StepResult) -> dict[str, Any]:
    ending = result.terminated, result.truncated
    seen = {"observation": result.observation, "reward": result.reward, "ending": ending}
    return seen | {"action mask": result.mask} | env.witness()


def _difference(seen: dict[str, dict[str, Any]]) -> tuple[str, str] | None:
    """What differed from the reference, and in which instance."""
    for role, own in seen.items():
        for name, value in own.items() if role != "reference" else ():
            if not np.array_equal(value, seen["reference"][name]):
                return name, role
    return None


class _ArrayEnv(StatefulEnv):
    """For a simulator whose states are plain arrays."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._states: Array = np.empty(0)

    def reset(self, seed: int) -> StepResult:
        self._states = self._simulator.start(1, np.random.default_rng(seed))
        return StepResult(self._states, mask=self._simulator.available(self._states)[0])

    def step(self, action: Any, draws: Array) -> StepResult:
        self._states, paid, ended = self._simulator.step(
            self._states, np.array([action]), draws[None]
        )
        mask = self._simulator.available(self._states)[0]
        return StepResult(self._states, float(paid[0]), bool(ended[0]), False, len(draws) > 0, mask)

    def save(self) -> Array:
        return self._states

    def restore(self, saved: Array) -> None:
        self._states = saved
