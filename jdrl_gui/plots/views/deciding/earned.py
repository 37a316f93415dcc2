"""How the policy's choice at a state depends on what it has earned on the way there."""

import numpy as np

from jdrl_gui.analysis.deciding.earnings import EPISODES, LONGEST
from jdrl_gui.analysis.queries import ArrivalsQuery
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.intervals import probability_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Canvas, Chart, Key, Markers, Plot, Table, notice, padded
from jdrl_gui.plots.view import FINITE, GOES_ON, Need, View


def earned(focus: Focus, canvas: Canvas) -> Plot:
    env, setup = focus.snapshot.simulator, focus.snapshot.setup
    every = focus.value(ArrivalsQuery(focus.snapshot))
    assert every is not None
    here, name = every.at(focus.place), env.space.format(focus.state)
    # Where no two states are reached at one step, as in rounds, the whole policy fits one picture.
    in_rounds = all(np.ptp(every.places[every.steps == x]) == 0 for x in np.unique(every.steps))
    shown = every if in_rounds else here
    sizes = (
        4
        + 18
        * np.sqrt(shown.shares / shown.shares.max(initial=0))
        / max(len(shown.shares) / 40, 1) ** 0.3
    )
    markers = [
        Markers(shown.earned[own], shown.steps[own], f"action:{action}@{opacity}", sizes[own])
        for action in range(len(env.actions))
        for opacity, at in ((0.4, shown.places != focus.place), (1, shown.places == focus.place))
        if (own := (shown.actions == action) & at).any()
    ]
    used = np.unique(shown.actions).tolist()
    keys = [Key(focus.moves[action], f"action:{action}", "dot") for action in used]
    label = "return so far" + (", discounted" if setup.settings.gamma < 1 else "")
    steps = np.array([shown.steps.min(initial=LONGEST) - 0.5, shown.steps.max(initial=0) + 0.5])
    across, up = (
        Axis(label, padded(shown.earned, 0.1)),
        Axis("step", padded(steps, 0.03), whole=True),
    )
    chart = Chart(across, up, markers=markers)

    note, memory = "This policy ignores the return so far.", setup.problem.memory
    if memory.level and memory.level < 1 and memory.needs is not None:
        target = memory.needs[focus.snapshot.episode.states[0]]
        if np.isfinite(target):
            note = f"The policy minimises its expected shortfall below {number(target, 4)}."
    if in_rounds:
        note += f" Dots are visits in {EPISODES:,} episodes, and are solid for state {name}."
    elif used:
        note += f" Dots are the visits to state {name} in {EPISODES:,} episodes."
        note += (
            " Point at a later state to see its choices."
            if canvas.live and memory.level and not here.steps.any()
            else ""
        )
    else:
        note += f" None of {EPISODES:,} episodes reached state {name} within {LONGEST} steps."

    def table() -> Table:
        actions = [env.actions[each] for each in shown.actions]
        states = [env.space.names[each] for each in shown.places]
        names = "state", "step", "earned", "action", "share_of_episodes", "share_low", "share_high"
        ends = probability_interval(shown.shares, EPISODES)
        columns = states, shown.steps, shown.earned, actions, shown.shares, *ends
        return Table.of(list(zip(names, columns, strict=True)))

    return Plot(VIEW.title, chart if used else notice("", "", canvas).body, table, note, keys)


VIEW = View(
    "earned",
    "Action by return so far",
    "This shows the policy's action at this state, for each step and return so far. "
    "The best policy for CVaR gambles when it is far behind, and plays safe when that is enough.",
    earned,
    needs=[
        FINITE,
        GOES_ON,
        Need(lambda focus: not focus.snapshot.policy.missing, "This view needs the policy."),
    ],
    query=lambda focus: ArrivalsQuery(focus.snapshot),
    waiting="Playing episodes…",
)
