import csv
import itertools
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from ale_py import ALEInterface, roms
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.agents.deep.experience.collector import Steps
from jdrl_gui.agents.deep.experience.replay import Replay, replay_bytes
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.envs.atari.console import SmallConsole, frame_actions
from jdrl_gui.envs.atari.simulator import PONG_TWINS
from jdrl_gui.envs.playing import Rules, Stop
from jdrl_gui.envs.stateful.branching import BranchingCheck
from jdrl_gui.envs.stateful.pixels import shrink
from jdrl_gui.envs.stepping import SteppedPlayer
from jdrl_gui.reproduce.pong import rally
from jdrl_gui.runs.preparing import prepare


def simulator_of(env):
    return prepare({"env": env, "agent": "joint-gmm"}).simulator


@pytest.mark.parametrize("game", ["Pong", "Breakout"])
def test_a_branch_at_each_of_2000_steps_leaves_ram_and_screens_identical(game):
    """The reference is a bare emulator that is never saved or restored."""
    task, rng = simulator_of(f"ALE/{game}-v5"), np.random.default_rng(0)
    console, ale = task.stateful_env(), ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(roms.get_rom_path(game.lower()))
    ale.reset_game()
    buttons, held, points = ale.getMinimalActionSet(), 0, 0
    console.reset(0)
    for _ in range(4):
        ale.act(buttons[0])
    for _ in range(2000):
        saved = console.save()
        console.step(rng.integers(len(buttons)), rng.random(4))
        console.restore(saved)
        action, draws, reward = rng.integers(len(buttons)), rng.random(4), 0
        for draw in draws:
            held = held if draw < 0.25 else action
            reward += ale.act(buttons[held])
        result = console.step(action, draws)
        assert result.reward == reward
        assert np.array_equal(console.ale.getRAM(), ale.getRAM())
        assert np.array_equal(console.ale.getScreen(), ale.getScreen())
        points += abs(reward)
        if result.terminated:
            ale.reset_game()
            console.ale.reset_game()
            console.step(0, np.ones(4))
            held = 0
            for _ in range(4):
                ale.act(buttons[0])
    assert points > 5
    assert_array_equal(task.stateful_env().screen(console.save()), ale.getScreenRGB())


def test_a_frame_repeats_the_frame_before_it():
    assert frame_actions(2, 5, np.array([0.1, 0.2, 0.9, 0.1]), 0.25) == (2, 2, 5, 5)


def test_check_env_catches_ales_own_sticky_actions(jdrl):
    assert jdrl("check-env", "ALE/Qbert-v5", "--steps", 10)[0] == 0  # its first state is delicate
    code, _, errors = jdrl(
        *["check-env", "ALE/Pong-v5", "--steps", "100", "--env-arg", "native_sticky=true"]
    )
    assert code == 2
    assert "At step " in errors


def test_a_check_that_is_often_cancelled_loads_each_console_once_and_ends_the_same(monkeypatch):
    asked = {"env": "ALE/Pong-v5", "agent": "c51", "env_args": {"native_sticky": True}}
    task, loads = prepare(asked).simulator, []
    unbroken, load = BranchingCheck(task, 100).verdict(), task.stateful_env
    monkeypatch.setattr(task, "stateful_env", lambda: loads.append(0) or load())
    check, verdicts, wanted = BranchingCheck(task, 100), [], itertools.cycle([1, 1, 1, 1, 0])
    for _ in range(40):
        with suppress(Cancelled), watched(wanted.__next__):
            verdicts.append(check.verdict())
    assert unbroken.fault
    assert set(verdicts) == {unbroken}
    assert len(verdicts) < 20
    assert len(loads) == 4


def test_ales_own_sticky_actions_follow_the_games_seed():
    """Seeds 0 and 27 give the same opening, and the reference is a bare emulator."""
    console, ale, paths = SmallConsole("pong", 0.25, native=True), ALEInterface(), []
    for seed in (0, 27, 0):
        ale.setInt("random_seed", seed)
        ale.loadROM(roms.get_rom_path("pong"))
        ale.reset_game()
        for _ in range(4):
            ale.act(console.buttons[0])
        console.reset(seed)
        paths.append([])
        for action in [2, 3] * 30:
            console.step(action, np.ones(4))
            for _ in range(4):
                ale.act(console.buttons[action])
            assert_array_equal(console.ale.getRAM(), ale.getRAM())
            paths[-1].append(ale.getRAM()[51])
    assert paths[0] == paths[2] != paths[1]


