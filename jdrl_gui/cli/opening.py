"""Opens what a command was given, and says what the user must know before any result."""

from typing import TYPE_CHECKING

from jdrl_gui.cli.output import remark

if TYPE_CHECKING:
    from jdrl_gui.runs.opening import Source
    from jdrl_gui.runs.setup import Setup
    from jdrl_gui.runs.snapshot import Snapshot


def opened(source: "Source", episode: int | None = None) -> "Snapshot":
    from jdrl_gui.analysis.reviewing.choosing import in_episode

    snapshot = source.open()
    announce(snapshot.setup, is_new=source.is_policy)
    return in_episode(snapshot, episode)


def announce(setup: "Setup", is_new: bool = True) -> None:
    """Print the setup's warnings. Notes on how files were read appear only if it `is_new`."""
    from jdrl_gui.runs.shortfall import check_against_log

    if shortfall := check_against_log(setup):
        remark(f"Warning: {shortfall}")
    if is_new and setup.understood:
        remark(setup.understood)
    for each in setup.remarks.values():
        remark(each)
    for each in (*(setup.warnings if is_new else ()), *setup.outdated):
        remark(f"Warning: {each}")
