"""Runs that are made from a finished one: by coupling, risk or rivals, or to refine it."""

import itertools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.registry import REFINE
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.playing import Episode
from jdrl_gui.runs.checkpoint import encode_checkpoint
from jdrl_gui.runs.evaluating import evaluated, require_finite_returns, with_episode
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import MONTE_CARLO, MOST_POLICIES, VERSUS, MonteCarloSettings
from jdrl_gui.runs.preparing import horizon_of, prepare
from jdrl_gui.runs.settings import RunSettings, merged
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import SUFFIX, run_folder
from jdrl_gui.runs.storage.notes import read_notes
from jdrl_gui.runs.training import Training

_OF_THE_ENV = {"env", "env_args", "coupling", "gamma", "processes", "horizon"}
_ENDLESS_DISCOUNT = 0.99


def recoupled(
    snapshot: Snapshot, coupling: str | None, true: bool = False, horizon: str | int | None = None
) -> Snapshot:
    """With the same episode, under another coupling or horizon.

    A learner's `true` distribution becomes monte-carlo's, for its policy, as does JIPE's for a
    horizon.
    """
    setup, kind = snapshot.setup, snapshot.setup.kind
    asked = merged(setup.settings.model_dump(), {"coupling": coupling, "horizon": horizon})
    settings, usual = RunSettings.checked(asked), horizon_of(setup.settings, kind)
    other_horizon = (settings.horizon or usual) != usual
    if settings.coupling == setup.settings.coupling and not other_horizon:
        return snapshot
    if not kind.trains and other_horizon:  # the best policy depends on it, so it is planned anew
        return _replanned(snapshot, prepare(asked, Inputs(setup.inputs, from_disk=False)))
    problem = replace(snapshot.problem, coupling=settings.coupling, original=None)
    if other_horizon and settings.horizon:
        problem = replace(problem, simulator=problem.simulator.plain).with_horizon(settings.horizon)
    setup = replace(setup, settings=settings, problem=problem)
    if not kind.shows_truth or other_horizon or snapshot.problem.original:
        if not (true or kind.shows_truth) or not kind.per_action:
            what = "unlimited horizon" if other_horizon else f"{snapshot.problem.coupling} coupling"
            raise JdrlError(
                f"{settings.agent} learned under the {what}, and would have to be trained again. "
                "Show the exact or Monte Carlo distribution instead (--show true), which needs no "
                "training."
            )
        policy, inputs = policy_of(snapshot)
        own = MonteCarloSettings.checked({})
        changes = {"agent": MONTE_CARLO.name, "policy": policy, "settings": own.model_dump()}
        sampled = settings.model_copy(update=changes | {"horizon": settings.horizon or usual})
        setup = replace(
            setup, settings=sampled, kind=MONTE_CARLO, agent_settings=own, inputs=inputs
        )
    if setup.kind.is_evaluation:
        step = 0 if kind.trains else snapshot.step
        return with_episode(setup, snapshot.episode, snapshot.bookmarks, step)
    training = Training(setup, None)
    unfinished = not snapshot.model.exact
    solved = training.run(lambda: not (unfinished and training.progress.step >= snapshot.step))
    return replace(solved, episode=snapshot.episode, bookmarks=snapshot.bookmarks)


def _replanned(snapshot: Snapshot, setup: Setup) -> Snapshot:
    setup = replace(setup, lineage=snapshot.setup.lineage)
    return with_episode(setup, _episode_for(snapshot, setup), snapshot.bookmarks, snapshot.step)


def _episode_for(snapshot: Snapshot, setup: Setup) -> Episode:
    episode, env = snapshot.episode, setup.simulator
    if not env.table:  # whose states may hold another clock
        return episode
    played = {"actions": episode.actions, "rewards": episode.rewards}
    states = env.codec.unpack(snapshot.simulator.codec.pack(episode.states) | played)
    return replace(episode, states=states)


def for_refining(
    snapshot: Snapshot, request: Mapping[str, Any], folder: Path | None = None
) -> Setup:
    """A run of Refine on its policy, with its stored episode. `folder` is its own run's.

    `request` may give the steps, the seed, the coupling, the processes and Refine's settings.
    """
    setup = snapshot.setup
    if setup.problem.branches:
        raise JdrlError("refine needs one policy, and this run compares several. Give one of them.")
    if snapshot.policy.missing:
        raise JdrlError(snapshot.policy.missing)
    policy, inputs = policy_of(snapshot, _name_of(folder))
    if snapshot.problem.memory.schedule:  # "optimal" would be planned anew, as another policy
        policy = carried(snapshot, inputs)
    own = {"agent": REFINE.name, "policy": policy, "likeliest": setup.request.get("likeliest")}
    kept = _env_of(setup) | {"horizon": None}
    refining = prepare(merged(kept, request, own), Inputs(inputs, from_disk=False))
    return replace(refining, episode=_episode_for(snapshot, refining))


