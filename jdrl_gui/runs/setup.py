"""From what the user asked for to a problem that an agent can be given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.registry import AGENTS, AgentKind, find_agent
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import RESOURCES
from jdrl_gui.base.options import Options
from jdrl_gui.envs.finite import FiniteSimulator
from jdrl_gui.envs.optimal import optimal_policy
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.registry import TASKS, find_task
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.runs.settings import RunSettings, merged, read_config

POLICIES = ("greedy", "default", "optimal", "uniform")
CHOICES = {"env": tuple(TASKS), "agent": tuple(AGENTS), "policy": POLICIES}


@dataclass(frozen=True)
class Setup:
    """Complete settings, and the objects that they name."""

    settings: RunSettings
    kind: AgentKind
    agent_settings: Options
    problem: Problem

    @property
    def simulator(self) -> Simulator:
        return self.problem.simulator


def option_tables(env: str, agent: str) -> dict[str, type[Options]]:
    """The classes that validate the tables of `RunSettings`."""
    return {"env_args": find_task(env).options, "settings": find_agent(agent).settings}


def prepare(request: Mapping[str, Any]) -> Setup:
    """Check a request, and fill it out with the task's defaults and the agent's presets."""
    given = merged(request)
    for name in given.keys() - RunSettings.model_fields.keys():
        raise _misplaced(name, given)
    for name in ("env", "agent"):
        if name not in given:
            raise JdrlError(f"No --{name} was given. Choose from: {', '.join(CHOICES[name])}.")
    task, kind = find_task(str(given["env"])), find_agent(str(given["agent"]))
    task_options = task.options.checked(given["env_args"], "task setting")
    simulator = task.build(task_options)
    if kind.sweeps and not isinstance(simulator, FiniteSimulator):
        raise JdrlError(
            f"{given['agent']} needs a finite task, and the states of {given['env']} are "
            "continuous. Use the joint-gmm agent."
        )

    own_policy = "default" if simulator.default_policy else "optimal"
    policy = given.get("policy", own_policy if kind.sweeps else "greedy")
    presets = read_config(RESOURCES / "presets" / f"{given['agent']}.toml")
    preset = presets.get("control" if policy == "greedy" else "evaluation", {})
    values = merged({"policy": policy, "gamma": simulator.discount}, preset, given)
    agent_settings = kind.settings.checked(values["settings"], f"{given['agent']} setting")
    settings = RunSettings.checked(
        values | {"env_args": task_options.model_dump(), "settings": agent_settings.model_dump()}
    )
    problem = Problem(simulator, _policy(settings, simulator), settings.coupling, settings.gamma)
    if kind.sweeps and problem.policy is None:
        raise JdrlError(
            f"{settings.agent} evaluates a fixed policy and cannot learn a greedy one. "
            "Choose the policy default, optimal or uniform."
        )
    if settings.gamma == 1:
        _require_endings(problem)
    return Setup(settings, kind, agent_settings, problem)


def _misplaced(name: str, given: Mapping[str, Any]) -> JdrlError:
    if {"env", "agent"} <= given.keys():
        for table, options in option_tables(str(given["env"]), str(given["agent"])).items():
            if name in options.model_fields:
                return JdrlError(f"The setting '{name}' belongs in the [{table}] table.")
    return unknown_name("setting", name, RunSettings.model_fields)


def _policy(settings: RunSettings, simulator: Simulator) -> Policy | None:
    match settings.policy:
        case "greedy":
            return None
        case "uniform":
            return Policy.uniform(len(simulator.actions))
        case "default":
            if simulator.default_policy is None:
                raise JdrlError(f"{settings.env} has no policy of its own. Try optimal or uniform.")
            return simulator.default_policy
        case "optimal":
            if not isinstance(simulator, FiniteSimulator):
                raise JdrlError(
                    f"The optimal policy is known only on finite tasks, and {settings.env} is not "
                    "one. Choose greedy to learn one."
                )
            return optimal_policy(simulator, settings.gamma)
    raise unknown_name("policy", settings.policy, POLICIES)


def _require_endings(problem: Problem) -> None:
    """An undiscounted return exists only if every episode ends, and time limits do not count."""
    task = problem.simulator
    if not isinstance(task, FiniteSimulator):
        reason = "that can be checked only on a finite task"
    else:
        endless = task.endless_states(problem.policy or Policy.uniform(len(task.actions)))
        if not len(endless):
            return
        reason = f"from state {task.space.format(endless[0])} this one never does"
    raise JdrlError(
        f"Discount 1 needs a policy that ends every episode, and {reason}. Use a discount below 1."
    )
