"""Where everything goes on a page. Lengths are in points, from the top left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Scene
from jdrl_gui.figures.appearance import DPI, Appearance
from jdrl_gui.figures.caption import notes_of
from jdrl_gui.figures.cropping import cropped
from jdrl_gui.figures.formulas import as_typed
from jdrl_gui.figures.lettering import Pen
from jdrl_gui.figures.look import Look, letter_of, words_of
from jdrl_gui.plots.plot import Canvas, ColourScale, Key, Plot

MARGIN = 6.0
_DOT, _SAMPLE, _BAR, _USUAL_HEADING = 5.0, 14.0, 66.0, 30.0  # at the usual size of text
_SURFACE = 170.0
_ALIGNMENTS = {"left": 0.0, "center": 0.5, "right": 1.0}
Entry = Key | ColourScale


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> "Box":
        return Box(
            self.left + left, self.top + top, self.width - left - right, self.height - top - bottom
        )


class Words(NamedTuple):
    """One line, from the left end of its baseline."""

    x: float
    y: float
    text: str
    pen: Pen


def canvas_for(
    cell: tuple[float, float], dpi: int = DPI, appearance: Appearance | None = None
) -> Canvas:
    """The room for a plot's body in a cell of this size. Its heading takes whatever it needs."""
    appearance = appearance or Appearance.of(Look())
    return appearance.canvas(cell[0] - 2 * MARGIN, _body_height(cell, appearance), dpi)


def cell_height(canvas_height: float, appearance: Appearance) -> float:
    return canvas_height * appearance.points_per_pixel + MARGIN + _USUAL_HEADING * appearance.scale


def _body_height(cell: tuple[float, float], appearance: Appearance) -> float:
    return cell[1] - MARGIN - _USUAL_HEADING * appearance.scale


def bar_marks(scale: ColourScale) -> list[tuple[float, str]]:
    """Its ends, and zero if that is between them, each at its share of the bar."""
    low, high = scale.limits
    zero = [(low / (low - high), "0")] if low < 0 < high else []
    return [(0.0, number(low)), *zero, (1.0, number(high))]


