"""How the selection is looked at: axes, camera, colouring and the tail of interest."""

import math
from collections.abc import Callable

from jdrl_gui.analysis.history import OF_A_PAIR
from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.choices import Camera, Listing, MapSlice, Planning, Risk
from jdrl_gui.plots.colouring import colourings
from jdrl_gui.plots.focus import SHOWINGS, Focus, Showing, usual_showing
from jdrl_gui.plots.framing import zoomed
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.plot import Limits
from jdrl_gui.runs.snapshot import Snapshot

_USUAL_SHOWINGS: dict[str, Showing] = {"check": "both", "decide": "true"}


class Viewpoint:
    def __init__(self, shown: Callable[[], Focus | None], changed: Callable[[], object]) -> None:
        self._shown, self._changed = shown, changed
        self.camera = Camera()
        self.risk = Risk()
        self._colours = {False: "value", True: "overestimate"}
        """By whether the returns are those that the critic predicts."""
        self.listing = Listing()
        self.metric = "mean"
        self.workspace = "explore"
        self.planning = Planning()
        self.rollouts: int | None = None
        self.views: frozenset[str] = frozenset()
        """The names of those on screen."""
        self.wants_truth = False
        self._showings: dict[str, Showing] = {}
        self._usual: Showing = "learned"
        self._only_true = False
        self._for_critic: dict[str, bool] = {}
        self._as_reviewed: dict[str, bool] = {}
        self.plane: MapSlice | None = None
        self.fitted: Framing | None = None
        """The axes that suit the distributions, which the user's `zoomed` ones override."""
        self.zoomed: Framing | None = None

    def begin_run(self, snapshot: Snapshot) -> None:
        space, self._usual, self._showings = snapshot.simulator.space, usual_showing(snapshot), {}
        self.plane = MapSlice(space.map_axes, tuple(space.centre)) if space.has_plane else None
        self.fitted = self.zoomed = None
        self._for_critic = {}
        self.risk = self.risk._replace(threshold=None)
        self.suit(snapshot)

    def suit(self, snapshot: Snapshot) -> None:
        """Give up whatever this run cannot show."""
        if self._colours[False] not in colourings(snapshot):
            self._colours[False] = "value"
        self._colours[True] = "overestimate"
        self._only_true = snapshot.is_evaluation
        if len(snapshot.entries) == 1 and self.metric in OF_A_PAIR:
            self.metric = "mean"

    def set_metric(self, metric: str) -> None:
        self.metric = metric
        self._changed()

    def colour(self, snapshot: Snapshot) -> str:
        return self._colours[snapshot.setup.is_for_critic]

    @property
    def for_critic(self) -> bool:
        """Whether this workspace shows the return that a critic predicts, where there is one."""
        return self._for_critic.get(self.workspace, self.workspace == "check")

    def set_for_critic(self, for_critic: bool) -> None:
        self._for_critic[self.workspace] = for_critic
        self._changed()

    @property
    def as_reviewed(self) -> bool:
        """Whether a review's episode is shown here with the review's returns, or with the run's."""
        return self._as_reviewed.get(self.workspace, self.workspace in ("decide", "review"))

    def set_as_reviewed(self, as_reviewed: bool) -> None:
        self._as_reviewed[self.workspace] = as_reviewed
        self._changed()

    @property
    def showing(self) -> Showing:
        """Each workspace keeps its own."""
        usual = _USUAL_SHOWINGS.get(self.workspace, self._usual)
        return "true" if self._only_true else self._showings.get(self.workspace, usual)

    def set_workspace(self, name: str) -> None:
        self.workspace = name
        self._changed()

    def set_views(self, views: frozenset[str], wants_truth: bool) -> None:
        if (views, wants_truth) != (self.views, self.wants_truth):
            self.views, self.wants_truth = views, wants_truth
            self._changed()

    def plan_from_state(self, from_state: bool) -> None:
        self.planning = self.planning._replace(from_state=from_state)
        self._changed()

    def set_listing(self, **changes: str | None) -> None:
        self.listing = self.listing._replace(**changes)
        self._changed()

    def look_at(self, state: Array) -> None:
        """Let the axes fit again, and pass the map's plane through this state."""
        self.zoomed = None
        if self.plane:
            self.plane = self.plane._replace(through=tuple(state))

    def set_map_axes(self, axes: tuple[int, int]) -> None:
        if self.plane:
            self.plane = self.plane._replace(axes=axes)
            self._changed()

    def set_colour(self, colour: str | None = None) -> None:
        """With None, the next one."""
        if focus := self._shown():
            names, now = colourings(focus.snapshot), self.colour(focus.snapshot)
            following = names[(names.index(now) + 1) % len(names)]
            self._colours[focus.snapshot.setup.is_for_critic] = colour or following
            self._changed()

    def set_showing(self, showing: Showing | None = None) -> None:
        """With None, the next one."""
        following = SHOWINGS[(SHOWINGS.index(self.showing) + 1) % len(SHOWINGS)]
        self._showings[self.workspace] = showing or following
        self._changed()

    def set_level(self, level: float) -> None:
        self.risk = self.risk._replace(level=level)
        self._changed()

    def set_threshold(self, threshold: float) -> None:
        if focus := self._shown():
            low, high = focus.framing.returns
            decimals = 2 - math.floor(math.log10(high - low))
            threshold = round(min(max(threshold, low), high), decimals)
            self.risk = self.risk._replace(threshold=threshold)
            self._changed()

    def move_threshold(self, direction: int) -> None:
        if focus := self._shown():
            low, high = focus.framing.returns
            self.set_threshold(focus.threshold + direction * (high - low) / 40)

    def rotate(self, azimuth: float, elevation: float) -> None:
        raised = min(max(self.camera.elevation + elevation, 8.0), 80.0)
        self.camera = Camera(math.remainder(self.camera.azimuth + azimuth, 360), raised)
        self._changed()

    def zoom(self, factor: float) -> None:
        if focus := self._shown():
            self.zoomed = zoomed(self.zoomed or focus.framing, focus, factor)
            self._changed()

    def set_limits(self, axis: str, limits: Limits) -> None:
        """Of the "returns" or of the "gap"."""
        if focus := self._shown():
            self.zoomed = (self.zoomed or focus.framing)._replace(**{axis: limits})
            self._changed()

    def unzoom(self) -> None:
        self.zoomed = None
        self._changed()

    def reset(self) -> None:
        self.camera, self.zoomed, self.fitted = Camera(), None, None
        self._changed()
