"""`jdrl review`, its saved file, and the commands that it prints."""

import json
import shlex
import signal
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import jdrl_gui
from jdrl_gui.analysis.reviewing import review as reviewing
from jdrl_gui.analysis.reviewing.judging import Judge
from jdrl_gui.analysis.reviewing.records import Estimate, ReviewedEpisode
from jdrl_gui.analysis.reviewing.replaying import ReplayQuery
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.plots.review_json import mistake_command
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.storage.locations import EXAMPLES
from tests.cases import planted
from tests.exported import column, rows_of

EXAMPLE, PLANTED = "example:shortcut", "tests.cases.planted:"
LAKE = "FFFFFFFF,FFFFFFFF,SFFFFFFG,FFHHHHFF"
POLICY = str(EXAMPLES / "shortest-path.csv")
SMALL = [POLICY, "--env=FrozenLake-v1", f"--env-arg=desc={LAKE}", "--env-arg=success_rate=0.8"]
SMALL += ["--episodes=12", "--reviewed=2"]


def printed(jdrl, *words):
    code, output, errors = jdrl(*words, "--json")
    assert code == 0, errors
    return json.loads(output, parse_constant=pytest.fail)


def run(jdrl, command):
    return printed(jdrl, *shlex.split(command)[1:])


def saved(path):
    return Review.saved_in(jdrl_gui.load(path)._snapshot)


@pytest.fixture
def no_work(monkeypatch):
    def refuse(*_):
        pytest.fail("It was computed again.")

    monkeypatch.setattr(reviewing.SeededEpisodes, "outcomes", refuse)
    monkeypatch.setattr(Judge, "standings", refuse)


def lake_values():
    """Q [states, actions] of the example's policy, by a linear solve of Gymnasium's own table."""
    model = gymnasium.make("FrozenLake-v1", desc=LAKE.split(","), success_rate=0.8).unwrapped.P
    moves, rewards = np.zeros((32, 4, 32)), np.zeros((32, 4))
    for state, action in np.ndindex(32, 4):
        for chance, after, reward, ended in model[state][action]:
            moves[state, action, after] += chance * (not ended)
            rewards[state, action] += chance * reward
    own = np.arange(32), [3 if x >= 24 else 1 if x % 8 == 7 else 2 for x in range(32)]
    return rewards + moves @ np.linalg.solve(np.eye(32) - moves[own], rewards[own])


def test_the_example_opens_with_no_work_and_its_gains_are_those_of_a_linear_solve(jdrl, no_work):
    report, values = printed(jdrl, "review", EXAMPLE), lake_values()
    returns = np.array([each["return"] for each in report["episodes"]])
    assert report["mean_return"] == returns.mean() == 1 - report["failure_rate"]
    low, high = report["mean_return_interval"]
    assert low < values[16, 2] < high
    assert [x["seed"] for x in report["worst_episodes"]] == np.flatnonzero(returns == 0).tolist()
    for each in report["mistakes"]:
        own = values[int(each["observation"][0])]
        assert each["gain"] == pytest.approx(own[each["better_action"]] - own[each["action"]])
        assert each["gain_interval"] == [each["gain"]] * 2
    assert report["groups"][0]["mistakes"] == list(range(len(report["mistakes"])))
    assert jdrl_gui.review(EXAMPLE) == report
    first, second = jdrl("review", EXAMPLE)[1].splitlines()[:2]
    assert first.startswith(f"Fails in {(returns == 0).sum()} of 100 episodes")
    assert "RIGHT in states 16, 17, 18 and 19. Playing UP" in second


@pytest.mark.parametrize("out", [[], ["--out=it's a $review.jdrl"]])
def test_a_mistakes_command_gives_its_exact_gain(jdrl, out):
    report = printed(jdrl, "review", *SMALL, "--seed=3", *out)
    for mistake in report["mistakes"][0], report["mistakes"][-1]:
        assert mistake["seed"] == 3_000_000 + mistake["episode"]
        found = run(jdrl, mistake["command"])
        assert found["played"] == mistake["action"]
        assert found["gain"][mistake["better_action"]] == pytest.approx(mistake["gain"], abs=1e-9)
    assert f"{mistake['gain']:.6g}" in jdrl(*shlex.split(mistake["command"])[1:])[1]


def with_a_mistake(policy, env, **fields):
    """A review whose one mistake is made up, at step 2 of its second episode."""
    short = {"env_args": {"max_episode_steps": 6}, "settings": {"rollouts": 8}}
    agent = jdrl_gui.load(policy, env, processes=0, **short)._snapshot
    review = reviewing.ReviewQuery(Review.begin(agent, 0.9, episodes=2, reviewed=0)).final()
    played = review.episode(1).actions[2]
    unknown = dict.fromkeys(["observation", "failure", "failure_change"])
    mistake = reviewing.Mistake(
        episode=1,
        seed=1,
        step=2,
        returns=[(0, 1)] * 9,
        gain=Estimate.exact(1),
        action=tuple(played.tolist()) if played.ndim else int(played),
        **unknown | fields,
    )
    return review.with_reviewed(ReviewedEpisode(episode=1, mistakes=(mistake,))), mistake