class Layout:
    """Panels are lettered, what they share is in one legend, and their notes make a caption."""

    def __init__(
        self,
        plots: Sequence[Plot],
        columns: int,
        cell: tuple[float, float],
        footer: Sequence[str],
        appearance: Appearance,
        warning: str = "",
        notes_above: bool = False,
        crops: bool = False,
    ) -> None:
        """The `warning` stands in for a footer that is left out.

        With `crops`, a row of scenes is only as tall as what is in them.
        """
        self._crops = crops
        self.plots, self.appearance, self.width = list(plots), appearance, columns * cell[0]
        self.words: list[Words] = []
        self.entries: list[tuple[Box, Entry]] = []
        self.bodies: list[Box] = []
        look, pens, self._cell = appearance.look, appearance.pens, cell
        self._letters = [letter_of(n) if len(plots) > 1 else "" for n in range(len(plots))]
        notes = "" if notes_above else notes_of(self._letters, plots, footer)
        self.description = as_typed(" ".join(filter(None, [*footer, notes])))
        drawn = [replace(each, note="") if each.is_blank else each for each in plots]
        caption = [*footer, notes and notes_of(self._letters, drawn, footer)]
        caption = (
            (caption if look.footer else [warning]) if look.caption is None else [look.caption]
        )
        every = [look.title, *caption, "−…", *(x for each in plots for x in words_of(each))]
        self.lettering = appearance.lettering.having([*every, *(each.note for each in plots)])
        self._shared, whole = _shared(plots), self.width - 2 * MARGIN
        self._align = _ALIGNMENTS[appearance.settings["axes.titlelocation"]]
        with self.lettering.applied():
            y = self._write(look.title, MARGIN, MARGIN / 2, whole, pens.title, self._align)
            y = self._flow([_named(x, plots) for x in self._shared], MARGIN, y, whole) + (
                2 if look.title or self._shared else 0
            )
            for first in range(0, len(plots), columns):
                y = self._add_row(range(first, min(first + columns, len(plots))), y, notes_above)
            for plot, box in zip(plots, self.bodies, strict=True):
                if plot.is_blank and not notes_above:
                    pen, top = pens.legend._replace(colour="muted"), box.top + box.height / 3
                    self._write(plot.note, box.left, top, box.width, pen, align=0.5)
            for text in caption:
                y = self._write(text, MARGIN, y, whole, pens.caption)
        self.height = y + (MARGIN / 2 if any(caption) else 0)

    def centre_in(self, height: float) -> None:
        """If the page is not as tall already."""
        down = max(height - self.height, 0) / 2
        self.height += 2 * down
        self.words = [each._replace(y=each.y + down) for each in self.words]
        self.entries = [(box.inset(top=down, bottom=-down), entry) for box, entry in self.entries]
        self.bodies = [each.inset(top=down, bottom=-down) for each in self.bodies]

    def _add_row(self, panels: range, y: float, notes_above: bool) -> float:
        """Gives the top of the next."""
        appearance, inner = self.appearance, self._cell[0] - 2 * MARGIN
        lefts = {index: (index - panels[0]) * self._cell[0] + MARGIN for index in panels}
        ends = {n: self._add_heading(n, lefts[n], y, inner, notes_above) + 2 for n in panels}
        top = max(ends.values())
        bottom = top + _body_height(self._cell, appearance)
        scenes = {n: body for n in panels if isinstance(body := self.plots[n].body, Scene)}
        if (
            self._crops
            and len(scenes) == len(panels)
            and not any(x.redrawn for x in scenes.values())
        ):
            for index, scene in scenes.items():
                scale = min(inner / scene.width, (bottom - top) / scene.height)
                self.plots[index] = replace(self.plots[index], body=(scene := cropped(scene)))
                self.bodies.append(Box(lefts[index], top, inner, scale * scene.height))
            return top + max(each.height for each in self.bodies[panels[0] :]) + MARGIN
        # A surface has nothing to line up with, so it takes the room of any legend that it lacks.
        free = [n for n in panels if getattr(self.plots[n].body, "redrawn", None)]
        usual = bottom
        if self._crops and len(free) == len(panels):  # too low a row would leave its sides blank
            bottom = max(bottom, top + min(0.75 * inner, _SURFACE * appearance.scale))
        for index in panels:
            own_top = max(ends[each] for each in free) if index in free else top
            self.bodies.append(box := Box(lefts[index], own_top, inner, bottom - own_top))
            body, unit = self.plots[index].body, appearance.points_per_pixel
            if (own_top, bottom) != (top, usual) and isinstance(body, Scene) and body.redrawn:
                body = body.redrawn(box.width / unit, box.height / unit, body.axis_labels)
                self.plots[index] = replace(self.plots[index], body=body)
        return bottom + MARGIN

    def _add_heading(self, index: int, x: float, y: float, width: float, with_note: bool) -> float:
        plot, letter, pens = self.plots[index], self._letters[index], self.appearance.pens
        bold = pens.heading._replace(weight="bold")
        indent = self.lettering.width(f"{letter}  ", bold) if letter else 0
        title, first = (
            plot.title if letter or not self.appearance.look.title else "",
            len(self.words),
        )
        end = self._write(title, x + indent, y, width - indent, pens.heading, self._align)
        if letter:  # on the title's baseline, which a tall formula may have lowered
            above, below = self.lettering.line(letter, bold)
            self.words.insert(
                first, Words(x, self.words[first].y if title else y + above, letter, bold)
            )
            end = max(end, y + above + below)
        if with_note:
            end = self._write(plot.note, x, end, width, pens.legend._replace(colour="muted"))
        own: list[Entry] = [] if set(plot.keys) <= set(self._shared) else [*plot.keys]
        own += [plot.scale] if plot.scale and plot.scale not in self._shared else []
        return self._flow(own, x, end, width)

    def _write(
        self, text: str, x: float, top: float, width: float, pen: Pen, align: float = 0.0
    ) -> float:
        """Gives the top of the next free line."""
        for line in self.lettering.wrapped(text, width, pen):
            above, below = self.lettering.line(line, pen)
            left = x + align * (width - self.lettering.width(line, pen)) if align else x
            self.words.append(Words(left, top + above, line, pen))
            top += above + below
        return top

    def _flow(self, entries: Sequence[Entry], left: float, top: float, width: float) -> float:
        """A legend. Gives the top of the next free line."""
        lettering, pen = self.lettering, self.appearance.pens.legend
        unit, x, bottom = pen.size / 7.5, left, top
        lines = [lettering.line(each.label, pen) for each in entries]
        above, below = (max((each[side] for each in lines), default=0) for side in (0, 1))
        for entry in entries:
            is_bar, gap = isinstance(entry, ColourScale), 3 * unit
            marks = self._bar_labels(entry, _BAR * unit) if isinstance(entry, ColourScale) else []
            before = -marks[0][0] if marks else 0
            is_dot = isinstance(entry, Key) and entry.is_marker
            sample = (_BAR if is_bar else _DOT if is_dot else _SAMPLE) * unit
            reach = marks[-1][0] + lettering.width(marks[-1][1], pen) if marks else sample
            label = lettering.shortened(entry.label, width - before - sample - gap, pen)
            room = before + max(reach, sample + gap + lettering.width(label, pen))
            if x > left and x + room > left + width:
                x, top = left, bottom
            x, baseline = x + before, top + above + 0.3 * unit
            self.entries.append((Box(x, baseline - 5.6 * unit, sample, 5.6 * unit), entry))
            self.words.append(Words(x + sample + gap, baseline, label, pen))
            self.words += [Words(x + at, baseline + 9 * unit, text, pen) for at, text in marks]
            bottom = max(bottom, baseline + (10.5 * unit if is_bar else below + 0.3 * unit))
            x += room - before + 9 * unit
        return bottom

    def _bar_labels(self, scale: ColourScale, length: float) -> list[tuple[float, str]]:
        """Each one's left end along the bar. An end's label gives way to zero's."""
        pen, marks = self.appearance.pens.legend, bar_marks(scale)
        widths = [self.lettering.width(text, pen) for _, text in marks]
        lefts = [at * length - wide / 2 for (at, _), wide in zip(marks, widths, strict=True)]
        lefts[0] = min(lefts[0], lefts[1] - widths[0] - pen.size / 2)
        lefts[-1] = max(lefts[-1], lefts[-2] + widths[-2] + pen.size / 2)
        return [(left, text) for left, (_, text) in zip(lefts, marks, strict=True)]


