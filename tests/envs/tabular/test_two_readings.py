"""Tables that could mean two things are refused, and the step that the refusal gives works."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui import JdrlError
from tests.envs.tabular.sheets import COMMUTE, HEADER, meaning, read
from tests.oracles import DATA

NOISY = "state,action,noise,probability,next_state,reward\n"

pytestmark = pytest.mark.filterwarnings("ignore:m.csv")


def law(text):
    Path("m.csv").write_text(text)
    return jdrl_gui.train("m.csv", "jipe").law()


def bets(*actions):
    """One state. Each action is its outcomes, as (label, reward), which are equally likely."""
    return NOISY + "".join(
        f"s,a{n},{label},1/{len(own)},e,{reward}\n"
        for n, own in enumerate(actions)
        for label, reward in own
    )


def correlation(text):
    """Of the first two actions' rewards, where outcomes in one place of the table coincide."""
    return np.corrcoef(read(text).table.reward[0, :2])[0, 1]


def chain(*names):
    return HEADER + "".join(f"{a},go,1,{b},1\n" for a, b in itertools.pairwise(names))


def test_a_mistyped_noise_label_is_refused_with_both_spellings():
    text = (DATA / "noise_typo.csv").read_text()
    with pytest.raises(JdrlError, match=r"rows 2, 5: .*'rainy' and 'rain'.*spell them alike"):
        read(text)
    assert law(text.replace("rainy", "rain")).correlation[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("other", ["wet", "", "rian"])
def test_an_event_of_two_actions_happens_to_both_or_the_table_is_refused(other):
    first = [("rain", 0), ("dry", 1)]
    with pytest.raises(JdrlError, match=f"'rain' and {repr(other) if other else 'a blank'}"):
        read(bets(first, [("dry", 1), (other, 0)]))
    assert correlation(bets(first, [(other, 0), ("dry", 1)])) == pytest.approx(1)


def test_actions_with_labels_of_their_own_go_by_the_order_of_their_rows():
    text = bets([("rain", 0), ("dry", 1)], [("heads", 1), ("tails", 0)])
    assert correlation(text) == pytest.approx(-1)
    assert "different noise labels" in read(text).assumed_luck
    assert not read(COMMUTE).assumed_luck


def test_a_label_that_only_some_actions_have_keeps_its_place():
    text = bets([("low", 0), ("high", 2)], [("low", 0), ("middle", 1), ("high", 2)])
    assert read(text).table.reward[0, 1].tolist() == [0, 1, 2]


def test_a_mistyped_next_state_is_refused_and_a_real_one_can_be_marked():
    typo = COMMUTE.replace("0.3,jam,-15", "0.3,jma,-15")
    with pytest.raises(JdrlError, match=r"row 3: .*'jma'.*'jam'.*really is terminal, mark it"):
        read(typo)
    assert law(COMMUTE).mean[0] == pytest.approx(-35.28, abs=0.005)
    by_column = typo.replace("reward", "reward,terminal").replace("jma,-15", "jma,-15,true")
    assert meaning(by_column) == meaning(typo + "jma\n") == meaning(typo + "jma,,,,,\n")
    assert law(typo + "jma\n").mean[0] == pytest.approx(-26.03, abs=0.005)
    with pytest.raises(JdrlError, match="row 18: a row with only a state marks it as terminal"):
        read(COMMUTE + "jam\n")


def test_no_single_slip_in_a_name_changes_the_numbers_in_silence():
    rng, clean = random.Random(0), read(COMMUTE).table
    rows = [line.split(",") for line in COMMUTE.splitlines()]
    for row, column, slip in itertools.product(rows[1:], (0, 1, 2, 4), range(4)):
        name, at = row[column], rng.randrange(len(row[column]) - 1)
        middle = ["q" + name[at], "q", "", name[at + 1] + name[at]][slip]
        row[column] = name[:at] + middle + name[at + 1 + (slip == 3) :]
        text, row[column] = "\n".join(map(",".join, rows)), name
        try:
            table = read(text).table
        except JdrlError:
            continue
        for part in ("probability", "reward", "terminal"):
            assert np.array_equal(getattr(table, part)[:4], getattr(clean, part)[:4]), text


@pytest.mark.parametrize(
    ("live", "terminal"), [("1.1", "1.10"), ("a", "A"), ("AB C", "A BC"), ("s1", "S1")]
)
def test_names_that_may_be_distinct_are_not_merged(live, terminal):
    text = chain("start", live, terminal)
    with pytest.raises(JdrlError, match=f"'{terminal}'.*'{live}'"):
        read(text)
    assert read(f"{text}{terminal}\n").space.names == ("start", live, terminal)


@pytest.mark.parametrize("names", [("1.1", "1.10"), ("hmoe", "home"), ("x", "X")])
def test_a_state_whose_actions_are_split_between_two_spellings_is_refused(names):
    text = HEADER + "{},car,1,end,1\n{},train,1,end,2\n"
    with pytest.raises(JdrlError, match="rows 2, 3: '{}' and '{}' may be two".format(*names)):
        read(text.format(*names))
    assert read(text.format(names[0], "elsewhere")).table.size == 3


def test_actions_that_may_be_distinct_are_not_merged():
    assert read(HEADER + "a,1.1,1,b,1\nb,1.10,1,e,2\n").actions == ("1.1", "1.10")


def test_two_spellings_are_one_name_if_only_that_makes_the_probabilities_sum_to_1():
    assert read(HEADER + "0.5,x,0.5,e,1\n0.50,x,0.5,e,2\n").space.names == ("0.5", "e")


def test_a_short_form_of_a_state_that_nothing_leads_to_is_refused():
    with pytest.raises(JdrlError, match=r"'ring'.*'ring road'"):
        read(HEADER + "home,go,1,ring,1\nring road,go,1,office,1\n")


def test_a_number_that_is_outside_the_series_of_states_is_refused():
    text = chain(*(f"s{n}" for n in range(1, 12))) + "s1,skip,1,s33,0\n"
    with pytest.raises(JdrlError, match=r"'s33'.*'s3'"):
        read(text)


@pytest.mark.parametrize(
    ("text", "terminal"),
    [
        (chain(*(f"s{n}" for n in range(1, 12))), ["s11"]),
        (chain(*range(9, -1, -1)), ["0"]),
        (chain("A", "B", "C", "D"), ["D"]),
        (chain("test", "test passed"), ["test passed"]),
        (chain("good", "fair", "poor", "fail"), ["fail"]),
        (chain("HHT", "HTH", "HTT", "THT", "TTT"), ["TTT"]),
        (chain("100", "110", "121", "133"), ["133"]),
        (HEADER + "s,x,0.5,lives,1\ns,x,0.3,lived,0\ns,x,0.2,live,0\n", ["lives", "lived", "live"]),
        (HEADER + "s,x,0.5,1.1,1\ns,x,0.5,1.10,0\n", ["1.1", "1.10"]),
    ],
)
def test_sound_tables_with_similar_names_are_read(text, terminal):
    task = read(text)
    assert np.array(task.space.names)[task.table.terminal_states].tolist() == terminal


def test_a_first_row_that_may_be_a_comment_or_the_start_is_refused():
    with pytest.raises(JdrlError, match="row 2: this row may be a comment, or its state may be"):
        read(HEADER + "#1,x,1,a,100\na,x,1,e,1\n")


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("fuel cost", (3, 4, 0), "may have to be combined with 'reward'"),
        ("discount", (0.9, 0.9, 0.9), "Give it with --gamma"),
        ("game over", ("no", "yes", "no"), "call it 'terminal'"),
        ("start", (0, 1, 0), "the first row's state is the start"),
    ],
)
def test_a_column_that_would_change_the_answer_is_not_ignored_unasked(heading, cells, message):
    plain = chain("a", "b", "c", "e")

    def with_column(name):
        lines = zip(plain.splitlines(), (name, *cells), strict=True)
        return "".join(f"{line},{cell}\n" for line, cell in lines)

    with pytest.raises(JdrlError, match=f"the column '{heading}' .*{message}"):
        read(with_column(heading))
    assert meaning(with_column(f"# {heading}")) == meaning(plain)
