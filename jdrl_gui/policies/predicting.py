"""Stable-Baselines3's `predict`, for a policy from any source."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.parts import Raw

Advance = Callable[[list[Any], Any, Array], tuple[Array, Any]]
"""From observations, the state and flags for episodes' starts, to scores and the next state."""


class Predictor:
    def __init__(
        self,
        raw: Raw,
        advance: Advance,
        act: Callable[[Array, Array | None], Any],
        masked_scores: Callable[[list[Any], Array], Array] | None = None,
    ) -> None:
        """`act` gives actions from scores and a uniform for each, or with None the likeliest."""
        self._raw, self._advance, self._act = raw, advance, act
        self._masked_scores = masked_scores
        self._rng = np.random.default_rng(0)

    def __call__(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        """The action as the environment takes it, and the memory to give back, or None.

        With a batch of raw observations, each of the others has an entry for each.
        """
        rows = _rows(self._raw.observation_space, observation)
        seen = [observation] if rows is None else rows
        starts = np.ravel(np.zeros(len(seen)) if episode_start is None else episode_start)
        if len(starts) != len(seen):
            raise JdrlError(f"episode_start must hold a flag for each of {len(seen)} observations.")
        scores, state = self._advance(seen, state, starts.astype(bool))
        if action_masks is not None:
            given = np.reshape(action_masks, (len(seen), -1))
            masks = np.array(list(map(self._raw.read_mask, given)))
            scores = self._masked_scores(seen, masks) if self._masked_scores else scores
            scores = np.where(masks, scores, -np.inf)
        chosen = self._act(scores, None if deterministic else self._rng.random(len(seen)))
        actions = np.array(list(map(self._raw.action, chosen)))
        return (actions[0, ...] if rows is None else actions), state


def _rows(space: Any, given: Any) -> list[Any] | None:
    """The observations in a batch, which has a first axis in each part. None if it is just one."""
    if (parts := getattr(space, "spaces", None)) is None:
        if space.shape is None:  # such as text
            return list(given) if isinstance(given, list | tuple) else None
        if (shape := np.shape(given)) == space.shape:
            return None
        if shape[1:] == space.shape and shape[0]:
            return list(np.asarray(given))
        raise JdrlError(
            f"The environment's observations have the shape {space.shape}, and {shape} is not the "
            "shape of one observation or of a batch."
        )
    named = isinstance(parts, Mapping)
    keys = list(parts) if named else range(len(parts))
    if not isinstance(given, Mapping if named else tuple | list | np.ndarray) or (
        set(given) != set(keys) if named else len(given) != len(keys)
    ):
        raise JdrlError(f"{given!s:.200} is not an observation of {space!s:.200}.")
    columns = [_rows(parts[key], given[key]) for key in keys]
    if all(each is None for each in columns):
        return None
    if len({len(each or ()) for each in columns}) > 1:
        raise JdrlError("The parts of a batch of observations must be equally long.")
    rows = zip(*filter(None, columns), strict=True)
    return [dict(zip(keys, row, strict=True)) if named else row for row in rows]