def for_review(snapshot: Snapshot, gamma: float | None = None) -> Snapshot:
    """Its policy as an evaluation of whole episodes, by default at discount 1 if they end."""
    setup, own = snapshot.setup, snapshot.setup.settings.gamma
    if setup.problem.branches:
        raise JdrlError(
            "A review needs one policy, and this run compares several. Give one of them."
        )
    if snapshot.policy.missing:
        raise JdrlError(snapshot.policy.missing)
    if gamma is None and not snapshot.problem.memory.level:  # which plans for its own discount
        with suppress(JdrlError):
            return for_review(snapshot, 1.0)
        gamma = own if own < 1 else _ENDLESS_DISCOUNT
    policy, inputs = policy_of(snapshot)
    if policy == "optimal" and not snapshot.is_evaluation:  # or it would be planned anew
        policy = carried(snapshot, inputs)
    horizon = (setup.settings.horizon if snapshot.is_evaluation else None) or "episode"
    changes = {"agent": MONTE_CARLO.name, "policy": policy, "gamma": gamma, "horizon": horizon}
    kept = setup.settings.model_dump(exclude={"settings"} if setup.kind.trains else None)
    asked = merged(kept, changes, {"coupling": "shared"})
    env = snapshot.simulator
    if env.table:  # whose policy may be planned for the discount and the horizon
        return evaluated(prepare(asked, Inputs(inputs, from_disk=False)))
    settings = RunSettings.checked(asked)
    agent_settings = MonteCarloSettings.checked(settings.settings)
    problem = Problem(env, snapshot.policy, "shared", settings.gamma, not env.vector_actions)
    problem = MONTE_CARLO.pose(problem, agent_settings).with_horizon(horizon)
    setup = replace(
        setup, settings=settings, kind=MONTE_CARLO, agent_settings=agent_settings, problem=problem
    )
    require_finite_returns(setup := replace(setup, inputs=inputs))
    return with_episode(setup, snapshot.episode, snapshot.bookmarks)


def versus_request(request: Mapping[str, Any], policies: Sequence[object]) -> dict[str, Any]:
    """A saved versus run's settings name its policies already."""
    if not policies and request.get("agent") == VERSUS.name:
        return dict(request)
    if not 2 <= len(policies) <= MOST_POLICIES:
        raise JdrlError(
            f"versus takes from 2 to {MOST_POLICIES} policies, and was given {len(policies)}."
        )
    own = {"agent": VERSUS.name, "policy": policies[0], "settings": {"rivals": list(policies[1:])}}
    kept = request.get("settings") if request.get("agent") in (None, VERSUS.name) else None
    return merged({**request, "settings": kept}, own)


def env_alone(request: Mapping[str, Any]) -> Setup:
    """Prepare only the environment, ignoring any agent or policy in a settings file."""
    wanted = {name: request.get(name) for name in (*_OF_THE_ENV, "seed")}
    return prepare(wanted | {"agent": MONTE_CARLO.name})


def with_level(setup: Setup, level: float) -> tuple[dict[str, Any], Inputs]:
    """The same environment under the best policy for CVaR."""
    request = {"agent": MONTE_CARLO.name, "policy": f"cvar:{level:g}"}
    return _env_of(setup) | request, Inputs(setup.inputs)


def with_rivals(
    snapshot: Snapshot, rivals: Sequence[str], folder: Path | None = None
) -> tuple[dict[str, Any], Inputs]:
    """Its policy against these, and against any that it already faces. `folder` is its run's."""
    setup, (policy, inputs) = snapshot.setup, policy_of(snapshot, _name_of(folder))
    every = list(setup.kind.rivals(setup.agent_settings))
    for rival in rivals:
        if name := _name_of(run_folder(rival)):
            rival = _added(inputs, name, Inputs().read(rival))
        every.append(rival)
    request = {"agent": VERSUS.name, "policy": policy, "settings": {"rivals": every}}
    return _env_of(setup) | request | {"likeliest": setup.request.get("likeliest")}, Inputs(inputs)


def _name_of(folder: Path | None) -> str:
    """The user's for it, as a file's name, or ""."""
    return re.sub(r"[/\\]", "-", read_notes(folder).name) if folder else ""


def _env_of(setup: Setup) -> dict[str, Any]:
    return setup.settings.model_dump(include=_OF_THE_ENV)


def policy_of(snapshot: Snapshot, name: str = "") -> tuple[str, dict[str, bytes]]:
    """A name for it, and the files that the name and the environment need."""
    setup = snapshot.setup
    if setup.problem.policy is not None:
        return setup.settings.policy, dict(setup.inputs)
    inputs = dict(setup.inputs)
    return carried(snapshot, inputs, name), inputs


def carried(snapshot: Snapshot, inputs: dict[str, bytes], name: str = "") -> str:
    """Add it to the files of a run, under a name of its own."""
    stem = name or f"{snapshot.setup.settings.agent}{snapshot.reached}".replace(",", "")
    return _added(inputs, stem, encode_checkpoint(snapshot))


def _added(inputs: dict[str, bytes], stem: str, content: bytes) -> str:
    names = (stem + (f" ({copy})" if copy > 1 else "") + SUFFIX for copy in itertools.count(1))
    inputs[name := next(each for each in names if each not in inputs)] = content
    return name
