"""Searches one episode for mistakes by successive halving, and confirms them on fresh rollouts.

Its budget is counted in steps of the environment, so a seed gives one result on every machine.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.reviewing.judging import Alternative, Judge, part_gains
from jdrl_gui.analysis.reviewing.proposals import HOLDS, alternatives_at, neighbours
from jdrl_gui.analysis.reviewing.records import Estimate, Mistake
from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Played
from jdrl_gui.laws import intervals
from jdrl_gui.laws.samples import gaps_of

FALSE_ALARM = 0.0025
"""The highest allowed probability of reporting a mistake in an episode that has none."""
_SHARES = 0.33, 0.15, 0.17, 0.11
"""The fraction of the budget for each round of screening."""
_CONFIRMING_SHARE = 0.3
_FINALISTS, _SURVIVORS = 3, 8
_FIRST_COUNT, _STATES_AT_ONCE, _SCREENING_DISCOUNT = 2, 6, 0.01
_FEWEST_TO_CONFIRM, _MOST_TO_CONFIRM, _FEWEST_IN_FULL = 40, 2000, 32
_DISCOUNT_ON_A_SCREENED_GAIN, _AS_GOOD = 0.75, 0.97


class Score(NamedTuple):
    """An alternative's paired gaps to the played action, in one round or several."""

    gaps: Array

    @property
    def mean(self) -> float:
        return float(self.gaps.mean())

    @property
    def error(self) -> float:
        return float(self.gaps.std(ddof=1) / len(self.gaps) ** 0.5) if len(self.gaps) > 1 else 0.0


