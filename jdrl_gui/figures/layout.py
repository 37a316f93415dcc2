"""Where everything goes on a page. Lengths are in points, from the top left."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from string import ascii_lowercase
from typing import NamedTuple

from jdrl_gui.base.numbers import number
from jdrl_gui.figures.lettering import Lettering
from jdrl_gui.figures.look import Look, words_of
from jdrl_gui.figures.painting import FONT_SIZE, LEAST_SIZE, POINTS_PER_PIXEL, SMALL
from jdrl_gui.plots.plot import Canvas, ColourScale, Key, Plot

DPI = 300
MARGIN, LINE, SAMPLE, BAR = 6.0, 10.5, 14.0, 44.0
_USUAL_HEADING = 30.0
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
    x: float
    y: float
    text: str
    size: float
    colour: str = "ink"
    bold: bool = False


def canvas_for(cell: tuple[float, float], dpi: int = DPI, look: Look | None = None) -> Canvas:
    """The room for a plot's body in a cell of this size. Its heading takes whatever it needs."""
    return Canvas(
        (cell[0] - 2 * MARGIN) / POINTS_PER_PIXEL,
        (cell[1] - MARGIN - _USUAL_HEADING) / POINTS_PER_PIXEL,
        (look or Look()).theme,
        POINTS_PER_PIXEL * dpi / 72,
        label_text=8 / POINTS_PER_PIXEL,
        tick_text=SMALL / POINTS_PER_PIXEL,
    )


def cell_height(canvas_height: float) -> float:
    return canvas_height * POINTS_PER_PIXEL + MARGIN + _USUAL_HEADING


class Layout:
    """Panels are lettered, what they share is in one legend, and their notes make a caption."""

    def __init__(
        self,
        plots: Sequence[Plot],
        columns: int,
        cell: tuple[float, float],
        footer: Sequence[str],
        look: Look,
        warning: str = "",
        notes_above: bool = False,
    ) -> None:
        """The `warning` stands in for a footer that is left out."""
        self.plots, self.look, self.width = plots, look, columns * cell[0]
        self.words: list[Words] = []
        self.entries: list[tuple[float, float, Entry]] = []
        self.bodies: list[Box] = []
        letters = [_letter(index) if len(plots) > 1 else "" for index in range(len(plots))]
        caption = ["" if notes_above else _caption(letters, plots), *footer]
        self.description = " ".join(filter(None, caption))
        every = [look.title, warning, *footer, *(x for each in plots for x in words_of(each))]
        self.lettering = Lettering.having([*every, *(each.note for each in plots)])
        shared = _shared(plots)
        whole, inner = self.width - 2 * MARGIN, cell[0] - 2 * MARGIN
        height = canvas_for(cell).height * POINTS_PER_PIXEL
        with self.lettering.applied():
            y = self._write(look.title, MARGIN, MARGIN / 2, whole, 10.5, bold=True)
            y = self._flow(shared, MARGIN, y, whole) + (2 if look.title or shared else 0)
            for first in range(0, len(plots), columns):
                row, ends = plots[first : first + columns], []
                for column, plot in enumerate(row):
                    x, letter = column * cell[0] + MARGIN, letters[first + column]
                    indent = self.lettering.width(f"{letter}  ", 9.5, True) if letter else 0
                    self._write(letter, x, y - 0.7, inner, 9.5, bold=True)
                    title = plot.title if letter or not look.title else ""
                    end = self._write(title, x + indent, y, inner - indent, FONT_SIZE + 0.5)
                    if notes_above:
                        end = self._write(plot.note, x, end, inner, SMALL, "muted")
                    own = [entry for entry in plot.legend if entry not in shared]
                    ends.append(self._flow(own, x, end, inner))
                top = max(ends) + 2
                self.bodies += [
                    Box(n * cell[0] + MARGIN, top, inner, height) for n in range(len(row))
                ]
                y = top + height + MARGIN
            for text in caption if look.footer else [warning]:
                y = self._write(text, MARGIN, y, whole, LEAST_SIZE, "muted")
        self.height = y + MARGIN / 2

    def centre_in(self, height: float) -> None:
        """If the page is not as tall already."""
        down = max(height - self.height, 0) / 2
        self.height += 2 * down
        self.words = [each._replace(y=each.y + down) for each in self.words]
        self.entries = [(x, y + down, entry) for x, y, entry in self.entries]
        self.bodies = [each.inset(top=down, bottom=-down) for each in self.bodies]

    def _write(
        self,
        text: str,
        x: float,
        top: float,
        width: float,
        size: float,
        colour: str = "ink",
        bold: bool = False,
    ) -> float:
        """Gives the top of the next free line."""
        for line in self.lettering.wrapped(text, width, size, bold):
            self.words.append(Words(x, top + 0.66 * size, line, size, colour, bold))
            top += 1.32 * size
        return top

    def _flow(self, entries: Sequence[Entry], left: float, top: float, width: float) -> float:
        """A legend. Gives the top of the next free line."""
        x, y, measure = left, top + LINE / 2, self.lettering.width
        for entry in entries:
            before, mark, after = "", SAMPLE, entry.label
            if isinstance(entry, ColourScale):
                low, after = map(number, entry.limits)
                before, mark = f"{entry.label}  {low}".lstrip() + " ", BAR
            after = self.lettering.shortened(after, width - mark - 3, SMALL)
            ahead = measure(before, SMALL)
            room = ahead + mark + 3 + measure(after, SMALL)
            if x > left and x + room > left + width:
                x, y = left, y + LINE
            self.entries.append((x + ahead, y, entry))
            if before:
                self.words.append(Words(x, y, before, SMALL))
            self.words.append(Words(x + ahead + mark + 3, y, after, SMALL))
            x += room + 9
        return y + LINE / 2 if entries else top


def _shared(plots: Sequence[Plot]) -> list[Entry]:
    """What several panels have. The other keys join those, unless a colour has two meanings."""
    counts = Counter(entry for plot in plots for entry in dict.fromkeys(plot.legend))
    shared = [entry for entry, count in counts.items() if count > 1]
    keys = [entry for entry in counts if isinstance(entry, Key)]
    if set(keys) & set(shared) and len({key.colour for key in keys}) == len(keys):
        return [*keys, *(entry for entry in shared if entry not in keys)]
    return shared


def _letter(index: int) -> str:
    return ascii_lowercase[index % 26] * (1 + index // 26)


def _caption(letters: Sequence[str], plots: Sequence[Plot]) -> str:
    """Neighbours with the same note share it."""
    parts = []
    for note, group in groupby(zip(letters, plots, strict=True), key=lambda each: each[1].note):
        named = ", ".join(letter for letter, _ in group)
        if note:
            parts.append(f"({named})\u00a0{note}" if named else note)
    return " ".join(parts)
