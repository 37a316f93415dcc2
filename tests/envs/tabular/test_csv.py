"""A user's MDP and policy, as people really save them."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pypdf
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.table import Entry
from tests.oracles import COUPLINGS, DATA, solve_moments

MDP, POLICY = ((DATA / name).read_text() for name in ("ferry.csv", "ferry-policy.csv"))
HEADER = "state,action,probability,next_state,reward\n"


pytestmark = pytest.mark.filterwarnings("ignore:(mdp|policy).csv")


def solved(mdp=MDP, policy=POLICY, encoding="utf-8", **run):
    Path("mdp.csv").write_bytes(mdp.encode(encoding))
    Path("policy.csv").write_bytes(policy.encode(encoding))
    return jdrl_gui.train("mdp.csv", "jipe", policy="policy.csv", **run)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_the_file_means_what_it_says(coupling):
    harbour, strait, reef, end = 0, 1, 2, None

    def weather(calm, storm):
        outcomes = zip((0.75, 0.25), (calm, storm), strict=True)
        return [Entry(chance, to or 0, pay, to is end) for chance, (to, pay) in outcomes]

    table = [
        [weather((strait, -2.5), (harbour, -6)), weather((reef, -4), (strait, -4.5))],
        [weather((end, 10), (reef, -3)), weather((end, 6), (strait, -1.25))],
        [weather((strait, -1), (end, -30)), weather((strait, -2), (reef, -2))],
    ]
    mean, covariance = solve_moments(
        table, np.array([[0.6, 0.4], [1, 0], [0.2, 0.8]]), 0.95, coupling
    )
    checkpoint = solved(coupling=coupling)
    assert checkpoint.actions == ("sail", "row")
    for index, state in enumerate([None, "strait", "reef"]):
        assert_allclose(checkpoint.law(state).mean, mean[index], atol=1e-8)
        assert_allclose(checkpoint.law(state).covariance, covariance[index], atol=1e-8)


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda line: ",".join(
            f'"{each}"' for each in line.replace(",", ";").replace(".", ",").split(";")
        )
    ),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "header's case": lambda text: text.replace("next_state", "Next State").replace(
        "action", "ACTION"
    ),
    "a name's case": lambda text: text.replace(",strait,", ",Strait,"),
    "column order": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "title": lambda text: "My ferry; a model, of sorts\n\n" + text,
    "other column": each_line(lambda line: line + ",comment"),
    "percentages": lambda text: text.replace("0.75", "75%").replace("0.25", "25 %"),
    "fractions": lambda text: text.replace("0.25", "1/4").replace("0.6", "3/5").replace("-", "−"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_changes_nothing(spelling):
    clean, changed = solved().law(), solved(*map(SPELLINGS[spelling], (MDP, POLICY))).law()
    assert_array_equal(changed.covariance, clean.covariance)
    assert_array_equal(changed.mean, clean.mean)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encodings(encoding):
    files = (text.replace("reef", "récif") for text in (MDP, POLICY))
    assert_array_equal(solved(*files, encoding).law("récif").mean, solved().law("reef").mean)


def test_noise_labels_and_not_the_rows_order_couple_the_outcomes():
    lines = MDP.splitlines(keepends=True)
    swapped = "".join([*lines[:3], lines[4], lines[3], *lines[5:]])
    assert_array_equal(solved(swapped).law().covariance, solved().law().covariance)
    unlabelled = swapped.replace("noise", "weather")
    assert abs(solved(unlabelled).law().correlation - solved().law().correlation).max() > 0.01


def test_a_terminal_outcome_ends_the_episode_in_a_live_state():
    mdp = HEADER.replace("\n", ",terminal\n") + "a,go,1/2,a,1,\na,go,1/2,a,0,TRUE\n"
    law = solved(mdp, "state,action\na,go", gamma=1).law()
    assert_allclose([law.mean[0], law.variance[0]], [1, 2])  # a geometric count of successes


def test_names_that_differ_only_in_case_can_be_distinct():
    checkpoint = solved(HEADER + "a,go,1,A,1\nA,go,1,end,2", "state,action\na,go\nA,go", gamma=1)
    assert [checkpoint.law(state).mean[0] for state in "aA"] == [3, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "storm,0.25,harbour",
            "storm,0.2,harbour",
            "rows 2, 3: .*'sail' in state 'harbour' sum to 0.95",
        ),
        ("-30", "inf", "row 11: the reward 'inf' is not finite"),
        ("-30", "NaN", "row 11: the reward 'NaN' is not finite"),
        ("-30", "lots", "row 11: the reward 'lots' is not a number"),
        (",-30", "", "row 11: the row ends before the reward"),
        ("wreck", "", "row 11: the next_state is empty"),
        ("wreck", "#N/A", "row 11: the next_state is the spreadsheet error #N/A"),
        ("-30", "-30,5", "row 11: it has 7 cells and the header has 6"),
        ("0.25,wreck", "-0.25,wreck", "row 11: the probability '-0.25' is not between 0 and 1"),
        ("reward", "prize", ": there is no column 'reward'"),
        ("noise", "noize", "row 1: should the column 'noize' be called 'noise'"),
        (MDP, "", ": the file is empty"),
        (MDP, HEADER, ": there are no rows"),
        (
            MDP,
            HEADER.replace(",", ";") + "a;go;1;b;1,250",
            "row 2: the reward '1,250' is ambiguous",
        ),
    ],
)
def test_a_bad_mdp_is_refused_with_the_file_row_and_cause(old, new, message):
    with pytest.raises(JdrlError, match=f"^mdp.csv.*{message}"):
        solved(MDP.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("strait", "straight", "row 4: Unknown state 'straight'. Did you mean 'strait'"),
        ("reef,row", "reef,swim", "row 6: Unknown action 'swim'"),
        ("0.8", "0.7", "rows 5, 6: the probabilities for state 'reef' sum to 0.9"),
        ("strait,sail,1\n", "", "no row for state 'strait'"),
    ],
)
def test_a_bad_policy_is_refused_with_the_file_row_and_cause(old, new, message):
    with pytest.raises(JdrlError, match=f"^policy.csv.*{message}"):
        solved(policy=POLICY.replace(old, new))


def test_a_checkpoint_and_a_run_carry_their_files(tmp_path):
    original = solved(out="run")
    original.save("mailed.jdrl")
    Path("mdp.csv").write_text("changed since")
    Path("policy.csv").unlink()
    shutil.move("run", "moved")
    for reopened in (jdrl_gui.load("mailed.jdrl"), jdrl_gui.train(config="moved/settings.toml")):
        assert_array_equal(reopened.law().covariance, original.law().covariance)
        assert_array_equal(reopened.rollouts().returns, original.rollouts().returns)


def test_names_stay_text_in_figures_and_csv(jdrl, tmp_path):
    names = {"sail": r"$\\x$", "row": "=1+2", "harbour": "<b>x</b>"}
    files = [MDP, POLICY]
    for old, new in names.items():
        files = [text.replace(old, new) for text in files]
    solved(*files, out="run")
    jdrl("export", "run", "--out", "panel.pdf")
    text = pypdf.PdfReader("panel.pdf").pages[0].extract_text()
    assert all(name in text for name in names.values())
    jdrl("export", "run", "--view", "correlation", "--out", "cells.csv")
    cells = list(csv.reader((tmp_path / "cells.csv").read_text().splitlines()))
    assert cells[0][2] == cells[2][0] == "'=1+2"
