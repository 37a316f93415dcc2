"""Everything that determines a figure, as the flags of `jdrl export`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from jdrl_gui.analysis.comparison import compare
from jdrl_gui.analysis.deciding.paired_episodes import OUTCOMES
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.analysis.history import METRICS
from jdrl_gui.analysis.reviewing.choosing import chosen_in, in_episode
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.messages import command_line
from jdrl_gui.base.numbers import typed_numbers
from jdrl_gui.envs.spaces import StateLike, find_name
from jdrl_gui.evaluation.branches import BranchOptions, GivenAction
from jdrl_gui.evaluation.service import Service
from jdrl_gui.figures.look import AxisLabels, Look
from jdrl_gui.plots.choices import Camera, Listing, MapSlice, Planning, Reviewing, Why
from jdrl_gui.plots.colouring import COLOURINGS, colourings
from jdrl_gui.plots.focus import Focus, usual_showing
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.selection import BEST_PAIR
from jdrl_gui.plots.views.registry import find_view
from jdrl_gui.plots.views.reviewing.chosen import ReviewView
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.variants import recoupled

Numbers = str | Sequence[float]
_STARTS = ("episode", "state")


@dataclass(frozen=True)
class FigureRequest:
    view: str = "panel"
    state: StateLike | None = None
    actions: str | Sequence[str | int] | None = None
    rollouts: int | None = None
    level: float = 0.1
    threshold: float | None = None
    camera: Numbers | None = None
    limits: Numbers | None = None
    plane: Numbers | None = None
    colour: str = "value"
    against: str | None = None
    size: str = "auto"
    animate: str | None = None
    show: str | None = None
    coupling: str | None = None
    outcome: Numbers = "typical"
    step: int | None = None
    region: Numbers | None = None
    levels: Numbers | None = None
    start: str = "episode"
    sort: str | None = None
    where: str | None = None
    title: str | None = None
    footer: bool = True
    labels: str | Mapping[str, str] | None = None
    palette: str = "default"
    caption: str | None = None
    xlabel: AxisLabels | None = None
    ylabel: AxisLabels | None = None
    zlabel: AxisLabels | None = None
    math: bool = False
    font: str | Path | None = None
    font_size: float | None = None
    style: str | Path | None = None
    horizon: str | int | None = None
    candidates: Sequence[GivenAction] | None = None
    hold: int = 1
    action_noise: float = 0.0
    observation_noise: float = 0.0
    critic: bool = False
    dimension: str | int | None = None
    hold_others: bool = False
    episode: int | None = None
    mistake: int | None = None
    metric: str = "mean"

    @classmethod
    def of(
        cls,
        focus: Focus,
        view: str,
        size: str,
        animate: str | None,
        against: str | None,
        look: Look,
    ) -> Self:
        """What remakes this focus."""
        xlabel, ylabel, zlabel = look.axis_labels_as_typed
        dressed = cls(
            view,
            size=size,
            animate=animate,
            title=look.title or None,
            footer=look.footer,
            labels=look.labels_as_typed or None,
            palette=look.palette,
            caption=look.caption,
            xlabel=xlabel,
            ylabel=ylabel,
            zlabel=zlabel,
            math=look.math,
            font=look.font,
            font_size=look.font_size,
            style=look.style,
        )
        if focus.reviewing and any(parts := _of_a_review(view)):
            review, episode, index, has_cursor = focus.reviewing
            cursor = focus.episode_index if has_cursor and "evaluation" in view else None
            dressed = replace(
                dressed,
                episode=None if episode is None else review.findings.episodes[episode].seed,
                mistake=None if index is None else index + 1,
                state=None if cursor is None else f"@{cursor}",
                step=focus.why.step if "replay" in view else None,
            )
            if all(parts):
                return dressed
        space, plane = focus.snapshot.simulator.space, focus.map_slice
        if focus.episode_index is None and not space.survives_typing(focus.state):
            raise JdrlError("This state is not in the stored episode, so no command can name it.")
        mapped, views = find_view(view).maps_a_plane(focus), set(view.split(","))
        state = (
            space.format(focus.state) if focus.episode_index is None else f"@{focus.episode_index}"
        )
        outcome, step, region = focus.why if {"pair", "region"} & views else Why()
        sort, where = focus.listing if "states" in views else Listing()
        from_state = focus.planning.from_state and "frontier" in views
        vectors, branches = focus.snapshot.simulator.vector_actions, focus.branches
        return replace(
            dressed,
            episode=focus.snapshot.episode_seed,
            state=None if focus.drawn_start else state,
            actions=_pair_text(focus),
            rollouts=focus.rollouts,
            level=focus.risk.level,
            threshold=focus.risk.threshold,
            camera=None if focus.camera == Camera() else _text(focus.camera),
            limits=_text([*focus.framing.returns, *focus.framing.gap]),
            plane=_text([*plane.axes, *plane.through]) if plane and mapped else None,
            colour=focus.colour,
            against=against,
            show=None if focus.showing == usual_showing(focus.snapshot) else focus.showing,
            outcome=outcome if isinstance(outcome, str) else _text(outcome),
            step=dressed.step if step is None else step,
            region=region and _text(region),
            start="state" if from_state else "episode",
            sort=sort,
            metric=focus.metric if "history" in views else "mean",
            where=where,
            candidates=[vectors.text(np.array(x)) for x in branches.candidates if vectors] or None,
            hold=branches.hold,
            hold_others=branches.hold_others,
            action_noise=branches.action_noise,
            observation_noise=branches.observation_noise,
            critic=focus.snapshot.setup.is_for_critic,
            dimension=(focus.dimension or None) if "sweep" in views else None,
        )

    def command(self, location: str, out: str, opening: Sequence[str] = ()) -> str:
        """`opening` holds any flags that the `location` needs."""
        chosen = ((each.name, getattr(self, each.name), each.default) for each in fields(self))
        flags = (
            x for name, value, default in chosen if value != default for x in _flags(name, value)
        )
        return command_line(["jdrl", "export", location, *opening, *flags, f"--out={out}"])

    @property
    def takes_a_sweep(self) -> bool:
        """Whether each of its views can draw a whole folder of runs."""
        return {name.strip() for name in self.view.split(",")} <= {"curves", "history"}

    @property
    def look(self) -> Look:
        return Look.of(
            self.title,
            self.footer,
            self.labels,
            self.palette,
            caption=self.caption,
            axis_labels=(self.xlabel, self.ylabel, self.zlabel),
            math=self.math,
            font=self.font,
            font_size=self.font_size,
            style=self.style,
        )

    def focus(
        self, snapshot: Snapshot, trust: bool = False, service: Service | None = None
    ) -> Focus:
        parts, seed, state = _of_a_review(self.view), self.episode, self.state
        if not (any(parts) or self.mistake is not None):
            state = "@0" if state is None and seed is not None else state
            return replace(self, state=state)._focus(in_episode(snapshot, seed), trust, service)
        if (review := Review.saved_in(snapshot)) is None:
            lacking = f"{self.view} view to export" if any(parts) else "mistake to choose"
            raise JdrlError(
                f"There is no {lacking} here. That needs a saved review, which `jdrl review --out` "
                "makes."
            )
        seed = snapshot.episode_seed if seed is None and self.mistake is None else seed
        episode, index = chosen_in(review, seed, self.mistake)
        chosen = Reviewing(review, episode, index, state is not None or not all(parts))
        if not chosen.has_cursor:  # so nothing has to be played
            focus = replace(Focus.of(snapshot), why=self._why, service=service or Service())
            return replace(focus, reviewing=chosen)
        if episode is not None:
            snapshot = in_episode(snapshot, review.findings.episodes[episode].seed)
        if state is None and index is not None:
            state = f"@{review.mistakes[index].step}"
        if all(parts):
            focus = replace(Focus.of(snapshot, state), why=self._why, service=service or Service())
        else:
            focus = replace(self, state=state)._focus(snapshot, trust, service)
        return replace(focus, reviewing=chosen)

    def _focus(self, snapshot: Snapshot, trust: bool, service: Service | None) -> Focus:
        """For the views of a state."""
        if self.colour not in COLOURINGS:
            raise unknown_name("colour", self.colour, COLOURINGS)
        if self.metric not in METRICS:
            raise unknown_name("metric", self.metric, METRICS)
        snapshot = recoupled(snapshot, self.coupling, self.show == "true", self.horizon)
        if self.critic or (
            self.colour == "overestimate" and snapshot.left_out and snapshot.has_critic
        ):
            snapshot = snapshot.for_critic
        if self.colour not in (offered := colourings(snapshot)):
            raise JdrlError(
                "This policy has no critic for these returns."
                if self.colour == "overestimate"
                else f"This run knows no {self.colour}. Choose from: {', '.join(offered)}."
            )
        noise = self.action_noise, self.observation_noise
        pair = self.actions.split(",") if isinstance(self.actions, str) else self.actions
        focus = Focus.at(
            snapshot,
            self.state,
            pair,
            self.rollouts,
            self.level,
            self.threshold,
            self.show,
            service,
            BranchOptions.checked(
                snapshot.problem, self.candidates, self.hold, *noise, self.hold_others
            ),
        )
        if self.dimension is not None:
            if (vectors := snapshot.simulator.vector_actions) is None:
                raise JdrlError("Only continuous actions have a dimension to choose.")
            focus = replace(focus, dimension=find_name("dimension", self.dimension, vectors.names))
        focus = replace(
            focus,
            colour=self.colour,
            metric=self.metric,
            why=self._why,
            listing=Listing(self.sort, self.where),
        )
        if (
            pair is None
            and focus.first_actions is None
            and focus.pair[0] < 2
            and focus.available[:2] == [0, 1]
        ):
            focus = replace(focus, pair=(0, 1), pair_follows=False).fitted()
        if self.start not in _STARTS:
            raise unknown_name("start", self.start, _STARTS)
        levels = self.levels if isinstance(self.levels, str | None) else tuple(self.levels)
        focus = replace(focus, planning=Planning(levels, self.start == "state"))
        if self.against is not None:
            focus = replace(focus, comparison=compare(snapshot, str(self.against), trust))
            focus = focus.with_truth().fitted()
        if self.camera is not None:
            azimuth, elevation = _numbers("camera", self.camera, "AZIMUTH,ELEVATION", (2,))
            if not 8 <= elevation <= 80:
                raise JdrlError("The camera's elevation must be from 8 to 80 degrees.")
            focus = replace(focus, camera=Camera(azimuth, elevation))
        if self.limits is not None:
            low, high, *gap = _numbers("limits", self.limits, "LOW,HIGH[,GAP_LOW,GAP_HIGH]", (2, 4))
            framing = Framing((low, high), (gap[0], gap[1]) if gap else focus.framing.gap)
            if not all(1e-13 * abs(a) + 1e-100 < b - a < 1e100 for a, b in framing):
                raise JdrlError("Each low limit must be below its high one.")
            focus = replace(focus, framing=framing)
        if self.plane is not None:
            focus = replace(focus, map_slice=_plane(snapshot, self.plane))
        return focus

    @property
    def _why(self) -> Why:
        why = Why(step=self.step)
        if self.step is not None and self.step < 0:
            raise JdrlError("The step must not be negative.")
        if isinstance(self.outcome, str) and "," not in self.outcome:
            if self.outcome not in OUTCOMES:
                raise JdrlError(f"{unknown_name('outcome', self.outcome, OUTCOMES)} Or give X,Y.")
            why = why._replace(outcome=self.outcome)
        else:
            x, y = _numbers("outcome", self.outcome, "X,Y", (2,))
            why = why._replace(outcome=(x, y))
        if self.region is None:
            return why
        ends = _numbers("region", self.region, "LEFT,RIGHT,BOTTOM,TOP", (4,))
        return why._replace(region=Region(*sorted(ends[:2]), *sorted(ends[2:])))


def _of_a_review(view: str) -> list[bool]:
    """For each of the views that are named."""
    names = filter(None, map(str.strip, view.split(",")))
    return [isinstance(find_view(name), ReviewView) for name in names]


def _flags(name: str, value: Any) -> list[str]:
    if name == "candidates":
        return [f"--action={each}" for each in value]
    flag = name.replace("_", "-")
    return [
        f"--{flag}" if value is True else f"--no-{flag}" if value is False else f"--{flag}={value}"
    ]


def _pair_text(focus: Focus) -> str | None:
    """By number, as a name may hold a comma, unless that number is some action's name."""
    if focus.pair_follows or focus.pair[0] == focus.pair[1]:
        return BEST_PAIR if focus.pair_follows and len(focus.actions) > 1 else None
    names = focus.labels
    return ",".join(names[each] if str(each) in names else str(each) for each in focus.pair)


def _plane(snapshot: Snapshot, given: Numbers) -> MapSlice:
    space = snapshot.simulator.space
    if not space.has_plane:
        raise JdrlError("Only an environment with continuous states has a plane to map.")
    across, up, *through = _numbers("plane", given, "X,Y[,STATE]", (2, 2 + space.size))
    if across == up or not {across, up} <= set(range(space.size)):
        raise JdrlError(f"The plane needs two different dimensions, from 0 to {space.size - 1}.")
    return MapSlice(
        (int(across), int(up)), tuple(space.parse(through) if through else space.centre)
    )


def _text(numbers: Sequence[float]) -> str:
    return ",".join(repr(float(each)).removesuffix(".0") for each in numbers)


def _numbers(name: str, given: Numbers, form: str, lengths: tuple[int, ...]) -> list[float]:
    try:
        numbers = typed_numbers(given)
    except ValueError:
        numbers = []
    if len(numbers) not in lengths:
        raise JdrlError(f"Bad {name} '{given}': it should be {form}, as numbers.")
    return numbers
