"""Any Gymnasium environment, as a simulator."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import LONGEST_WATCHED
from jdrl_gui.envs.gym.actions import actions_of
from jdrl_gui.envs.gym.codec import ObservationCodec
from jdrl_gui.envs.gym.env import PROTOCOL, Env, GymnasiumEnv, Opening, Resets
from jdrl_gui.envs.gym.in_order import EpisodePlayer, InOrder
from jdrl_gui.envs.gym.labels import action_labels, observation_labels
from jdrl_gui.envs.gym.lookup import Maker
from jdrl_gui.envs.gym.mujoco_setup import simulated_parts
from jdrl_gui.envs.gym.mujoco_snapshots import has_physics
from jdrl_gui.envs.gym.mujoco_starts import is_stock_mujoco, only_displaced
from jdrl_gui.envs.gym.observations import adapt, holds_text
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.gym.origins import CarriedStarts
from jdrl_gui.envs.gym.raw import GymnasiumRaw
from jdrl_gui.envs.gym.redrawing import ResetRedraw
from jdrl_gui.envs.gym.renderer import Renderer
from jdrl_gui.envs.gym.resets import find_resets
from jdrl_gui.envs.gym.rollouts import BranchPlayer, Method
from jdrl_gui.envs.gym.time_limits import inner_limit, only_counts_steps, with_limit
from jdrl_gui.envs.parts import Starts
from jdrl_gui.envs.playing import LONGEST_EPISODE, Player, Rules
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.stateful.branching import CheckedBranching, short_check
from jdrl_gui.envs.stateful.exploring import Explored
from jdrl_gui.envs.stateful.hidden_randomness import HiddenRandomness, Seeds
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import (
    EnvState,
    StatefulEnv,
    Trajectory,
)
from jdrl_gui.envs.vector_actions import VectorActions

_FALLBACK_LIMIT, _REDRAWS_COMPARED = 1000, 3


class GymnasiumSimulator(StatefulSimulator):
    draw_count = 1  # it seeds the environment's generators
    discount = 0.99
    keeps_envs = True
    branching: "_Branching"

    def __init__(self, maker: Maker, options: GymnasiumOptions) -> None:
        super().__init__()
        self.name, self._make = maker.name, partial(maker, options.model_extra or {})
        self._options = options
        env, outer_limit = self._make()
        self._actions = actions_of(self.name, env, options.action_names, options.actions_from_zero)
        self.actions, self.vector_actions = self._actions.names, self._actions.vectors
        try:
            self.space, self._read = adapt(env.observation_space)
        except JdrlError as error:
            raise JdrlError(f"jdrl cannot use {self.name}: {error}.") from None
        names = observation_labels(env, len(self.space.keys), options.observation_names)
        self.space = replace(self.space, given_labels=names)
        self.presets = ("gymnasium", "images") if self.space.fresh_planes else ("gymnasium",)
        self.probe = GymnasiumEnv(self.name, lambda: env, self._read, self._actions, Resets())
        """An instance for finding out what kind of environment this is."""
        self._usual_resets, self._inner_limit, self._lifts_limit = Resets(), inner_limit(env), False
        with suppress(JdrlError):  # a checkpoint can be viewed even if the environment cannot run
            self.has_masks = self.probe.reset(0).mask is not None
            self._usual_resets = Resets(seeds=vars(env.unwrapped).get("_np_random_seed") == 0)
            if self._inner_limit:
                make = self._maker(self._usual_resets)
                self._lifts_limit = only_counts_steps(make, self.action_set)
        own = [each for each in (outer_limit, self._lifts_limit and self._inner_limit) if each]
        self._declared = options.max_episode_steps or min(own, default=None)
        self.declares_limit = self._declared is not None
        self.branching, self.codec = _Branching(self), ObservationCodec(self)
        self.listing = Explored.of(self)
        self.uses_mujoco = any(simulated_parts(self.probe.layers))
        renderer = Renderer(self.name, partial(self.maker, drawn=True), self.uses_mujoco)
        self.presentation = Presentation(
            renderer if "rgb_array" in env.metadata.get("render_modes", ()) else None,
            slow=True,
            frame_rate=min(float(env.metadata.get("render_fps") or 4), 60.0),
            action_labels=action_labels(env) if self.actions[:1] == ("0",) else None,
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
        return self._maker(self.resets, self._lifts_limit and not self.resets.carries, drawn)

    def portable_maker(self) -> Callable[[], StatefulEnv] | None:
        return None if self.resets.carries else super().portable_maker()

    def episode_maker(self, limited: bool) -> Callable[[], GymnasiumEnv]:
        """For whole episodes, which may go past an inner time limit unless they are `limited`."""
        return self._maker(self.resets, self._lifts_limit and not self.own_limit(limited))

    def own_limit(self, limited: bool) -> int | None:
        """The inner limit, where it ends these episodes. The wrappers around it then see that."""
        applies = limited and self._lifts_limit and self.time_limit == self._inner_limit
        return self._inner_limit if applies else None

    @cached_property
    def starts(self) -> Starts:
        carries = self.resets.carries
        return CarriedStarts(self, self.episode_maker(True)) if carries else super().starts

    def root(self, seed: int) -> Trajectory:
        starts = self.starts
        origin = (
            starts.pick(seed) if isinstance(starts, CarriedStarts) and self.resets.copies else None
        )
        return Trajectory(seed, opening=Opening(origin))

    @cached_property
    def raw(self) -> GymnasiumRaw:
        make = self._maker(self._usual_resets)
        return GymnasiumRaw(self, self.probe, make, self._options.apply_action_mask)

    @property
    def uniform_policy(self) -> Policy:
        if self.vector_actions:
            return _uniform_vectors(self.vector_actions, self.masks if self.has_masks else None)
        count, policy = len(self.actions), super().uniform_policy
        if self.has_masks or self.raw.mask_kind != "none":
            return policy

        def raw(seen: list[Any], uniforms: list[float] | None) -> tuple[list[int], bool]:
            return [int(each * count) for each in uniforms or [0.0] * len(seen)], bool(uniforms)

        return replace(policy, raw=raw)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker process, which needs it to play a policy that acts on states."""
        flags = {name: getattr(self, name) for name in ("has_masks", "applies_masks", "resets")}
        options = GymnasiumOptions.checked(self._options.model_dump())
        return GymnasiumSimulator, (self._make.func, options), flags | {"processes": 0}

    def undiscounted(self, policy: Policy, fading: Array | None = None) -> Self:
        """Only playing shows whether its episodes end, so the run checks that instead."""
        return self

    def knows_actions(self, state: Array) -> bool:
        return not self.has_masks or state[0].trajectory is not None

    def remarks(self) -> list[str]:
        remarks = {
            "The text in its observations is left out.": holds_text(self.raw.observation_space),
            "Its episodes depend on earlier ones, so jdrl plays them in order on one instance, and "
            "starts each branch from a copy of that instance.": self.resets.carries,
            "To branch, jdrl copies its MuJoCo physics state, its model "
            "and its attributes.": self.resets.snapshots,
            "Copying its MuJoCo state and attributes does not restore it exactly, so jdrl does not "
            "use such copies.": self.snapshots_failed,
            "Its reset() reuses the Box2D world, so jdrl makes a new instance for each episode to "
            "keep episodes repeatable.": self.resets.renews,
            "Its reset() does not call super().reset(seed=seed), so jdrl seeds np_random for "
            "it.": not self.resets.seeds,
            "A wrapper changes what its inner TimeLimit does, so the truncation counts as the "
            "environment's own.": self._inner_limit and not self._lifts_limit,
            "It has hidden randomness that the agent cannot observe. Rollouts resample it where "
            "they can, and the results say where they cannot.": self.branching.hidden.is_found,
        }
        return [remark for remark, applies in remarks.items() if applies]

    def _maker(
        self, resets: Resets, lifted: bool = False, drawn: bool = False
    ) -> Callable[[], GymnasiumEnv]:
        make = partial(_made, self._make, lifted, drawn)
        return partial(GymnasiumEnv, self.name, make, self._read, self._actions, resets)

    @cached_property
    def resets(self) -> Resets:
        found = find_resets(lambda resets: self._maker(resets)(), self._usual_resets, self)
        if self._may_snapshot and not found.carries:
            make = self._maker(snapshots := replace(found, snapshots=True), self._lifts_limit)
            with suppress(JdrlError):
                (env := make()).reset(0)
                if env.save() is not None and not short_check(self, make).verdict().fault:
                    return snapshots
        return found

    @property
    def snapshots_failed(self) -> bool:
        return self._may_snapshot and not (self.resets.snapshots or self.resets.carries)

    @property
    def _may_snapshot(self) -> bool:
        env = self.probe.env
        return has_physics(env.unwrapped) and not all(map(env.has_wrapper_attr, PROTOCOL))


