"""What the manual's commands need in order to run in the tests: files, and smaller budgets."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]

NOT_RUN = {
    r"python3 packaging/bootstrap\.py (run|test)$": "`test` is what runs these tests. It installs "
    "as `run` does, and test_bootstrap.py covers the rest.",
    r"python3 packaging/bootstrap\.py bundle$": "It takes five minutes. check_install.py tests it.",
    r"python packaging/check_install\.py": "The bootstrap's `test` runs it beside these tests.",
    r"(pip install|pipx run build|source \.venv/bin/activate)": "They need a package index or a "
    "shell. check_install.py builds the wheel and installs it.",
    r"python (benchmarks/|-m jdrl_gui\.experiments\.)": "They measure or train for minutes.",
    r"(JDRL_\w+=\d+ )?pytest ": "It runs these same tests, with more cases.",
    r"python docs/generate\.py$": "test_docs.py compares what it writes with the pages.",
    r"python -m jdrl_gui$": "It is `jdrl`. ui/test_opening.py starts it in this way.",
    r"jdrl check-device$": "It needs a GPU. agents/deep/test_devices.py runs it on the CPU.",
    r"(?s).*from ppo_continuous_action": "It needs CleanRL. policies/test_vector_answers.py has "
    "functions that answer in the same way.",
    r"(?s).*SLURMCluster": "It needs a cluster. sweeps/test_sweeps.py uses a local scheduler.",
}
"""A pattern for each command, or `py` block, that is left out, and the reason."""
if sys.platform != "linux":
    NOT_RUN[r"jdrl (trash|desktop)"] = "Only Linux keeps these within the test's own folders."

BUDGETS = {
    r"jdrl train .*(pong-objects|ALE/)": "--steps 32 --set environments=2 --set batch_size=2 "
    "--set backend=torch --set width=8 --processes 0 --env-arg max_episode_steps=20",
    r"jdrl train .*--agent joint-gmm": "--steps 320",
    r"jdrl train .*--agent dvtd": "--steps 2000",
    r"jdrl refine": "--steps 300 --set width=8 --set particles=4",
    r"jdrl improve": "--steps 60000 --env-arg max_episode_steps=50 --processes 0",
    r"jdrl export-policy runs/better": "--episodes 40",
    r"jdrl review .*Lunar": "--episodes 2 --reviewed 1 --effort 0.01 --horizon 8",
    r"jdrl calibrate (?!example:frozenlake)": "--states 1 --rollouts 2",
    r"jdrl (inspect|export) .*Lunar": "--set rollouts=2",
    r"jdrl inspect swing.* --rollouts": "--rollouts 4",
    r"jdrl export swing": "--rollouts 2",
    r"jdrl export runs/bakery": "--rollouts 10",
    r"jdrl check-env ALE/": "--steps 5",
    r"jdrl sweep": "--workers 1",
    r"jdrl trash": "--yes",
    r"jdrl( app|$)": "--screenshot window.png --after 0",
}
"""The flags that are added to a command, by the first pattern that it matches."""


def budget(command: str) -> str:
    return next((flags for pattern, flags in BUDGETS.items() if re.match(pattern, command)), "")


def lander(folder: Path) -> None:
    """An RL Zoo folder, a lone zip, and a folder of checkpoints, all of one tiny PPO."""
    import gymnasium

    from tests.zoo_folders import zoo_folder

    zoo = folder / "logs/ppo/LunarLander-v2_1"
    zoo_folder("LunarLander-v2", make=lambda: gymnasium.make("LunarLander-v3"), folder=zoo)
    shutil.copytree(zoo, folder / "logs/qrdqn/LunarLander-v2_1")
    (folder / "checkpoints").mkdir()
    for name in ("my_ppo", "checkpoints/ppo_50000_steps", "checkpoints/ppo_100000_steps"):
        shutil.copy(zoo / "LunarLander-v2.zip", folder / f"{name}.zip")


def onnx_policy(folder: Path) -> None:
    from tests.policies.test_policies import write_onnx

    write_onnx("logits")
    shutil.move("agent.onnx", folder / "my_policy.onnx")


def sepsis(folder: Path) -> None:
    """Three patients' states and two treatments, and then survival and death."""
    moves = np.random.default_rng(0).dirichlet(np.ones(5), (2, 5))
    moves[:, 3:] = np.eye(5)[3:]
    rewards = np.zeros_like(moves)
    rewards[:, :3, 3] = 1
    np.savez(folder / "sepsis.npz", P=moves, R=rewards, start=[0.5, 0.3, 0.2, 0, 0])
    np.save(folder / "clinicians.npy", np.full((5, 2), 0.5))


def clone(folder: Path) -> None:
    """The files of the repository that the manual's commands name."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "resources/examples").mkdir(parents=True)
    for path in ROOT.glob("resources/examples/*.csv"):
        shutil.copy(path, folder / "resources/examples")


STAND_INS: dict[str, Callable[[Path], None]] = {
    r"LunarLander": lander,
    r"my_policy\.onnx": onnx_policy,
    r"sepsis\.npz": sepsis,
}
"""What makes the reader's own files, for each command that matches the pattern."""
