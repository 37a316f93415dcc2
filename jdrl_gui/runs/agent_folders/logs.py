"""What an agent scored while it was trained: `EvalCallback`'s log, and `Monitor`'s."""

import csv
from pathlib import Path

import numpy as np

from jdrl_gui.base.archives import are_finite, read_npz, readable
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.files import read_bytes
from jdrl_gui.base.numbers import number
from jdrl_gui.runs.origins import Logged

_LARGEST_LOG = 64 << 20
_NEARBY, _EPISODES_AT_ONCE = 3, 20
_ARRAYS = "timesteps", "results", "ep_lengths", "successes"


def evaluations_near(folder: Path, step: int) -> Logged | None:
    """None unless it was evaluated at about that step."""
    if not (file := folder / "evaluations.npz").exists():
        return None
    found = read_npz(str(file), read_bytes(file, _LARGEST_LOG), _ARRAYS)
    with readable(str(file), "a log of evaluations"):
        steps, returns = found["timesteps"], found["results"]
        if not (are_finite(steps) and are_finite(returns) and steps.shape == returns.shape[:1]):
            raise ValueError("it does not hold finite returns for each of its steps")
        if not returns.size:
            return None
        distances = np.abs(steps - step)
        if distances.min() > np.diff(steps, prepend=0).max():
            return None
        means = returns.reshape(len(steps), -1).mean(1)
    log, best = _logged(file, means, np.argsort(distances, kind="stable")), means.argmax()
    log = log.model_copy(update={"is_of_the_model": bool(distances.min() == 0)})
    if steps[best] > step or max(log.means) >= means[best] - log.span / 2:
        return log
    decline = (
        "scores far below the best of its training log, as it got worse in training: "
        f"{file.name} records {number(means[best], 3)} at step {int(steps[best]):,}, and "
        f"{number(log.means[0], 3)} at step {int(steps[distances.argmin()]):,}."
    )
    return log.model_copy(update={"decline": decline})


def last_episodes(folder: Path) -> Logged | None:
    """Those that were played at the end of training, exploration included."""
    if not (file := min(folder.glob("*monitor.csv"), default=None)):
        return None
    with readable(str(file), "a Monitor's log"):
        lines = read_bytes(file, _LARGEST_LOG).decode("utf-8-sig").splitlines()
        rows = csv.DictReader((x for x in lines if not x.startswith("#")), skipinitialspace=True)
        if rows.fieldnames and not {"r", "l"} <= set(rows.fieldnames):
            raise ValueError("it lacks the columns r and l, with commas between them")
        # A row that has no length was cut short, as the log was being written.
        returns = np.array([float(row["r"]) for row in rows if row["l"]])
        if not are_finite(returns):
            raise ValueError("it holds returns that are not finite")
    if not (count := len(returns) // _EPISODES_AT_ONCE):
        return None
    means = returns[-count * _EPISODES_AT_ONCE :].reshape(count, -1).mean(1)
    return _logged(file, means, np.arange(count)[::-1])


def _logged(file: Path, means: Array, nearest_first: Array) -> Logged:
    nearby = means[nearest_first[:_NEARBY]].tolist()
    return Logged(file=file.name, means=nearby, span=float(np.ptp(means)))
