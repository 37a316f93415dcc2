"""The environment's own picture of the state."""

from dataclasses import replace

from jdrl_gui.analysis.action_gaps import trail
from jdrl_gui.base.scene import Scene, Shape, circle
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.pictures import PicturesQuery
from jdrl_gui.plots.plot import Canvas, Key, Plot
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.states.board import board
from jdrl_gui.plots.views.states.observation import observation_scene, observation_table


def frame(focus: Focus, canvas: Canvas) -> Plot:
    snapshot, space = focus.snapshot, focus.snapshot.simulator.space
    played = snapshot.episode.actions[focus.episode_index or 0 :][:1]
    if focus.episode_index is not None:
        action = snapshot.episode.action_at(focus.episode_index)
    else:
        action = _chosen(focus)
    if slow := _pictures(focus):
        scene = slow.picture(focus, 0, canvas)
    else:
        scene = snapshot.simulator.presentation.draw(focus.state, action)
    entry = 0 if snapshot.setup.problem.branches else action
    keys = [] if action is None else [Key(f"plays {focus.moves[action]}", f"action:{entry}")]
    if played.ndim > 1 and focus.episode_index is not None:
        keys = [Key(f"plays {focus.move(each)}", "action:0") for each in played]
    if focus.rival and played.ndim == 1 and not focus.is_terminal:
        choices = zip(focus.run_labels, (action, _chosen(focus.rival)), strict=True)
        per_action = snapshot.setup.problem.per_action
        keys = [
            Key(f"{name} plays {focus.moves[each]}", f"action:{each if per_action else 0}")
            for name, each in choices
            if each is not None
        ]
    if scene is None and snapshot.simulator.table:
        plot = board(focus, canvas, with_values=False)
        return replace(plot, keys=keys) if focus.rival else plot
    if scene and focus.episode_index is not None:
        scene = _with_trail(scene, trail(snapshot, focus.episode_index))
    return Plot(
        VIEW.title if scene else "Observation",
        scene or observation_scene(space, focus.state, canvas),
        lambda: observation_table(space, focus.state),
        keys=keys,
    )


def _chosen(focus: Focus) -> int | None:
    """The policy's action here, unless it draws one."""
    snapshot = focus.snapshot
    if focus.is_terminal or snapshot.policy.missing or snapshot.simulator.vector_actions:
        return None
    if not (snapshot.setup.problem.policy or snapshot.is_evaluation):  # greedy, by its means
        return max(focus.available, key=focus.learned.mean.__getitem__)
    probabilities = snapshot.policy.probabilities(focus.state[None])[0]
    return int(probabilities.argmax()) if probabilities.max() == 1 else None


def _pictures(focus: Focus) -> PicturesQuery | None:
    return PicturesQuery.of(focus.snapshot.simulator, {0: focus.state})


def _with_trail(scene: Scene, places: list[tuple[float, float]]) -> Scene:
    marks = (
        Shape(circle(x, y, 2.6 - 0.15 * age), f"#ffffff@{0.75 - 0.07 * age:.2f}")
        for age, (x, y) in enumerate(places[1:])
    )
    return replace(scene, items=[*scene.items, *marks]) if places else scene


VIEW = View(
    "frame",
    "Environment",
    "This is the state that every other view describes, and the action that the policy takes "
    "there.",
    frame,
    pictures=_pictures,
    splits=False,
)
