"""The commands. Each imports what it needs when it runs, so the others start quickly."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from jdrl_gui.base.errors import Exited, JdrlError, blame, require_text, unknown_name
from jdrl_gui.base.version import __version__
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.cli import deploying, evaluating, figures, improving, options, reviewing
from jdrl_gui.cli.names import with_canonical_names
from jdrl_gui.cli.opening import announce, opened
from jdrl_gui.cli.options import with_run_options, with_source
from jdrl_gui.cli.output import command_output, remark, result, stop_showing_life

if TYPE_CHECKING:
    from jdrl_gui.runs.opening import Source


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        with command_output(to_the_end=ctx.params.get("as_json", False)):
            try:
                ctx.params = with_canonical_names(ctx.info_name, ctx.params)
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
    """A workbench for joint distributional RL. With no command, it opens the window."""
    if version:
        print(f"jdrl {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        app()


@command()
@with_run_options()
def app(
    request: options.Request,
    path: Annotated[str | None, Argument(metavar="[PATH]", help=options.LOCATION_HELP)] = None,
    start: Annotated[
        bool, Option("--start", help="Start training as soon as the window opens.")
    ] = False,
    screenshot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a picture of the window, then close it.")
    ] = None,
    after: Annotated[
        float,
        Option(metavar="SECONDS", min=0, max=86400, help="How long to wait before the screenshot."),
    ] = 1.0,
    workspace: Annotated[
        str | None, Option(help="The workspace to show: explore, train, check, decide or review.")
    ] = None,
    presentation: Annotated[
        bool, Option("--presentation", help="Use large text, for a projector.")
    ] = False,
    checkpoint: options.Checkpoint = None,
    episode: options.Episode = None,
    state: options.State = None,
    action: options.Candidates = None,
    hold: options.Hold = 1,
    hold_others: options.HoldOthers = False,
    action_noise: options.ActionNoise = 0.0,
    observation_noise: options.ObservationNoise = 0.0,
    critic: options.Critic = False,
    trust: options.Trust = False,
) -> None:
    """Open the window.

    With no PATH, it shows the start screen. If PATH is a policy, the run options say how it is
    played. Otherwise they fill in the form.
    """
    from jdrl_gui.ui.display import require_display

    require_display()
    if not (sys.stderr and sys.stderr.isatty()):  # the window is its sign of life
        stop_showing_life()
    from jdrl_gui.ui.controllers.questioning import Question
    from jdrl_gui.ui.launch import launch

    state = "@0" if state is None and episode is not None else state
    branches = tuple(action or ()), hold, action_noise, observation_noise
    question = Question(state, *branches, critic, hold_others, episode)
    shown = screenshot, after, trust, workspace
    launch(path, request, start, *shown, stop_showing_life, checkpoint, question, presentation)


@command()
@with_run_options()
def train(
    request: options.Request,
    out: Annotated[Path, Option(metavar="RUN", help="A new or empty folder for the run.")],
    until: options.Until = None,
    trust: options.Trust = False,
) -> None:
    """Train an agent without the window. Ctrl-C saves the run and stops."""
    from jdrl_gui.cli.progress import tell_of_the_end, train_with_progress
    from jdrl_gui.runs.evaluating import evaluated
    from jdrl_gui.runs.preparing import prepare
    from jdrl_gui.runs.training import Training
    from jdrl_gui.runs.trust import trusting

    announce(setup := trusting(trust, lambda: prepare(request)))
    check_cancelled(f"Starting on {setup.settings.env}")
    if not setup.kind.trains:
        tell_of_the_end("Ready", evaluated(setup, out), out)
    else:
        train_with_progress(Training(setup, out), until)


@command()
@with_run_options("device", "processes", "settings")
def resume(
    request: options.Request,
    run: Annotated[str, Argument(metavar="RUN", help="A run folder, or a checkpoint file.")],
    steps: Annotated[
        int | None, Option(metavar="TOTAL", help="Train until this total number of steps.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="RUN", help="A new folder for the run. A checkpoint file needs one."),
    ] = None,
    until: options.Until = None,
    trust: options.Trust = False,
) -> None:
    """Continue a run exactly where it stopped, on any device."""
    from jdrl_gui.cli.progress import train_with_progress
    from jdrl_gui.runs.training import resume_training

    training = resume_training(run, request, out, trust)
    for each in training.setup.outdated:
        remark(f"Warning: {each}")
    if training.complete:
        step = training.progress.step
        remark(f"The run finished at step {step:,}. To continue, give a larger --steps.")
    else:
        train_with_progress(training, until)


@command()
@with_source
def refine(
    source: "Source",
    out: Annotated[Path, Option(metavar="RUN", help="A new or empty folder for the run.")],
    steps: Annotated[
        int | None, Option(metavar="N", help="The number of environment steps, over all branches.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="S", help="The random seed. The default is 0.")
    ] = None,
    coupling: Annotated[
        str | None, Option(metavar="C", help="Use this coupling instead of the checkpoint's.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting. `jdrl list refine` shows them."
        ),
    ] = None,
    until: options.Until = None,
) -> None:
    """Keep a policy fixed, and fit its joint return distribution to paired rollouts."""
    from jdrl_gui.cli.progress import train_with_progress
    from jdrl_gui.runs.training import Training
    from jdrl_gui.runs.variants import for_refining

    flags = {"steps": steps, "seed": seed, "coupling": coupling, "settings": settings}
    request = options.run_request(flags | {"processes": source.request.get("processes")})
    snapshot = opened(source)
    train_with_progress(Training(for_refining(snapshot, request, source.folder), out), until)


@command()
def sweep(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE.toml",
            help="A file of settings. Every combination of its lists is trained.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs and the summary.")],
    workers: Annotated[
        int | None,
        Option(
            metavar="N", min=1, help="The number of local processes. The default is one per core."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler instead of locally.")
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Train a grid of settings and seeds. Repeat the command to finish an interrupted sweep."""
    from jdrl_gui.cli.sweeping import sweep_with_progress

    sweep_with_progress(file, out, workers, scheduler, trust)


