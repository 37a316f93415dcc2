"""From a request, or from a checkpoint, to the objects that it names.

The two call each other, as a checkpoint holds a request, whose policy may be a checkpoint.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.kind import RunKind
from jdrl_gui.base.arrays import group
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.options import Options
from jdrl_gui.envs.episodes import LONGEST_WATCHED, play_episodes, unpack_episode
from jdrl_gui.envs.gym.user_modules import require_trust
from jdrl_gui.envs.playing import Episode, Rules
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.registry import ENVS, EnvKind, as_in_gymnasium
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.improving.kind import IMPROVE
from jdrl_gui.policies.augmented import augmented
from jdrl_gui.policies.memory import NeedsSteps
from jdrl_gui.runs import migrations
from jdrl_gui.runs.agent_folders.requests import with_models
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import RUN_KINDS, find_kind
from jdrl_gui.runs.origins import origin_of, usual_likeliest
from jdrl_gui.runs.outside_agents import implied_env_args
from jdrl_gui.runs.policies import POLICIES, find_policy, imported_policy, is_code, on_observations
from jdrl_gui.runs.settings import Horizon, RunSettings, merged
from jdrl_gui.runs.setup import Setup, defaults, env_kind, option_tables
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import opening
from jdrl_gui.runs.storage.contents import read_contents, require_sound
from jdrl_gui.runs.trust import require_trusted_env

CHOICES: dict[str, Collection[str]] = {"env": ENVS, "agent": RUN_KINDS, "policy": POLICIES}
_EPISODES_TRIED = 5


def prepare(request: Mapping[str, Any], inputs: Inputs | None = None) -> Setup:
    """Check a request, and fill it out with the environment's defaults and the agent's presets."""
    inputs = inputs or Inputs()
    earlier = len(inputs.notes)
    try:
        return _prepared(request, inputs, lambda kind, options: kind.build(options))
    except NeedsSteps as error:
        from jdrl_gui.envs.gymnasium_env import played_through_step  # Gymnasium is slow to import

        del inputs.notes[earlier:]
        try:
            return _prepared(request, inputs, played_through_step, is_stepped=True)
        except JdrlError as other:
            raise JdrlError(f"{error} {other}") from None


def _prepared(
    request: Mapping[str, Any],
    inputs: Inputs,
    build: Callable[[EnvKind, Options], Simulator],
    is_stepped: bool = False,
) -> Setup:
    given = merged(request)
    for name in given.keys() - RunSettings.model_fields.keys():
        raise _misplaced(name, given)
    given = merged(request := _with_agent_folders(given, inputs))
    for name in ("env", "agent"):
        if name not in given:
            raise JdrlError(f"No --{name} was given. Choose from: {', '.join(CHOICES[name])}.")
    env, kind = env_kind(str(given["env"]), inputs), find_kind(str(given["agent"]))
    implied = implied_env_args(given, kind, env.options, inputs)
    chosen = {k: v for k, v in given["env_args"].items() if v is not None or k not in implied}
    if inputs.from_disk:  # a stored run keeps the text that it was trained with
        chosen = _with_flags_read(env.options, chosen)
    env_options = env.options.checked(implied | chosen, "environment setting")
    simulator = build(env, env_options)
    if (vectors := simulator.vector_actions) and not kind.is_evaluation:
        raise JdrlError(
            f"{kind.name} needs discrete actions, and {given['env']} has {vectors.kind}. Monte "
            "Carlo rollouts work on it: open an agent of your own with `jdrl app FILE --env "
            f"{given['env']}`, or choose the agent monte-carlo or versus."
        )
    kind.check_env(simulator, given["env"])

    given["policy"] = given.get(
        "policy", "greedy" if kind.controls else _own_policy(simulator, kind)
    )
    likeliest = RunSettings.checked(
        {name: given[name] for name in ("env", "agent", "policy", "likeliest") if name in given}
    ).likeliest

    def plays_likeliest(name: str) -> bool:
        return origin_of(name, inputs.stored).likeliest if likeliest is None else likeliest

    # An agent from elsewhere may bring its discount, which every other policy waits for.
    policy = imported_policy(given["policy"], bool(likeliest), simulator, inputs)
    values = merged(defaults(simulator, given, policy), given)
    agent_settings = kind.settings.checked(values["settings"], f"{given['agent']} setting")
    settings = RunSettings.checked(
        values | {"env_args": env_options.model_dump(), "settings": agent_settings.model_dump()}
    )
    simulator.processes = settings.processes
    names, policies = _policy_names(settings), []
    if likeliest is None:
        usual = usual_likeliest(origin_of(name, inputs.stored) for name in names)
        settings = settings.model_copy(update={"likeliest": usual})
    steps = simulator.steps_of(horizon_of(settings, kind))
    for index, name in enumerate([] if names == ["greedy"] else names):
        found = imported_policy(name, bool(likeliest), simulator, inputs) if index else policy
        find = partial(find_policy, name, settings, steps, inputs, decode_checkpoint, index > 0)
        plain = partial(env.build, env_options) if is_stepped else None
        own = found or on_observations(find, simulator, plain)
        policies.append(own.likeliest() if plays_likeliest(name) else own)
    problem = _posed(simulator, names, policies, settings, steps, kind)
    if not kind.controls and problem.policy is None:
        raise JdrlError(
            f"{settings.agent} evaluates a fixed policy and cannot learn a greedy one. "
            "Choose the policy default, optimal or uniform."
        )
    if kind is IMPROVE and inputs.from_disk and _never_ends(problem, settings):
        settings = settings.model_copy(update={"horizon": simulator.time_limit})
    problem = kind.pose(problem, agent_settings).with_horizon(horizon_of(settings, kind))
    if simulator.source and inputs.from_disk and (fault := _fault_of_the_table(problem)):
        return _without_the_table(request, inputs, fault)
    simulator.behaviour = problem.policy or problem.original
    return Setup(
        settings, kind, agent_settings, problem, inputs.used, inputs.notes, inputs.outdated, implied
    )


def decode_checkpoint(
    content: bytes,
    path: Path,
    setup: Setup | None = None,
    depth: int = 0,
    episode: Episode | None = None,
) -> Snapshot:
    """`path` is for the messages. `depth` counts the checkpoints that hold this one.

    An `episode` takes the place of the stored one, which may be slow to replay.
    """
    header, arrays = read_contents(content, path)
    version = header.format_version
    with opening(path):
        if setup is None:
            settings = migrations.current_settings(version, header.settings, arrays, depth > 0)
            stored = {name: each.tobytes() for name, each in group(arrays, "inputs").items()}
            inputs, env = Inputs(stored, False, depth), settings.env
            if env not in stored:
                require_trusted_env(env, settings.env_args, path, header.module_folders)
            for name in _policy_names(settings):
                if is_code(name, inputs):
                    require_trust(name, {}, path, header.module_folders)
            setup = migrations.current_setup(version, settings, inputs, prepare)
        arrays = migrations.current_arrays(version, arrays, setup)
        learned = group(arrays, "agent")
        snapshot = Snapshot(
            setup,
            header.step,
            learned,
            setup.kind.model(setup.problem, setup.agent_settings, learned),
            episode or unpack_episode(setup.simulator, group(arrays, "episode")),
            group(arrays, "curves"),
            header.checkpoint_steps,
            header.bookmarks,
            arrays["review"].tobytes() if "review" in arrays else b"",
        )
        with np.errstate(all="ignore"):
            first = snapshot.episode.states[:1]
            sound = setup.kind.is_evaluation or np.isfinite(snapshot.model.laws(first).mean).all()
            require_sound(sound, "law")
    return snapshot


def _with_agent_folders(given: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """A policy may name a folder, which may bring the environment and wrappers for it."""
    if "policy" in given and "agent" in given:
        kind, names = find_kind(str(given["agent"])), [str(given["policy"])]
        if "rivals" in given["settings"]:
            names += kind.rivals(kind.settings.checked(given["settings"], f"{kind.name} setting"))
        given, (policy, *rivals) = with_models(given, names, inputs)
        given = merged(given, {"policy": policy, "settings": {"rivals": rivals} if rivals else {}})
    if "env" in given and given["env_args"].get("wrappers"):
        given["env"] = as_in_gymnasium(str(given["env"]))
    return given


def _never_ends(problem: Problem, settings: RunSettings) -> bool:
    """Whether undiscounted returns would need a horizon that nobody has given."""
    env, policy = problem.simulator, problem.policy
    if settings.horizon or settings.gamma < 1 or env.declares_limit or not policy or policy.missing:
        return False
    rng, longest = np.random.default_rng(0), min(env.time_limit, LONGEST_WATCHED)
    return not play_episodes(env, Rules([policy]), _EPISODES_TRIED, rng, longest).ended.all()


def _fault_of_the_table(problem: Problem) -> str:
    """Check the table at the likeliest start, straight away, since maps and learners rely on it."""
    policy = problem.policy or problem.original or problem.simulator.uniform_policy
    tried = replace(problem, policy=policy, discounts=None, kappa=1.0)
    start = np.asarray(problem.table.start_probability.argmax())
    return Truth(tried).tried(start)[1]


def _without_the_table(request: Mapping[str, Any], inputs: Inputs, fault: str) -> Setup:
    cause = f"The transition table P of {request['env']} disagrees with its step(): {fault}."
    inputs.used.clear()
    try:
        setup = prepare(merged(request, {"env_args": {"use_table": False}}), inputs)
    except JdrlError as error:
        raise JdrlError(f"{cause} Correct the table, or remove it. {error}") from None
    return replace(
        setup, notes=[*setup.notes, f"{cause} jdrl ignores the table and uses only step()."]
    )


def horizon_of(settings: RunSettings, kind: RunKind) -> Horizon:
    if kind.is_evaluation:
        return settings.horizon or "episode"
    if settings.horizon not in (None, "unlimited"):
        raise JdrlError(
            f"{kind.name} bootstraps through time limits, so its horizon is unlimited. For the "
            f"horizon {settings.horizon}, use the monte-carlo agent."
        )
    return "unlimited"


def _with_flags_read(options: type[Options], values: dict[str, Any]) -> dict[str, Any]:
    """Parse Boolean arguments, as a constructor would treat any text as true, even "no"."""
    flags = {name for name, each in options.fields().items() if isinstance(each.default, bool)}
    read = dict(values)
    for name in (each for each in flags & values.keys() if isinstance(values[each], str)):
        try:
            read[name] = TypeAdapter(bool).validate_python(values[name].strip())
        except ValidationError:
            raise JdrlError(
                f"Bad environment setting {name} = {values[name]}: write true or false."
            ) from None
    return read


def _policy_names(settings: RunSettings) -> list[str]:
    kind = find_kind(settings.agent)
    own = kind.settings.checked(settings.settings, f"{kind.name} setting")
    return [settings.policy, *kind.rivals(own)]


def _posed(
    env: Simulator,
    names: list[str],
    policies: list[Policy],
    settings: RunSettings,
    horizon: int | None,
    kind: RunKind,
) -> Problem:
    """With no `policies`, the agent learns to control."""
    first = policies[0] if policies else None
    memory = first.memory if first and env.table else None
    if len(policies) <= 1 and not memory:
        per_action = kind.per_action and not env.vector_actions  # whose candidates vary by state
        return Problem(env, first, settings.coupling, settings.gamma, per_action)
    if memory and memory.schedule and not kind.is_evaluation:
        raise JdrlError(
            f"The policy {names[0]} depends on the steps left, which {kind.name} cannot observe. "
            "Use the monte-carlo agent, or --policy optimal for the best policy with no time limit."
        )
    if not kind.shows_truth:
        raise JdrlError(
            f"The policy {names[0]} depends on the return so far, which {kind.name} cannot "
            "observe. Use the monte-carlo or jipe agent."
        )
    if env.table:
        env, played = augmented(env, settings.gamma, policies, horizon)
        kind.check_env(env, settings.env)
        policies = [played] * len(policies)
    numbered = (
        f"{x} ({names[:n].count(x) + 1})" if x in names[:n] else x for n, x in enumerate(names)
    )
    branches = dict(zip(numbered, policies, strict=True))
    problem = Problem(env, policies[0], settings.coupling, settings.gamma)
    return (
        replace(problem, per_action=False, branches=branches, seed=settings.seed)
        if names[1:]
        else problem
    )


def _misplaced(name: str, given: Mapping[str, Any]) -> JdrlError:
    if {"env", "agent"} <= given.keys():
        for table, options in option_tables(
            str(given["env"]), str(given["agent"]), Inputs()
        ).items():
            if name in options.fields():
                return JdrlError(f"The setting '{name}' belongs in the [{table}] table.")
    return unknown_name("setting", name, RunSettings.model_fields)


def _own_policy(simulator: Simulator, kind: RunKind) -> str:
    if simulator.default_policy:
        return "default"
    return "uniform" if kind.is_evaluation and simulator.table is None else "optimal"
