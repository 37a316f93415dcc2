"""Files that look like one MDP and could be taken for another. Each mean is in closed form."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.tabular.csv_files import MdpOptions, read_mdp
from jdrl_gui.envs.tabular.policy_sheets import read_policy
from jdrl_gui.envs.tabular.spelling import near_misses
from jdrl_gui.envs.tabular.understanding import understood
from jdrl_gui.runs.inputs import is_policy

HEADER = "state,action,probability,next_state,reward\n"
COIN = "a,x,0.5,a,1,False\na,x,0.5,a,10,True\n"
COIN_MEAN = 5.5 / (1 - 0.95 / 2)


def read(text, encoding="utf-8"):
    notes = []
    return read_mdp("m.csv", text.encode(encoding), MdpOptions(), notes.append), " ".join(notes)


def law(text):
    Path("m.csv").write_text(text, encoding="utf-8")
    with warnings.catch_warnings(action="ignore"):
        return jdrl_gui.train("m.csv", "jipe").law()


def test_a_done_column_ends_the_episode():
    found = law(HEADER.replace("\n", ",done\n") + COIN)
    # G is 10 with chance 1/2, and otherwise 1 + 0.95 G.
    square = (50.5 + 0.95 * COIN_MEAN) / (1 - 0.95**2 / 2)
    assert_allclose([found.mean[0], found.variance[0]], [COIN_MEAN, square - COIN_MEAN**2])


@pytest.mark.parametrize(
    "header",
    [
        "obs,action,prob,next_obs,reward,terminated",
        "s,a,p,s',r,d",
        "S,A,T,S′,R,Done?",
        "S_t,A_t,P(s'|s a),S_{t+1},R_{t+1},is_terminal",
        "from,act,pr,to,rew,ends",
        "States,Actions,Probabilities,Next states,Rewards,Dones",
        "state (t),action,Probability [-],state (t+1),Reward ($),terminal (0/1)",
        "state,action,transition probability,state',reward,final",
    ],
)
def test_the_usual_names_of_columns(header):
    task, notes = read(f"{header}\n{COIN}")
    assert task.table.digest == read(HEADER.replace("\n", ",terminal\n") + COIN)[0].table.digest
    assert notes == ""


def test_a_column_that_loses_to_a_better_name_is_named_as_ignored():
    task, notes = read("t,s,a,p,to,r,terminated,truncated,done\n7,a,x,1,a,2,1,0,0\n")
    assert task.table.terminal.all()
    assert notes == "The columns 't', 'truncated', 'done' are ignored."
    with pytest.raises(JdrlError, match="two columns for the next_state, 'to' and 'next'"):
        read("s,a,p,to,next,r\na,x,1,b,c,0\n")


def test_a_header_in_percent_scales_its_probabilities():
    assert law("s,a,p (%),to,r\na,x,99,e,0\na,x,1,e,100\n").mean[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1", "1.0"),
        ("home", "HOME"),
        ('"(0, 1)"', '"(0,1.0)"'),
        ("room 1", "Room1"),
        ("-2", "−2.00"),
    ],
)
def test_two_spellings_are_one_state(first, second):
    text = f"{HEADER}start,x,1,{second},1\n{first},x,1,end,10\n"
    assert law(text).mean[0] == pytest.approx(1 + 0.95 * 10)
    assert read(text)[1].startswith("It reads '")


@pytest.mark.parametrize(("first", "second"), [("1 11", "11 1"), ("1.1", "1.10"), ("1", "10")])
def test_names_that_only_look_alike_stay_apart(first, second):
    assert law(f"{HEADER}{first},x,1,{second},1\n{second},x,1,e,10\n").mean[0] == pytest.approx(
        10.5
    )


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1 1/2", 1.5),
        ("-2 3/4", -2.75),
        ("1½", 1.5),
        ("¾", 0.75),
        ("3 / 4", 0.75),
        ("1 000", 1000),
        ("12'500.5", 12500.5),
        ("- 3", -3),
        ("1e+3", 1000),
        ("-$2.50", -2.5),
        ("3 €", 3),
        ("($2.50)", -2.5),
        ("\uff11\uff0e\uff15", 1.5),
    ],
)
def test_a_number_means_what_a_person_would_read(cell, value):
    assert read(f"{HEADER}a,x,1,e,{cell}\n")[0].table.reward[0, 0, 0] == value


@pytest.mark.parametrize("cell", ["1 2", "1 3/2", "1_0", "0.5 250", "5'6", "1/2/3", "1 2 3/4"])
def test_digits_are_never_run_together(cell):
    with pytest.raises(JdrlError, match="row 2: the reward"):
        read(f"{HEADER}a,x,1,e,{cell}\n")


@pytest.mark.parametrize(
    "comment", ["#a,x,1,e,100", "# b,x,1,e,100", "// b,x,1,e,100", "# one, two, 3, 4, 5, 6, 7"]
)
def test_a_commented_row_is_left_out_and_named(comment):
    task, notes = read(f"{HEADER}{comment}\na,x,1,e,1\n")
    assert (task.space.names, notes) == (("a", "e"), "Row 2 is a comment.")


def test_states_may_be_called_by_numbers_with_a_hash():
    task, notes = read(f"{HEADER}#1,x,1,#2,1\n#2,x,1,b,1\nb,x,1,e,1\n")
    assert (task.space.names, notes) == (("#1", "#2", "b", "e"), "")
    assert read_policy("p.csv", b"s,a\n#1,x\n#2,x\nb,x\n", task).all()


@pytest.mark.parametrize("third", ["0.333333", "0.33", "33%", "33.3%", "3.33e-1"])
def test_rounded_probabilities_are_scaled(third):
    rows = "".join(f"a,x,{third},e,{reward}\n" for reward in (1, 2, 3))
    assert law(HEADER + rows).mean[0] == pytest.approx(2, abs=1e-12)
    assert "rows 2, 3, 4 look rounded" in read(HEADER + rows)[1]


@pytest.mark.parametrize(
    "chances",
    [
        ["0.3"] * 3,
        ["0.5", "0.4"],
        ["0.99"],
        ["0.9", "0.09"],
        ["0.9", "0.05", "0.04"],
        ["0.333", "0.33", "0.33"],
        ["0.05"] * 19,
        ["33/100"] * 3,
    ],
)
def test_a_slip_is_not_taken_for_rounding(chances):
    with pytest.raises(JdrlError, match="not to 1"):
        read(HEADER + "".join(f"a,x,{each},e,1\n" for each in chances))


def test_a_policy_is_read_by_the_same_rules():
    task = read(f"{HEADER}1.0,1,1,0.0,0\n1.0,2,1,0.0,0\n0.0,1,1,e,0\n0.0,2,1,e,0\n")[0]
    text, notes = "S,A,pi(a|s),why\n#1,1,1\n1,2,1\n0,1,0.33\n0,2.0,0.66\n", []
    found = read_policy("p.csv", text.encode(), task, notes.append)
    assert_allclose(found[:2], [[0, 1], [1 / 3, 2 / 3]])
    assert len(notes) == 3
    Path("p.csv").write_text(text)
    Path("m.csv").write_text("from,a,p,to,r\na,x,1,e,1\n")
    assert (is_policy("p.csv"), is_policy("m.csv")) == (True, False)
    with pytest.raises(JdrlError, match="row 2: Unknown action '0'"):
        read_policy("p.csv", b"s,a\n1,0\n0,1\n", task)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("−", "utf-8"), ("→", "utf-8"), ("€", "cp1252"), ("港", "utf-16"), ("港", "utf-8-sig")],
)
def test_a_lone_sign_keeps_its_encoding(name, encoding):
    assert read(f"{HEADER}{name},x,1,e,1\n", encoding)[0].space.names[0] == name


def test_a_file_in_some_other_code_page_still_gives_its_numbers():
    assert read(f"{HEADER}港,x,1,あ,1\nあ,x,1,e,2\n", "cp932")[0].table.size == 3


def test_the_command_says_what_it_understood(jdrl):
    Path("m.csv").write_text(
        "state,action,probability,next_state,reward,why\n"
        "harbour,sail,1,wreck,0\nharbour,row,1,island,0\nstrait,sail,1,island,1\n"
    )
    code, _, errors = jdrl("train", "--env", "m.csv", "--agent", "jipe", "--out", "run")
    assert (code, errors.splitlines()[:2]) == (
        0,
        [
            "Read m.csv: 4 states; 2 actions (sail, row); start: harbour; "
            "terminal: wreck, island; unreachable: strait.",
            "Warning: m.csv: The column 'why' is ignored.",
        ],
    )


def test_arrays_and_flags_are_described_too():
    flagged = read(HEADER.replace("\n", ",done\n") + COIN)[0]
    assert understood(flagged).endswith("start: a; 1 outcome marked terminal")
    np.savez("m.npz", P=[[[0, 1], [1, 0]]], R=[[1], [0]])
    setup = jdrl_gui.train("m.npz", "jipe")._snapshot.setup
    assert setup.understood.endswith("2 states; 1 action (0); start: 0; no terminal state.")


@pytest.mark.parametrize(
    ("terminal", "live", "flagged"),
    [
        ("hmoe", "home", True),
        ("jma", "jam", True),
        ("<b>jam</b>&nbsp;", "jam", True),
        ("\uff4a\uff41\uff4d", "jam", True),
        ("straight", "strait", True),
        ("unemployed", "employed", False),
        ("phase III", "phase II", False),
        ("stateB", "stateA", False),
        ("s_1", "s1", True),
        ("01", "1", True),
        ("s10", "s1", False),
        ("room B", "room A", False),
        ("(2, 3)", "(2, 2)", False),
        ("win", "lose", False),
    ],
)
def test_a_near_miss_is_told_from_the_next_in_a_series(terminal, live, flagged):
    assert any(near_misses([terminal], [live])) == flagged


def test_a_misspelt_action_is_pointed_out():
    rows = "a,sail,1,b,0\nb,sail,1,c,0\nc,sial,1,e,0\n"
    assert read(HEADER + rows)[1] == "Only one state has the action 'sial'. Should it be 'sail'?"
    assert read(HEADER + rows + "c,sail,1,e,1\n")[1] == ""
