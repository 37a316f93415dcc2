"""The bivariate density from above, with contours, and each marginal along its axis."""

from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.base.scene import box, segments
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Label,
    Limits,
    Line,
    Markers,
    Plot,
    on_axis,
    padded,
)
from jdrl_gui.plots.view import A_CHOICE, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.outcomes import episodes_query, traits_query
from jdrl_gui.plots.views.returns import joint

_MARGINAL_SHARE = 0.13
_TIE_SHARE = 0.022
_WIDEST_DISC = 0.06
_REACH_SHARE = 0.03
# As shares of the axis.
_NARROW, _CLOSEST, _GUTTER, _HEADROOM = 0.3, 0.12, 0.12, 0.07
_RING = 26  # pixels


def density(asked: Focus, canvas: Canvas) -> Plot:
    focus, order = joint.along_axes(asked), -1 if joint.is_transposed(asked) else 1
    limits = low, high = focus.framing.returns
    sketch, span, scale = joint.sketch(focus), high - low, joint.heights(focus)
    across, up = frame = _frame(focus) if canvas.live else (limits, limits)
    centres = (np.arange(joint.GRID) + 0.5) / joint.GRID
    x, y = (start + (end - start) * centres for start, end in frame)
    heights = sketch.density(x[None], y[:, None])
    relative = heights / (max(sketch.peak, heights.max()) or 1.0)
    if focus.law.pair_atoms(*focus.pair):  # its spikes would leave the rest unseen
        relative = np.sqrt(relative)
    relative *= scale.hill if not scale.cell else max(scale.hill, sketch.mass)
    image = canvas.theme.height(relative)
    image[..., 3] = 255 * np.minimum(relative / 0.06, 1)
    outlines, (contours, particles) = joint.contours(focus), joint.overlay_marks(focus)
    lines = [
        Line(np.array(limits), np.array(limits), "muted", 1.0, dashed=True),
        Line(outlines[:, 0], outlines[:, 1], "ink@0.7", 1.0),
        Line(contours[:, 0], contours[:, 1], joint.OVERLAY_COLOUR, 1.0, dashed=True),
    ]
    if ties := sketch.ties:
        along, height = ties.outline
        aside = _TIE_SHARE * min(np.ptp(across), np.ptp(up)) * height * scale.fin
        x, y = (
            np.r_[along - aside, (along + aside)[::-1]],
            np.r_[along + aside, (along - aside)[::-1]],
        )
        lines.append(
            Line(x, y, joint.TIE_COLOUR, 1.0, fill=f"{joint.TIE_COLOUR}@0.55", closed=True)
        )
    for axis, action in enumerate(focus.pair):
        along, height, tops = joint.wall(focus, focus.law, action)
        for part in (np.column_stack([along, height]), segments(tops * [1, 0], tops)):
            floor, ceiling = frame[1 - axis]
            rise = floor + _MARGINAL_SHARE * (ceiling - floor) * part[:, 1]
            x, y = (rise, part[:, 0]) if axis else (part[:, 0], rise)
            lines.append(Line(x, y, f"action:{action}"))
    episodes = asked.value(episodes_query(asked)) if canvas.live else None
    ringed = np.array(episodes.point)[::order] if episodes else None
    markers, labels = _discs(focus, canvas, frame, ringed)
    if len(particles):
        markers.append(Markers(particles[:, 0], particles[:, 1], joint.OVERLAY_COLOUR, 3.5))
    if focus.check:
        sampled, sizes = focus.check.points(focus.pair)
        markers.append(Markers(sampled[:, 0], sampled[:, 1], joint.ROLLOUT_COLOUR, sizes))
    if canvas.live and (traits := asked.value(traits_query(asked))):
        left, right, bottom, top = np.clip(traits.region, low, high)
        # Its edge passes through outcomes.
        room = 0.012 * min(span, np.ptp(across), np.ptp(up)) * (not focus.why.region)
        outline = box(left - room, bottom - room, right - left + 2 * room, top - bottom + 2 * room)
        x, y = outline.T[::order]
        lines.append(Line(x, y, "accent@0.7", 1.0, fill="accent@0.06", closed=True))
    if ringed is not None:
        markers.append(Markers(ringed[:1], ringed[1:], "paper@0", _RING, "ink"))
    keys = (
        [Key("50, 80, 95% contours" + ("" if sketch.mass > 0.99 else " of the rest"), "ink@0.7")]
        if len(outlines)
        else []
    )
    keys += [Key("equal returns", "muted", "dashed")] if not ties and not len(sketch.stems) else []
    axes = map(Axis, joint.axis_labels(focus), frame)
    return Plot(
        "Joint distribution",
        Chart(
            next(axes),
            next(axes),
            [each for each in lines if len(each.x)],
            markers,
            image,
            labels=labels,
        ),
        lambda: joint.table(asked),
        joint.note(focus),
        [*keys, *joint.keys(focus)],
        readout=partial(_readout, focus),
    )


