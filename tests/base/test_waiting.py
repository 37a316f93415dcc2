import numpy as np
import pytest

from jdrl_gui.base.waiting import Wait


def test_the_wait_is_put_in_words_once_there_is_a_steady_pace(monkeypatch):
    wait, said = Wait(), []
    for now, done in ((50.0, 4), (55.0, 14), (60.0, 24), (528.0, 960), (548.0, 1000)):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        said.append(wait.describe(done, 1000))
    assert said == [
        "4 of 1,000",
        "14 of 1,000",
        "24 of 1,000, about 8 min left",  # 976 at 2 a second
        "960 of 1,000, about 20 s left",
        "1,000 of 1,000",
    ]


PARTS = np.arange(1000)
SECONDS_FOR_EACH = {
    "steady": np.full(1000, 0.1),
    "compiling at first": 0.01 + 40 * (PARTS == 2),
    "slow to start": 0.1 + 5 * 0.5**PARTS,
    "saving now and then": 0.1 + 1 * (PARTS % 40 == 39),
    "one stall": 0.1 + 300 * (PARTS == 400),
}


@pytest.mark.parametrize("name", SECONDS_FOR_EACH)
def test_every_estimate_is_near_the_truth_and_most_reports_have_one(name):
    wait, clock = Wait(), SECONDS_FOR_EACH[name].cumsum()
    ratios = []
    for done, now in enumerate(clock[:-1], start=1):
        wait.note(done, now)
        unforeseeable = name == "one stall" and done <= 400
        if (left := wait.seconds_left(1000)) and not unforeseeable:
            ratios.append(left / (clock[-1] - now))
    assert len(ratios) > (150 if name == "one stall" else 800)
    assert 0.6 < np.percentile(ratios, 5) <= max(ratios) < 1.5


def test_work_that_starts_again_forgets_its_earlier_pace():
    wait = Wait()
    for now, done in enumerate([10, 20, 30, 1, 2, 3]):
        wait.note(done, now)
    assert wait.seconds_left(100) == 97


def test_a_week_of_reports_takes_little_memory():
    wait = Wait()
    for done in range(60_000):
        wait.note(done, 10.0 * done)
    assert wait.seconds_left(120_000) == pytest.approx(600_010)
    assert len(wait._times) < 1500
