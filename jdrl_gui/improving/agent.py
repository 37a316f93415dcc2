"""Improves a policy in rounds: try the actions, fit a correction, and test it on fresh episodes.

Each call of `advance` draws its random numbers from the seed and the step alone, and keeps no state
of the environment. So a run resumes exactly.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace

import numpy as np

from jdrl_gui.agents.agent import Agent, Budget, Problem
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import StartAgain
from jdrl_gui.envs.episodes import LONGEST_WATCHED, play, play_episodes
from jdrl_gui.envs.playing import Episode, Rules
from jdrl_gui.envs.policies import Policy
from jdrl_gui.evaluation.seeded import SeededEpisodes
from jdrl_gui.improving.model import ImprovedModel, unimproved
from jdrl_gui.improving.outcome import Outcome, gain
from jdrl_gui.improving.policy import Improved
from jdrl_gui.improving.rows import Rows
from jdrl_gui.improving.settings import ImproveSettings
from jdrl_gui.improving.trying import STAGES, Plan, Trying, Visits

_ROUND_ENDS = 0.06, 0.14, 0.26, 0.42, 0.63, 0.9
"""As shares of the run. The rest is for the final episodes."""
_TEST_SHARE, _CVAR_TEST_SHARE = 0.2, 0.5
"""Of a round. A CVaR is noisier than a mean, and has a target to choose."""
_STEPS_IN_A_CALL = {True: 25_000, False: 150_000}  # for a slow environment, and for arrays
_FEWEST_EPISODES, _MOST_EPISODES, _FIRST_EPISODES = 20, 20_000, 8
_PILOT_STATES, _MOST_STATES, _MOST_FROM_AN_EPISODE, _SHOWN_STATES = 12, 400, 40, 600
# An episode that does not end is seldom played far, as each late state costs a long replay.
_EXPLORED_STEPS, _WHOLE_SHARE = 60, 0.05
_MISTAKES_SHARE, _NEAR_A_MISTAKE = 0.3, 5
_WELL_PAIRED, _LONGEST_HOLD = 2, 8
_EVIDENCE_IN_NOISE, _MORE_EVIDENCE = 3.0, 1.5
_TARGETS, _FROM_A_POOR_ONE = 16, 5

PLANNING, TRYING, TESTING, CLAIMING, DONE = range(5)


@dataclass
class _Place:
    """Where the run is, as numbers."""

    phase: float = PLANNING
    until: float = 0
    """The step at which the phase ends."""
    round_end: float = 0
    horizon: float = 0
    hold: float = 1
    variance_ratio: float = 1
    episode_length: float = 1
    is_endless: float = 0
    state_cost: float = math.inf
    """In steps, lately."""
    states: float = 0
    planned_steps: float = 0
    evidence: float = 1
    """As `Correction` has it."""


class Improver(Agent):
    def __init__(self, problem: Problem, settings: ImproveSettings, budget: Budget) -> None:
        super().__init__(problem, settings, budget)
        self.settings, self._env, self._goal = settings, problem.simulator, settings.goal
        self._env.branching.require()
        self._incumbent = self._candidate = unimproved(problem, settings)
        self._place, self._outcome = _Place(), Outcome.empty(self._goal)
        self._rows: list[Rows] = []
        self._tested = np.empty((0, 3))
        """[episodes, 3]: the returns of the original, the incumbent and the candidate."""
        self._trying: dict[float | None, Trying] = {}
        self._longest = problem.horizon or self._env.time_limit

    @property
    def progress(self) -> float:
        return 1.0 if self._place.phase == DONE else min(self.step / self.total_steps, 0.995)

    @cached_property
    def early_steps(self) -> Sequence[int]:
        return ()

    def advance(self) -> None:
        phases = self._plan, self._try, self._test, self._claim
        for attempt in itertools.count():
            with suppress(StartAgain):  # the environment has to be branched in another way
                rng = np.random.default_rng([self.budget.seed, self.step, attempt, 2])
                self.step += max(phases[int(self._place.phase)](rng), 1)
                return

    def metrics(self) -> dict[str, float]:
        found = self._outcome
        if not len(found.returns):
            return {}
        shown = found.levels[not found.keeps_the_original]
        figures = {"original_score": found.levels[0], "score": shown}
        changed = 0.0 if found.keeps_the_original else float(found.changes.mean())
        return {"changed_share": changed} | {
            name + end: x if math.isfinite(x) else math.nan
            for name, (value, interval) in figures.items()
            for end, x in zip(("", "_low", "_high"), (value, *interval), strict=True)
        }

    def arrays(self) -> Arrays:
        return under("policy", self._incumbent.arrays) | under("outcome", self._outcome.arrays)

    def state_dict(self) -> Arrays:
        place = np.array([getattr(self._place, each.name) for each in fields(self._place)], float)
        rows = Rows.joined(self._rows)._asdict() if self._rows else {}
        return (
            self.arrays()
            | under("candidate", self._candidate.arrays)
            | under("rows", rows)
            | {"place": place, "tested": self._tested}
        )

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        self.restart(step, state_dict)
        self._candidate = self._incumbent.stored(group(state_dict, "candidate"))
        self._place, self._tested = _Place(*state_dict["place"].tolist()), state_dict["tested"]
        self._rows = [Rows(**rows)] if (rows := group(state_dict, "rows")) else []
        if self._place.phase >= CLAIMING and self._place.planned_steps < self.total_steps > step:
            self._begin_round(step)

    def restart(self, step: int, arrays: Arrays) -> None:
        self.step, actions = step, len(self._env.actions)
        self._incumbent = self._candidate = self._incumbent.stored(group(arrays, "policy"))
        self._outcome = Outcome.stored(self._goal, group(arrays, "outcome"), actions)
        if self._outcome.is_final and step >= _ROUND_ENDS[-1] * self.total_steps:
            self._place.phase = DONE

    @classmethod
    def model(cls, problem: Problem, settings: ImproveSettings, arrays: Arrays) -> ImprovedModel:
        return ImprovedModel.stored(problem, settings, arrays)

    def _plan(self, rng: np.random.Generator) -> int:
        """Find how long episodes last, and how long a first action goes on mattering."""
        place, original = self._place, self._incumbent.original
        rules = self._rules(original, self._incumbent.policy)
        count = round(_FIRST_EPISODES / max(self._goal.level, 0.1))
        played = play_episodes(self._env, rules, count, rng, self._longest)
        place.episode_length = max(float(played.lengths.mean()), 1.0)
        place.is_endless = not played.ended.any() and not self.problem.episodic
        self._outcome = replace(self._outcome, returns=played.returns, is_final=False)
        if self._goal.is_cvar and not self._incumbent.corrections:
            target = float(np.quantile(played.returns, self._goal.level))
            self._incumbent = replace(self._incumbent, target=target)
        trying = Trying(self.problem, self._incumbent, True)
        visits, spent = self._visits(self._incumbent.policy, _PILOT_STATES, rng, 3)
        plan = trying.plan(visits, self._longest, bool(place.is_endless), rng)
        place.horizon, place.variance_ratio = plan.horizon, plan.variance_ratio
        place.hold = self._noisy_hold
        place.evidence = _EVIDENCE_IN_NOISE if place.hold > 1 else 1.0
        spent += trying.steps + played.steps
        self._note_changes(rng)
        self._begin_round(self.step + spent)
        return spent

    @property
    def _noisy_hold(self) -> int:
        """Above 1 where one step's effect is lost in noise: in long episodes, poorly paired."""
        longer = min(int(self._place.episode_length / 16), _LONGEST_HOLD)
        return longer if self._place.variance_ratio < _WELL_PAIRED and longer > 2 else 1

    def _begin_round(self, step: int) -> None:
        place, ends = self._place, [share * self.total_steps for share in _ROUND_ENDS]
        # What is left of a round that the last one ran into is too little to go by.
        end = next((x for x in ends if x - step > 0.03 * self.total_steps), None)
        if end is None and not self._outcome.rounds:
            end = step + 1.0
        self._tested, place.planned_steps = np.empty((0, 3)), self.total_steps
        self._outcome = replace(self._outcome, is_final=False)
        if end is None:
            place.phase, place.until = CLAIMING, self.total_steps
        else:
            tested = (_CVAR_TEST_SHARE if self._goal.is_cvar else _TEST_SHARE) * (end - step)
            place.phase, place.until, place.round_end = TRYING, end - tested, end

    def _try(self, rng: np.random.Generator) -> int:
        place, settings = self._place, self.settings
        target = float(rng.choice(self._targets())) if self._goal.is_cvar else None
        if target not in self._trying:
            improved = replace(self._incumbent, target=target)
            self._trying[target] = Trying(self.problem, improved, settings.common_random_numbers)
        trying = self._trying[target]
        room = min(_STEPS_IN_A_CALL[self._env.slow], self.total_steps / 200)
        count = int(np.clip(room / place.state_cost, 4, _MOST_STATES))
        if self._mistakes and rng.random() < _MISTAKES_SHARE:
            visits, spent = self._near_mistakes(count, rng), 0
        else:
            visits, spent = self._visits(
                trying.improved.policy, count, rng, _MOST_FROM_AN_EPISODE, True
            )
        plan = Plan(
            settings.rollout_horizon or int(place.horizon), settings.hold or int(place.hold), 1.0
        )
        trying.steps = trying.rollouts = 0
        # In such noise, more states teach more than further rollouts at a few.
        stages = 1 if self._noisy_hold > 1 else STAGES
        self._rows.append(trying.rows(visits, plan, stages, int(place.states), rng))
        spent += trying.steps
        place.states, place.state_cost = place.states + count, max(spent / count, 1)
        paired = settings.common_random_numbers and math.isfinite(place.variance_ratio)
        self._outcome = replace(
            self._outcome,
            rollouts=self._outcome.rollouts + trying.rollouts,
            variance_ratio=place.variance_ratio if paired else 0.0,
            horizon=plan.horizon,
        )
        return spent + (
            self._fit(self.step + spent, rng) if self.step + spent >= place.until else 0
        )

    def _fit(self, step: int, rng: np.random.Generator) -> int:
        from jdrl_gui.improving.fitting import fit  # torch is slow to import

        incumbent, spent = self._incumbent, 0
        if (found := fit(Rows.joined(self._rows), incumbent.features, rng)) is None:
            self._end_round(step, False, False)
            return 0
        found = replace(found, evidence=np.array([self._place.evidence]))
        self._candidate = replace(incumbent, corrections=(*incumbent.corrections, found))
        if self._goal.is_cvar:
            self._candidate, spent = self._with_best_target((self._place.round_end - step) / 2, rng)
        self._place.phase, self._place.until = TESTING, self._place.round_end
        return spent

    def _with_best_target(self, steps: float, rng: np.random.Generator) -> tuple[Improved, int]:
        """One network serves every target, so the best is found by playing, and the steps taken.

        The worse half is dropped after each stage.
        """
        left = [replace(self._candidate, target=target) for target in self._targets()]
        stages, spent, returns = math.ceil(math.log2(len(left))), 0, np.empty((0, len(left)))
        for _ in range(stages):
            count = self._episodes_in(steps / stages, len(left), _FEWEST_EPISODES // stages)
            found, taken = self._episodes([each.policy for each in left], count, rng)
            returns, spent = np.vstack([returns, found]), spent + taken
            kept = np.argsort(-self._goal.of(returns), kind="stable")[: math.ceil(len(left) / 2)]
            left, returns = [left[each] for each in kept], returns[:, kept]
        return left[0], spent

    def _test(self, rng: np.random.Generator) -> int:
        spent = self._play_on([self._incumbent, self._candidate], rng)
        if self._has_enough(spent):
            found, (low, high) = gain(self._goal, self._tested[:, 1:])
            # By about a standard error. The final claim is held to far more.
            accepted = (found > 0 and found > (found - low) / 2) or (found > 0 and math.isinf(low))
            returns = self._tested[:, [0, 1 + accepted]]
            self._outcome = replace(self._outcome, returns=returns)
            if accepted:
                self._incumbent, self._rows, self._trying = self._candidate, [], {}
                self._note_changes(rng)
            self._end_round(self.step + spent, accepted, high < 0)
        return spent

    def _end_round(self, step: int, accepted: bool, is_worse: bool) -> None:
        """After a rejection the rows are kept, unless holding actions has proved misleading."""
        place, found = self._place, self._outcome
        self._outcome = replace(found, rounds=found.rounds + 1, accepted=found.accepted + accepted)
        place.evidence *= _MORE_EVIDENCE if is_worse else 1
        is_misled = place.evidence > 2 * _EVIDENCE_IN_NOISE and not found.accepted
        if is_misled and place.hold > 1 and not self.settings.hold:
            place.hold, place.evidence, self._rows = 1, _EVIDENCE_IN_NOISE, []
        self._candidate, self._trying = self._incumbent, {}
        self._begin_round(step)

    def _claim(self, rng: np.random.Generator) -> int:
        spent = self._play_on([self._incumbent] * 2, rng)
        if self._has_enough(spent):
            self._outcome = replace(self._outcome, returns=self._tested[:, :2], is_final=True)
            self._place.phase = DONE
        return spent

    def _play_on(self, compared: list[Improved], rng: np.random.Generator) -> int:
        """More episodes for `_tested`."""
        policies = [self._incumbent.original, *(each.policy for each in compared)]
        distinct = list({id(each): each for each in policies}.values())
        room = min(_STEPS_IN_A_CALL[self._env.slow], self._place.until - self.step)
        count = min(self._episodes_in(room, len(distinct), 4), _MOST_EPISODES - len(self._tested))
        returns, spent = self._episodes(distinct, count, rng)
        columns = [list(map(id, distinct)).index(id(each)) for each in policies]
        self._tested = np.vstack([self._tested, returns[:, columns]])
        return spent

    def _has_enough(self, spent: int) -> bool:
        """It turns on the steps alone, and never on how the returns are going."""
        count, is_due = len(self._tested), self.step + spent >= self._place.until
        return count >= _MOST_EPISODES or (is_due and count * self._goal.level >= _FEWEST_EPISODES)

    def _episodes_in(self, steps: float, policies: int, least: int = _FEWEST_EPISODES) -> int:
        return int(np.clip(steps / (policies * self._place.episode_length), least, _MOST_EPISODES))

    def _episodes(
        self, policies: list[Policy], count: int, rng: np.random.Generator
    ) -> tuple[Array, int]:
        """Their returns [count, policies], and the steps that they took."""
        groups = [policies] if self.settings.common_random_numbers else [[x] for x in policies]
        played = [
            play_episodes(self._env, self._rules(*each), count, rng, self._longest)
            for each in groups
        ]
        return np.hstack([x.returns for x in played]), sum(int(x.lengths.sum()) for x in played)

    def _rules(self, *policies: Policy) -> Rules:
        return Rules(policies, gamma=self.problem.gamma, limited=self.problem.episodic)

    def _targets(self) -> list[float]:
        """The incumbent's own, and others that span its returns and the original's.

        CVaR has many local maxima in the target, so a search near the incumbent's would get stuck.
        """
        returns, level = self._outcome.returns, self._goal.level
        low = np.quantile(returns, level / 2, axis=0).min()
        high = np.quantile(returns, (1 + 3 * level) / 4, axis=0).max()
        reach = (returns.std(0).max() or abs(low) or 1.0) / 2
        assert self._incumbent.target is not None
        return [self._incumbent.target, *np.linspace(low, high + reach, _TARGETS - 1).tolist()]

    def _visits(
        self, policy: Policy, count: int, rng: np.random.Generator, most: int, to_try: bool = False
    ) -> tuple[Visits, int]:
        """`count` states that the policy visits, `most` from an episode, and the steps taken."""
        states, steps, spent = list[Array](), list[Array](), 0
        while sum(map(len, steps)) < count:
            is_cut = self._place.is_endless and rng.random() > _WHOLE_SHARE
            longest = min(self._longest, _EXPLORED_STEPS if is_cut else LONGEST_WATCHED)
            (total,), episode = play(self._env, policy, 1, rng, longest)
            share = most / min(self._place.episode_length, longest)
            if to_try and self._noisy_hold > 1:  # a state is costly, so failures come first
                is_poor = total < np.median(self._outcome.returns[:, 1])
                share = (_FROM_A_POOR_ONE if is_poor else 1) / len(episode.actions)
            chosen = np.flatnonzero(rng.random(len(episode.actions)) < share)
            states.append(episode.states[chosen])
            steps.append(chosen)
            spent += len(episode.actions)
        kept = np.sort(rng.permutation(sum(map(len, steps)))[:count])
        return Visits(np.concatenate(states)[kept], np.concatenate(steps)[kept]), spent

    @cached_property
    def _mistakes(self) -> list[tuple[Episode, int]]:
        episodes = SeededEpisodes(replace(self.problem, policy=self._incumbent.original))
        wanted = self.settings.mistaken_steps
        played = {seed: episodes.episode(seed) for seed in dict(wanted)}
        return [(played[seed], step) for seed, step in wanted]

    def _near_mistakes(self, count: int, rng: np.random.Generator) -> Visits:
        states, steps = [], []
        for index in rng.integers(len(self._mistakes), size=count).tolist():
            episode, step = self._mistakes[index]
            step += int(rng.integers(-_NEAR_A_MISTAKE, _NEAR_A_MISTAKE + 1))
            steps.append(min(max(step, 0), len(episode.actions) - 1))
            states.append(episode.states[[steps[-1]]])
        return Visits(np.concatenate(states), np.array(steps))

    def _note_changes(self, rng: np.random.Generator) -> None:
        """For the map. These steps choose nothing, so they are not counted."""
        incumbent, space = self._incumbent, self._env.space
        count = _SHOWN_STATES if incumbent.corrections else 1
        (states, steps), _ = self._visits(incumbent.policy, count, rng, 2 * _MOST_FROM_AN_EPISODE)
        old, new = (each.probabilities(states) for each in (incumbent.original, incumbent.policy))
        seen = steps[:, None] if space.has_images else list(map(space.coordinates, states))
        self._outcome = replace(
            self._outcome,
            visited=np.array(seen, dtype=float),
            actions=np.column_stack([old.argmax(1), new.argmax(1)]),
            changes=np.abs(new - old).sum(1) / 2,
        )
