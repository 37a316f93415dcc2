"""What the cursor keeps when another run on the same environment takes the screen."""

from jdrl_gui.analysis.comparison import same_memory
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.state.cursor import Target


def carried_state(pinned: Target | None, before: Snapshot, after: Snapshot) -> Target | None:
    """The same state in the other run, if it has it."""
    if pinned is None or not _same_env(before, after):
        return None
    old, new, state = before.simulator, after.simulator, pinned.state
    if old.table and new.table:
        if old.space != new.space or not same_memory(before, after):
            try:  # by name, as the states may be numbered otherwise, or hold another memory
                state = new.parse(old.space.format(old.places(state)))
            except JdrlError:
                return None
    elif old.table or new.table or not same_memory(before, after):
        return None
    elif before.setup.settings.env_args != after.setup.settings.env_args:
        return None  # a saved copy of the environment would bring its old settings with it
    index, played = pinned.episode_index, after.episode.states
    is_in_episode = index is not None and index < len(played) and same_state(played[index], state)
    return Target(state, index if is_in_episode else None)


def carried_pair(
    pair: tuple[int, int] | None, before: Snapshot, after: Snapshot
) -> tuple[int, int] | None:
    """The same actions, if both runs have them. Candidate actions last for one run."""
    is_listed = not after.simulator.vector_actions
    return (
        pair if is_listed and _same_env(before, after) and before.entries == after.entries else None
    )


def _same_env(before: Snapshot, after: Snapshot) -> bool:
    """A file may have been moved, or edited."""
    first, second = (each.setup for each in (before, after))
    content = first.inputs.get(first.settings.env)
    is_same_file = content is not None and content == second.inputs.get(second.settings.env)
    return is_same_file or first.settings.env == second.settings.env
