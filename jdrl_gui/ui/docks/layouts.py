"""How each workspace is arranged until the user changes it.

A view that does not suit the run is left out, and its neighbours share its room.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from jdrl_gui.plots.focus import Focus

Tabs = tuple[str, ...]
"""Views that share one place."""


class Split(NamedTuple):
    across: bool
    parts: tuple[tuple[int, "Split | Tabs"], ...]
    """Each with its share of the room."""


def _row(*parts: tuple[int, Split | str]) -> Split:
    """Text names the views that are tabs of one place."""
    return Split(True, tuple((n, tuple(x.split()) if isinstance(x, str) else x) for n, x in parts))


def _column(*parts: tuple[int, Split | str]) -> Split:
    return _row(*parts)._replace(across=False)


def _check(
    beside_the_truth: str,
    below: str,
    states: Split | str = "worst states map episode",
    scores: str = "calibration",
) -> Split:
    upper = _row((50, beside_the_truth), (50, "true"))
    lower = _row((48, below), (52, states))
    return _row((60, _column((56, upper), (44, lower))), (40, scores))


def _decide(left: Split) -> Split:
    middle = _column((55, "joint"), (45, "gap region coupling"))
    return _row((31, left), (34, middle), (35, "pair frontier"))


_FOR_PAIRS = {
    "explore": _column(
        (60, _row((24, "frame"), (34, "map"), (50, "joint"))),
        (40, _row((37, "episode states"), (32, "marginals"), (31, "correlation"))),
    ),
    "train": _column(
        (52, _row((22, "frame"), (30, "map"), (36, "joint"), (30, "marginals"))),
        (48, _row((24, "episode"), (40, "history"), (76, "curves"), (16, "untrained"))),
    ),
    "check": _check("learned", "cdf marginals"),
    "decide": _decide(_column((55, "map episode frame"), (45, "risk advice"))),
}
# A table of a few rows would leave most of a tall place empty, as would a wide grid.
_FOR_TALL_WINDOWS = {
    "check": _check("learned", "cdf marginals", _column((60, "worst states"), (40, "episode map"))),
    "decide": _decide(_column((48, "map episode frame"), (28, "risk"), (24, "advice"))),
}
_FOR_WIDE_GRIDS = {
    "explore": _row(
        (44, _column((50, "map frame"), (50, "episode states"))),
        (56, _column((58, "joint"), (42, _row((52, "marginals"), (48, "correlation"))))),
    ),
}
_FOR_WIDE_GRIDS_IN_TALL_WINDOWS = {
    "decide": _decide(_column((33, "map frame"), (22, "risk"), (22, "advice"), (23, "episode"))),
}
# Calibration then takes many minutes, so it waits behind a tab.
_FOR_LONG_ROLLOUTS = {
    "check": _check("learned", "cdf marginals", "episode worst states", "correlation calibration")
}
_LONG_EPISODE = 1000
# Its worst states differ only by rounding.
_FOR_SOLVED = {"check": _check("learned", "cdf marginals", "map episode states worst")}
_BEFORE_A_REVIEW = _row(
    (30, "invitation"), (70, _column((58, _row((45, "frame"), (55, "map"))), (42, "episode")))
)
_FOR_ONE_RETURN = {
    "explore": _column(
        (52, _row((27, "map frame"), (73, "estimates"))),
        (48, _row((30, "marginals"), (52, "fixed-points"), (30, "tuning episode states"))),
    ),
    "train": _column(
        (50, _row((27, "map frame"), (73, "estimates"))),
        (50, _row((27, "tuning marginals"), (40, "history"), (73, "curves"), (27, "untrained"))),
    ),
    "check": _row(
        (
            58,
            _column(
                (56, _row((50, "cdf"), (50, "marginals"))),
                (44, _row((50, "map episode"), (50, "worst states"))),
            ),
        ),
        (42, "calibration"),
    ),
    "decide": _column(
        (55, _row((42, "map frame episode"), (58, "marginals cdf"))),
        (45, _row((56, "states"), (44, "risk"))),
    ),
}
_BESIDE_A_CHAIN = _column((28, "map frame"), (24, "tuning"), (48, "marginals"))
_FOR_CHAINS = {
    "explore": _row(
        (27, _BESIDE_A_CHAIN),
        (73, _column((50, "estimates"), (50, _row((60, "fixed-points"), (40, "episode states"))))),
    ),
    "train": _row(
        (27, _BESIDE_A_CHAIN),
        (73, _column((50, "estimates"), (50, _row((40, "history"), (73, "curves untrained"))))),
    ),
    "decide": _column(
        (27, "map frame"),
        (73, _row((50, _column((55, "states episode"), (45, "risk"))), (50, "marginals cdf"))),
    ),
}
_FOR_SAMPLED_PAIRS = {"check": _check("marginals", "cdf")}
_FOR_IMPROVING = _column((60, _row((50, "changes"), (50, "improvement"))), (40, "curves"))
_FOR_CRITICS = {
    "check": _row(
        (36, _column((54, "calibration"), (46, "worst states"))),
        (34, _column((54, "marginals cdf joint"), (46, "episode frame"))),
        (30, "sweep map"),
    )
}
_SLIDERS_SHARE = {1: 15, 3: 26, 4: 26}
"""By the action's size. Two dimensions have a pad, and many scroll."""


