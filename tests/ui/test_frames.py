"""The window never waits for a Gymnasium environment to draw."""

import threading

import gymnasium
import pytest
from numpy.testing import assert_array_equal

from jdrl_gui.base.scene import Picture
from jdrl_gui.envs.gym.renderer import Renderer
from jdrl_gui.ui.state.cursor import episode_step


def pictures(card):
    return [x.pixels[..., :3] for x in card.plot.body.items if isinstance(x, Picture)]


def plain_frame(episode, step):
    env = gymnasium.make("MountainCarContinuous-v0", render_mode="rgb_array")
    route = episode.states[step, 0].trajectory
    env.reset(seed=route.seed)
    for each in route.steps():
        env.step(each.action.astype("float32"))
    return env.render()


@pytest.fixture
def may_draw(monkeypatch):
    allowed, usual = threading.Event(), Renderer._render

    def render(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        assert allowed.wait(60)
        return usual(*arguments)

    monkeypatch.setattr(Renderer, "_render", render)
    yield allowed
    allowed.set()


def test_frames_are_drawn_in_the_background_and_kept(launch, may_draw):
    limited = {"env_args": {"max_episode_steps": 30}, "settings": {"rollouts": 8}}
    user = launch(env="MountainCarContinuous-v0", agent="monte-carlo", policy="uniform", **limited)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.is_evaluation)
    pointer, card, episode = user.window.pointer, user.views.frame, user.focus.snapshot.episode

    def go_to(step):
        pointer.cursor.pin(episode_step(user.focus.snapshot, step))
        user.settle()

    go_to(0)
    assert [each.text for each in card.plot.body.items] == ["Drawing…"]
    may_draw.set()
    user.wait(lambda: pictures(card))
    assert_array_equal(pictures(card), [plain_frame(episode, 0)])

    may_draw.clear()
    go_to(29)
    assert len(card.plot.body.items) == 2  # the last frame, greyed out
    may_draw.set()
    user.wait(lambda: len(card.plot.body.items) == 1)
    assert_array_equal(pictures(card), [plain_frame(episode, 29)])

    may_draw.clear()
    go_to(0)
    assert_array_equal(pictures(card), [plain_frame(episode, 0)])
    may_draw.set()

    user.turn_to("decide")
    user.wait_for_truth()
    user.wait(lambda: pointer.explainer.episodes and not pointer.answers.busy)
    pointer.explainer.go_to(20)
    user.wait(lambda: not pointer.pending and not pointer.answers.busy)
    expected = [plain_frame(each, 20) for each in pointer.explainer.episodes.episodes]
    assert_array_equal(pictures(user.views.pair.episodes), expected)