def test_a_folder_of_roms_is_used_in_silence_and_its_faults_are_named(monkeypatch, capfd):
    shutil.copy(roms.get_rom_path("pong"), "pong.bin")
    shutil.copy("pong.bin", "qbert.bin")
    monkeypatch.setenv("ALE_ROMS_DIR", ".")
    assert len(simulator_of("ALE/Pong-v5").actions) == 6
    assert capfd.readouterr().out == ""
    with pytest.raises(JdrlError, match=r"no ROM at breakout\.bin.*ALE_ROMS_DIR"):
        simulator_of("ALE/Breakout-v5")
    with pytest.raises(JdrlError, match=r"cannot play qbert\.bin as qbert"):
        simulator_of("ALE/Qbert-v5")


def test_drawing_loads_no_game_while_every_console_is_in_use(monkeypatch):
    task = simulator_of("ALE/Pong-v5")
    state = task.start(1, np.random.default_rng(0))[0]
    task.instances.idle.clear()
    monkeypatch.setattr(task, "stateful_env", None)
    [picture] = task.presentation.draw(state, None).items
    assert len(np.unique(picture.pixels.reshape(-1, 4), axis=0)) > 2


def test_branches_stepped_together_match_those_stepped_alone():
    task, rng = simulator_of("ALE/Pong-v5"), np.random.default_rng(0)
    states = task.start(1, rng).repeat(4, axis=0)
    for _ in range(25):
        actions, draws = rng.integers(3, size=4), rng.random((4, 4))
        alone = [task.after(*each) for each in zip(states[:, 0], actions, draws, strict=True)]
        states = task.step(states, actions, draws).states
        assert states[:, 0].tolist() == alone


def test_returns_are_clipped_and_scores_are_not():
    task, rng = simulator_of("ALE/MsPacman-v5"), np.random.default_rng(0)
    state = task.first(0)
    while not (after := task.after(state, 3, np.ones(4))).result.reward:
        state = after
    assert after.result.reward == 10
    for clipped, expected in ((True, 1), (False, 10)):
        player = SteppedPlayer(task, Rules([task.uniform_policy], per_action=True, clipped=clipped))
        assert player.play(np.array([[state]]), rng, Stop(1)).returns[0, 3] == expected


def test_shrinking_averages_over_areas():
    image = np.random.default_rng(0).integers(256, size=(210, 160), dtype=np.uint8)
    expected = image.repeat(2, 0).repeat(21, 1).reshape(84, 5, 84, 40).mean((1, 3))
    assert_allclose(shrink(image), expected, atol=0.51)


def test_the_replay_keeps_each_frame_once_and_returns_the_stacks_it_was_given():
    """Episodes of 7 steps go round a ring of 20 several times. Each frame holds its own number."""
    replay, given = Replay(20, 1, 1.0, n_step=3, frames=8), []

    def stack(episode, time):
        numbers = [10 * episode + max(time - age, 0) for age in (3, 2, 1, 0)]
        return np.tile(np.array(numbers, np.uint8)[:, None, None], (1, 2, 1, 3, 3))

    for step in range(90):
        episode, time = divmod(step, 7)
        both = np.zeros((1, 2), np.int64)
        follows = np.array([time > 0])
        seen, after = stack(episode, time), stack(episode, time + 1)
        replay.add(Steps(seen, both, both + 1.0, both > 0, after, both, ~follows, follows))
        given = [*given[-19:], (step, episode, time)]
        batch = replay.batch(np.array([each[0] % 20 for each in given]))
        for row, (then, episode, time) in enumerate(given):
            length = min(3, 7 - time, step - then + 1)
            assert np.array_equal(batch.observations[row], stack(episode, time)[0])
            assert np.array_equal(batch.next_observations[row], stack(episode, time + length)[0])
        needed = {n for _, e, t in given for later in (0, 1) for n in stack(e, t + later).flat}
        assert len(replay.frames) == len(needed)