def _for_a_review(at_the_step: str, share: int) -> Split:
    mistake = _row((share, at_the_step), (67 - share, "replay"), (33, "mistake gain"))
    upper = _row((29, "episodes"), (71, _column((55, mistake), (45, "evaluation"))))
    return _column((77, upper), (23, "mistakes"))


def _for_vectors(sliders: int) -> dict[str, Split]:
    """`sliders` is the Actions panel's share of the height."""
    left = _column((100 - sliders, "frame map"), (sliders, "actions"))
    middle = _column(
        (55, "joint"),
        (45, _row((50, "episode states"), (50, "marginals correlation"))),
    )
    rest = (100 - sliders) // 2
    beside = _column((sliders, "actions"), (rest, "episode frame map"), (rest, "risk advice"))
    return {
        "explore": _row((27, left), (46, middle), (27, "sweep")),
        "train": _column(
            (52, _row((24, "frame map"), (40, "joint"), (36, "marginals actions"))),
            (48, _row((34, "episode"), (66, "curves sweep"), (34, "untrained"))),
        ),
        "check": _row(
            (70, _column((54, _row((50, "marginals"), (50, "cdf"))), (46, "episode states map"))),
            (30, "sweep"),
        ),
        "decide": _row(
            (32, beside),
            (33, _column((57, "joint"), (43, "gap region coupling"))),
            (35, "pair sweep"),
        ),
    }


def _for_presenting(workspace: str, focus: Focus) -> tuple[str, Split]:
    """One row, as large text leaves no room for two."""
    place = "map frame" if focus.snapshot.simulator.table else "frame map"
    beside = _row((50, "learned"), (50, "true"))
    if focus.first_actions is not None:
        kind, place, returns, second = "vectors", f"{place} actions", "joint", "marginals sweep"
    elif len(focus.actions) == 1:
        kind, returns, second = "single", "estimates marginals", "fixed-points tuning"
    else:
        kind, returns, second = "pairs", "joint", "marginals correlation episode"
    rows = {
        "explore": _row((28, place), (38, returns), (34, second)),
        "train": _row((26, place), (34, returns), (40, "history curves untrained")),
        "check": _row((62, beside), (38, "cdf calibration")),
        "decide": _row((28, place), (36, "joint marginals"), (36, "gap risk pair")),
        "review": _row((40, "episodes mistakes"), (60, "evaluation replay mistake gain")),
    }
    if focus.comparison and workspace in ("explore", "train", "decide"):
        # Most views then draw each run, and need twice the room.
        rest = {"explore": second, "train": "history curves untrained", "decide": "gap risk"}[
            workspace
        ]
        return f"presenting-{workspace}-{kind}-compared", _row(
            (62, f"{returns} {place}"), (38, rest)
        )
    if workspace == "check" and (kind != "pairs" or focus.snapshot.is_evaluation):
        return "presenting-check-sampled", _row((45, "cdf marginals"), (55, "calibration episode"))
    is_finite = focus.snapshot.simulator.table is not None
    return f"presenting-{workspace}-{kind}{'-finite' if is_finite else ''}", rows[workspace]


