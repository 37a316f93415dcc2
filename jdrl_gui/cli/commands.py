"""The commands. Each imports what it needs when it runs, so the others start quickly."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from jdrl_gui.base.errors import Exited, blame
from jdrl_gui.base.version import __version__
from jdrl_gui.cli import deciding, figures, options, run_notes
from jdrl_gui.cli.output import command_output, remark, result, stop_showing_life


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        with command_output(to_the_end=ctx.params.get("as_json", False)):
            try:
                return super().invoke(ctx)
            except SystemExit as error:  # the commands themselves raise `typer.Exit`
                raise Exited(f"{blame(error)}.") from error


commands = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
command = partial(commands.command, cls=_Command)


@commands.callback(invoke_without_command=True)
def default(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    """A workbench for joint distributional reinforcement learning. Alone, it opens the window."""
    if version:
        print(f"jdrl {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        app()


@command()
def app(
    path: Annotated[str | None, Argument(metavar="[PATH]", help=options.LOCATION_HELP)] = None,
    env: options.Env = None,
    agent: options.Agent = None,
    policy: options.Policy = None,
    likeliest: options.Likeliest = None,
    coupling: options.Coupling = None,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    device: options.Device = None,
    processes: options.Processes = None,
    settings: options.Set = None,
    env_args: options.EnvArg = None,
    config: options.Config = None,
    start: Annotated[bool, Option("--start", help="Start training at once.")] = False,
    screenshot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a picture of the window, then close it.")
    ] = None,
    after: Annotated[
        float, Option(metavar="SECONDS", min=0, max=86400, help="The wait before the screenshot.")
    ] = 1.0,
    workspace: Annotated[str | None, Option(help="explore, train, check or decide.")] = None,
    trust: options.Trust = False,
) -> None:
    """Open the window. Run options fill in its form."""
    request = options.run_request(locals())
    from jdrl_gui.ui.display import require_display

    require_display()
    if not (sys.stderr and sys.stderr.isatty()):  # the window is its sign of life
        stop_showing_life()
    from jdrl_gui.ui.launch import launch

    launch(path, request, start, screenshot, after, trust, workspace, stop_showing_life)


@command()
def train(
    out: Annotated[Path, Option(metavar="RUN", help="A new or empty folder for the run.")],
    env: options.Env = None,
    agent: options.Agent = None,
    policy: options.Policy = None,
    likeliest: options.Likeliest = None,
    coupling: options.Coupling = None,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    device: options.Device = None,
    processes: options.Processes = None,
    settings: options.Set = None,
    env_args: options.EnvArg = None,
    config: options.Config = None,
    until: options.Until = None,
    trust: options.Trust = False,
) -> None:
    """Train without the window. Ctrl-C saves and stops."""
    request = options.run_request(locals())
    from jdrl_gui.cli.progress import announce, tell_of_the_end, train_with_progress
    from jdrl_gui.runs.evaluating import evaluated
    from jdrl_gui.runs.folders import trusting
    from jdrl_gui.runs.preparing import prepare
    from jdrl_gui.runs.training import Training

    announce(setup := trusting(trust, lambda: prepare(request)))
    if setup.kind.samples:
        tell_of_the_end("Ready", evaluated(setup, out), out)
    else:
        train_with_progress(Training(setup, out), until)


@command()
def resume(
    run: Annotated[str, Argument(metavar="RUN", help="A run folder, or a lone checkpoint.")],
    steps: Annotated[int | None, Option(metavar="TOTAL", help="A new total of steps.")] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="A new folder. A lone checkpoint needs one.")
    ] = None,
    device: options.Device = None,
    processes: options.Processes = None,
    settings: options.Set = None,
    until: options.Until = None,
    trust: options.Trust = False,
) -> None:
    """Go on with a run exactly where it left off, on any device."""
    request = options.run_request(locals())
    from jdrl_gui.cli.progress import train_with_progress
    from jdrl_gui.runs.training import resume_training

    training = resume_training(run, request, out, trust)
    for each in training.setup.outdated:
        remark(f"Warning: {each}")
    if training.complete:
        step = training.progress.step
        remark(f"The run finished at step {step:,}. To go on, give a larger --steps.")
    else:
        train_with_progress(training, until)


@command()
def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="Settings. Each list is an axis.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs and the summary.")],
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Local processes. One for each core if not set."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use instead.")
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Train a grid of settings and seeds. Run it again to finish what is left."""
    from jdrl_gui.cli.sweeping import sweep_with_progress

    sweep_with_progress(file, out, workers, scheduler, trust)


@command()
def check_env(
    env: Annotated[
        str, Argument(metavar="ENV", help="An environment, a Gymnasium id or module:name.")
    ],
    env_args: options.EnvArg = None,
    steps: Annotated[int, Option(metavar="N", min=1, help="How many steps to compare.")] = 2000,
    seed: Annotated[int, Option(min=0, help="The seed of the episodes and actions.")] = 0,
) -> None:
    """Test whether an environment can be branched faithfully, as joint agents and rollouts need."""
    from jdrl_gui.cli.checking import check_env

    result(check_env(env, options.assignments("--env-arg", env_args), steps, seed))