class _Branching(CheckedBranching):
    """Resamples whatever a state hides from the agent."""

    _env: GymnasiumSimulator

    def __init__(self, env: GymnasiumSimulator) -> None:
        super().__init__(env)
        self.hidden, self._methods = HiddenRandomness(env), list[Method](["copy"])
        self._redraw = lru_cache(maxsize=200)(partial(ResetRedraw, env, hidden=self.hidden))
        self._drew_nothing = lru_cache(maxsize=200)(self._judge_draws)
        self._start_shows_all = lru_cache(maxsize=200)(self._judge_start)

    @property
    def fault(self) -> str:
        """Snapshots are used only if they have passed this same check."""
        return "" if self._env.resets.snapshots else super().fault

    def require(self) -> None:
        if not self._env.resets.copies:
            raise self._refusal(
                "Its episodes depend on earlier ones, and a copy of its attributes does not behave "
                "like the original. `jdrl evaluate` and the c51 agent still work."
            )
        super().require()

    def conditioning(self, state: Array) -> Conditioning:
        if self._shows_all(route := self._env.trajectory_of(state[0])):
            return "state"
        return self.hidden.matched(route) or self._redraw(route).conditioning

    def player(self, rules: Rules) -> Player:
        env, carries = self._env, self._env.resets.carries
        if rules.drawn_start:
            return EpisodePlayer(env.episode_maker(rules.limited), rules, carries)
        if env.snapshots_failed and self._methods[-1] == "copy":  # which would miss the same
            self._methods.append("replay")
        # The instances of an environment that carries state keep their limit, as `maker` says.
        limit = None if carries else env.own_limit(rules.limited)
        return BranchPlayer(env, rules, self._redrawn, self._methods, limit)

    def _redrawn(
        self, state: EnvState, count: int, spare: Seeds, rng: np.random.Generator
    ) -> tuple[list[EnvState], int]:
        """Sample episodes with the same observations if possible, or else resample the reset."""
        if self._shows_all(route := self._env.trajectory_of(state)):
            return [state] * count, 0
        if self.hidden.matched(route):
            if self._drew_nothing(route):
                return [state] * count, 0
            return self.hidden.redrawn(route, count, spare, rng)
        redraw = self._redraw(route)
        return redraw.states(count, rng) if redraw.redraws else ([state] * count, 0)

    def _judge_draws(self, route: Trajectory) -> bool:
        """Whether the reset and the steps so far used no random numbers, so none can be hidden."""
        if self.hidden.is_found or self._env.resets.carries:
            return False
        first, *later = self._env.history(route)
        root = self._env.trajectory_of(first)
        return not any(each.result.drew for each in later) and self._redraw(root).is_fixed

    def _shows_all(self, route: Trajectory) -> bool:
        """Whether it is one of Gymnasium's MuJoCo episodes, and its first observation hid nothing.

        A robot's position on the floor is not observed, but resampling it would add only rounding
        error.
        """
        if not is_stock_mujoco(self._env.probe.layers):
            return False
        while route.previous:
            route = route.previous
        return self._start_shows_all(route)

    def _judge_start(self, root: Trajectory) -> bool:
        redraw, leases = self._redraw(root), [self._env.instances.lease() for _ in range(2)]
        if self.hidden.matched(root) or redraw.conditioning == "hidden":
            return False
        first, other = (each.env for each in leases)
        root.replay(first)
        rng = np.random.default_rng(0)
        for each in redraw.states(_REDRAWS_COMPARED, rng)[0] if redraw.redraws else ():
            self._env.trajectory_of(each).replay(other)
            if not only_displaced(first.layers[-1], other.layers[-1]):
                return False
        return True


def _uniform_vectors(actions: VectorActions, masks: Callable[[Array], Array] | None) -> Policy:
    def drawn(count: int, uniforms: Any, allowed: Array | None = None) -> Array:
        return actions.random(np.zeros(count) if uniforms is None else np.array(uniforms), allowed)

    policy = Policy.from_vectors(lambda x, y: drawn(len(x), y, masks(x) if masks else None), False)
    return policy if masks else replace(policy, raw=lambda x, y: (list(drawn(len(x), y)), bool(y)))


def _made(make: Callable[[bool], tuple[Env, int | None]], lifted: bool, drawn: bool) -> Env:
    return with_limit(make(drawn)[0], math.inf) if lifted else make(drawn)[0]
