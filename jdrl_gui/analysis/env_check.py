"""Whether an environment can be branched, for `jdrl check-env` and the window."""

from collections.abc import Mapping
from typing import Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.stateful.branching import BranchingCheck
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare


def check_env(
    env: str,
    env_args: Mapping[str, Any],
    steps: int = 2000,
    seed: int = 0,
    inputs: Inputs | None = None,
) -> str:
    """What was found, if the environment passes."""
    request = {"env": env, "agent": "monte-carlo", "policy": "uniform", "env_args": env_args}
    simulator = prepare(request, inputs).simulator
    verdict = BranchingCheck(simulator, steps, seed).verdict()
    if verdict.fault:
        raise JdrlError(f"{env} cannot be branched faithfully. {verdict.fault}")
    way = "saving and restoring its state" if verdict.restores else "seeded replay"
    lines = [
        f"{env} branches faithfully, by {way}: four instances agreed over {steps:,} steps in "
        f"{verdict.episodes:,} episode{'s' if verdict.episodes > 1 else ''}."
    ]
    if not verdict.restores:
        lines.append(
            "Each branch replays its episode from the start, which is slow. To avoid that, give "
            "the environment save_state() and restore_state() methods."
        )
    if not verdict.drew:
        lines.append(
            "No step drew a random number, so a state and its actions determine all that follows."
        )
    lines += simulator.remarks()
    return "\n".join(lines)
