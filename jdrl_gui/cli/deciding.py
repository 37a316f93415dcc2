"""The commands that weigh policies. Each imports what it needs when it runs."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from jdrl_gui.cli import options
from jdrl_gui.cli.output import result

_POLICY_HELP = (
    "Give two or more: default, optimal, uniform, cvar:L, module:function, a checkpoint, or a "
    ".zip, .onnx, .npy, .csv or .xlsx."
)


def versus(
    env: options.Env = None,
    policies: Annotated[
        list[str] | None, Option("--policy", metavar="P", help=_POLICY_HELP)
    ] = None,
    likeliest: options.Likeliest = None,
    coupling: options.Coupling = None,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    seed: options.Seed = None,
    processes: options.Processes = None,
    settings: options.Set = None,
    env_args: options.EnvArg = None,
    config: options.Config = None,
    state: options.State = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save it as a checkpoint.")] = None,
    trust: options.Trust = False,
) -> None:
    """Print the joint distribution of whole policies' returns, on shared luck."""
    request = options.run_request(locals())
    from jdrl_gui.cli.inspecting import print_inspection
    from jdrl_gui.cli.progress import announce
    from jdrl_gui.runs.checkpoint import write_checkpoint
    from jdrl_gui.runs.evaluating import evaluated
    from jdrl_gui.runs.folders import trusting
    from jdrl_gui.runs.preparing import prepare
    from jdrl_gui.runs.variants import versus_request

    announce(setup := trusting(trust, lambda: prepare(versus_request(request, policies or ()))))
    snapshot = evaluated(setup)
    if out is not None:
        write_checkpoint(snapshot, out)
    print_inspection(snapshot, state, rollouts, level, None, as_json)


def frontier(
    env: options.Env = None,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    coupling: options.Coupling = None,
    seed: options.Seed = None,
    env_args: options.EnvArg = None,
    config: options.Config = None,
    levels: options.Levels = None,
    state: Annotated[
        str | None, Option(help="Where to start: a state's name or number. If not set: as usual.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the mean and the CVaR of the best policy at each level, on a finite environment."""
    request = options.run_request(locals())
    from jdrl_gui.analysis.deciding.frontier import find_frontier
    from jdrl_gui.cli.printing import print_frontier
    from jdrl_gui.cli.progress import announce
    from jdrl_gui.plots.report import frontier_report
    from jdrl_gui.runs.variants import env_alone

    announce(setup := env_alone(request))
    report = frontier_report(setup, find_frontier(setup, levels, state))
    if as_json:
        result(json.dumps(report, allow_nan=False))
    else:
        print_frontier(report)
