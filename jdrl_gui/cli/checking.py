"""`jdrl check-env`."""

from collections.abc import Mapping

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.stateful.branching import BranchingCheck
from jdrl_gui.runs.preparing import prepare


def check_env(env: str, env_args: Mapping[str, str], steps: int, seed: int) -> str:
    """What was found, if the environment passes."""
    request = {"env": env, "agent": "monte-carlo", "policy": "uniform", "env_args": env_args}
    simulator = prepare(request).simulator
    verdict = BranchingCheck(simulator, steps, seed).verdict()
    if verdict.fault:
        raise JdrlError(f"{env} cannot be branched faithfully. {verdict.fault}")
    way = "saving and restoring its state" if verdict.restores else "seeded replay"
    lines = [
        f"{env} branches faithfully, by {way}: four instances agreed over {steps:,} steps in "
        f"{verdict.episodes:,} episode{'s' if verdict.episodes > 1 else ''}."
    ]
    if not verdict.restores:
        lines.append("A branch replays its episode. save_state() and restore_state() avoid that.")
    if not verdict.drew:
        lines.append("No step drew from a generator, so a state decides all that follows it.")
    lines += simulator.remarks()
    return "\n".join(lines)
