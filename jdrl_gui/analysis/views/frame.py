"""The task's own picture of the state."""

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Canvas, Key, Plot, Table
from jdrl_gui.analysis.views.board import board
from jdrl_gui.envs.spaces import VectorStates


def frame(focus: Focus, canvas: Canvas) -> Plot:
    snapshot, space = focus.snapshot, focus.snapshot.simulator.space
    if not isinstance(space, VectorStates):
        return board(focus, canvas, with_values=False)
    if focus.episode_index is not None:
        action = snapshot.episode.action_at(focus.episode_index)
    else:
        chances = snapshot.policy.probabilities(focus.state[None])[0]
        action = int(chances.argmax()) if chances.max() == 1 and not focus.is_terminal else None
    scene = snapshot.simulator.draw(focus.state, action)
    assert scene is not None
    labels = [each.label for each in space.dimensions]
    return Plot(
        "Environment",
        scene,
        lambda: Table.of([("dimension", labels), ("value", focus.state)]),
        keys=[] if action is None else [Key(f"plays {focus.actions[action]}", f"action:{action}")],
    )
