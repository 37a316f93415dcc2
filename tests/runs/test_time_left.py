"""A run's time left, against a simulated clock."""

from types import SimpleNamespace

import pytest

from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.training import Training


def estimates(monkeypatch, request, seconds_a_step, until=None):
    """Each time left that the run gives, over the time that was really left."""
    clock, said = SimpleNamespace(now=0.0), []
    monkeypatch.setattr("jdrl_gui.runs.training.time", SimpleNamespace(monotonic=lambda: clock.now))
    training = Training(prepare(request), None)
    agent, advance = training._agent, training._agent.advance_towards
    training.limit = until or training.limit

    def timed(step):
        before = agent.step
        advance(step)
        clock.now += sum(map(seconds_a_step, range(before, agent.step)))

    def keep_going():
        if left := training.progress.seconds_left:
            said.append((clock.now, left))
        return agent.step < training.limit

    agent.advance_towards = timed
    training.run(keep_going)
    return [left / (clock.now - then) for then, left in said]


@pytest.mark.parametrize("until", [None, 300])
def test_it_ignores_compiling_and_counts_to_where_the_run_will_stop(monkeypatch, until):
    request = {"env": "tamar-chain", "agent": "td", "steps": 1000}
    ratios = estimates(monkeypatch, request, lambda step: 0.1 + 40 * (step == 15), until)
    assert len(ratios) > 20
    assert ratios == pytest.approx([1] * len(ratios))


def test_a_quick_warm_up_does_not_set_the_pace(monkeypatch):
    settings = {"warm_up_share": 0.5, "environments": 1}
    request = {"env": "bandit", "agent": "c51", "steps": 200, "settings": settings}
    ratios = estimates(monkeypatch, request, lambda step: 0.1 if step < 100 else 5.0)
    assert len(ratios) > 10
    assert ratios == pytest.approx([1] * len(ratios))


def test_a_run_that_stops_when_it_converges_gives_none(monkeypatch):
    assert estimates(monkeypatch, {"env": "FrozenLake-v1", "agent": "jipe"}, lambda _: 1.0) == []
