"""A distribution as a notebook shows it: a table of its moments and each action's CDF."""

import html
from collections.abc import Sequence

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.wording import two_decimals, with_interval

_WIDTH, _HEIGHT = 120, 22


def law_html(
    about: str,
    names: Sequence[str],
    marginals: dict[int, Distribution],
    moments: Array,
    intervals: Array,
) -> str:
    """`moments` [N, 2 + N] holds means, standard deviations and correlations.

    `intervals` [N, 2 + N, 2] are theirs, and `marginals` has the actions whose shape is known.
    """
    ends = [each.quantile(level) for each in marginals.values() for level in (0.002, 0.998)] or [0]
    room = 0.05 * (max(ends) - min(ends)) or 1.0
    places = np.linspace(min(ends) - room, max(ends) + room, _WIDTH + 1)
    shown = np.flatnonzero(np.isfinite(moments[:, 0])).tolist()
    others = shown * (len(shown) > 1)
    header = ["", "mean", "SD", "CVaR 10%", f"CDF, {number(places[0])} to {number(places[-1])}"]
    header += [f"ρ with {names[each]}" for each in others]
    rows = ["".join(f"<th>{html.escape(each)}</th>" for each in header)]
    for action in shown:
        one = marginals.get(action)
        own = list(zip(moments[action], intervals[action], strict=True))
        cells = [
            *(with_interval(*each) for each in own[:2]),
            with_interval(one.cvar(0.1), one.cvar_interval(0.1)) if one else "",
            _curve(one.cdf(places)) if one else "",
            *(with_interval(*own[2 + x], two_decimals) for x in others),
        ]
        rows.append(
            f"<th>{html.escape(names[action])}</th>" + "".join(f"<td>{x}</td>" for x in cells)
        )
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<p>{html.escape(about)}</p><table>{table}</table>"


def _curve(probabilities: Array) -> str:
    points = " ".join(f"{x},{1 + (_HEIGHT - 2) * (1 - y):.1f}" for x, y in enumerate(probabilities))
    line = f'<polyline points="{points}" fill="none" stroke="currentColor"/>'
    return f'<svg width="{_WIDTH}" height="{_HEIGHT}">{line}</svg>'