def _frame(focus: Focus) -> tuple[Limits, Limits]:
    """On screen, an axis closes in on a return that hardly varies, and has room for a marginal."""
    (low, high), frame = focus.framing.returns, []
    laws = [x for x in (focus.truth, focus.learned) if x and not x.is_hindsight]
    for action in focus.pair:
        start, end = low, high
        if not (focus.passing or focus.shared_limits or focus.check):
            ends = np.array([side[action] for law in laws for side in law.extent])
            least, most = np.clip(padded(ends, 0.15), low, high).tolist()
            if most - least < _NARROW * (high - low):
                reach = max(most - least, _CLOSEST * (high - low)) / 2
                start, end = (least + most) / 2 - reach, (least + most) / 2 + reach
        frame.append((start, end))
    # Where both hardly vary, the axes are wide for a reason, such as to hold still.
    if (low, high) not in frame:
        frame = [(low, high)] * 2
    across, up = ((a - _GUTTER * (b - a), b + _HEADROOM * (b - a)) for a, b in frame)
    return across, up


def _readout(focus: Focus, x: float, y: float) -> str:
    """An atom's own returns and probability, if one is near."""
    (low, high), stems = focus.framing.returns, joint.sketch(focus).stems
    away, names = np.hypot(*(stems[:, :2] - (x, y)).T), focus.pair_names
    if len(stems) and away.min() < _REACH_SHARE * (high - low):
        x, y, mass = stems[away.argmin()].tolist()
        found = probability_text(focus.law.marginal(focus.pair[0]), mass)
        return f"{names[0]}  {number(x, 4)}\n{names[1]}  {number(y, 4)}\nprobability  {found}"
    axis = Axis("", (low, high))
    return f"{names[0]}  {on_axis(x, axis)}\n{names[1]}  {on_axis(y, axis)}"


def _discs(
    focus: Focus, canvas: Canvas, frame: tuple[Limits, Limits], ringed: Array | None
) -> tuple[list[Markers], list[Label]]:
    """Atoms, each with an area in proportion to its probability."""
    if not (stems := joint.stems(focus)):
        return [], []
    every = np.vstack(list(stems.values()))
    widest = _WIDEST_DISC * min(canvas.width, canvas.height) / joint.heights(focus).top ** 0.5
    markers = [
        Markers(own[:, 0], own[:, 1], f"{colour}@0.85", np.maximum(widest * own[:, 2] ** 0.5, 2))
        for colour, own in stems.items()
    ]
    per_pixel = np.ptp(frame, axis=1) / np.maximum([canvas.width - 60, canvas.height - 40], 40)
    places, radii = every[:, :2] / per_pixel, widest * every[:, 2] ** 0.5 / 2
    if ringed is not None:
        is_ringed = np.hypot(*(places - ringed / per_pixel).T) < 2
        radii = np.where(is_ringed, np.maximum(radii, _RING / 2), radii)
    labels, taken = [], np.empty((0, 2))
    for index in joint.labels_apart(places, every[:, 2]):
        above, beside = (0, radii[index] + 9), (-radii[index] - 18, 2)
        for middle in places[index] + np.array([above, beside]):
            covers = ((abs(places - middle) < radii[:, None] + (14, 4)).all(1) & (radii > 2)).any()
            if not covers and (abs(taken - middle) > (32, 12)).any(1).all():
                x, y = (middle - (0, 10)) * per_pixel
                labels.append(Label(x, y, percent(every[index, 2])))
                taken = np.vstack([taken, middle])
                break
    return markers, labels


VIEW: View = joint.JointView(
    "density",
    "Joint distribution in 2D",
    "The contours enclose 50, 80 and 95% of the probability. A long ridge along the "
    "dashed diagonal means that the two actions move together, so the better one wins almost "
    "always. Mass on one side of that line is where one action beats the other. A disc is "
    "an outcome with a probability of its own, and a band on the diagonal is the ties.",
    density,
    needs=[TWO_ACTIONS, A_CHOICE, TRUTH_FOUND],
)