def _for_pairs(workspace: str, focus: Focus, is_tall: bool) -> Split:
    env, grid = focus.snapshot.simulator, focus.snapshot.simulator.presentation.grid
    is_wide = grid is not None and grid.columns > 2 * grid.rows
    choices = (
        (_FOR_WIDE_GRIDS_IN_TALL_WINDOWS, is_wide and is_tall),
        (_FOR_WIDE_GRIDS, is_wide),
        (_FOR_SOLVED, focus.snapshot.setup.kind.iterates),
        (_FOR_LONG_ROLLOUTS, env.slow and len(focus.snapshot.episode.actions) > _LONG_EPISODE),
        (_FOR_TALL_WINDOWS, is_tall),
    )
    suited = (each[workspace] for each, applies in choices if applies and workspace in each)
    return next(suited, _FOR_PAIRS[workspace])


def usual_layout(
    workspace: str, focus: Focus, presenting: bool = False, is_tall: bool = False
) -> tuple[str, Split]:
    """With the name that it is remembered by. Kinds of run whose views differ have their own."""
    if workspace == "review" and focus.reviewing is None:
        if presenting:
            return "presenting-invitation", _row((60, "invitation"), (40, "frame map"))
        return "invitation", _BEFORE_A_REVIEW
    if presenting and not (focus.snapshot.setup.problem.original and workspace == "train"):
        return _for_presenting(workspace, focus)
    if workspace == "review":
        is_finite = focus.snapshot.simulator.table is not None
        return (
            ("review-finite", _for_a_review("map frame", 28))
            if is_finite
            else ("review", _for_a_review("step", 22))
        )
    if focus.snapshot.setup.problem.original and workspace == "train":
        return "train-improve", _FOR_IMPROVING
    if focus.snapshot.has_critic and workspace in _FOR_CRITICS:
        return f"{workspace}-critic", _FOR_CRITICS[workspace]
    if focus.first_actions is not None:
        share = _SLIDERS_SHARE.get(focus.first_actions.shape[1], 40)
        return f"{workspace}-vectors-{share}", _for_vectors(share)[workspace]
    if len(focus.actions) == 1:
        grid = focus.snapshot.simulator.presentation.grid
        usual = _FOR_ONE_RETURN | (_FOR_CHAINS if grid and grid.rows == 1 else {})
        return f"{workspace}-single", usual[workspace]
    if focus.snapshot.is_evaluation and workspace in _FOR_SAMPLED_PAIRS:
        return f"{workspace}-sampled", _FOR_SAMPLED_PAIRS[workspace]
    return f"{workspace}-pairs", _for_pairs(workspace, focus, is_tall)


def places(node: Split | Tabs) -> Iterator[Tabs]:
    if isinstance(node, Split):
        for _, part in node.parts:
            yield from places(part)
    else:
        yield node


def shares(node: Split | Tabs, shown: Collection[str]) -> Mapping[str, tuple[float, float]]:
    """Each shown view's part of the width and of the height."""
    if not isinstance(node, Split):
        return {name: (1.0, 1.0) for name in node if name in shown}
    parts = [(share, inner) for share, part in node.parts if (inner := shares(part, shown))]
    total = sum(share for share, _ in parts)
    return {
        name: (x * share / total, y) if node.across else (x, y * share / total)
        for share, inner in parts
        for name, (x, y) in inner.items()
    }
