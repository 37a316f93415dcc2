"""Sampling that is interrupted goes on from where it was."""

import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.evaluation.rollouts import arriving_rollouts, sample

SALES, DAYS = "examples.lost_sales:", "tests.cases.recorded_days:"


def posed(env, whole_episodes=False, **request):
    snapshot = jdrl_gui.train(env, "monte-carlo", processes=0, **request)._snapshot
    problem = replace(snapshot.problem, drawn_start=whole_episodes, per_action=not whole_episodes)
    return problem, snapshot.episode.states[0]


@pytest.fixture(scope="module")
def sales():
    return posed(SALES + "LostSales", policy=SALES + "base_stock", gamma=0.8)


def assert_resumes(problem, state, count):
    """Every other batch is cancelled, at its middle or so."""
    whole, checks, lengths = arriving_rollouts(problem, state, count), itertools.count(), []
    sample(problem, state, 4)  # which makes the checks that are made only once
    with watched(lambda: next(checks) >= 0):
        lengths = [next(checks) for _ in whole]
    broken, counts = arriving_rollouts(problem, state, count), []
    for length in np.diff(lengths)[:-1]:
        arriving = iter(broken)
        if counts:
            assert next(arriving).count == counts[-1]
        counts.append(next(arriving).count)
        left = itertools.count(length // 2, -1)
        with watched(lambda left=left: next(left) > 0), suppress(Cancelled):
            next(arriving)
        assert broken.so_far.count == counts[-1]
    assert len(counts) > 1
    assert np.array_equal(list(broken)[-1].returns, whole.so_far.returns)


def test_rollouts_from_a_state_resume(sales):
    assert_resumes(*sales, 70)


def test_compiled_rollouts_resume():
    assert_resumes(*posed("windy-gridworld"), 7000)


def test_redrawn_starts_resume():
    assert_resumes(*posed("tests.cases.drawn_at_reset:Market", policy=lambda _: 1), 70)


def test_consecutive_episodes_resume():
    assert_resumes(*posed(DAYS + "ByTheHour", True, policy=DAYS + "sell"), 70)


def test_the_progress_gives_the_total_that_the_budget_allows(sales, monkeypatch):
    monkeypatch.setattr("jdrl_gui.evaluation.rollouts._BUDGET_STEPS", 30_000)
    said = []
    with watched(say=lambda news, fraction: said.append((news, fraction))):
        *_, last = arriving_rollouts(*sales)
    assert 200 < last.count < 4000
    assert last.effort == pytest.approx(30_000, rel=0.3)
    totals = [news for news, fraction in said if news.startswith("Rollouts") and fraction]
    assert totals
    assert all(f"of {last.count}" in each for each in totals)