@command()
def check_device(
    device: Annotated[
        str, Argument(metavar="[DEVICE]", help="cuda, mps or cpu. The best GPU if not given.")
    ] = "auto",
) -> None:
    """Train each deep agent briefly on a GPU and on the CPU, and compare results and speeds."""
    from jdrl_gui.analysis.device_check import compare_with_cpu, verdict

    trials = []
    for trial in compare_with_cpu(device):
        trials.append(trial)
        result(str(trial))
    result(verdict(trials))
    if not all(each.agrees for each in trials):
        raise typer.Exit(1)


@command()
def inspect(
    path: options.Location,
    state: options.State = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    show: options.Show = None,
    coupling: options.OtherCoupling = None,
    horizon: options.OtherHorizon = None,
    as_json: options.Json = False,
    trust: options.Trust = False,
) -> None:
    """Print the joint distribution of the actions' returns at a state."""
    from jdrl_gui.cli.inspecting import print_inspection
    from jdrl_gui.runs.folders import open_snapshot
    from jdrl_gui.runs.variants import recoupled

    snapshot = recoupled(open_snapshot(path, trust), coupling, show == "true", horizon)
    print_inspection(snapshot, state, rollouts, level, show, as_json)


command()(deciding.versus)
command()(deciding.frontier)


@command()
def calibrate(
    path: options.Location,
    states: Annotated[
        int | None,
        Option(metavar="N", help="Visited states to check: 100, or 20 on a slow environment."),
    ] = None,
    rollouts: Annotated[
        int | None, Option(metavar="N", help="Rollouts at each, if needed: 1,000, or else 30.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed of the states and rollouts.")] = 0,
    as_json: options.Json = False,
    trust: options.Trust = False,
) -> None:
    """Score the learned moments and shapes against the truth, over many states."""
    from jdrl_gui.analysis.queries import CalibrationQuery
    from jdrl_gui.cli.printing import print_calibration
    from jdrl_gui.plots.report import calibration_report
    from jdrl_gui.runs.folders import open_snapshot

    calibration = CalibrationQuery(open_snapshot(path, trust), states, rollouts, seed).final()
    if as_json:
        result(json.dumps(calibration_report(calibration), allow_nan=False))
    else:
        print_calibration(calibration)


@command()
def evaluate(
    path: options.Location,
    episodes: Annotated[int, Option(metavar="N", help="How many to play.")] = 10,
    seed: Annotated[int, Option(min=0, help="The seed of the episodes.")] = 0,
    state: options.State = None,
    horizon: options.OtherHorizon = None,
    as_json: options.Json = False,
    trust: options.Trust = False,
) -> None:
    """Play the policy, and print its undiscounted returns."""
    from jdrl_gui.analysis.evaluation import evaluation_of
    from jdrl_gui.cli.printing import print_evaluation
    from jdrl_gui.plots.report import evaluation_report
    from jdrl_gui.runs.folders import open_snapshot

    snapshot = open_snapshot(path, trust)
    for each in snapshot.setup.outdated:
        remark(f"Warning: {each}")
    found = evaluation_of(snapshot, episodes, seed, state, horizon)
    if as_json:
        result(json.dumps(evaluation_report(snapshot, found, state), allow_nan=False))
    else:
        print_evaluation(snapshot, found, state)


command()(figures.export)
command()(run_notes.note)


@command()
def reproduce(
    name: Annotated[str, Argument(help="An experiment from `jdrl list`, or all.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures and numbers.")],
) -> None:
    """Remake a table or figure of the papers, and print what was found."""
    from jdrl_gui.reproduce.registry import reproduce as run

    for findings in run(name, out):
        result(findings)


@command("list")
def list_names(
    name: Annotated[
        str | None, Argument(help="An environment or an agent, to list its settings.")
    ] = None,
) -> None:
    """List the environments, agents, examples, experiments and views."""
    from jdrl_gui.cli.printing import print_names, print_settings

    if name is None:
        print_names()
    else:
        print_settings(name)


@command()
def doctor() -> None:
    """Report versions, devices, and whether the window can open."""
    from jdrl_gui.cli.doctor import findings

    for name, finding in findings():
        result(f"{name:<20}{finding}")


@command()
def desktop(remove: Annotated[bool, Option("--remove", help="Undo it.")] = False) -> None:
    """Add jdrl to the Linux desktop's menu, with its icon and the .jdrl file type."""
    from jdrl_gui.cli.desktop import install_desktop

    for path in install_desktop(remove):
        result(f"{'Removed' if remove else 'Wrote'} {path}")
