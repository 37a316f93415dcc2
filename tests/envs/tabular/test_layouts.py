"""MDPs and policies as people lay them out."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.tabular.policy_sheets import policy_csv, read_policy
from jdrl_gui.runs.inputs import is_policy
from tests.envs.tabular.sheets import (
    COMMUTE,
    COMMUTE_CHOICES,
    COMMUTE_POLICY,
    HEADER,
    meaning,
    read,
)
from tests.oracles import DATA

BY_ACTION = "state,car,train\nhome,0.5,0.5\nring road,1,\njam,0.8,0.2\nstation,0,1\n"


def choices(text, task=None):
    return read_policy("p.csv", text.encode(), task or read(COMMUTE))[:4]


def under_the_header(text, row):
    return text.replace("\n", f"\n{row}\n", 1)


def test_the_headings_of_public_collections():
    # Staying in state 2 pays 1 for ever. The other action pays 4 and stays, or ends in state 1.
    stay = 1 / (1 - 0.95)
    other = 0.75 * (4 + 0.95 * stay)
    found = jdrl_gui.train(DATA / "from_to.csv", "jipe", policy="optimal").law("2").mean
    assert_allclose(found, [stay, other])


@pytest.mark.parametrize("heading", ["cost", "Costs", "Cost (minutes)"])
def test_a_cost_is_a_negative_reward(heading):
    assert meaning(COMMUTE.replace("reward", heading).replace("-", "")) == meaning(COMMUTE)


def test_costs_that_all_have_a_minus_sign_are_refused():
    with pytest.raises(JdrlError, match="costs that were given a minus sign, or gains"):
        read(COMMUTE.replace("reward", "cost"))
    mixed = read(HEADER.replace("reward", "cost") + "a,x,1,e,-2\na,y,1,e,3\n")
    assert mixed.table.reward[0, :, 0].tolist() == [2, -3]


def test_blank_cells_are_a_certain_outcome_and_a_zero_reward():
    full = HEADER + "a,x,1,b,0\na,y,0.5,b,0\na,y,0.5,e,3\nb,x,1,e,2\n"
    assert meaning(full.replace(",1,", ",,").replace(",0\n", ",\n")) == meaning(full)
    with pytest.raises(JdrlError, match=r"rows 3, 4: .*A blank probability means 1"):
        read(full.replace("0.5,e", ",e"))
    with pytest.raises(JdrlError, match="the whole column 'reward' is blank"):
        read(HEADER + "a,x,1,e,\n")


@pytest.mark.parametrize(
    "note",
    [
        "Rewards are minutes lost.",
        "\nSource: a survey of 2024,,,,,",
        "Note: these are made up, rounded, untested, old, incomplete, biased, and so on",
        "Total travel time counts,,\nChecked by,Ann",
        ",,,,,in minutes",
    ],
)
def test_a_note_below_the_table_is_left_out_and_named(note):
    notes = []
    assert read(COMMUTE + note, notes).table.digest == read(COMMUTE).table.digest
    assert "note" in notes[0]
    for policy in (COMMUTE_POLICY, BY_ACTION):
        assert_allclose(choices(policy + note), COMMUTE_CHOICES)


@pytest.mark.parametrize("row", ["office,walk", "jam,walk,,,,", "lane,,dry,1,office,3"])
def test_an_unfinished_row_is_no_note(row):
    with pytest.raises(JdrlError, match=r"row 18: the \w+ is empty"):
        read(COMMUTE + row)


@pytest.mark.parametrize(
    "row", ["Total,,,8,,-218", ",,,8,,-218", "TOTAL,all,all,8,-,-218", "home total,,,2,,-60"]
)
def test_a_row_of_totals_is_called_that(row):
    with pytest.raises(JdrlError, match="row 18: this looks like a row of totals"):
        read(COMMUTE + row)
    assert meaning(f"{COMMUTE}#{row}") == meaning(COMMUTE)


@pytest.mark.parametrize("row", [",,,%,,min", "name,name,-,[0-1],name,EUR", "-,-,-,-,-,(minutes)"])
def test_a_row_of_units_is_called_that(row):
    with pytest.raises(JdrlError, match="row 2: this looks like a row of units"):
        read(under_the_header(COMMUTE, row))


def test_a_policy_has_the_same_messages():
    for text in (BY_ACTION + "Total,2.3,1.7", COMMUTE_POLICY + "Sum,,4"):
        with pytest.raises(JdrlError, match="a row of totals"):
            choices(text)
    for text in (BY_ACTION, COMMUTE_POLICY):
        with pytest.raises(JdrlError, match="a row of units"):
            choices(under_the_header(text, ",%,%"))


def test_states_may_be_called_total_and_sum():
    task = read(HEADER + "total,mean,1,sum,1\nsum,mean,1,e,2\n")
    assert task.space.names == ("total", "sum", "e")
    assert choices(policy_csv(task, task.table.available * 1.0).decode(), task).all()


@pytest.mark.parametrize(
    "text",
    [
        BY_ACTION,
        BY_ACTION.replace("state", ""),
        BY_ACTION.replace("car,train", "P(car),P(Train)"),
        BY_ACTION.replace("car,train", "0,1"),
        "My policy\n\n" + BY_ACTION.replace(",", ";").replace(".", ","),
        "train (%),State,car (%),sum\n50,home,50,100\n,ring road,100,100\n20,jam,80,100\n"
        "100,station,-,100\n",
        BY_ACTION.replace("1,\n", "x,\n") + "office,,\n",
    ],
)
def test_a_policy_with_a_column_for_each_action(text):
    assert_allclose(choices(text), COMMUTE_CHOICES)
    Path("p.csv").write_text(text)
    assert is_policy("p.csv")


def test_a_policy_may_tick_the_action_of_a_state_that_it_gives_by_index():
    found = choices("state,car,train\n0,x,\n1,,x\n2,x,\n3,,x\n")
    assert found.argmax(1).tolist() == [0, 1, 0, 1]


def test_actions_may_have_the_names_of_columns():
    task = read(HEADER + "".join(f"x,{each},1,e,1\n" for each in "aps"))
    assert_allclose(choices("state,a,p,s\nx,0.2,0.3,0.5", task)[0], [0.2, 0.3, 0.5])
    assert_allclose(choices("state,a,p\nx,s,1", task)[0], [0, 0, 1])
    with pytest.raises(JdrlError, match="a row for each state and action, or with a column"):
        choices("state,a,p\nx,0,1", task)
    assert_allclose(choices("state,P(a),P(p)\nx,0,1", task)[0], [0, 1, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8,0.2", "0.8,0.3", "row 4: the probabilities for state 'jam' sum to 1.1"),
        ("0.8,0.2", ",", "row 4: no action has a probability"),
        ("0.8,0.2", "-35,-40", "row 4: the probability of 'car' '-35' is not between 0 and 1"),
        ("jam", "", "row 4: the state is empty"),
        ("train", "tram", r"state and each of the actions \(car, train\)"),
    ],
)
def test_a_bad_policy_with_a_column_for_each_action_is_refused(old, new, message):
    with pytest.raises(JdrlError, match=message):
        choices(BY_ACTION.replace(old, new))
