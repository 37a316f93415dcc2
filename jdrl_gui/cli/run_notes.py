"""`jdrl note`. It imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.cli.output import result


def note(
    run: Annotated[Path, Argument(help="A run's folder, or a folder of seeds.")],
    name: Annotated[str | None, Option(help="Its name in the window and in comparisons.")] = None,
    text: Annotated[str | None, Option(help="A note on it.")] = None,
) -> None:
    """Name or annotate a run, and print its name and its note."""
    from jdrl_gui.runs.storage.locations import expanded, runs_within, saved_steps
    from jdrl_gui.runs.storage.notes import read_notes, write_notes

    if not (saved_steps(run := expanded(run)) or runs_within(run)):
        raise JdrlError(f"{run} is not a run folder: it has no checkpoints/step-*.jdrl.")
    if (name, text) != (None, None):
        write_notes(run, name, text)
    notes = read_notes(run)
    result(f"{notes.name or run.absolute().name}\n{notes.note}".rstrip())