def _named(entry: Entry, plots: Sequence[Plot]) -> Entry:
    """A colour bar that has left its panels takes the title that they have in common."""
    titles = {plot.title.partition(": ")[0] for plot in plots if entry in plot.legend}
    return entry._replace(label=titles.pop()) if not entry.label and len(titles) == 1 else entry


def _shared(plots: Sequence[Plot]) -> list[Entry]:
    """The legend above the panels. A panel's keys go there all together, or not at all."""
    scales = Counter(plot.scale for plot in plots if plot.scale)
    runs = {plot.run for plot in plots} - {""}
    # Away from its panel, a key that only one of two runs has would not say whose it is.
    of_both = [{key for plot in plots if plot.run == run for key in plot.keys} for run in runs]
    legends = [
        tuple(plot.keys)
        for plot in plots
        if not plot.run or all(each.issuperset(plot.keys) for each in of_both)
    ]
    counts = Counter(key for each in legends for key in dict.fromkeys(each))
    has_one_meaning = len({key.colour for key in counts}) == len(counts)
    if not (has_one_meaning and any(count > 1 for count in counts.values())):
        legends = [each for each, count in Counter(legends).items() if count > 1]
    keys = dict.fromkeys(key for each in legends for key in each)
    return [*keys, *(scale for scale, count in scales.items() if count > 1)]
