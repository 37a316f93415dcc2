"""A run that is stopped, killed or starved of disk goes on to the result that it would have had."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.agents.deep.experience.collector import Steps
from jdrl_gui.agents.deep.experience.replay import Replay
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.runs.caveats import warning_of
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.resuming import RESUME_FILE, reopen
from jdrl_gui.runs.states import find_state
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.storage.lock import has_crashed, read_status
from jdrl_gui.runs.training import Training, resume_training

pytestmark = pytest.mark.usefixtures("few_evaluations")

ROOT = Path(__file__).parents[2]
SMALL = {"width": 8, "batch_size": 8, "environments": 2, "averaging_share": 0.7}
WRAPPING = SMALL | {"replay_size": 100, "exploration_hold": 3}
REFINING = {"width": 8, "batch_size": 9, "replay_size": 200, "rollout_steps": 6}
TRACES = {"lambda": 0.5, "lambda_bar": 0.5, "runs": 2}
SHORT_GAMES = {"max_episode_steps": 25}


def case(env, agent, steps, settings=None, **more):
    return {
        "env": env,
        "agent": agent,
        "steps": steps,
        "settings": settings,
        "device": "cpu",
        **more,
    }


CASES = {
    "jipe": case("FrozenLake-v1", "jipe", 60),
    "joint-gmm": case("gusty-cartpole", "joint-gmm", 300, WRAPPING, coupling="same-state"),
    "evaluating": case("windy-gridworld", "joint-gmm", 200, SMALL, policy="uniform"),
    "particles": case("FrozenLake-v1", "joint-particles", 200, SMALL, coupling="first-step"),
    "c51": case("CartPole-v1", "c51", 300, WRAPPING),
    "refine": case("gusty-cartpole", "refine", 600, REFINING, policy="example:cartpole"),
    "refine-pong": case(
        "pong-objects", "refine", 300, REFINING, policy="uniform", env_args=SHORT_GAMES
    ),
    "joint-dvtd": case("windy-gridworld", "joint-dvtd", 5000),
    "td": case("bandit", "td", 5000, {"lambda": 0.5}),
    "dvtd": case("tamar-chain", "dvtd", 5000, TRACES),
    "vtd": case("MountainCar-v0", "vtd", 2000, {"lambda": 0.5, "resolution": 6}),
    "moment-td": case("tamar-chain", "moment-td", 5000, TRACES),
    "linear-c51": case("windy-gridworld", "linear-c51", 5000),
    "diverging": case("tamar-chain", "side-by-side", 20_000, {"alpha_bar": 2, "lambda_bar": 1}),
    "gymnasium": case("tests.own_tasks:PrivateGenerator", "joint-gmm", 100, SMALL),
    "pong": case("pong-objects", "joint-gmm", 160, WRAPPING, env_args=SHORT_GAMES),
    "pixels": case("ALE/Pong-v5", "joint-gmm", 24, SMALL, env_args={"max_episode_steps": 9}),
    "light": case("tests.own_tasks:Spot", "joint-gmm", 100, SMALL | {"convolutions": "light"}),
}
RESUME_ALL = """
import sys, warnings, jdrl_gui, jdrl_gui.runs.training as training
training.CHECKPOINTS, training.EVALUATION_EPISODES = 3, 1
warnings.simplefilter("error", UserWarning)
warnings.filterwarnings("ignore", ".*(diverged|edge atom|a few atoms)")
for run in sys.argv[1:]:
    jdrl_gui.resume(run, trust=True)
"""
HALT_PART_WAY = """
import signal
from jdrl_gui.agents.linear.agents import SideBySide
from jdrl_gui.cli import main
def advance(agent, usual=SideBySide.advance):
    if agent.step == 3300:
        signal.raise_signal(signal.SIGSTOP)
    usual(agent)
