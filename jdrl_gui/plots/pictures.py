"""An environment's own pictures, which the window does not wait for if they are slow to draw."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Scene, Shape, Text, box
from jdrl_gui.envs.presentation import bytes_of, state_key
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.evaluation.query import Query
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas

Pictures = dict[Hashable, Scene | None]
"""By their place in the view. None is a state that the environment cannot draw."""

DRAWING = "Drawing…"


@dataclass(frozen=True)
class PicturesQuery(Query[Pictures]):
    env: Simulator
    keys: tuple[tuple[Hashable, Hashable], ...]
    """Each place in the view, and the key of its state."""
    states: Mapping[Hashable, Array] = field(compare=False)

    is_cached = False  # the presentation has its own cache, so that pictures displace no estimates

    @classmethod
    def of(cls, env: Simulator, states: Mapping[Hashable, Array]) -> "PicturesQuery | None":
        """None where the pictures are quick to draw, or there are none."""
        if not (env.presentation.picture and env.presentation.slow):
            return None
        return cls(env, tuple((place, state_key(x)) for place, x in states.items()), states)

    def estimates(self) -> Iterator[Pictures]:
        drawn: Pictures = {}
        for place, state in self.states.items():
            drawn = drawn | {place: self.env.presentation.draw(state)}
            if len(drawn) % 2 == 0 or len(drawn) == len(self.states):  # a pair comes together
                yield drawn

    def size(self, value: Pictures) -> int:
        return sum(map(bytes_of, filter(None, value.values())))

    @property
    def subject(self) -> Hashable:
        return PicturesQuery, self.env

    def picture(self, focus: Focus, place: Hashable, canvas: Canvas) -> Scene | None:
        """On screen, the last one that was drawn in this place stands in until its own is ready."""
        state, answer = self.states[place], focus.answers.get(self)
        if not canvas.live:
            return self.env.presentation.draw(state)
        if ready := self.env.presentation.cache.get(state):
            return ready
        if answer and answer.error:
            return None
        if not (answer and answer.value and place in answer.value):
            middle = canvas.width / 2, canvas.height / 2
            return Scene(canvas.width, canvas.height, [Text(*middle, DRAWING, colour="muted")])
        scene: Scene | None = answer.value[place]
        is_moving = focus.passing or focus.why.step is not None
        if scene is None or answer.query == self or is_moving:
            return scene
        veil = Shape(box(0, 0, scene.width, scene.height), "#808080@0.5")
        return replace(scene, items=[*scene.items, veil])
