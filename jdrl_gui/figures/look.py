"""How the user wants a figure dressed."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_lowercase
from typing import Self

from jdrl_gui.base.errors import JdrlError, require_text, unknown_name
from jdrl_gui.base.scene import Scene, Text
from jdrl_gui.plots.plot import Chart, Plot
from jdrl_gui.plots.theme import PALETTES

AxisLabels = str | Sequence[str] | Mapping[str, str]
FONT_SIZES = 4.0, 40.0
"""The least and the most, in points."""
_ALL_PANELS = ""


@dataclass(frozen=True)
class Look:
    title: str = ""
    footer: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    """New words for an action, or for a whole title, axis label or entry of a legend."""
    palette: str = "default"
    caption: str | None = None
    """In place of the default one. With "", nothing is written under the figure."""
    axis_labels: tuple[Mapping[str, str], ...] = ({}, {}, {})
    """For x, y and z, each by its panel's letter, or under "" for every panel."""
    math: bool = False
    font: str | None = None
    font_size: float | None = None
    style: str | None = None

    @classmethod
    def of(
        cls,
        title: str | None,
        footer: bool,
        labels: str | Mapping[str, str] | None,
        palette: str,
        *,
        caption: str | None = None,
        axis_labels: Sequence[AxisLabels | None] = (None, None, None),
        math: bool = False,
        font: str | Path | None = None,
        font_size: float | None = None,
        style: str | Path | None = None,
    ) -> Self:
        """From what a user typed or passed."""
        if palette not in PALETTES:
            raise unknown_name("palette", palette, PALETTES)
        if font_size is not None and not FONT_SIZES[0] <= font_size <= FONT_SIZES[1]:
            raise JdrlError("The font size must be from {:g} to {:g} points.".format(*FONT_SIZES))
        pairs = (_parsed(labels) if isinstance(labels, str) else labels or {}).items()
        look = cls(
            title or "",
            footer,
            {str(old): str(new) for old, new in pairs},
            palette,
            caption,
            tuple(map(_by_panel, axis_labels)),
            math,
            str(font) if font else None,
            font_size,
            str(style) if style else None,
        )
        axes = (text for each in look.axis_labels for text in each.values())
        require_text("A title or a label", look.title, caption or "", *look.labels.values(), *axes)
        return look

    def with_text(self, changed: Callable[[str], str]) -> Self:
        """With each piece of the user's own text passed through `changed`."""
        return replace(
            self,
            title=changed(self.title),
            caption=self.caption and changed(self.caption),
            labels={old: changed(new) for old, new in self.labels.items()},
            axis_labels=tuple({x: changed(y) for x, y in z.items()} for z in self.axis_labels),
        )

    @property
    def axis_labels_as_typed(self) -> list[str | None]:
        return [
            "; ".join(f"({x}) {text}" if x else text for x, text in sorted(each.items()))
            if each
            else None
            for each in self.axis_labels
        ]

    @property
    def labels_as_typed(self) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(map("=".join, self.labels.items()))
        return line.getvalue()


def _parsed(text: str) -> dict[str, str]:
    try:  # an open quote swallows the second line
        entries, *closed = csv.reader([" ".join(text.splitlines()), ""], skipinitialspace=True)
    except csv.Error as error:
        raise JdrlError(f"Bad labels: {error}.") from None
    if not closed:
        raise JdrlError(f"Bad labels '{text}': a double quote is never closed.")
    labels: dict[str, str] = {}
    for each in filter(str.strip, entries):
        old, sign, new = map(str.strip, each.partition("="))
        if not sign or not old:
            raise JdrlError(
                f"Bad label '{each}': it should be OLD=NEW, in double quotes if it holds a comma."
            )
        if labels.setdefault(old, new) != new:
            raise JdrlError(f"'{old}' is given two labels, '{labels[old]}' and '{new}'.")
    return labels


def _by_panel(given: AxisLabels | None) -> dict[str, str]:
    """From text such as "return; (b) gap", which gives panel b a label and the rest another."""
    if given is None or isinstance(given, Mapping):
        return {str(letter): str(text) for letter, text in (given or {}).items()}
    found: dict[str, str] = {}
    for typed in [given] if isinstance(given, str) else given:
        for part in re.split(r";\s*(?=\([a-z]\))", typed):
            named = re.match(r"\s*\(([a-z])\)", part)
            letter, text = (named[1], part[named.end() :]) if named else (_ALL_PANELS, part)
            if found.setdefault(letter, text.strip()) != text.strip():
                raise JdrlError(
                    f"One axis is given two labels, '{found[letter]}' and '{text.strip()}'. "
                    "Begin each with its panel, as in '(b) return'."
                )
    return found


def letter_of(index: int) -> str:
    """A panel's."""
    return ascii_lowercase[index % 26] * (1 + index // 26)


def axis_labels_of(plot: Plot) -> tuple[str, ...]:
    body = plot.body
    return (body.x.label, body.y.label) if isinstance(body, Chart) else body.axis_labels


def check_axis_labels(plots: Sequence[Plot], look: Look) -> None:
    """Each must have an axis to go on."""
    counts = {letter_of(index): len(axis_labels_of(plot)) for index, plot in enumerate(plots)}
    for axis, (name, labels) in enumerate(zip("xyz", look.axis_labels, strict=True)):
        for letter in labels:
            if letter != _ALL_PANELS and letter not in counts:
                raise JdrlError(
                    f"There is no panel ({letter}) to label. This figure has: {', '.join(counts)}."
                )
            if counts.get(letter, max(counts.values())) <= axis:
                where = f"Panel ({letter})" if letter else "This figure"
                raise JdrlError(f"{where} has no {name} axis to label.")


def words_of(plot: Plot) -> list[str]:
    """Those that can be relabelled."""
    body, words = plot.body, [plot.title, *(each.label for each in plot.legend)]
    if isinstance(body, Chart):
        return [*words, body.x.label, body.y.label, *(each.text for each in body.labels)]
    texts = (each.text for each in (*body.backdrop, *body.items) if isinstance(each, Text))
    return [*words, *(body.axis_labels or texts)]


def relabelled(plot: Plot, look: Look, index: int) -> Plot:
    """With the user's words for the panel at `index`."""

    def new(text: str) -> str:
        return look.labels.get(text, text)

    names = tuple(
        chosen.get(letter_of(index), chosen.get(_ALL_PANELS, new(old)))
        for old, chosen in zip(axis_labels_of(plot), look.axis_labels, strict=False)
    )
    body: Chart | Scene = plot.body
    if isinstance(body, Chart):
        x, y = replace(body.x, label=names[0]), replace(body.y, label=names[1])
        marks = [each._replace(text=new(each.text)) for each in body.labels]
        body = replace(body, x=x, y=y, labels=marks)
    elif body.redrawn:
        body = body if names == body.axis_labels else body.redrawn(body.width, body.height, names)
    else:
        every = (*body.backdrop, *body.items)
        items = [replace(x, text=new(x.text)) if isinstance(x, Text) else x for x in every]
        body = replace(body, backdrop=(), items=items)
    keys = [key._replace(label=new(key.label)) for key in plot.keys]
    scale = plot.scale and plot.scale._replace(label=new(plot.scale.label))
    return replace(plot, title=new(plot.title), body=body, keys=keys, scale=scale)
