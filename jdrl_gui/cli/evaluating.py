"""The commands that print what policies earn. Each imports what it needs when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.cli import options
from jdrl_gui.cli.opening import announce, opened
from jdrl_gui.cli.options import with_run_options, with_source
from jdrl_gui.cli.output import json_result

if TYPE_CHECKING:
    from jdrl_gui.plots.focus import Focus
    from jdrl_gui.runs.opening import Source


@with_source
def inspect(
    source: "Source",
    episode: options.Episode = None,
    state: options.State = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    show: options.Show = None,
    coupling: options.OtherCoupling = None,
    horizon: options.OtherHorizon = None,
    action: options.Candidates = None,
    hold: options.Hold = 1,
    hold_others: options.HoldOthers = False,
    action_noise: options.ActionNoise = 0.0,
    observation_noise: options.ObservationNoise = 0.0,
    critic: options.Critic = False,
    as_json: options.Json = False,
) -> None:
    """Print the joint distribution of the actions' returns at a state."""
    from jdrl_gui.evaluation.branches import BranchOptions
    from jdrl_gui.plots.focus import Focus
    from jdrl_gui.runs.variants import recoupled

    snapshot = recoupled(opened(source, episode), coupling, show == "true", horizon)
    snapshot = snapshot.for_critic if critic else snapshot
    branches = BranchOptions.checked(
        snapshot.problem, action, hold, action_noise, observation_noise, hold_others
    )
    state = "@0" if state is None and episode is not None else state
    focus = Focus.at(snapshot, state, None, rollouts, level, show=show, branches=branches)
    _print_distribution(focus, as_json)


@with_run_options(
    "env",
    "likeliest",
    "coupling",
    "gamma",
    "horizon",
    "seed",
    "processes",
    "settings",
    "env_args",
    "config",
)
def versus(
    request: options.Request,
    policies: Annotated[
        list[str] | None,
        Option(
            "--policy",
            metavar="P",
            help=f"A policy to compare. Give two or more, each of them {options.POLICIES}",
        ),
    ] = None,
    state: options.State = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    action_noise: options.ActionNoise = 0.0,
    observation_noise: options.ObservationNoise = 0.0,
    as_json: options.Json = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the comparison as a checkpoint.")
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Compare the returns of two or more policies, using common random numbers."""
    from jdrl_gui.evaluation.branches import BranchOptions
    from jdrl_gui.plots.focus import Focus
    from jdrl_gui.runs.checkpoint import write_checkpoint
    from jdrl_gui.runs.evaluating import evaluated
    from jdrl_gui.runs.preparing import prepare
    from jdrl_gui.runs.trust import trusting
    from jdrl_gui.runs.variants import versus_request

    announce(setup := trusting(trust, lambda: prepare(versus_request(request, policies or ()))))
    snapshot = evaluated(setup)
    if out is not None:
        write_checkpoint(snapshot, out)
    noise = BranchOptions.checked(snapshot.problem, None, 1, action_noise, observation_noise)
    _print_distribution(Focus.at(snapshot, state, None, rollouts, level, branches=noise), as_json)


@with_run_options("env", "gamma", "horizon", "coupling", "seed", "env_args", "config")
def frontier(
    request: options.Request,
    levels: options.Levels = None,
    state: Annotated[
        str | None,
        Option(help="Start in this state, given by name or number, instead of the usual start."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the trade-off between the mean return and CVaR on a finite environment.

    At each level, it finds the policy with the best CVaR, and prints its mean and its CVaR.
    """
    from jdrl_gui.analysis.deciding.frontier import find_frontier
    from jdrl_gui.cli.printing import print_frontier
    from jdrl_gui.plots.report import frontier_report
    from jdrl_gui.runs.variants import env_alone

    announce(setup := env_alone(request))
    report = frontier_report(setup, find_frontier(setup, levels, state))
    if as_json:
        json_result(report)
    else:
        print_frontier(report)


@with_source
def calibrate(
    source: "Source",
    states: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of visited states to check. The default is 100, or 20 on a slow "
            "environment.",
        ),
    ] = None,
    rollouts: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of rollouts at each state that has no exact answer. The default is "
            "1,000, or 30 on a slow environment.",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, help="The random seed for the states and rollouts.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Measure an agent's errors against exact or Monte Carlo answers, over many states."""
    from jdrl_gui.analysis.queries import CalibrationQuery
    from jdrl_gui.cli.printing import print_calibration
    from jdrl_gui.plots.report import calibration_report

    calibration = CalibrationQuery(opened(source), states, rollouts, seed).final()
    if as_json:
        json_result(calibration_report(calibration))
    else:
        print_calibration(calibration)


@with_source
def evaluate(
    source: "Source",
    episodes: Annotated[int, Option(metavar="N", help="The number of episodes to play.")] = 10,
    seed: Annotated[int, Option(min=0, help="The random seed for the episodes.")] = 0,
    episode: options.Episode = None,
    state: options.State = None,
    horizon: options.OtherHorizon = None,
    action_noise: options.ActionNoise = 0.0,
    observation_noise: options.ObservationNoise = 0.0,
    as_json: options.Json = False,
) -> None:
    """Play the policy, and print its undiscounted returns."""
    from jdrl_gui.analysis.evaluation import evaluation_of
    from jdrl_gui.cli.printing import print_evaluation
    from jdrl_gui.plots.report import evaluation_report

    if episode is not None and state is None:
        raise JdrlError(
            "--episode only chooses the episode that --state @N refers to, so it needs --state "
            "too. To set the number of episodes to play, use --episodes."
        )
    snapshot = opened(source, episode)
    found = evaluation_of(snapshot, episodes, seed, state, horizon, action_noise, observation_noise)
    if as_json:
        json_result(evaluation_report(snapshot, found, state))
    else:
        print_evaluation(snapshot, found, state)


def _print_distribution(focus: "Focus", as_json: bool) -> None:
    from jdrl_gui.cli.printing import print_law
    from jdrl_gui.plots.report import inspection

    if as_json:
        json_result(inspection(focus))
    else:
        print_law(focus)