def plain_returns(make, policy, mistake, first, hold):
    """Of 600 rollouts by a plain loop, over the four steps that are left."""
    returns = np.zeros(600)
    for row in range(len(returns)):
        seen = (env := make()).reset(seed=mistake.seed)[0]
        for _ in range(mistake.step):
            seen = env.step(policy(seen))[0]
        env.np_random = np.random.default_rng([row, 5])
        for step in range(4):
            seen, reward, *_ = env.step(first if step < hold else policy(seen))
            returns[row] += 0.9**step * reward
    return returns


@pytest.mark.parametrize(
    ("policy", "env", "better"),
    [("forget_to_order", "Kiosk", 9), ("stall_when_humid", "Heater", (-1.25,))],
)
def test_the_command_of_a_held_mistake_agrees_with_a_plain_loop(jdrl, policy, env, better):
    fields = {"better_action": better, "hold": 3, "rollouts": 150}
    review, mistake = with_a_mistake(PLANTED + policy, PLANTED + env, **fields)
    write_checkpoint(review.as_snapshot, Path("made.jdrl"))
    found = run(jdrl, mistake_command(review, mistake, ["made.jdrl"]))["rollouts"]
    loop = partial(plain_returns, getattr(planted, env), getattr(planted, policy), mistake)
    before, after = loop(mistake.action, 1), loop(better, 3)
    played, other = (mistake.action, better) if env == "Kiosk" else (0, 1)
    for value, plain in (found["mean"][played], before), (found["gain"][other], after - before):
        assert value == pytest.approx(
            plain.mean(), abs=3 * plain.std() * (1 / 150 + 1 / 600) ** 0.5
        )
    assert found["count"] == 150
    as_played, fixed = ReplayQuery.of(review, mistake).final().episodes
    assert np.array_equal(as_played.actions[0], mistake.action)
    assert np.array_equal(fixed.actions[:3], [better] * 3)
    noisy = review.changed(action_noise=0.02)
    assert "--action-noise 0.02" in mistake_command(noisy, mistake, ["made.jdrl"])


def test_hold_others_plays_the_episodes_own_action_and_only_once():
    """On the ladder, each step of the second action pays 5, on common noise."""
    whole = jdrl_gui.load("uniform", "tests.cases.marked_up:Ladder", gamma=1, processes=0)
    seen = set()
    for episode in map(whole.in_episode, range(4)):
        seen.add(played := int(episode._snapshot.episode.actions[1]))
        gaps = episode.gaps("@1", 100, hold=3, hold_others=True)
        assert not gaps[:, played].any()
        assert gaps[:, 1 - played].mean() == pytest.approx(-10 if played else 10, abs=1.5)
    assert seen == {0, 1}
    short = {"env_args": {"max_episode_steps": 3}, "settings": {"rollouts": 8}}
    heater = jdrl_gui.load("uniform", PLANTED + "Heater", processes=0, episode=4, **short)
    report = heater.inspect("@2", candidates=[1], hold_others=True)
    assert report["action_vectors"][0] == heater._snapshot.episode.actions[2].tolist()


def test_an_episode_is_the_one_that_a_plain_loop_plays_from_its_seed(jdrl):
    seen = (env := planted.Kiosk()).reset(seed=17)[0]
    for _ in range(5):
        seen = env.step(planted.forget_to_order(seen))[0]
    opening = (
        PLANTED + "forget_to_order",
        f"--env={PLANTED}Kiosk",
        "--env-arg=max_episode_steps=6",
        "--episode=17",
    )
    opening += "--processes=0", "--set=rollouts=8"
    assert jdrl("export", *opening, "--state=@5", "--view=frame", "--out=seen.csv")[0] == 0
    assert column(rows_of(Path("seen.csv")), "value").tolist() == seen.tolist()
    assert printed(jdrl, "evaluate", *opening, "--state=@5")["horizon"] == 1


def test_an_interrupted_review_is_saved_and_ends_as_an_unbroken_one(jdrl, monkeypatch):
    whole, usual, calls = printed(jdrl, "review", *SMALL, "--out=a.jdrl"), Judge.standings, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return usual(*arguments)

    monkeypatch.setattr(Judge, "standings", interrupted)
    code, output, errors = jdrl("review", *SMALL, "--out=a.jdrl")
    assert code == 130
    assert "searched so far" in output.splitlines()[0]
    assert "Found: Episode" in errors
    assert 0 < len(saved("a.jdrl").mistakes) < len(whole["mistakes"])
    assert run(jdrl, errors.partition("To continue: ")[2]) == whole
    assert saved("a.jdrl").is_complete


