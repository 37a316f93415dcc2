"""Any Gymnasium environment with discrete actions, as a simulator."""

import copy
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import LONGEST_WATCHED
from jdrl_gui.envs.gym.actions import Actions
from jdrl_gui.envs.gym.env import Env, GymnasiumEnv, Opening, Resets
from jdrl_gui.envs.gym.in_order import EpisodePlayer, InOrder
from jdrl_gui.envs.gym.labels import action_labels
from jdrl_gui.envs.gym.lookup import Maker
from jdrl_gui.envs.gym.masks import MaskKind, mask_kind
from jdrl_gui.envs.gym.observations import adapt, holds_text, rebuilt
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.gym.origins import Origins
from jdrl_gui.envs.gym.redrawing import ResetRedraw
from jdrl_gui.envs.gym.renderer import Renderer
from jdrl_gui.envs.gym.resets import find_resets
from jdrl_gui.envs.gym.rollouts import BranchPlayer, Method
from jdrl_gui.envs.gym.time_limits import inner_limit, only_counts_steps, with_limit
from jdrl_gui.envs.playing import LONGEST_EPISODE, Player, Rules
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.envs.stateful.exploring import explore
from jdrl_gui.envs.stateful.hidden_chance import HiddenChance, Seeds
from jdrl_gui.envs.stateful.instances import Job
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import (
    SEEDS,
    EnvState,
    StatefulEnv,
    StepResult,
    Trajectory,
    as_states,
)

_FALLBACK_LIMIT = 1000
_FEW_OBSERVATIONS = 5000


