"""The Review workspace, on a finite MDP whose mistake has a closed form."""

import time

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

import jdrl_gui
from jdrl_gui.analysis.reviewing.records import ListedEpisode
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.evaluation.service import Watch
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.folders import open_snapshot, recent_runs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.training import completed
from jdrl_gui.ui.state.review_choice import Summary
from tests.ui.legibility import faults, is_busy

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
RISKY = "<b>jump</b>"
# At the gap, jumping brings 10 half of the time, and the bridge brings 8 a step later.
MDP = f"""state,action,next_state,probability,reward
home,{RISKY},gap,1,0
home,bridge,gap,1,0
gap,{RISKY},end,0.5,10
gap,{RISKY},pit,0.5,0
gap,bridge,beyond,1,0
beyond,{RISKY},end,1,8
beyond,bridge,end,1,8
"""


def at_rest(user):
    work, jobs = user.window.session.reviewing, user.window.session.files.jobs
    user.wait(lambda: not (work.busy or jobs.busy or is_busy(user.window)))


@pytest.fixture
def user(launch, tmp_path):
    """With the Review workspace on screen, for a policy that always jumps, at γ = 0.75."""
    (mdp := tmp_path / "gap.csv").write_text(MDP)
    (policy := tmp_path / "jumps.csv").write_text(
        "state,action\n" + "".join(f"{state},{RISKY}\n" for state in ("home", "gap", "beyond"))
    )
    request = {"env": str(mdp), "agent": "jipe", "policy": str(policy), "gamma": 0.75}
    path = tmp_path / "run.jdrl"
    write_checkpoint(completed(prepare(request)), path)
    user = launch(path)
    user.window.resize(1280, 720)
    user.key(Qt.Key.Key_5, CTRL)
    return user


def review(user, **settings):
    bar = user.window.review_bar
    for name, text in ({"episodes": 12, "fail_below": 5, "reviewed": 2} | settings).items():
        bar.fields[name].setText(str(text))
    user.key(Qt.Key.Key_R, CTRL)
    at_rest(user)
    return user.window.session.reviewing.review


def column(user, name):
    model = user.views.episodes.model
    place = model.names.index(name)
    return [model.index(row, place).data() for row in range(model.rowCount())]


def click_episode(user, row):
    rows = user.views.episodes.rows
    user.click(rows.viewport(), rows.visualRect(rows.model().index(row, 1)).center())
    at_rest(user)


def from_the_review(user):
    return {each.label: each.explanation for each in user.window.headline.from_the_review.badges}


def gap_on_screen(user):
    user.wait_for_truth()
    first, second = user.focus.law.mean[list(user.focus.pair)]
    return first - second


def test_a_mistake_is_found_and_every_workspace_says_which_gain_it_shows(user):
    assert "invitation" in user.on_screen
    found = review(user)
    failures = column(user, "return").count("0")
    assert user.headline.startswith(f"Fails in {failures} of 12 episodes")
    assert user.window.headline.contest.text() == "A failure is a return below 5."
    assert column(user, "failed") == ["yes"] * failures + ["no"] * (12 - failures)
    assert column(user, "mistakes") == ["1", "1", *[""] * 10]
    assert faults(user.window) == []

    item, mistake = user.views.mistakes.items[1]
    assert [item.text(n) for n in (2, 3, 4, 5)] == ["1", RISKY, "bridge", "3"]
    assert RISKY not in item.toolTip(3)
    rows = user.views.mistakes.rows
    rows.scrollToItem(item)
    user.click(rows.viewport(), rows.visualItemRect(item).center())
    at_rest(user)
    assert found.mistakes[user.focus.reviewing.mistake] is mistake
    assert (user.focus.snapshot.episode_seed, user.focus.state_label) == (mistake.seed, "gap")
    assert user.window.pointer.replayer.episodes.point == (0, 8)

    user.turn_to("decide")
    assert user.focus.pair_names == ("bridge", RISKY)
    assert gap_on_screen(user) == pytest.approx(8 - 5)
    assert (
        from_the_review(user)["Review's gain: 3"]
        == "The mean gap shown here equals the review's gain."
    )
    user.turn_to("explore")
    assert (user.focus.episode_index, user.focus.snapshot.episode_seed) == (1, mistake.seed)
    assert gap_on_screen(user) == pytest.approx(0.75 * 8 - 5)
    assert "at γ = 0.75 and not at 1" in from_the_review(user)["Review's gain: 3"]
    user.key(Qt.Key.Key_R, SHIFT)
    assert gap_on_screen(user) == pytest.approx(8 - 5)

    user.key(Qt.Key.Key_S, SHIFT)
    assert user.focus.snapshot.episode is user.window.pointer.newest.episode
    assert from_the_review(user) == {}


