"""Train, point, save, quit, reopen, point, export."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pypdf
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.runs.folders import recent_runs
from tests.ui.user import ENDLESS


def test_the_whole_story(launch, tmp_path):
    user = launch(**ENDLESS)
    user.wait_for_truth()
    assert user.views.joint.caption.note.endswith("correlation is 0.866.")
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.step > 500)
    assert user.views.frame.isVisible()

    following = [user.views.joint, user.views.marginals, user.views.frame]
    before = [user.pixels(card) for card in following]
    user.hover(user.views.map, (0.15, 1.5))
    assert_allclose(user.focus.state, [0, 0, 0.15, 1.5], atol=0.06)
    assert all(user.pixels(card) != old for card, old in zip(following, before, strict=True))
    user.pin(user.views.map, (-0.1, 1.0))
    user.move(user.window.sidebar)
    pinned, step = user.focus.state, user.focus.snapshot.step
    user.wait(lambda: user.focus.snapshot.step > step)
    assert_array_equal(user.focus.state, pinned)

    user.press(user.commands.save)
    user.answer_dialog(tmp_path / "mine")
    user.wait(lambda: user.news.startswith("Saved"))
    trainer = user.window.session.trainer
    assert trainer.isRunning()
    user.window.close()
    user.wait(lambda: trainer.isFinished() and not user.window.isVisible())
    saved = jdrl_gui.load("mine.jdrl")
    assert step < saved.step <= jdrl_gui.load(recent_runs(1)[0]).step

    user = launch()
    user.press(user.commands.open)
    user.answer_dialog(tmp_path / "mine.jdrl")
    user.wait(lambda: user.focus.snapshot.step == saved.step)
    user.pin(user.views.episode, (4, np.mean(user.views.episode.plot.body.y.limits)))
    assert user.focus.episode_index is not None
    correlation = saved.law(f"@{user.focus.episode_index}").correlation[0, 1]
    user.press(user.commands.export)
    user.click(user.export_dialog().save)
    user.answer_dialog(tmp_path / "figure")
    user.wait(lambda: user.news.startswith("Exported"))
    text = pypdf.PdfReader("figure.pdf").pages[0].extract_text()
    assert f"{abs(correlation):.3f}" in text
    angle = f"pole angle = {user.focus.state[2]:.3g} rad".replace("-", "−")
    assert angle in " ".join(text.split())
    assert not user.banner


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        with os.fdopen(read) as announced:
            yield f":{announced.readline().strip()}"
        server.terminate()


def test_the_whole_story_in_a_real_window(display, request):
    """The same test, in another process, with the X server moving and clicking the pointer."""
    environment = os.environ | {"DISPLAY": display, "JDRL_TEST_PLATFORM": "xcb"}
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_the_whole_story"]
    story = subprocess.run(
        command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True
    )
    assert "1 passed" in story.stdout, story.stdout + story.stderr
