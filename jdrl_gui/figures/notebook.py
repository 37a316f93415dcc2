"""A checkpoint as a notebook shows it."""

import base64
import html

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.figures.export import picture
from jdrl_gui.figures.look import Look
from jdrl_gui.plots.findings import finding
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import caveat, provenance
from jdrl_gui.runs.snapshot import Snapshot

_DPI = 130


def checkpoint_html(snapshot: Snapshot) -> str:
    """The finding at its start, over the usual figure, unless that would need slow rollouts."""
    about = f"<p>{html.escape(f'{provenance(snapshot)}. {caveat(snapshot)}')}</p>"
    if snapshot.is_evaluation and snapshot.simulator.slow:
        return f"{about}<p>Its distribution is sampled when you call <code>.law()</code>.</p>"
    try:
        focus = Focus.at(snapshot)
        png, _ = picture(focus, "panel", "auto", _DPI, Look(footer=False))
    except JdrlError as error:
        return f"{about}<p>{html.escape(str(error))}</p>"
    sentence, source = html.escape(finding(focus)), base64.b64encode(png).decode()
    image = f'<img alt="{sentence}" width="720" src="data:image/png;base64,{source}">'
    return f"<p><b>{sentence}</b></p>{about}{image}"