def test_any_episode_can_be_chosen_scrubbed_and_searched(user):
    review(user)
    header = user.views.episodes.rows.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(1) + 12, 8))
    click_episode(user, 0)
    seed = int(column(user, "seed")[0])
    assert (column(user, "return")[0], column(user, "mistakes")[0]) == ("10", "")
    assert user.focus.snapshot.episode_seed == seed
    assert user.focus.snapshot.episode.rewards.tolist() == [0, 10]
    assert user.focus.reviewing.mistake is None

    graphs = user.views.evaluation
    user.click(graphs.search)
    at_rest(user)
    assert column(user, "mistakes")[0] == "1"  # it got away with it
    assert "can expect 5. Luck added 5" in graphs.split.text()
    assert not graphs.search.isVisible()
    user.hover(graphs.expected, np.array([1.9, 7]))
    assert user.focus.state_label == "end"
    user.pin(graphs.expected, np.array([1, 7]))
    assert user.focus.reviewing.review.mistakes[user.focus.reviewing.mistake].seed == seed
    user.key(Qt.Key.Key_E)
    at_rest(user)
    assert user.focus.snapshot.episode_seed == int(column(user, "seed")[1])
    review(user, episodes=1, seed=1)
    assert column(user, "seed") == ["1000000"]


def test_a_review_is_stopped_continued_and_kept(user, tmp_path, monkeypatch):
    work, start = user.window.session.reviewing, user.commands.review
    review(user, episodes="many")
    assert user.banner == "Episodes must be a whole number, and 'many' is not."
    user.window.review_bar.fields["episodes"].setText("100,000")
    user.key(Qt.Key.Key_R, CTRL)
    user.wait(lambda: work.review and work.review.findings.episodes)
    assert start.text() == "Stop review"
    user.key(Qt.Key.Key_R, CTRL)
    at_rest(user)
    before = work.review.findings.episodes
    assert (start.text(), work.review.is_listed) == ("Continue review", False)

    user.window.review_bar.fields["episodes"].setText(str(len(before) + 3))
    start.trigger()
    user.window.arranging.turn_to("explore")
    at_rest(user)
    found = work.review.findings
    assert found.episodes[0] is before[0]
    assert (len(found.episodes), len(found.reviewed)) == (len(before) + 3, 2)
    assert user.focus.snapshot.episode_seed is None  # nothing was chosen behind the user's back
    [folder] = recent_runs(5)
    assert Review.saved_in(open_snapshot(folder)).findings == found

    user.turn_to("review")
    user.key(Qt.Key.Key_S, CTRL)
    user.answer_dialog(tmp_path / "kept.jdrl")
    at_rest(user)
    user.turn_to("explore")
    user.window.open("example:windy-gridworld")
    user.wait(lambda: work.review is None and not user.window.session.busy)
    monkeypatch.setattr("jdrl_gui.ui.session.reviewing.ReviewQuery", None)
    user.window.open(tmp_path / "kept.jdrl")
    user.wait(lambda: user.focus.reviewing and user.focus.reviewing.mistake == 0)
    assert user.window.arranging.workspace == "review"
    assert (work.review.findings, start.text()) == (found, "Reviewed")
    assert recent_runs(5) == [folder]

    user.turn_to("explore")  # where the map of one episode must not bring that episode back
    shown = set()
    user.window.pointer.changed.connect(lambda focus: shown.add(focus.snapshot.episode_seed))
    for episode in (None, 0, 1, None, 0, 1, None):
        shown.clear()
        user.window.reviewer.choose(episode)
        at_rest(user)
        assert user.focus.snapshot.episode_seed == episode
        assert episode is not None or shown == {None}


