import math
import queue
import threading
import time
from dataclasses import dataclass, field

import pytest

import jdrl_gui
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.service import Service, Watch
from jdrl_gui.plots.selection import Selection


@dataclass(frozen=True)
class Fed(Query):
    """Its estimates are whatever the test feeds it, until None."""

    name: str
    version: int = 0
    waits: float = field(default=0.0, compare=False)
    feed: queue.Queue = field(default_factory=queue.Queue, compare=False)
    begun: list = field(default_factory=list, compare=False)
    left: threading.Event = field(default_factory=threading.Event, compare=False)

    def estimates(self):
        self.begun.append(threading.current_thread())
        try:
            while True:
                check_cancelled(f"Feeding {self.name}")
                if self.feed.empty():
                    time.sleep(0.002)
                elif isinstance(value := self.feed.get(), Exception):
                    raise value
                elif value is None:
                    return
                else:
                    yield value
        finally:
            self.left.set()

    def size(self, value):
        return 100 << 20 if self.name.startswith("large") else 100

    @property
    def subject(self):
        return self.name

    @property
    def patience(self):
        return self.waits

    def fed(self, *values):
        for each in values:
            self.feed.put(each)
        return self


@pytest.fixture
def service():
    yield (made := Service())
    made.close(wait=True)


def watch_of(service):
    return Watch(service, lambda: None)


def until(watch, query, met):
    deadline = time.monotonic() + 60
    while not met(answer := watch.ask(query)):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return answer


def test_an_answer_refines_in_the_background_and_reports_progress(service):
    watch, query = watch_of(service), Fed("a")
    assert until(watch, query, lambda x: x.progress).progress == "Feeding a"
    assert not until(watch, query.fed(1), lambda x: x.value == 1).is_final
    assert until(watch, query.fed(2, None), lambda x: x.is_final).value == 2
    assert not watch.busy
    assert query.begun != [threading.current_thread()]


def test_moving_on_cancels_the_work_and_keeps_what_was_found(service):
    watch, first = watch_of(service), Fed("a")
    until(watch, first.fed(1), lambda x: x.value)
    until(watch, Fed("b").fed(7, None), lambda x: x.is_final)
    assert first.left.is_set()
    assert watch.ask(Fed("a")).value == 1
    first.fed(2, None)  # the first of the equal queries goes on
    assert until(watch, Fed("a"), lambda x: x.is_final).value == 2
    assert watch.ask(Fed("b")).value == 7


def test_watches_and_waiting_callers_share_one_piece_of_work(service):
    query, watches = Fed("a"), (watch_of(service), watch_of(service))
    for watch in watches:
        watch.ask(query)
    watches[0].ask(None)
    until(watches[1], query.fed(3, None), lambda x: x.is_final)
    assert (service.answer(Fed("a")), len(query.begun)) == (3, 1)


def test_an_earlier_steps_answer_stands_in_until_the_newest_is_asked_for(service):
    watch, later = watch_of(service), Fed("a", 1, math.inf).fed("new", None)
    until(watch, Fed("a").fed("old", None), lambda x: x.is_final)
    shown = watch.ask(later)
    assert (shown.value, shown.query.version, watch.busy) == ("old", 0, False)
    service.catch_up("a")
    assert until(watch, later, lambda x: x.is_final).value == "new"


def test_an_error_is_told_and_is_not_kept(service):
    watch = watch_of(service)
    assert until(watch, Fed("a").fed(JdrlError("No.")), lambda x: x.error).error == "No."
    watch.ask(None)
    assert until(watch, Fed("a").fed(1, None), lambda x: not x.is_pending).value == 1
    with pytest.raises(JdrlError, match="Nor"):
        service.answer(Fed("b").fed(JdrlError("Nor.")))


def test_the_least_recently_used_answers_are_dropped(service):
    for name in ("large 1", "large 2", "small"):
        service.answer(Fed(name).fed("kept", None))
    found = [service.answer(Fed(name).fed("anew", None)) for name in ("large 2", "large 1")]
    assert found == ["kept", "anew"]


def test_a_pause_cancels_the_work_and_begins_none(service):
    watch, query = watch_of(service), Fed("a")
    until(watch, query, lambda x: x.progress)
    service.pause(True)
    assert query.left.wait(60)
    assert watch.ask(query) is None


def test_changing_a_result_of_the_api_changes_no_later_one():
    checkpoint = jdrl_gui.load("example:frozenlake")
    before = checkpoint.inspect(14)["mean"]
    mean = (rollouts := checkpoint.rollouts(14, 50)).mean.copy()
    rollouts.mean[:] = 9
    assert checkpoint.rollouts(14, 50).mean.tolist() == mean.tolist()
    assert checkpoint.inspect(14)["mean"] == before


def test_an_answer_that_threads_may_share_has_nothing_left_to_compute(service, monkeypatch):
    query = Selection.of(jdrl_gui.load("example:frozenlake")._snapshot, 14).returns_query
    law = service.answer(query)
    monkeypatch.setattr("jdrl_gui.evaluation.true_law._Refinement._improved", None)
    assert law.marginal(1).cdf(0.99) == pytest.approx(2 / 3, abs=0.003)