SideBySide.advance = advance
main()
"""


def stop_at(step, request, folder="run"):
    training = Training(prepare(request), Path(folder))
    return training.run(lambda: training.progress.step < step)


def assert_same(first, second):
    assert first.step == second.step
    for part in ("arrays", "curves"):
        assert getattr(first, part).keys() == getattr(second, part).keys()
        for name, array in getattr(first, part).items():
            assert_array_equal(getattr(second, part)[name], array, name)
    assert_array_equal(first.episode.actions, second.episode.actions)


def assert_ends_undisturbed(folder, request):
    assert_same(jdrl_gui.load(folder)._snapshot, Training(prepare(request), None).run())


@pytest.fixture(scope="module")
def few_evaluations():
    with pytest.MonkeyPatch.context() as quick:
        quick.setattr("jdrl_gui.runs.training.CHECKPOINTS", 3)
        quick.setattr("jdrl_gui.runs.training.EVALUATION_EPISODES", 1)
        yield


@pytest.fixture(scope="module")
def resumed(tmp_path_factory, few_evaluations):
    """Each case, stopped just past half way and finished by another process."""
    home = tmp_path_factory.mktemp("resumed")
    for name, request in CASES.items():
        assert stop_at(0.53 * request["steps"], request, home / name).step < request["steps"]
    command = [sys.executable, "-c", RESUME_ALL, *(home / name for name in CASES)]
    subprocess.run(command, check=True, cwd=ROOT)
    return home


def test_the_cases_cover_every_agent(resumed):
    assert {request["agent"] for request in CASES.values()} == set(AGENTS)
    assert "diverged" in warning_of(reopen(resumed / "diverging", {}).snapshot)


@pytest.mark.parametrize("name", CASES)
def test_a_run_resumed_in_a_new_process_is_identical_to_one_never_stopped(resumed, name):
    assert_ends_undisturbed(resumed / name, CASES[name])


def test_jipe_extended_is_jipe_run_for_longer(jdrl):
    jdrl_gui.train("FrozenLake-v1", "jipe", steps=30, out="run")
    assert "finished at step 30" in jdrl("resume", "run")[2]
    assert jdrl("resume", "run", "--steps", 60)[0] == 0
    assert_ends_undisturbed("run", CASES["jipe"])


def test_extending_keeps_the_replay_and_the_last_checkpoint():
    before = jdrl_gui.train("CartPole-v1", "c51", steps=320, out="run")
    training = resume_training("run", {"steps": 5000})
    assert (training.note, len(training._agent.replay)) == ("", 320)
    training.run(lambda: False)
    assert_array_equal(jdrl_gui.load("run").law().mean, before.law().mean)


@pytest.mark.parametrize("capacity", [6, 10, 40])
def test_a_replay_of_another_size_takes_the_newest_steps_in_order(capacity):
    old, new = Replay(10, 2, 0.5, 2), Replay(capacity, 2, 0.5, 2)
    for time_step in range(13):
        now, no = np.full((2, 1), float(time_step)), np.zeros((2, 1), bool)
        old.add(Steps(now, 0 * no, now, no, now + 1, 0 * no, no[:, 0], ~no[:, 0]))
    new.load_state_dict(old.state_dict())
    batch = new.batch(np.arange(len(new)))
    seen = batch.observations.ravel()
    assert sorted(set(seen)) == list(range(13 - min(capacity, 10) // 2, 13))
    assert_array_equal(batch.returns.ravel(), np.where(seen < 12, seen + 0.5 * (seen + 1), 12))


def test_a_lone_checkpoint_says_so_and_refills_before_it_learns(jdrl):
    request = case("CartPole-v1", "joint-gmm", 400, SMALL | {"warm_up_share": 0.1})
    stop_at(200, request)
    jdrl_gui.load("run").save("mailed.jdrl")
    code, _, errors = jdrl("resume", "mailed.jdrl", "--until", 220)
    assert code == 0
    assert "without its run folder. The replay buffer will be refilled" in errors
    mean = jdrl_gui.load("run").law("@0").mean
    assert jdrl("resume", "mailed-resumed", "--until", 240)[0] == 0
    state = jdrl_gui.load("run")._snapshot.episode.states[0]
    assert_array_equal(jdrl_gui.load("mailed-resumed").law(state).mean, mean)
    assert (jdrl_gui.resume("mailed-resumed").law(state).mean != mean).all()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"junk")])
def test_without_its_working_state_a_quick_agent_repeats_its_steps(damage):
    stop_at(2000, CASES["dvtd"])
    damage(Path("run", RESUME_FILE))
    with pytest.warns(UserWarning, match=f"{RESUME_FILE}.* first 2,000 steps will be repeated"):
        jdrl_gui.resume("run")
    assert_ends_undisturbed("run", CASES["dvtd"])


def test_a_task_that_does_not_replay_begins_new_episodes():
    stop_at(20, case("tests.own_tasks:Drifting", "c51", 40, SMALL))
    with pytest.warns(UserWarning, match="did not replay"):
        assert resume_training("run", {}).run().step == 40


def test_what_shapes_the_result_cannot_change(jdrl):
    stop_at(2000, CASES["dvtd"])
    for change in ("seed=1", "kappa=0.5", "features=rbf"):
        code, _, errors = jdrl("resume", "run", "--set", change)
        assert (code, "cannot change when a run is resumed" in errors) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_loses_nothing_and_two_writers_cannot_share_a_run(jdrl, name):
    flags = "--env tamar-chain --agent td --steps 30000 --set autosave=0.1"
    command = [sys.executable, "-c", HALT_PART_WAY, "train", *flags.split(), "--out", "run"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        assert len(saved_steps(Path("run"))) >= 3
        refusal, crashed = jdrl("resume", "run"), has_crashed(Path("run"))
        process.send_signal(getattr(signal, name))
        process.send_signal(signal.SIGCONT)
    assert (refusal[0], "being written by another" in refusal[2], crashed) == (2, True, False)
    assert process.returncode == (-9 if name == "SIGKILL" else 130)
    assert has_crashed(Path("run")) == (name == "SIGKILL")
    assert jdrl("resume", "run")[0] == 0
    assert read_status(Path("run")) == "finished"
    whole = Training(prepare(case("tamar-chain", "td", 30_000)), None).run()
    assert_array_equal(jdrl_gui.load("run").law().mean, whole.law(find_state(whole, None)).mean)


def test_a_crash_between_any_two_writes_leaves_a_run_that_goes_on(monkeypatch):
    request, rename, images = case("bandit", "jipe", 4), Path.replace, []

    def photograph(partial, path):
        images.append(shutil.copytree("run", f"image-{len(images)}"))
        rename(partial, path)

    with monkeypatch.context() as watched:
        watched.setattr(Path, "replace", photograph)
        Training(prepare(request), Path("run")).run()
    assert len(images) > 10
    Training(prepare(request), Path(images[0])).run()  # nothing had been saved, so it starts again
    for image in images:
        resume_training(image, {}).run()
        assert_ends_undisturbed(image, request)
        assert {"settings.toml", "metrics.csv"} <= {path.name for path in Path(image).iterdir()}
        assert not list(Path(image).rglob("*.partial"))


@pytest.mark.parametrize(
    ("number", "cause"), [(errno.ENOSPC, "No space left"), (errno.EROFS, "Read-only file system")]
)
def test_a_disk_that_fails_is_explained_and_the_run_goes_on_later(monkeypatch, number, cause):
    def fail(_):
        raise OSError(number, cause)

    training = Training(prepare(CASES["c51"]), Path("run"))

    def keep_going():
        if training.progress.step == 150:
            broken.setattr("os.fsync", fail)
        return True

    message = f"Cannot write .*{cause}.*last good checkpoint"
    with monkeypatch.context() as broken, pytest.raises(JdrlError, match=message):
        training.run(keep_going)
    assert jdrl_gui.load("run").step == 100
    resume_training("run", {}).run()
    assert_ends_undisturbed("run", CASES["c51"])
