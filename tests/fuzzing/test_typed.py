"""What is typed into a flag or a box, against a plain reading of the same text."""

import math
import operator
import re
from dataclasses import replace
from decimal import Context, Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.analysis.deciding import frontier
from jdrl_gui.analysis.state_table import MEASURES, arriving_table
from jdrl_gui.cli.options import run_request
from jdrl_gui.envs.spaces import NamedStates
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.runs.policies import cvar_level
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.states import find_state
from tests.fuzzing.mutations import ODD_VALUES, fuzz, mistyped

SIGNS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
SIGNS |= {"≤": operator.le, "≥": operator.ge}


def number(text):
    """Exactly, and not by `float`."""
    text = text.replace("−", "-").strip()
    exact = Decimal(text.removesuffix("%").replace("_", ""), Context(traps=[]))
    power = text.lower().partition("e")[2]
    if exact.is_nan() and len(power) > 15:  # beyond even a Decimal
        return 0.0 if power[0] == "-" or not number(text[: -len(power) - 1]) else math.inf
    assert not exact.is_nan(), text
    return float(exact) / (100 if "%" in text else 1)


def numbers(text):
    assert not re.search(r"[0-9],0[0-9]", text), "that comma is part of a number"
    return [number(each) for each in text.strip().strip("[]() ").split(",")]


def test_states(gridworld, cartpole):
    def case(rng):
        snapshot, text = rng.choice(
            [(gridworld._snapshot, each) for each in ("@3", "12")]
            + [(cartpole._snapshot, x) for x in ("@13", "0.1,0,-0.02,5", "[1e-3, −2, .1, 0]")]
        )
        found = find_state(snapshot, text := mistyped(rng, text))
        if text.strip().startswith("@"):
            assert_allclose(found, snapshot.episode.states[int(number(text.strip()[1:]))])
        else:
            assert_allclose(found.ravel(), numbers(text), atol=1e-300)

    fuzz(1000, case)


def test_a_number_is_not_taken_for_a_state_that_has_another_number():
    space = NamedStates(("1", "2", "30", "goal"))
    assert [space.parse(each) for each in ("1", 2, "30", "3")] == [0, 1, 2, 3]
    assert NamedStates(("0", "1")).parse("01") == 1
    for typed in ("0", "01"):
        with pytest.raises(JdrlError, match=f"Unknown state '{typed}'"):
            space.parse(typed)


def test_a_figures_numbers(cartpole):
    flags = {
        "camera": ("-28,27", lambda focus: focus.camera),
        "limits": ("0,50.5,−2,2", lambda focus: np.ravel(focus.framing)),
        "region": ("-1,2.5,0,40", lambda focus: np.ravel(focus.why.region)),
        "outcome": ("10,2.5", lambda focus: focus.why.outcome),
        "plane": ("0,2,1,0,0.1,0", lambda x: [*x.map_slice.axes, *x.map_slice.through]),
    }
    for name, (text, part) in flags.items():
        assert_allclose(
            part(FigureRequest(**{name: text}).focus(cartpole._snapshot)), numbers(text)
        )

    def case(rng):
        text, part = flags[name := rng.choice(list(flags))]
        odd = [each for each in ODD_VALUES if not isinstance(each, str)]
        given = rng.choice(
            [mistyped(rng, text)] * 9 + [rng.choice([*odd, [10**400, 1], [None, 1]])]
        )
        found, meant = (
            part(FigureRequest(**{name: given}).focus(cartpole._snapshot)),
            numbers(given),
        )
        meant = sorted(meant[:2]) + sorted(meant[2:]) if name == "region" else meant
        assert_allclose(found[: len(meant)], meant, atol=1e-300)
        assert np.isfinite(np.square(found)).all()

    fuzz(300, case)


@pytest.mark.parametrize("limits", ["0,1e-99", "-1e99,1e99"])
def test_the_most_extreme_limits_can_be_drawn(cartpole, limits):
    jdrl_gui.figure(cartpole, "surface", limits=limits)


def test_levels():
    def case(rng):
        text = mistyped(rng, rng.choice(["0.1,0.5,1", "5%, 1"]))
        assert_allclose(found := frontier._levels(text), numbers(text))
        assert 0 < min(found) <= max(found) <= 1

    def policy(rng):
        if level := cvar_level(text := mistyped(rng, rng.choice(["cvar:0.25", "CVaR: 10%"]))):
            assert level == pytest.approx(number(text.partition(":")[2]))
            assert 0 < level <= 1

    fuzz(500, case)
    fuzz(500, policy)