class Search:
    def __init__(
        self,
        judge: Judge,
        budget: int,
        worst_gaps: Mapping[int, float],
        tell: Callable[[str], None] = check_cancelled,
    ) -> None:
        """`worst_gaps` are from earlier episodes, as `ReviewedEpisode` keeps them."""
        self._tell = tell
        self._judge, self._budget, self.worst_gaps = judge, budget, dict(worst_gaps)
        self._cost = 1.0
        """The cost of one branch of one rollout, in the latest round."""
        self._varies = False
        self._scores: dict[Alternative, Score] = {}
        self._rounding = ROUNDING * float(np.abs(judge.so_far).max())
        self.steps_tried, self.could_miss, self.hindsight = 0, 0.0, set[int]()

    def mistakes(self, steps: Iterator[list[int]]) -> list[Mistake]:
        """It tries `steps` in the order of `steps_to_try`, for as long as the budget lasts."""
        kept = self._screened(steps)
        # Resampling what reset() hid is costly, and can wait if the steps are random too.
        kept = self._round(kept, _SHARES[1], hindsight=self._varies)
        nearby = (x for each in _apart(kept)[:2] for x in neighbours(self._judge, each))
        kept = self._round([*kept[: _SURVIVORS // 2], *nearby], _SHARES[2], self._varies)
        kept = self._round([*kept[:2], *_apart(kept)[:_FINALISTS]], _SHARES[3])
        self._tell("confirming its mistakes")
        return self._confirmed(self._finalists(kept))

    def _screened(self, steps: Iterator[list[int]]) -> list[Alternative]:
        """The first round: few rollouts of many alternatives. It gives the best for each hold."""
        judge, spent, found = self._judge, 0, dict[Alternative, Score]()
        count = 1 if judge.is_certain else _FIRST_COUNT
        while spent < _SHARES[0] * self._budget and (
            some := list(itertools.islice(steps, _STATES_AT_ONCE))
        ):
            self._tell(f"trying other actions at {self.steps_tried + len(some):,} steps")
            self.steps_tried += sum(map(len, some))
            scores, cost = self._play(
                [x for y in some for x in alternatives_at(judge, y[0])], count, True
            )
            found, spent = found | scores, spent + cost
        kept, self._varies = [], any(each.error for each in found.values())
        for hold in HOLDS:
            own = {x: y for x, y in found.items() if x.hold == hold}
            ranked = sorted(own, key=lambda x: -own[x].mean)
            kept += [x for x in ranked[:_SURVIVORS] if own[x].mean > self._rounding]
            if dropped := [each for each in ranked if each not in kept]:
                noise = math.sqrt(np.mean([own[each].error ** 2 for each in dropped[:_SURVIVORS]]))
                self.could_miss = max(self.could_miss, own[dropped[0]].mean + noise)
        return kept

    def _round(
        self, alternatives: Iterable[Alternative], share: float, hindsight: bool = False
    ) -> list[Alternative]:
        """More rollouts of each. It gives those that seem to gain, best first."""
        tried = list(dict.fromkeys(alternatives))
        if not hindsight:
            self.hindsight |= {each.step for each in tried if self._judge.is_hindsight(each.step)}
        if not (tried := [each for each in tried if each.step not in self.hindsight]):
            return []
        self._tell(f"narrowing down {len(tried)} alternatives")
        branches = len(tried) + len({each.step for each in tried})
        count = int(np.clip(share * self._budget / (branches * self._cost), 4, 100))
        for each, score in self._play(tried, 1 if self._judge.is_certain else count, hindsight)[
            0
        ].items():
            before = self._scores.get(each, Score(np.empty(0)))
            self._scores[each] = Score(np.r_[before.gaps, score.gaps])
        gaining = [x for x in tried if x in self._scores and self._scores[x].mean > self._rounding]
        # The noisiest would otherwise lead, and they are the hardest to confirm.
        return sorted(gaining, key=lambda x: self._scores[x].error - self._scores[x].mean)

    def _play(
        self, alternatives: Sequence[Alternative], count: int, hindsight: bool = False
    ) -> tuple[dict[Alternative, Score], int]:
        """The scores of those that are legal, and the steps that they took."""
        judge, by_step = self._judge, dict[int, list[Alternative]]()
        for each in alternatives:
            by_step.setdefault(each.step, []).append(each)
        quick = {"negligible": _SCREENING_DISCOUNT, "gaps_only": True, "hindsight": hindsight}
        asked = [judge.asked(x, y, count)._replace(**quick) for x, y in by_step.items()]  # type: ignore[arg-type]
        played, scores = judge.players.screening.play(asked, judge.rng), {}
        for own, batch in zip(by_step.values(), played, strict=True):
            for column, each in enumerate(own, 1):
                if np.isfinite(batch.returns[:, column]).all():
                    scores[each] = score = Score(gaps_of(batch.returns[:, [column, 0]]))
                    worst = min(self.worst_gaps.get(each.hold, 0.0), float(score.gaps.min()))
                    self.worst_gaps[each.hold] = worst
        steps = sum(each.steps for each in played)
        self._cost = max(steps, 1) / max(sum(each.returns.size for each in played), 1)
        return scores, steps

    def _finalists(self, ranked: list[Alternative]) -> list[Alternative]:
        """Of alternatives that overlap and gain about as much, the shortest and then the latest."""
        found = []
        for leader in _apart(ranked)[:_FINALISTS]:
            least = _AS_GOOD * self._scores[leader].mean
            equals = [x for x in ranked if _overlap(x, leader) and self._scores[x].mean >= least]
            found.append(min(equals, key=lambda x: (x.hold, -x.step)))
        return _apart(found)

    def _worst(self, alternative: Alternative) -> float:
        """The loss that its rollouts are assumed to have missed, even if none of them shows one."""
        longest = min((x for x in HOLDS if x >= alternative.hold), default=alternative.hold)
        return min(worst for hold, worst in self.worst_gaps.items() if hold <= longest)

    def _needed(self, alternative: Alternative) -> int:
        """About how many rollouts would confirm it, by what the screening has seen."""
        score = self._scores[alternative]
        gain, deviation = _DISCOUNT_ON_A_SCREENED_GAIN * score.mean, float(score.gaps.std())
        needed = (4 * deviation / gain) ** 2 + 6 * (gain - self._worst(alternative)) / gain
        return max(math.ceil(needed), _FEWEST_TO_CONFIRM if deviation else intervals.ENOUGH)

    def _confirmed(self, finalists: list[Alternative]) -> list[Mistake]:
        """Each gets a number of rollouts that is fixed beforehand, and Holm's correction."""
        judge, left = self._judge, _CONFIRMING_SHARE * self._budget
        batches: dict[Alternative, list[Played]] = {}
        for each in finalists:
            affordable = min(int(left / (2 * self._cost)), _MOST_TO_CONFIRM)
            if judge.is_certain and (once := self._once(each)):
                batches[each] = [once]
            elif (needed := self._needed(each)) <= 2 * affordable or (
                not batches and needed <= 4 * _FEWEST_TO_CONFIRM
            ):
                count = max(min(needed, affordable), _FEWEST_TO_CONFIRM)
                count = count if self._scores[each].error else needed
                batches[each] = self._fresh(each, count)
                left -= sum(batch.steps for batch in batches[each])
        gaps = {
            x: np.concatenate([gaps_of(y.returns[:, ::-1]) for y in own])
            for x, own in batches.items()
        }
        open_, confirmed = list(gaps), list[Alternative]()
        while passed := [
            x
            for x in open_
            if self._gain(x, gaps[x], FALSE_ALARM / len(open_)).low > self._rounding
        ]:
            confirmed, open_ = confirmed + passed, [x for x in open_ if x not in passed]
        for each in set(finalists) - set(confirmed):
            score = Score(gaps[each]) if each in gaps else self._scores[each]
            self.could_miss = max(self.could_miss, score.mean + 2 * score.error)
        return [
            judge.mistake(
                x,
                self._gain(x, gaps[x]),
                batches[x][0],
                len(gaps[x]) if len(gaps[x]) > 1 else None,
                part_gains(batches[x]),
            )
            for x in confirmed
        ]

    def _once(self, alternative: Alternative) -> Played | None:
        """Play one rollout, which is enough if the alternative uses no random numbers either."""
        judge = self._judge
        asked = judge.asked(alternative.step, [alternative], 1)
        if not judge.draws_nothing(asked):
            return None
        return judge.players.judging.play([asked._replace(negligible=1e-12)], judge.rng)[0]

    def _fresh(self, alternative: Alternative, count: int) -> list[Played]:
        """The first batch is played to the end, for the joint distribution and the failures."""
        judge = self._judge
        in_full = (
            count
            if judge.players.rule.kind != "none" and judge.players.outcomes is judge.players.judging
            else _FEWEST_IN_FULL
        )
        asked = [judge.asked(alternative.step, [alternative], min(count, in_full))]
        if count > in_full:
            asked.append(asked[0]._replace(rollouts=count - in_full, gaps_only=True))
        return judge.players.judging.play(asked, judge.rng)

    def _gain(
        self, alternative: Alternative, gaps: Array, tail: float = intervals.TAIL
    ) -> Estimate:
        if len(gaps) == 1:
            return Estimate.exact(gaps[0])
        values, counts = np.unique(gaps, return_counts=True)
        unseen = intervals.unseen_outcomes(values, counts)
        unseen[0] = min(unseen[0], self._worst(alternative))
        low, high = intervals.mean_interval(values, counts.astype(float), unseen, tail)
        return Estimate(value=gaps.mean(), low=low, high=high)


def _overlap(one: Alternative, other: Alternative) -> bool:
    return one.step <= other.step + other.hold and other.step <= one.step + one.hold


def _apart(ranked: Sequence[Alternative]) -> list[Alternative]:
    """Drop each alternative that overlaps a better one."""
    kept: list[Alternative] = []
    for each in ranked:
        if not any(_overlap(each, other) for other in kept):
            kept.append(each)
    return kept
