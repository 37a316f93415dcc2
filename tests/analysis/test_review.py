"""A review's numbers, against linear solves and plain loops."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from scipy import stats

import jdrl_gui
from jdrl_gui.analysis.reviewing.groups import groups_of
from jdrl_gui.analysis.reviewing.judging import Alternative
from jdrl_gui.analysis.reviewing.review import CHAOS_NOISE, Review, ReviewQuery
from jdrl_gui.analysis.reviewing.search import FALSE_ALARM, Search
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled, watched
from jdrl_gui.plots.choices import Reviewing
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.review_text import terms_text
from jdrl_gui.plots.views.reviewing import evaluation
from jdrl_gui.plots.views.reviewing.chosen import PLAYED_COLOUR
from jdrl_gui.runs.checkpoint import read_checkpoint, write_checkpoint
from tests.cases import continuous, planted

CASES = "tests.cases.planted"


def begun(policy, env, gamma=None, run=(), **settings):
    return Review.begin(jdrl_gui.load(policy, env, **dict(run))._snapshot, gamma, **settings)


def reviewed(*arguments, **settings):
    return ReviewQuery(begun(*arguments, **settings)).final()


def down_or_right(state):
    return 1 if state % 4 in (0, 2) else 2


@pytest.mark.parametrize(("horizon", "gamma"), [("unlimited", 0.9), ("episode", None)])
def test_regret_and_luck_on_a_finite_environment_match_a_linear_solve(horizon, gamma):
    limit = 12 if horizon == "episode" else 100  # short enough for every step left to matter
    run = {"horizon": horizon, "env_args": {"max_episode_steps": limit}}
    review = reviewed(down_or_right, "FrozenLake-v1", gamma, run, episodes=20)
    gamma, table = gamma or 1, gymnasium.make("FrozenLake-v1").unwrapped.P
    moves, rewards = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, action in np.ndindex(16, 4):
        for probability, reached, paid, over in table[state][action]:
            moves[state, action, reached] += gamma * probability * (not over)
            rewards[state, action] += probability * paid
    taken = np.arange(16), list(map(down_or_right, range(16)))
    values = [np.linalg.solve(np.eye(16) - moves[taken], rewards[taken])] * 101
    for left in range(101) if horizon == "episode" else ():
        values[left] = rewards[taken] + moves[taken] @ values[left - 1] if left else np.zeros(16)

    assert (review.rule.threshold, len(review.findings.reviewed)) == (0.7, 10)
    for found in review.findings.reviewed:
        episode = review.episode(found.episode)
        steps = np.arange(len(episode.actions))
        q = np.array([(rewards + moves @ values[limit - 1 - t])[episode.states[t]] for t in steps])
        later = np.array([values[limit - 1 - t][episode.states[t + 1]] for t in steps])
        played = q[steps, episode.actions]
        assert found.regret == pytest.approx(q.max(1) - played, abs=1e-9)
        assert found.luck == pytest.approx(episode.rewards + gamma * later - played, abs=1e-9)
        weights = gamma**steps
        assert weights @ found.luck == pytest.approx(
            weights @ episode.rewards - found.value, abs=1e-9
        )
        largest = max(each.gain.value for each in found.mistakes)
        assert largest == pytest.approx(max(found.regret))
        for each in found.mistakes:
            assert (each.better_action, each.rollouts) == (q[each.step].argmax(), None)
            if gamma == 1:
                earned = episode.rewards[: each.step].sum()
                assert each.expected.interval == pytest.approx([earned + played[each.step]] * 2)


def test_an_optimal_policy_on_a_finite_environment_makes_no_mistake():
    review = reviewed("optimal", "FrozenLake-v1", episodes=12, reviewed=2)
    assert review.findings.reviewed
    assert not review.mistakes


def test_a_trained_run_is_reviewed_with_the_very_policy_that_it_has():
    run = jdrl_gui.train("FrozenLake-v1", "jipe", policy="optimal", gamma=0.7)._snapshot
    states, policy = np.arange(16), Review.begin(run).snapshot.policy
    assert np.array_equal(policy.probabilities(states), run.policy.probabilities(states))
    assert policy.memory is None


@cache
def heater():
    return reviewed(f"{CASES}:stall_when_humid", f"{CASES}:Heater", episodes=30, effort=0.25)


def plain_episode(env, policy, seed):
    seen, rewards, over = [env.reset(seed=seed)[0]], [], False
    while not over:
        action = np.asarray(policy(seen[-1]), env.action_space.dtype)
        observation, paid, over, _, info = env.step(action)
        seen.append(observation)
        rewards.append(paid)
    return seen, rewards, info


def test_a_plain_loop_repeats_each_episode_from_its_seed():
    review = reviewed(planted.drift_right, f"{CASES}:Road", episodes=30, seed=2, reviewed=0)
    played = [
        plain_episode(planted.Road(), planted.drift_right, x.seed) for x in review.findings.episodes
    ]
    assert review.totals.tolist() == [sum(rewards) for _, rewards, _ in played]
    assert review.rule.kind == "success"
    assert terms_text(review).startswith("A deterministic policy")
    assert review.failed.tolist() == [not info["is_success"] for *_, info in played]
    assert 0 < review.failure_rate.value < 1
    assert review.episode(7).rewards.tolist() == played[7][1]


def test_a_planted_fault_is_found_with_its_true_gain_and_its_region():
    review = heater()
    assert (review.rule.kind, review.failure_rate, len(review.findings.reviewed)) == (
        "none",
        None,
        3,
    )
    assert len(review.mistakes) >= 3
    for each in review.mistakes:
        humidity, temperature = each.observation
        assert humidity > 0.85
        seen = plain_episode(planted.Heater(), planted.stall_when_humid, each.seed)[0]
        assert seen[each.step]["temperature"] == pytest.approx(temperature)
        gaps = heater_returns(each, each.better_action[0], each.hold) - heater_returns(each, 3, 1)
        reach = 1.6 * max(each.gain.value - each.gain.low, each.gain.high - each.gain.value)
        assert abs(each.gain.value - gaps.mean()) < reach + 3 * stats.sem(gaps)
    [group] = groups_of(review)
    assert {each.feature: each.low for each in group.ranges}["humidity"] > 0.85
    assert group.share < 0.2


def heater_returns(mistake, first, hold, count=4000):
    rng, temperature, total = np.random.default_rng(0), np.full(count, mistake.observation[1]), 0
    for step in range(60 - mistake.step):
        control = np.where(rng.random(count) > 0.85, 3, np.clip(-temperature, -6, 6))
        temperature = temperature + (first if step < hold else control) + rng.normal(size=count)
        total = total - temperature**2
    return total


def test_the_curve_is_what_was_earned_plus_what_fresh_play_earns():
    review, misses = heater(), []
    for found in review.findings.reviewed:
        episode = review.episode(found.episode)
        for point in found.curve[:-1]:
            humidity, temperature = episode.states[point.step, 0].result.observation
            here = review.mistakes[0].model_copy(
                update={"step": point.step, "observation": (0, temperature)}
            )
            first = 3 if humidity > 0.85 else np.clip(-temperature, -6, 6)
            expected = episode.rewards[: point.step].sum() + heater_returns(here, first, 1).mean()
            misses.append(not point.expected.low <= expected <= point.expected.high)
            assert point.expected.high - point.expected.low < 600
        assert found.curve[-1].expected.value == pytest.approx(episode.rewards.sum())
    assert np.mean(misses) < 0.2


def test_a_review_that_is_stopped_saved_and_continued_ends_the_same(tmp_path):
    whole = heater()
    stopped = whole.changed(reviewed=whole.findings.reviewed[:2])
    write_checkpoint(stopped.as_snapshot, tmp_path / "review.jdrl")
    opened = Review.saved_in(read_checkpoint(tmp_path / "review.jdrl"))
    assert (opened.findings, opened.is_complete) == (stopped.findings, False)
    assert ReviewQuery(opened).final().findings == whole.findings


def test_a_gain_is_broken_down_by_the_parts_of_the_reward():
    env = f"{CASES}:Kiosk"
    run = {"env_args": {"max_episode_steps": 25}}
    review = reviewed(
        planted.forget_to_order, env, run=run, episodes=10, fail_below=-150, effort=0.2, reviewed=1
    )
    assert review.failed.tolist() == (review.totals < -150).tolist()
    assert review.mistakes
    for each in review.mistakes:
        assert each.observation in ((2,), (3,))
        assert each.parts["reward_lost_sales"].value > 0 > each.parts["reward_holding"].value
        assert sum(x.value for x in each.parts.values()) == pytest.approx(each.gain.value)
        before = review.episode(each.episode).rewards[: each.step].sum()
        failing = (before + np.array(each.returns) < -150).mean(0)
        if each.rollouts == len(each.returns):
            assert [x.value for x in each.failure] == pytest.approx(failing)
            assert each.failure_change.value == pytest.approx(failing[1] - failing[0])


def test_a_shortcut_with_a_rare_loss_is_not_taken_for_a_gain():
    """Most small samples of it show a steady gain of 1, and none of the loss."""
    review = reviewed(planted.safe_way, f"{CASES}:Shortcut", episodes=100, effort=0.02)
    assert len(review.findings.reviewed) == 10
    assert not review.mistakes
    assert max(each.could_miss for each in review.findings.reviewed) > 0


def test_a_lucky_sample_of_the_shortcut_is_bounded_by_the_loss_that_screening_saw():
    judge = SimpleNamespace(so_far=np.ones(2))
    lucky = 1 + 0.01 * np.random.default_rng(0).standard_normal(40)
    lows = [
        Search(judge, 0, {1: worst})._gain(Alternative(0, 1, 1), lucky, FALSE_ALARM).low
        for worst in (0.0, -39.0)
    ]
    assert lows[1] < 1 - 40 / 30 < 0 < lows[0]  # about the true gain


def test_a_deterministic_system_has_exact_gains_unless_its_actions_are_continuous():
    review = reviewed(
        continuous.two_ones,
        "tests.cases.continuous:Switches",
        run={"env_args": {"kind": "digits"}},
        episodes=1,
    )
    best = review.mistakes[0]
    assert (review.findings.action_noise, best.rollouts, best.gain.low) == (0, None, best.gain.high)
    digits = np.array(best.better_action) @ (1, 10)
    assert best.gain.value == (digits - 11) * min(best.hold, 3 - best.step) > 0
    run = {"env_args": {"noise": 0, "max_episode_steps": 3}}
    review = reviewed(
        continuous.regulator, "tests.cases.continuous:Linear", run=run, episodes=1, effort=0.01
    )
    assert review.findings.action_noise == CHAOS_NOISE


def test_an_endless_environment_is_reviewed_at_its_own_discount():
    assert begun("default", "bandit").snapshot.problem.gamma == 0.9


@pytest.mark.parametrize("settings", [{"episodes": 0}, {"seed": -1}, {"fail_below": np.nan}])
def test_bad_settings_are_refused(settings, gridworld):
    with pytest.raises(JdrlError, match=f"Bad setting {next(iter(settings))}"):
        Review.begin(gridworld._snapshot, **settings)


@pytest.mark.parametrize("gamma", [None, 0.8])
def test_a_mistake_is_marked_at_its_own_measured_values(gamma):
    policy, env = f"{CASES}:stall_when_humid", f"{CASES}:Heater"
    review = reviewed(policy, env, gamma, episodes=10, reviewed=1, effort=0.25, fail_below=-500)
    mistake, found = review.mistakes[0], review.findings.reviewed[0]
    earned = review.episode(mistake.episode).rewards[: mistake.step].sum()
    truth, measured = earned + heater_returns(mistake, 3, 1).mean(), mistake.expected
    assert abs(measured.value - truth) < measured.high - measured.low

    def marks(mistake):
        curve = tuple(each for each in found.curve if each.step != mistake.step)
        own = found.model_copy(update={"curve": curve, "mistakes": (mistake,)})
        chosen = Reviewing(review.with_reviewed(own), mistake.episode, 0, False)
        focus = replace(Focus.of(review.snapshot), reviewing=chosen)
        return [
            [(x.x[0], x.y[0]) for x in plot.body.markers if x.colour == PLAYED_COLOUR]
            for plot in evaluation.VIEW.plots(focus, Canvas(600, 200))
        ]

    failure = [(mistake.step, mistake.failure[0].value)]
    assert marks(mistake) == [[(mistake.step, measured.value)], failure]
    assert marks(mistake.model_copy(update={"expected": None})) == [[], failure]


def test_progress_names_the_episode_and_hides_what_the_environment_reports():
    def policy(observation):
        check_cancelled("Some detail")
        return planted.drift_right(observation)

    listed, news = reviewed(policy, f"{CASES}:Road", episodes=30, reviewed=0, effort=0.02), []
    first, second = (each.episode for each in listed.worst[:2])
    with watched(say=lambda text, fraction: news.append((text.split(":")[0], fraction))):
        ReviewQuery(listed, (first, second)).final()
    assert list(dict.fromkeys(news)) == [
        (f"Searching episode {first} (1 of 2)", 0),
        (f"Searching episode {second} (2 of 2)", 0.5),
    ]