class GymnasiumSimulator(StatefulSimulator):
    draw_count = 1  # it seeds the environment's generators
    discount = 0.99
    keeps_envs = True

    def __init__(self, maker: Maker, options: GymnasiumOptions) -> None:
        super().__init__()
        self.name, self._make = maker.name, partial(maker, options.model_extra or {})
        self._options, self._methods = options, list[Method](["copy"])
        env, outer_limit = self._make()
        self._actions = Actions(self.name, env, options.action_names, options.actions_from_zero)
        self.actions = self._actions.names
        self._raw_space = env.observation_space
        try:
            self.space, self._read = adapt(env.observation_space)
        except JdrlError as error:
            raise JdrlError(f"jdrl cannot use {self.name}: {error}.") from None
        self.presets = ("gymnasium", "images") if self.space.fresh_planes else ("gymnasium",)
        self.probe = GymnasiumEnv(self.name, lambda: env, self._read, self._actions, Resets())
        """An instance for finding out what kind of environment this is."""
        self._usual_resets, self._inner_limit, self._lifts_limit = Resets(), inner_limit(env), False
        with suppress(JdrlError):  # what was learned can be looked at, even if it cannot be played
            self.has_masks = self.probe.reset(0).mask is not None
            self._usual_resets = Resets(seeds=vars(env.unwrapped).get("_np_random_seed") == 0)
            if self._inner_limit:
                make = self._maker(self._usual_resets)
                self._lifts_limit = only_counts_steps(make, len(self.actions))
        own = [each for each in (outer_limit, self._lifts_limit and self._inner_limit) if each]
        self._declared = options.max_episode_steps or min(own, default=None)
        self.declares_limit = self._declared is not None
        self._hidden, self._origins = (
            HiddenChance(self),
            Origins(self, partial(self._episode_maker, True)),
        )
        self._redraw = lru_cache(maxsize=200)(self._plan_redraw)
        renderer = Renderer(self.name, partial(self.stateful_env, drawn=True))
        self.presentation = Presentation(
            renderer if "rgb_array" in env.metadata.get("render_modes", ()) else None,
            frame_rate=min(float(env.metadata.get("render_fps") or 4), 60.0),
            action_labels=action_labels(env) if self.actions[0] == "0" else None,
        )

    @cached_property
    def time_limit(self) -> int:  # type: ignore[override]
        """jdrl's fallback is for endless play, and must not cut short episodes that do end."""
        if limit := self._declared or self._inner_limit:
            return limit
        with suppress(JdrlError):
            player = InOrder(self._maker(self._usual_resets), Rules([self.uniform_policy]))
            [played] = player.play(0, LONGEST_WATCHED)
            if played.ended and len(played.rewards) > _FALLBACK_LIMIT:
                return LONGEST_EPISODE
        return _FALLBACK_LIMIT

    def stateful_env(self, drawn: bool = False) -> GymnasiumEnv:
        return self.maker(drawn)()

    def maker(self, drawn: bool = False) -> Callable[[], GymnasiumEnv]:
        # A wrapper that carries state between episodes may have to see them truncated.
        return self._maker(self._resets, self._lifts_limit and not self.carries, drawn)

    def portable_maker(self) -> Callable[[], StatefulEnv] | None:
        return None if self.carries else super().portable_maker()

    @property
    def carries(self) -> bool:
        return self._resets.carries

    def player(self, rules: Rules) -> Player:
        if rules.drawn_start:
            return EpisodePlayer(self._episode_maker(rules.limited), rules, self.carries)
        # The instances of an environment that carries state keep their limit, as `maker` says.
        limit = None if self.carries else self._own_limit(rules.limited)
        return BranchPlayer(self, rules, self._redrawn, self._methods, limit)

    def _episode_maker(self, limited: bool) -> Callable[[], GymnasiumEnv]:
        return self._maker(self._resets, self._lifts_limit and not self._own_limit(limited))

    def _own_limit(self, limited: bool) -> int | None:
        """The inner limit, where it ends these episodes. The wrappers around it then see that."""
        applies = limited and self._lifts_limit and self.time_limit == self._inner_limit
        return self._inner_limit if applies else None

    @property
    def uniform_policy(self) -> Policy:
        count, policy = len(self.actions), super().uniform_policy
        if self.has_masks or self._mask_kind != "none":
            return policy

        def raw(seen: list[Any], uniforms: list[float] | None) -> tuple[list[int], bool]:
            return [int(each * count) for each in uniforms or [0.0] * len(seen)], bool(uniforms)

        return replace(policy, raw=raw)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker process, which needs it to play a policy that acts on states."""
        flags = {name: getattr(self, name) for name in ("has_masks", "applies_masks", "_resets")}
        options = GymnasiumOptions.checked(self._options.model_dump())
        return GymnasiumSimulator, (self._make.func, options), flags | {"processes": 0}

    def root(self, seed: int) -> Trajectory:
        origin = self._origins.pick(seed) if self.carries and self._resets.copies else None
        return Trajectory(seed, opening=Opening(origin))

    def varied_starts(self, count: int, rng: np.random.Generator) -> Array:
        if not self.carries:
            return self.start(count, rng)
        roots = list(map(self.root, rng.integers(SEEDS, size=count).tolist()))
        return as_states(self._begun(roots))

    def restart(self, ended: Array, rng: np.random.Generator) -> Array:
        if not self.carries:
            return super().restart(ended, rng)
        seeds = rng.integers(SEEDS, size=len(ended)).tolist()
        jobs = [Job(x, _go_on, (y,)) for x, y in zip(ended[:, 0], seeds, strict=True)]
        done = self.instances.run(jobs, keep=True)
        return as_states([EnvState(first, route, lease=lease) for (first, route), lease in done])

    def require_branching(self) -> None:
        if not self._resets.copies:
            raise JdrlError(
                f"{self.name} cannot be branched faithfully, which joint agents and rollouts need. "
                "Its episodes depend on earlier ones, and a copy of its attributes does not "
                "play as it does. evaluate and the c51 agent still work."
            )
        super().require_branching()

    def suit_policy(self, name: str, masked: bool | None) -> bool:
        """Advice is left unapplied, unless the policy was trained with it, or may have been."""
        asked, kind = self._options.apply_action_mask, self._mask_kind
        self.has_masks |= kind != "none"
        super().suit_policy(name, masked)
        if masked or asked is not None or kind == "rule":
            applies = bool(masked) or asked is not False
        else:  # a method action_masks() is there for MaskablePPO, whose export needs it too
            applies = masked is None and self.probe.env.has_wrapper_attr("action_masks")
        self.applies_masks &= applies
        return applies

    @cached_property
    def _mask_kind(self) -> MaskKind:
        with suppress(JdrlError):  # playing it will say what is wrong
            return mask_kind(self._maker(self._usual_resets)(), len(self.actions))
        return "rule" if self.has_masks else "none"

    def undiscounted(self, policy: Policy, fading: Array | None = None) -> Self:
        """Whether its episodes end can be told only by playing them, as a run does."""
        return self

    def conditioning(self, state: Array) -> Conditioning:
        route = self.trajectory_of(state[0])
        return self._hidden.matched(route) or self._redraw(route).conditioning

    def _redrawn(
        self, state: EnvState, count: int, spare: Seeds, rng: np.random.Generator
    ) -> tuple[list[EnvState], int]:
        """Whole episodes that look the same where those can be found, and else just the reset."""
        route = self.trajectory_of(state)
        if self._hidden.matched(route):
            return self._hidden.redrawn(route, count, spare, rng)
        redraw = self._redraw(route)
        return redraw.states(count, rng) if redraw.redraws else ([state] * count, 0)

    def _plan_redraw(self, route: Trajectory) -> ResetRedraw:
        return ResetRedraw(self, route, self._hidden)

    @property
    def visitable(self) -> bool:
        counts = (each.count for each in self.space.categories)
        return self.space.is_discrete and math.prod(counts) <= _FEW_OBSERVATIONS

    def visited_states(self) -> Array:
        if self.visited is None:
            found = {each.result.sight: each for each in explore(self)}.values()
            self.visited = as_states(sorted(found, key=lambda x: tuple(x.result.observation)))
        return self.visited

    def parse(self, state: StateLike) -> Array:
        """An observation that exploring has found stands for a state that can be played."""
        typed, found = self.space.parse(state), None
        known = explore(self) if self.visited is None else self.visited[:, 0]
        with suppress(JdrlError):  # a learned distribution needs no route
            for each in known if self.visitable else ():
                found = each if each == typed[0] else found
                if found and self.trajectory_of(found).depth == 0:  # no route is shorter
                    break
        return np.asarray(as_states([found])[0]) if found else typed

    def knows_actions(self, state: Array) -> bool:
        return not self.has_masks or state[0].trajectory is not None

    def remarks(self) -> list[str]:
        remarks = {
            "The text in its observations is left out.": holds_text(self._raw_space),
            "Its episodes depend on earlier ones, so they are played in order on one instance, "
            "and a branch starts from a copy of that.": self.carries,
            "Its reset() does not call super().reset(seed=seed), so jdrl seeds np_random for "
            "it.": not self._resets.seeds,
            "A wrapper changes what its inner TimeLimit does, so the truncation counts as the "
            "environment's own.": self._inner_limit and not self._lifts_limit,
            "It has chance that the agent cannot see. Rollouts draw that afresh where they can, "
            "and say so where they cannot.": self._hidden.is_found,
        }
        return [remark for remark, applies in remarks.items() if applies]

    @property
    def observation_space(self) -> spaces.Space[Any]:
        return self._raw_space

    @property
    def action_values(self) -> list[list[int]]:
        return self._actions.values

    def raw_observations(self, states: Array) -> list[Any]:
        return list(map(self._raw, states[:, 0]))

    def pack(self, states: Array) -> Arrays:
        """Observations too, so that even an environment that does not replay can be inspected."""
        trajectory, last = states[-1, 0].trajectory, states[-1, 0].result
        return {
            "seed": np.array([trajectory.seed]),
            "draws": np.array([step.draws for step in trajectory.steps()]).reshape(-1, 1),
            "observations": np.array([each.result.observation for each in states[:, 0]]),
            "ending": np.array([last.terminated, last.truncated]),
            "masks": self.masks(states),
        }

    def unpack(self, arrays: Arrays) -> Array:
        trajectories, seen = [Trajectory(int(arrays["seed"][0]))], arrays["observations"]
        if seen.shape[1:] != ((len(self.space.labels),) if self.space.labels else self.space.shape):
            raise JdrlError(f"the observations of {self.name} have changed since it was made")
        for action, row in zip(arrays["actions"].tolist(), arrays["draws"], strict=True):
            trajectories.append(trajectories[-1].then(action, row))
        if arrays["ending"].shape != (2,) or arrays["ending"].dtype != bool:
            raise JdrlError("its stored episode has no proper ending")
        masks = arrays["masks"]
        if masks.shape != (len(seen), len(self.actions)) or not masks.any(1).all():
            raise JdrlError("its stored episode has no proper action masks")
        self.has_masks |= not masks.all()
        results = [StepResult(each, mask=mask != 0) for each, mask in zip(seen, masks, strict=True)]
        terminated, truncated = arrays["ending"].tolist()
        results[-1] = results[-1]._replace(terminated=terminated, truncated=truncated)
        return as_states([EnvState(*each) for each in zip(results, trajectories, strict=True)])

    def _raw(self, state: EnvState) -> Any:
        if state.result.raw is not None:
            return copy.deepcopy(state.result.raw)
        if not self.space.has_images and not (state.trajectory and holds_text(self._raw_space)):
            return rebuilt(self._raw_space, iter(np.asarray(state.result.observation).tolist()))
        # Whole pictures are too large to keep, so an instance shows them, and then stays there.
        self.trajectory_of(state)
        [(seen, lease)] = self.instances.run([Job(state, _shown)], bool(state.lease), spread=False)
        state.lease.extend(lease)
        return seen

    def _maker(
        self, resets: Resets, lifted: bool = False, drawn: bool = False
    ) -> Callable[[], GymnasiumEnv]:
        make = partial(_made, self._make, lifted, drawn)
        return partial(GymnasiumEnv, self.name, make, self._read, self._actions, resets)

    @cached_property
    def _resets(self) -> Resets:
        return find_resets(lambda resets: self._maker(resets)(), self._usual_resets, self)


def _made(make: Callable[[bool], tuple[Env, int | None]], lifted: bool, drawn: bool) -> Env:
    return with_limit(make(drawn)[0], math.inf) if lifted else make(drawn)[0]


def _go_on(env: GymnasiumEnv, seed: int) -> tuple[StepResult, Trajectory]:
    route = Trajectory(seed, opening=env.next_opening())
    return env.next_episode(seed), route


def _shown(env: GymnasiumEnv) -> Any:
    return copy.deepcopy(env.observation)
