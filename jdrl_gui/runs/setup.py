"""A run's complete settings, and the defaults that fill them out."""

from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any
from weakref import WeakValueDictionary

from jdrl_gui.agents.agent import Agent, Budget, Problem
from jdrl_gui.agents.kind import AgentKind, RunKind
from jdrl_gui.agents.step_sizes import DecaySettings
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.gym.user_modules import is_object, lack
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.registry import ENVS, EnvKind, find_env
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.tabular import csv_files, npz_files
from jdrl_gui.envs.tabular.csv_files import MdpOptions
from jdrl_gui.envs.tabular.understanding import understood
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.improving.kind import IMPROVE
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import RUN_KINDS, find_kind
from jdrl_gui.runs.origins import Lineage, Origin, origin_of, usual_likeliest
from jdrl_gui.runs.settings import RunSettings, merged, read_toml
from jdrl_gui.runs.trust import foreign_wrappers


class NothingToLearn(JdrlError):
    """The run only evaluates fixed policies."""


@dataclass(frozen=True, eq=False)
class Setup:
    """Complete settings, and the objects that they name."""

    settings: RunSettings
    kind: RunKind
    agent_settings: Options
    problem: Problem
    inputs: Mapping[str, bytes]
    """The user's files, by the names that the settings give them."""
    notes: Sequence[str] = ()
    outdated: Sequence[str] = ()
    """As `Inputs` has them."""
    implied_env_args: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that its policies bring for the environment's settings."""
    is_for_critic: bool = False
    """Whether `for_critic` made it. Its `problem` then overrides its settings."""
    lineage: Lineage = field(default_factory=Lineage)
    episode: Episode | None = None
    """One of its fixed policy's, for a new run to store in place of one that it would play."""

    @property
    def simulator(self) -> Simulator:
        return self.problem.simulator

    def new_agent(self, budget: Budget) -> Agent:
        if not isinstance(self.kind, AgentKind):
            raise NothingToLearn(f"{self.kind.name} learns nothing, so it needs no training.")
        return self.kind.load()(self.problem, self.agent_settings, budget)

    @cached_property
    def truths(self) -> MutableMapping[Hashable, Truth]:
        """Steps of the run that have one policy share what has been worked out about it."""
        return WeakValueDictionary()

    @cached_property
    def loaded_steps(self) -> dict[Hashable, Any]:
        """The run's other steps that have been opened for its history, and go when it does."""
        return {}

    @cached_property
    def for_critic(self) -> "Setup | None":
        """With the return that the policy's critic was trained to predict, if it has a critic.

        That has an unlimited horizon, the actions drawn as in training, and any entropy bonus.
        """
        problem = self.problem
        policy = problem.policy and problem.policy.as_trained
        if not (self.kind.is_evaluation and policy and policy.critic) or problem.branches:
            return None
        if policy.gamma not in (None, problem.gamma):
            return None
        if self.is_for_critic:
            return self
        problem = replace(problem, policy=policy).with_horizon("unlimited")
        return replace(self, problem=problem, is_for_critic=True)

    @property
    def policy_names(self) -> list[str]:
        return [self.settings.policy, *self.kind.rivals(self.agent_settings)]

    @property
    def roles(self) -> list[tuple[str, str]]:
        """The environment, its wrappers and each policy, as (what it is, its name)."""
        wrappers = (("wrapper", name) for name in foreign_wrappers(self.settings.env_args))
        policies = (("policy", name) for name in self.policy_names)
        return [("environment", self.settings.env), *wrappers, *policies]

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """Of each policy."""
        return {name: origin_of(name, self.inputs) for name in self.policy_names}

    @property
    def remarks(self) -> dict[str, str]:
        """Those of its `origins`."""
        return {k: v for each in self.origins.values() for k, v in each.remarks.items()}

    @property
    def lacks(self) -> str:
        """What a file of this run cannot hold, or ""."""
        return " ".join(
            lack(name, role)
            for role, name in self.roles
            if is_object(name) and name not in self.inputs
        )

    @cached_property
    def understood(self) -> str:
        """A summary of how the user's MDP was read, or ""."""
        if self.settings.env not in self.inputs or self.simulator.plain.table is None:
            return ""
        return f"Read {PurePath(self.settings.env).name}: {understood(self.simulator.plain)}."

    @property
    def warnings(self) -> list[str]:
        """To be said once, when a user's files are first used."""
        rests = (
            "The correlations and the probabilities of winning depend on that assumption, and the "
            "coupling view shows how much."
        )
        assumed = self.simulator.assumed_luck if self.kind.per_action else ""
        return [*self.notes, f"{assumed} {rests}"] if assumed else [*self.notes]

    @property
    def request(self) -> dict[str, Any]:
        """The smallest request that gives these settings."""
        values = self.settings.model_dump()
        fields: dict[str, type[Options]] = {
            "": RunSettings,
            **option_tables(values["env"], values["agent"], Inputs(self.inputs)),
        }
        usual = {
            table: {name: each.default for name, each in options.fields().items()}
            for table, options in fields.items()
        }
        filled = merged(
            usual.pop("") | usual,
            defaults(self.simulator, values, self.problem.policy),
            {"env_args": self.implied_env_args},
            {"likeliest": usual_likeliest(self.origins.values())},
        )

        def chosen(own: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
            return {name: each for name, each in own.items() if each != default.get(name)}

        return chosen(values, filled) | {each: chosen(values[each], filled[each]) for each in usual}


def env_kind(env: str, inputs: Inputs) -> EnvKind:
    if env in ENVS or not inputs.names_a_file(env):
        return find_env(env)

    def build(options: MdpOptions) -> Simulator:
        if env.lower().endswith(".npz"):
            return npz_files.read_mdp(env, inputs.read(env), options)
        return inputs.sheet(env, lambda text, note: csv_files.read_mdp(env, text, options, note))

    return EnvKind(env, "", build, MdpOptions)


def option_tables(env: str, agent: str, inputs: Inputs) -> dict[str, type[Options]]:
    """The classes that validate the tables of `RunSettings`."""
    return {"env_args": env_kind(env, inputs).options, "settings": find_kind(agent).settings}


def defaults(
    simulator: Simulator, given: Mapping[str, Any], policy: Policy | None
) -> dict[str, Any]:
    """A preset's [control] or [evaluation] table, and over it [task.NAME.control] and so on."""
    files = [read_toml(path) for path in RUN_KINDS[given["agent"]].presets]
    tables = ["evaluation"]
    if given["policy"] == "greedy":
        tables = ["control", "noisy-control"] if simulator.draw_count else ["control"]
    tables += simulator.presets
    for_env = [each.get("task", {}).get(given["env"], {}) for each in files]
    layers = (each.get(table, {}) for some in (files, for_env) for table in tables for each in some)
    own = None if given["agent"] == IMPROVE.name else policy  # whose discount is its critic's
    usual = merged({"gamma": simulator.discount}, *layers, {"gamma": own and own.gamma})
    return merged(usual, {"settings": _for_short_run(simulator, given, usual)})


def _for_short_run(
    simulator: Simulator, given: Mapping[str, Any], usual: Mapping[str, Any]
) -> dict[str, Any]:
    kind, own = RUN_KINDS[given["agent"]], given.get("settings", {})
    if not issubclass(kind.settings, DecaySettings) or "steps" not in given:
        return {}
    steps = RunSettings.checked({x: given[x] for x in ("env", "agent", "policy", "steps")}).steps
    if steps >= usual.get("steps", 0):
        return {}
    chosen = usual["settings"] | {name: x for name, x in own.items() if name != "step_decay"}
    settings = kind.settings.checked(chosen, f"{kind.name} setting")
    return kind.for_short_run(simulator, steps, settings, own)
