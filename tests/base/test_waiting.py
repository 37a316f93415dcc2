from jdrl_gui.base.waiting import Wait


def test_the_wait_is_estimated_from_the_pace_since_the_first_report(monkeypatch):
    wait, said = Wait(), []
    for now, done in ((50.0, 4), (50.5, 14), (60.0, 24), (500.0, 960)):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        said.append(wait.describe(done, 1000))
    assert said == [
        "4 of 1,000",
        "14 of 1,000",
        "24 of 1,000, about 8 min left",  # 976 at 2 a second
        "960 of 1,000, about 19 s left",
    ]