@pytest.fixture(scope="module")
def table(gridworld):
    first = next(arriving_table(gridworld._snapshot, False, 0.1, (0, 1)))
    rng = np.random.default_rng(0)
    return replace(first, columns={each: rng.normal(size=len(first.states)) for each in MEASURES})


def test_conditions(table):
    def passes(row, condition):
        if not set(condition) & set("<>=≤≥"):
            return condition.casefold() in table.names[row].casefold()
        name, sign, bound = map(str.strip, re.split("([<>]=?|[≤≥])", condition))
        name = "correlation" if name == "ρ" else name.lower()
        return SIGNS[sign](table.columns[name][row], number(bound))

    def case(rng):
        text = mistyped(rng, rng.choice(["CVaR < 0.5; upset >= -10%", "1; ρ ≥ −0.5", "value>0"]))
        found, conditions = (
            table.rows(where=text),
            list(filter(None, map(str.strip, text.split(";")))),
        )
        rows = range(len(table.states))
        passed = np.array([[passes(row, each) for each in conditions] for row in rows])
        assert found.tolist() == np.flatnonzero(passed.all(1)).tolist()

    fuzz(500, case)
    assert not len(replace(table, states=table.states[:0]).rows(where="a"))


def test_orders(table):
    def case(rng):
        name, sign = rng.choice(["state", *MEASURES]), rng.choice(["", "-", "−"])
        text = mistyped(rng, sign + rng.choice([name, name.title()]))
        found, name = table.rows(text).tolist(), text.strip().lstrip("-−").strip().lower()
        values = np.arange(len(found)) if name == "state" else table.columns[name]
        order = np.argsort(abs(values) if name == "error" else values).tolist()
        assert found == (order[::-1] if text.strip()[0] in "-−" else order)

    fuzz(300, case)


def test_labels():
    def case(rng):
        text = mistyped(rng, 'UP=north, "a, b=c",U=é' + rng.choice([""] * 50 + ["x" * 140_000]))
        look = Look.of(None, True, text, "default")
        assert Look.of(None, True, look.labels_as_typed, "default") == look
        if '"a, b=c"' in text and text.count('"') == 2 and re.search(', *"a', text):
            entries = re.findall(r'(?:"[^"]*"|[^,])+', " ".join(text.splitlines()))
            pairs = (x.replace('"', "").partition("=") for x in entries if x.strip())
            assert set(look.labels.items()) == {(x.strip(), y.strip()) for x, _, y in pairs}

    fuzz(600, case)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"UP=a,DOWN=b', "never closed"),
        ("UP=a,UP=b", "two labels"),
        ("UP=caf\udce9", "not valid text"),
    ],
    ids=["open quote", "repeat", "foreign byte"],
)
def test_labels_that_cannot_be_shown_are_refused(text, cause):
    with pytest.raises(JdrlError, match=cause):
        Look.of(None, True, text, "default")


def test_settings_and_task_arguments():
    typed = [
        ("windy-gridworld", "dvtd", "settings", "alpha", "0.25"),
        ("windy-gridworld", "dvtd", "env_args", "wind", "0.25"),
        ("bandit", "c51", "settings", "v_min", "-10.5"),
        ("bandit", "c51", "settings", "width", "16"),
        ("FrozenLake-v1", "jipe", "env_args", "reward_schedule", "1,-1,0.5"),
        ("FrozenLake-v1", "jipe", "env_args", "reward_schedule", "(1, −1, 0)"),
        ("FrozenLake-v1", "jipe", "env_args", "reward_schedule", "1/2,0"),
        ("bandit", "versus", "settings", "rivals", '["uniform"]'),
    ]

    def case(rng):
        env, agent, table, name, text = rng.choice(typed)
        text = mistyped(rng, text)
        flags = {"env": env, "agent": agent, "policy": "uniform", table: [f"{name}={text}"]}
        found = prepare(run_request(flags)).settings.model_dump()[table][name]
        if name == "reward_schedule":
            parts = filter(None, re.split(r"""[\s,;()\[\]{}'"]""", text))
            assert list(map(number, found.split(","))) == list(map(number, parts))
        elif name != "rivals":
            assert found == pytest.approx(number(text))

    fuzz(400, case)