@command()
@with_run_options("env_args")
def check_env(
    request: options.Request,
    env: Annotated[
        str, Argument(metavar="ENV", help="A built-in environment, a Gymnasium id or module:name.")
    ],
    steps: Annotated[
        int, Option(metavar="N", min=1, help="The number of steps to compare.")
    ] = 2000,
    seed: Annotated[int, Option(min=0, help="The random seed for the episodes and actions.")] = 0,
) -> None:
    """Check that an environment's states can be restored, as joint agents and rollouts require."""
    from jdrl_gui.analysis.env_check import check_env

    result(check_env(env, request["env_args"], steps, seed))


@command()
def check_device(
    device: Annotated[
        str,
        Argument(
            metavar="[DEVICE]", help="cuda, mps or cpu. The default is the best GPU available."
        ),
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


command()(evaluating.inspect)
command()(evaluating.versus)
command()(evaluating.frontier)
command()(evaluating.calibrate)
command()(evaluating.evaluate)
command()(reviewing.review)
command()(improving.improve)
command()(figures.export)
command()(deploying.export_policy)


@command()
def note(
    run: Annotated[Path, Argument(help="A run folder, or a folder of runs with different seeds.")],
    name: Annotated[
        str | None, Option(help="The name to show in the window and in comparisons.")
    ] = None,
    text: Annotated[str | None, Option(help="A note to keep with the run.")] = None,
    bookmark: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=STATE",
            help="Give a state a name that --state accepts. NAME= alone removes the bookmark.",
        ),
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Name, annotate or bookmark a run, and print its name and its note."""
    from jdrl_gui.runs.storage.locations import expanded, runs_within, saved_steps
    from jdrl_gui.runs.storage.notes import read_notes, write_notes

    if not (saved_steps(run := expanded(run)) or runs_within(run)):
        raise JdrlError(f"{run} is not a run folder: it has no checkpoints/step-*.jdrl.")
    if bookmark:
        _add_bookmarks(run, bookmark, trust)
    if (name, text) != (None, None):
        write_notes(run, name, text)
    notes = read_notes(run)
    result(f"{notes.name or run.absolute().name}\n{notes.note}".rstrip())


def _add_bookmarks(run: Path, assignments: list[str], trust: bool) -> None:
    from jdrl_gui.runs.folders import open_snapshot
    from jdrl_gui.runs.states import find_state
    from jdrl_gui.runs.storage.notes import write_bookmarks

    snapshot = open_snapshot(run, trust)
    bookmarks = dict(snapshot.bookmarks)
    for assignment in assignments:
        name, equals, state = (each.strip() for each in assignment.partition("="))
        require_text("A bookmark", assignment)
        if not (name and equals):
            raise JdrlError(f"--bookmark takes NAME=STATE, and was given '{assignment}'.")
        if state:
            find_state(snapshot, state := bookmarks.get(state, state))  # which refuses a bad one
            bookmarks[name] = state
        elif bookmarks.pop(name, None) is None:
            raise unknown_name("bookmark", name, bookmarks)
    write_bookmarks(run, bookmarks)


@command()
def trash(
    run: Annotated[
        str, Argument(metavar="RUN", help="A run folder, or the folder of a sweep or of seeds.")
    ],
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Move a run, with all its checkpoints, to the system's trash."""
    from jdrl_gui.ui.trash import move_to_trash, trashable

    folder = trashable(run)
    stop_showing_life()
    if not (yes or (sys.stdin and sys.stdin.isatty())):
        raise JdrlError(f"Add --yes to confirm that {folder} should be moved to the trash.")
    if yes or typer.confirm(f"Move {folder} to the trash?", err=True):
        move_to_trash(folder)
        result(f"Moved {folder} to the trash.")


@command()
def reproduce(
    name: Annotated[str, Argument(help="An experiment from `jdrl list`, or `all`.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures and numbers.")],
) -> None:
    """Reproduce a table or figure from the papers, and print the results."""
    from jdrl_gui.reproduce.registry import reproduce as run

    for findings in run(name, out):
        result(findings)


@command("list")
def list_names(
    name: Annotated[
        str | None, Argument(help="List the settings of this environment or agent instead.")
    ] = None,
) -> None:
    """List the environments, agents, examples, experiments and views."""
    from jdrl_gui.cli.printing import print_names, print_settings

    if name is None:
        print_names()
    else:
        print_settings(name)


@command("compile")
def compile_code(
    default_only: Annotated[
        bool, Option("--default-only", help="Compile only what the window's default run needs.")
    ] = False,
) -> None:
    """Compile the algorithms for this computer now, so that no later run has to wait."""
    from jdrl_gui.base.compile_cache import cache_folder
    from jdrl_gui.runs.precompiling import compile_ahead
    from jdrl_gui.ui.state.draft import FIRST_RUN

    for name in compile_ahead(FIRST_RUN, everything=not default_only):
        remark(f"Ready: {name}")
    remark(f"Compiled code is kept in {cache_folder()}")


@command()
def doctor() -> None:
    """Report versions, devices, and whether the window can open."""
    from jdrl_gui.analysis.diagnostics import diagnostics
    from jdrl_gui.cli.doctor import try_window

    for line in diagnostics(try_window):
        result(line)


@command()
def desktop(
    remove: Annotated[bool, Option("--remove", help="Remove jdrl from the menu.")] = False,
) -> None:
    """Add jdrl to the Linux desktop's menu, with its icon and the .jdrl file type."""
    from jdrl_gui.base.machine.desktop import install_desktop

    for line in install_desktop(remove):
        result(line)
