"""The returns of all of a review's episodes, as a histogram."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Canvas, Chart, Key, Line, Plot, Table, padded, vertical
from jdrl_gui.plots.review_text import counted, estimate_text
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.reviewing.chosen import A_REVIEW, PLAYED_COLOUR, ReviewView, review_of

_BINS = 30


def histogram(focus: Focus, canvas: Canvas) -> Plot:
    """The failures are drawn over the rest."""
    review = review_of(focus)
    totals, failed, listed = review.totals, review.failed, review.findings.episodes
    edges = np.linspace(*padded(totals, 0.02), _BINS + 1)

    def bars(returns: Array, colour: str) -> Line:
        heights = np.r_[0, np.histogram(returns, edges)[0].repeat(2), 0]
        return Line(edges.repeat(2), heights, f"{colour}@0", 0.0, fill=colour, closed=True)

    lines, keys = [bars(totals, "action:0")], []
    limits = 0, 1.08 * float(lines[0].y.max())
    if failed is not None and failed.any():
        lines.append(bars(totals[failed], PLAYED_COLOUR))
        keys = [Key("failed", PLAYED_COLOUR, "dot")]
        keys += [] if failed.all() else [Key("did not fail", "action:0", "dot")]
    lines.append(vertical(review.mean_return.value, limits, "ink", dashed=True))
    keys.append(Key(f"mean {estimate_text(review.mean_return)}", "ink", "dashed"))
    x, y = Axis("undiscounted return", padded(edges, 0.01)), Axis("episodes", limits, whole=True)
    header = "episode", "seed", "return", "length", "ending", "failed"
    flags = [None] * len(listed) if failed is None else failed.astype(int).tolist()

    def table() -> Table:
        both = zip(listed, flags, strict=True)
        return Table(header, ([x.episode, x.seed, x.total, x.length, x.ending, y] for x, y in both))

    title = f"The returns of {counted(len(listed), 'episode')}"
    return Plot(title, Chart(x, y, lines), table, keys=keys)


VIEW: View = ReviewView(
    "reviewed",
    "A review's returns",
    "This is a histogram of the undiscounted returns of all the episodes that the review has "
    "played.",
    histogram,
    needs=[
        A_REVIEW,
        Need(lambda focus: review_of(focus).findings.episodes, "No episode has been played yet."),
    ],
    cell=(600.0, 165.0),
)
