"""What a review has found, as plain values. They are saved as JSON, and checked when read."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.evaluation.seeded import LAST_SERIES, SERIES, Ending
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import probability_interval

MOST_EPISODES, USUAL_REVIEWED = 100_000, 10

Numbers = tuple[float, ...]
StoredAction = int | Numbers
"""An index into the environment's actions, or a vector."""


class _Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants"
    )


class Estimate(_Record):
    """A value with its 95% confidence interval, which has zero width if the value is exact."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    @classmethod
    def exact(cls, value: float) -> Self:
        return cls(value=value, low=value, high=value)

    @classmethod
    def mean(cls, samples: np.ndarray, certain: bool = False) -> Self:
        if certain:
            return cls.exact(samples[0])
        low, high = Distribution.of_samples(samples).mean_interval
        return cls(value=samples.mean(), low=low, high=high)

    @classmethod
    def share(cls, flags: np.ndarray, certain: bool = False) -> Self:
        if certain:
            return cls.exact(float(flags[0]))
        low, high = probability_interval(flags.mean(), len(flags))
        return cls(value=flags.mean(), low=low, high=high)

    def plus(self, shift: float, factor: float = 1.0) -> Self:
        """`shift` + `factor` × this."""
        low, high = sorted(shift + factor * each if factor else shift for each in self.interval)
        return type(self)(value=shift + factor * self.value, low=low, high=high)


class ReviewSettings(_Record):
    episodes: int = Field(default=100, ge=1, le=MOST_EPISODES)
    fail_below: float | None = Field(default=None, allow_inf_nan=False)
    seed: int = Field(default=0, ge=0, le=LAST_SERIES)
    reviewed: int = Field(default=USUAL_REVIEWED, ge=0, le=MOST_EPISODES)
    """The most episodes to search for mistakes, the worst first."""
    effort: float = Field(default=1.0, ge=0.01, le=100)
    """A factor on the steps that the search of one episode may take."""

    def changed(self, given: Mapping[str, object]) -> Self:
        """Return a validated copy with the user's settings. None leaves a setting unchanged."""
        try:
            return self.model_validate(
                self.model_dump() | {k: v for k, v in given.items() if v is not None}
            )
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].replace("Input should", "it should")
            raise JdrlError(
                f"Bad setting {fault['loc'][0]} = {fault['input']}: {reason}."
            ) from None

    @property
    def seeds(self) -> range:
        return range(SERIES * self.seed, SERIES * self.seed + self.episodes)


class FailureRule(_Record):
    kind: Literal["given", "success", "threshold", "none"]
    """A return below --fail-below, `info["is_success"]`, the registered threshold, or nothing."""
    threshold: float | None = None

    def failed(self, totals: np.ndarray, successes: np.ndarray | None) -> np.ndarray | None:
        """From whole episodes' undiscounted returns, and their last `is_success`."""
        if self.kind == "success":
            return np.ones(totals.shape, bool) if successes is None else successes == 0
        return None if self.threshold is None else totals < self.threshold


class ListedEpisode(_Record):
    episode: int = Field(ge=0)
    seed: int = Field(ge=0)
    total: float
    """The undiscounted return."""
    length: int = Field(ge=0)
    ending: Ending
    success: bool | None = None


class Standing(_Record):
    """An episode's expected outcome before one of its steps, with new randomness from there on."""

    step: int = Field(ge=0)
    expected: Estimate
    """The final undiscounted return: the rewards so far, and the mean of the rest."""
    failure: Estimate | None
    """The probability that the episode goes on to fail."""


class Mistake(_Record):
    """All of its figures come from rollouts that played no part in choosing it."""

    episode: int = Field(ge=0)
    seed: int = Field(ge=0)
    step: int = Field(ge=0)
    observation: Numbers | None
    """None for an image."""
    action: StoredAction
    better_action: StoredAction
    hold: int = Field(ge=1)
    gain: Estimate
    """In the return from this step on, over the played action followed by the policy."""
    rollouts: int | None
    """The number of rollouts behind the gain, or None if it is exact."""
    returns: tuple[tuple[float, float], ...] = Field(min_length=1)
    """Pairs from that step on: after the played action, and after the better one."""
    expected: Estimate | None = None
    """The final undiscounted return after the played action. A saved review may lack it."""
    failure: tuple[Estimate, Estimate] | None
    """The probability of failure after the played action, and after the better one."""
    failure_change: Estimate | None
    parts: dict[str, Estimate] = Field(default_factory=dict)
    """The gain in each `reward_…` entry of `info`."""


class ReviewedEpisode(_Record):
    episode: int = Field(ge=0)
    curve: tuple[Standing, ...] = ()
    """In order, ending with the outcome. Steps that give only hindsight are left out."""
    own_values: tuple[tuple[int, float], ...] = ()
    """Steps, each with what had been earned plus the agent's own value there."""
    regret: Numbers | None = None
    luck: Numbers | None = None
    """For each step, on a finite environment. They are at the review's discount."""
    value: float | None = None
    """The exact V of its first state, at that discount too."""
    mistakes: tuple[Mistake, ...] = ()
    is_searched: bool = False
    steps_tried: int = 0
    """The number of steps at which other actions were tried, counting repeats of a step."""
    steps_in_hindsight: int = 0
    """The number of promising steps whose hidden randomness could not be resampled."""
    could_miss: float = 0.0
    """About the largest gain at those steps that the search could have overlooked."""
    worst_gaps: dict[int, float] = Field(default_factory=dict)
    """For each hold length, the most that any alternative lost in one rollout."""
    visited: tuple[Numbers, ...] = ()
    """A sample of its observations, which a group of mistakes is set apart from."""


class Findings(_Record):
    settings: ReviewSettings
    episodes: tuple[ListedEpisode, ...] = ()
    reviewed: tuple[ReviewedEpisode, ...] = ()
    """In the order in which they were begun."""
    action_noise: float = Field(default=0.0, ge=0, le=1)
    """The action noise added to the rollouts, if the system is chaotic but has no randomness."""
    own_gamma: float | None = None
    """The discount of the agent's own values."""

    @model_validator(mode="after")
    def _refers_to_its_episodes(self) -> Self:
        listed = self.episodes
        sound = [(x.episode, x.seed) for x in listed] == list(
            enumerate(self.settings.seeds[: len(listed)])
        )
        for each in self.reviewed:
            sound &= each.episode < len(listed) and all(
                (x.episode, x.seed) == (each.episode, listed[each.episode].seed)
                and x.step < listed[each.episode].length
                for x in each.mistakes
            )
        if not sound:
            raise ValueError("its episodes do not agree with one another")
        return self