def test_the_replays_memory_is_estimated_before_a_run_starts(jdrl, monkeypatch):
    assert 100_000 * 2 * 84 * 84 < replay_bytes(simulator_of("ALE/Pong-v5").space, 100_000, 2) < 2e9
    scarce = psutil.virtual_memory()._replace(available=5e8)
    monkeypatch.setattr("psutil.virtual_memory", lambda: scarce)
    code, _, errors = jdrl("train", "--env", "ALE/Pong-v5", "--agent", "c51", "--out", "run")
    assert code == 2
    assert "0.7 GB, and 0.5 GB of memory is free" in errors
    assert not Path("run").exists()


def test_a_short_run_from_pixels_saves_reopens_and_resumes(jdrl, monkeypatch):
    monkeypatch.setattr("jdrl_gui.envs.stateful.branching.SHORT_STEPS", 10)
    small = "--set width=16 --set batch_size=4 --set environments=2 --env-arg max_episode_steps=12"
    run = f"train --env ALE/Pong-v5 --agent joint-gmm --steps 8 --out run {small}"
    assert jdrl(*run.split())[0] == 0
    before = jdrl_gui.load("run")
    assert jdrl("resume", "run", "--steps", 16)[0] == 0
    after = jdrl_gui.load("run")
    assert (before.step, after.step) == (8, 16)
    assert_array_equal(after.curves["step"][: len(before.curves["step"])], before.curves["step"])
    old, new = (each._snapshot.arrays["conv0.weight"] for each in (before, after))
    assert 0 < np.abs(new - old).max() < 1e-3
    assert after.law("@12").covariance.shape == (6, 6)


def test_a_small_screen_is_dark_but_for_the_paddles_and_the_ball():
    console = SmallConsole("pong", 0.0)
    console.reset(0)
    for _ in range(25):
        newest = console.step(0, np.ones(4)).observation[-1]
    ball_x, ball_y = console.ale.getRAM()[[49, 54]].astype(int)
    rows, columns = np.nonzero(newest)
    between = (columns > 5) & (columns < 34)
    # RAM places the ball 49 pixels too far right and 14 too low. The picture starts at row 34.
    assert columns[between].mean() == pytest.approx((ball_x - 49) / 4, abs=1.5)
    assert rows[between].mean() == pytest.approx((ball_y - 14 - 34) / 4, abs=1.5)
    assert set(columns[~between]) == {4, 35}


@pytest.fixture(scope="module")
def pixels():
    return jdrl_gui.load("example:pong-pixels")


@pytest.mark.parametrize(("example", "score"), [("pong", 15), ("pixels", 12)])
def test_the_example_wins_and_knows_that_fire_hardly_matters(example, score, request):
    snapshot = request.getfixturevalue(example)._snapshot
    replayed = [each.result.reward for each in snapshot.episode.states[1:, 0]]
    assert_array_equal(replayed, snapshot.episode.rewards)
    assert sum(replayed) >= score
    correlation = snapshot.model.laws(snapshot.episode.states[:-1]).correlation
    assert min(correlation[:, a, b].mean() for a, b in PONG_TWINS) > 0.9


def test_figure_4_sets_rollouts_beside_what_was_learned(pixels, tmp_path, monkeypatch):
    monkeypatch.setattr("jdrl_gui.reproduce.pong.open_snapshot", lambda _: pixels._snapshot)
    rally(rollouts=3).write(tmp_path / "figure")
    rows = list(csv.DictReader((tmp_path / "figure.csv").read_text().splitlines()))
    steps = {row["state"]: int(row["step"]) for row in rows}
    assert len(rows) == 45
    assert steps["noncritical"] < steps["critical"] < steps["post-critical"]
    assert float(rows[0]["sampled"]) > 0.99  # NOOP and FIRE, far from the paddle


def test_other_tasks_load_neither_the_emulator_nor_torch():
    code = (
        "import sys, jdrl_gui; jdrl_gui.load('example:windy-gridworld');"
        "assert not {'ale_py', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