def test_a_saved_review_goes_further_in_place_and_other_settings_leave_it_alone(jdrl):
    jdrl("review", *SMALL, "--reviewed=1", "--out=a.jdrl")
    before = Path("a.jdrl").read_bytes()
    other = printed(jdrl, "review", "a.jdrl", "--fail-below=-1")
    assert (other["failure_rate"], len(other["episodes"])) == (0, 12)
    assert other["mistakes"][0]["command"] is None
    assert printed(jdrl, "review", "a.jdrl", "--gamma=0.5")["gamma"] == 0.5
    assert Path("a.jdrl").read_bytes() == before
    more = printed(jdrl, "review", "a.jdrl", "--reviewed=2", "--search=0")
    searched = [each["episode"] for each in more["worst_episodes"][:2]]
    assert [each.episode for each in saved("a.jdrl").findings.reviewed] == [*searched, 0]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("mine.html", "mine.jdrl, which exists and is not a review"),
        ("mine.jdrl", "is not a review"),
        ("notes.html", "is not a review"),
        ("report.pdf", "must end in .html or .jdrl"),
        ("folder.html", "a folder has that name"),
        ("notes.jdrl/report.html", "Cannot write"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(jdrl, no_work, out, message):
    Path("mine.jdrl").write_bytes(mine := (EXAMPLES / "ledge.jdrl").read_bytes())
    Path("notes.jdrl").write_text("My notes.")
    Path("folder.html").mkdir()
    code, _, errors = jdrl("review", *SMALL, "--out", out)
    assert code == 2
    assert message in errors
    assert Path("mine.jdrl").read_bytes() == mine


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"review {EXAMPLE} --episodes 0", "Bad setting episodes = 0"),
        (f"review {EXAMPLE} --fail-below nan", "finite"),
        (f"review {EXAMPLE} --search 100", "seeds run from 0 to 99"),
        (f"inspect {EXAMPLE} --episode 100", "seeds run from 0 to 99"),
        ("inspect example:ledge --episode -1", "seed must be from 0"),
        (f"evaluate {EXAMPLE} --episode 50", "use --episodes"),
        (f"export {EXAMPLE} --view mistake --mistake 0 --out a.csv", "no mistake 0"),
        (
            f"export {EXAMPLE} --view mistake --mistake 1 --episode 0 --out a.csv",
            "is in the episode",
        ),
        (f"export {EXAMPLE} --view evaluation --episode 0 --out a.csv", "not been searched"),
        ("export example:ledge --view replay --out a.csv", "needs a saved review"),
    ],
)
def test_bad_input_is_named(jdrl, command, message):
    code, _, errors = jdrl(*command.split())
    assert code == 2
    assert message in errors


def test_the_views_export_the_reviews_own_numbers(jdrl, no_work):
    report = printed(jdrl, "review", EXAMPLE)
    mistake, curve = report["mistakes"][9], report["reviewed_episodes"][1]

    def table(view, *flags):
        assert jdrl("export", EXAMPLE, "--view", view, *flags, "--out=a.csv")[0] == 0
        return rows_of(Path("a.csv"))

    rows = table("evaluation", "--episode", curve["seed"])
    assert column(rows, "expected_return").tolist() == [
        x["expected_return"] for x in curve["curve"]
    ]
    assert float(table("mistake", "--mistake=10")[0]["value"]) == mistake["gain"]
    assert column(table("reviewed"), "return").mean() == report["mean_return"]
    rows = table("replay", "--mistake=10")
    firsts = [(x["state"], x["action"]) for x in rows if int(x["step"]) == mistake["step"]]
    state = f"{mistake['observation'][0]:.0f}"
    assert firsts == [(state, mistake["action_name"]), (state, mistake["better_action_name"])]
    assert jdrl("export", EXAMPLE, "--view=replay", "--mistake=10", "--out=a.gif")[0] == 0
    assert Image.open("a.gif").n_frames == len({each["step"] for each in rows})


@pytest.mark.parametrize("view", ["evaluation,replay", "replay,marginals"])
def test_the_request_of_a_reviews_figure_remakes_it(view):
    snapshot = jdrl_gui.load(EXAMPLE)._snapshot
    focus = FigureRequest(view, mistake=10, state="@1", step=7).focus(snapshot)
    again = FigureRequest.of(focus, view, "auto", None, None, Look()).focus(snapshot)
    assert (again.reviewing.mistake, again.episode_index, again.why.step) == (9, 1, 7)
    assert again.snapshot.episode_seed == focus.reviewing.review.mistakes[9].seed
