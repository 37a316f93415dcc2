"""How the user wants a figure dressed."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from jdrl_gui.base.errors import JdrlError, require_text, unknown_name
from jdrl_gui.base.scene import Scene, Text
from jdrl_gui.plots.plot import Chart, Plot
from jdrl_gui.plots.theme import PALETTES, Theme


@dataclass(frozen=True)
class Look:
    title: str = ""
    footer: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    """New words for an action, or for a whole title, axis label or entry of a legend."""
    palette: str = "default"

    @classmethod
    def of(
        cls, title: str | None, footer: bool, labels: str | Mapping[str, str] | None, palette: str
    ) -> Self:
        """From what a user typed or passed."""
        if palette not in PALETTES:
            raise unknown_name("palette", palette, PALETTES)
        pairs = (_parsed(labels) if isinstance(labels, str) else labels or {}).items()
        look = cls(title or "", footer, {str(old): str(new) for old, new in pairs}, palette)
        require_text("A title or a label", look.title, *look.labels.values())
        return look

    @property
    def theme(self) -> Theme:
        return PALETTES[self.palette]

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


def words_of(plot: Plot) -> list[str]:
    """Those that can be relabelled."""
    body, words = plot.body, [plot.title, *(each.label for each in plot.legend)]
    if isinstance(body, Chart):
        return [*words, body.x.label, body.y.label, *(each.text for each in body.labels)]
    return words + [each.text for each in (*body.backdrop, *body.items) if isinstance(each, Text)]


def relabelled(plot: Plot, labels: Mapping[str, str]) -> Plot:
    def new(text: str) -> str:
        return labels.get(text, text)

    body: Chart | Scene = plot.body
    if isinstance(body, Chart):
        x, y = (replace(axis, label=new(axis.label)) for axis in (body.x, body.y))
        marks = [each._replace(text=new(each.text)) for each in body.labels]
        body = replace(body, x=x, y=y, labels=marks)
    else:
        every = (*body.backdrop, *body.items)
        items = [replace(x, text=new(x.text)) if isinstance(x, Text) else x for x in every]
        body = replace(body, backdrop=(), items=items)
    keys = [key._replace(label=new(key.label)) for key in plot.keys]
    scale = plot.scale and plot.scale._replace(label=new(plot.scale.label))
    return replace(plot, title=new(plot.title), body=body, keys=keys, scale=scale)