def test_figures_and_the_report_are_of_the_chosen_episode(user, jdrl, tmp_path):
    found = review(user)
    user.key(Qt.Key.Key_J)
    at_rest(user)
    for workspace, view in (("review", "mistake"), ("explore", "episode")):
        user.turn_to(workspace)
        user.window.exporting.export(view)
        dialog = user.export_dialog()
        _, *command, _ = user.copied_command(dialog)
        dialog.reject()
        user.window.activateWindow()
        assert f"--episode={found.mistakes[1].seed}" in command
        remade, shown = tmp_path / "remade.csv", tmp_path / "shown.csv"
        jdrl(*command, f"--out={remade}")
        user.window.session.files.export(user.focus, view, shown)
        at_rest(user)
        assert remade.read_text() == shown.read_text()
    assert command[1] == str(tmp_path / "run.jdrl")

    user.commands.export_report.trigger()
    user.answer_dialog(tmp_path / "report.html")
    at_rest(user)
    assert f"Fails in {found.failed.sum()} of 12" in (tmp_path / "report.html").read_text()
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()
    assert "Fails in" in jdrl("review", tmp_path / "report.jdrl")[1]


def test_a_run_is_reviewed_at_its_present_step_while_it_trains(launch):
    user = launch(env="windy-gridworld", agent="td", policy="default", steps=10**9)
    user.window.train()
    user.wait(
        lambda: user.window.session.trainer and user.window.pointer.newest.setup.kind.name == "td"
    )
    user.key(Qt.Key.Key_5, CTRL)
    user.window.review_bar.fields["episodes"].setText("5")
    user.key(Qt.Key.Key_R, CTRL)
    user.wait(lambda: user.focus.reviewing and user.focus.reviewing.episode is not None)
    reviewed = user.focus.reviewing.review.agent.step
    user.wait(lambda: user.window.pointer.newest.step > reviewed)
    user.turn_to("explore")
    assert user.focus.snapshot.step == reviewed
    user.turn_to("train")
    user.wait(lambda: user.focus.snapshot.step > reviewed)
    assert user.focus.snapshot.episode_seed is None


def test_a_policy_that_was_planned_again_is_not_shown_as_the_run(launch):
    jdrl_gui.load("optimal", "FrozenLake-v1", gamma=0.5).save("planned.jdrl")
    user = launch("planned.jdrl")
    found = review(user, episodes=3, fail_below="", reviewed=0)
    assert found.snapshot.problem.gamma == 1
    user.key(Qt.Key.Key_E)
    user.turn_to("explore")
    at_rest(user)
    assert user.focus.snapshot.setup is found.snapshot.setup
    assert "The policy as reviewed" in from_the_review(user)


def test_a_review_that_ends_before_it_is_first_looked_at_is_shown(user, monkeypatch):
    usual = Watch.ask

    def ask(watch, query):
        while (answer := usual(watch, query)) and answer.is_pending and hasattr(query, "query"):
            time.sleep(0.01)
        return answer

    monkeypatch.setattr(Watch, "ask", ask)
    assert review(user, episodes=2, reviewed=0).is_complete


def test_closing_saves_a_review_that_is_under_way(user):
    work = user.window.session.reviewing
    user.window.review_bar.fields["episodes"].setText("100000")
    user.click(user.views.invitation.start)
    user.wait(lambda: work.review and work.review.findings.episodes)
    closed = []
    user.window.closed.connect(lambda: closed.append(True))
    user.window.close()
    user.wait(lambda: closed)
    [folder] = recent_runs(5)
    assert Review.saved_in(open_snapshot(folder)).findings == work.review.findings


def test_the_list_sorts_a_hundred_thousand_episodes(user):
    totals = np.random.default_rng(0).permutation(100_000).tolist()
    listed = tuple(
        ListedEpisode(episode=n, seed=n, total=x, length=n % 7, ending="terminated")
        for n, x in enumerate(totals)
    )
    begun = Review.begin(user.window.pointer.run, episodes=100_000, reviewed=0)
    user.window.pointer.show_review(Summary.of(begun.changed(episodes=listed)))
    at_rest(user)
    model = user.views.episodes.model
    assert (model.rowCount(), model.index(0, 0).data()) == (100_000, str(totals.index(0)))
    model.sort_by(1)
    assert model.index(0, 0).data() == str(totals.index(99_999))


def test_a_contest_says_why_it_cannot_be_reviewed(user):
    user.window.deciding.play_against("uniform")
    user.wait(lambda: user.focus.snapshot.setup.problem.branches)
    assert "compares several" in user.views.invitation.words.text()
    assert not user.commands.review.isEnabled()
