import errno
from pathlib import Path

from numpy.testing import assert_array_equal
from PySide6.QtWidgets import QInputDialog

import jdrl_gui
from jdrl_gui.runs.folders import recent_runs, user_runs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.storage.lock import read_status, set_status
from jdrl_gui.runs.training import Training

RUN = {"env": "CartPole-v1", "agent": "c51", "steps": 640}


def crashed_run():
    training = Training(prepare(RUN), user_runs() / "overnight")
    training.run(lambda: training.progress.step < 320)
    set_status(training.folder, "running")
    return training.folder


def test_after_a_crash_the_window_offers_to_go_on_and_nothing_is_lost(launch):
    folder, user = crashed_run(), launch()
    assert user.banner == "The run overnight was interrupted after step 320."
    user.click(user.window.banner.accept)
    user.wait(lambda: user.news.startswith("Finished at step 640"))
    assert not user.banner
    assert_array_equal(jdrl_gui.load(folder).law().mean, jdrl_gui.train(**RUN).law().mean)


def test_an_offer_that_is_dismissed_is_not_made_again(launch):
    folder, user = crashed_run(), launch()
    user.click(user.window.banner.dismiss)
    assert read_status(folder) == "stopped"
    assert not launch().banner


def test_a_finished_checkpoint_goes_on_in_a_new_run(launch):
    user = launch("example:cartpole")
    user.press(user.commands.go_on)
    dialog = user.window.findChild(QInputDialog)
    assert dialog.textValue() == "100,000"
    dialog.setTextValue("100,000,000")  # so that it cannot finish first
    dialog.accept()
    user.wait(lambda: "without its run folder. The replay buffer will be refilled" in user.news)
    user.window.activateWindow()
    user.wait(lambda: user.focus.snapshot.step > 50_000)
    user.press(user.commands.stop)
    user.wait(lambda: user.news.startswith("Stopped"))
    assert jdrl_gui.load(recent_runs(1)[0]).step > 50_000


def test_when_the_disk_fills_the_step_reached_can_be_saved_elsewhere(launch, monkeypatch, tmp_path):
    user, write = launch(steps=5000), Path.write_bytes

    def write_unless_full(path, content):
        if path.parent.name == "checkpoints" and len(saved_steps(path.parents[1])) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_unless_full)
    user.press(user.commands.train)
    user.wait(lambda: "No space left on device" in user.banner)
    user.press(user.commands.save)
    user.answer_dialog(tmp_path / "rescued.jdrl")
    user.wait(lambda: user.news.startswith("Saved"))
    assert jdrl_gui.load("rescued.jdrl").step > jdrl_gui.load(recent_runs(1)[0]).step


def test_a_sweep_opens_as_a_comparison(launch, jdrl):
    Path("grid.toml").write_text(
        'env = "windy-gridworld"\nagent = "joint-dvtd"\nsteps = 5000\nseeds = 2\n'
        "env_args.wind = [0.1, 0.5]\nsettings.alpha = [0.05, 0.2]"
    )
    assert jdrl("sweep", "grid.toml", "--out", "sweep", "--workers", 1)[0] == 0
    user = launch("sweep")
    user.wait(lambda: user.focus.comparison)
    assert user.focus.comparison.label == "alpha 0.05"
    labels = [each.label for each in user.focus.comparison.sweep.groups]
    assert (len(labels), "joint DVTD, wind 0.1, alpha 0.2 (2 seeds)" in labels) == (4, True)


def test_refine_trains_a_new_run_on_the_policy_on_screen(launch):
    user = launch("example:cartpole")
    before = user.focus.snapshot
    user.commands.refine.trigger()
    user.wait(lambda: user.focus.snapshot.setup.kind.name == "refine" and user.focus.snapshot.step)
    user.press(user.commands.stop)
    user.wait(lambda: "Saved in" in user.news)
    [folder] = recent_runs(5)
    refined, states = jdrl_gui.load(folder)._snapshot, before.episode.states
    assert_array_equal(refined.episode.states, states)
    assert_array_equal(refined.policy.probabilities(states), before.policy.probabilities(states))
