"""The task's own picture of the state."""

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Key, Plot
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.states.board import board
from jdrl_gui.plots.views.states.observation import observation_scene, observation_table


def frame(focus: Focus, canvas: Canvas) -> Plot:
    snapshot, space = focus.snapshot, focus.snapshot.simulator.space
    if focus.episode_index is not None:
        action = snapshot.episode.action_at(focus.episode_index)
    elif focus.is_terminal or snapshot.policy.missing:
        action = None
    elif snapshot.setup.problem.policy is None:  # greedy, by the means that are at hand
        action = max(focus.available, key=focus.learned.mean.__getitem__)
    else:
        chances = snapshot.policy.probabilities(focus.state[None])[0]
        action = int(chances.argmax()) if chances.max() == 1 else None
    scene = snapshot.simulator.presentation.draw(focus.state, action)
    entry = 0 if snapshot.setup.problem.contenders else action
    keys = (
        []
        if action is None
        else [Key(f"plays {snapshot.simulator.action_labels[action]}", f"action:{entry}")]
    )
    if scene is None and snapshot.simulator.table:
        return board(focus, canvas, with_values=False)
    return Plot(
        VIEW.title if scene else "Observation",
        scene or observation_scene(space, focus.state, canvas),
        lambda: observation_table(space, focus.state),
        keys=keys,
    )


VIEW = View(
    "frame",
    "Environment",
    "The state that every other view describes, and the action that the policy takes there.",
    frame,
)
