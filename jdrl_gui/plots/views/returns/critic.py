"""An imported agent's value estimates, to draw over its actual returns."""

import numpy as np

from jdrl_gui.analysis.state_measures import policy_return
from jdrl_gui.laws.intervals import UNKNOWN
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Key, Line, Markers


def critic_keys(focus: Focus) -> list[Key]:
    return [Key(focus.critic.name, "ink", "dotted")] if focus.critic else []


def critic_colour(focus: Focus, entry: int) -> str:
    return f"action:{entry}" if focus.critic and focus.critic.per_action else "ink"


def critic_marks(focus: Focus, top: float) -> tuple[list[Line], list[Markers]]:
    """A dotted line up to a ring at each mean, and beside the ring a dot for each quantile."""
    lines, markers = [], []
    for place, entry in enumerate(focus.believed if focus.critic else ()):
        assert focus.critic is not None
        colour, height = critic_colour(focus, entry), top * (1 - 0.07 * place)
        at, quantiles = np.full(2, focus.critic.mean[entry]), focus.critic.quantiles[entry]
        lines.append(Line(at, np.array([0.0, height]), colour, 1.5, dotted=True))
        if focus.critic.twins is not None and not focus.critic.knows_spread:
            twins = focus.critic.twins[entry]
            markers.append(Markers(twins, np.full(len(twins), height), f"{colour}@0.7", 4))
        if focus.critic.knows_spread:
            markers.append(Markers(quantiles, np.full(len(quantiles), height), f"{colour}@0.7", 4))
        markers.append(Markers(at[:1], np.array([height]), "paper", 7, colour))
    return lines, markers


def true_value(focus: Focus) -> str:
    """The mean return under the policy, by the distribution that is drawn."""
    law = focus.law
    if focus.first_actions is not None:
        ends = law.mean_interval[0] if law.has_sampled_means else UNKNOWN
        return f"{with_interval(float(law.mean[0]), ends)} after its most likely action"
    shares = focus.snapshot.policy.probabilities(focus.state[None])[0]
    ends = policy_return(law, shares).mean_interval if law.has_sampled_means else UNKNOWN
    return with_interval(float(np.nansum(shares * law.mean)), ends)
