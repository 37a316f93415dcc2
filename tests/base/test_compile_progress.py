from types import SimpleNamespace

import pytest

from jdrl_gui.base.compile_progress import CompileProgress
from jdrl_gui.base.waiting import Cancelled

WORK = {"caller": 500, "first": 200, "second": 300}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("jdrl_gui.base.compile_progress.time", clock)
    return clock


def test_the_estimate_is_exact_at_a_steady_pace_and_ignores_other_work(clock):
    progress, shown = CompileProgress(), []
    with progress.compiling("first", WORK):
        shown.append(progress.status.figures)
        clock.now += 2
    clock.now += 1.5  # playing, between two functions
    with progress.compiling("caller", {"caller": 500, "second": 300}):
        with progress.compiling("second", {"second": 300}):
            shown.append(progress.status.figures)
            clock.now += 3
        shown.append(progress.status.figures)
        clock.now += 5
    assert shown == ["", "20% done, about 8 s left", "50% done, about 5 s left"]
    assert progress.status is None


def test_the_bar_goes_when_the_work_is_cancelled_or_never_comes(clock):
    progress = CompileProgress()
    with pytest.raises(Cancelled), progress.compiling("first", WORK):
        raise Cancelled
    assert progress.status is None
    with progress.compiling("first", WORK):
        clock.now += 2
    assert progress.status.fraction == 0.2
    clock.now += 60
    assert progress.status is None
    with progress.compiling("other", {"other": 100}):
        assert progress.status.fraction is None
