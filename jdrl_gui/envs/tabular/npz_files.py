"""A user's MDP as numpy arrays. docs/reference/mdp-files.md specifies the file."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from jdrl_gui.base.archives import LARGEST_UNPACKED, are_finite, npz_bytes, read_npz
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.csv_files import LARGEST_REWARD, MdpOptions, size_fault
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

_KEYS = ("P", "R", "outcomes", "start", "states", "actions")
_SUM_TOLERANCE = 1e-5  # which float32 meets


# The form prepares its settings after every edit, and a large file takes seconds.
@lru_cache(maxsize=1)
def compacted(path: Path, version: object) -> bytes:
    """What a checkpoint carries: the arrays, compressed. `version` keys the cache."""
    return npz_bytes(read_npz(str(path), read_bytes(path, LARGEST_UNPACKED), _KEYS))


@lru_cache(maxsize=1)
def read_mdp(name: str, content: bytes, options: MdpOptions) -> FiniteSimulator:
    arrays = read_npz(name, content, _KEYS)
    try:
        entries = _listed(arrays) if "outcomes" in arrays else _entries(arrays)
        states, actions = entries.shape[:2]
        if np.abs(entries[..., 2]).max() > LARGEST_REWARD:
            raise ValueError(f"a reward is beyond the limit, ±{LARGEST_REWARD:g}")
        env = FiniteSimulator(
            entries,
            _names(arrays, "actions", actions),
            _start(arrays, entries),
            time_limit=options.time_limit,
            state_names=_names(arrays, "states", states),
        )
    except ValueError as error:
        raise JdrlError(f"{name}: {error}.") from None
    if env.draw_count and actions > 1 and "P" in arrays:
        env.assumed_luck = (
            "jdrl couples the actions by common random numbers, matching their outcomes in the "
            "order of the table's states."
        )
    return env


def outcomes_npz(env: FiniteSimulator) -> bytes:
    """What `read_mdp` reads back as the same table, with its outcomes in the same order."""
    table = env.table
    outcomes = np.stack([table.probability, table.next_state, table.reward, table.terminal], -1)
    outcomes[~table.available | table.terminal_states[:, None]] = 0
    names = {"states": np.array(env.space.names), "actions": np.array(env.actions)}
    return npz_bytes({"outcomes": outcomes, "start": table.start_probability} | names)


def _listed(arrays: Arrays) -> Array:
    entries = _numbers(arrays, "outcomes").astype(float)
    if arrays.keys() & {"P", "R"} or entries.ndim != 4 or entries.shape[3] != len(Entry._fields):
        raise ValueError("'outcomes' must be [states, actions, outcomes, 4], with no P or R")
    if fault := size_fault(*entries.shape[:3]):
        raise ValueError(fault)
    probabilities, after = entries[..., 0], entries[..., 1]
    listed = probabilities[probabilities.any(-1)]
    if not (
        len(listed) and _are_probabilities(listed) and np.isin(after, range(len(entries))).all()
    ):
        raise ValueError("an action's 'outcomes' must sum to probability 1, and lead to states")
    return entries


def _numbers(arrays: Arrays, key: str) -> Array:
    if key not in arrays:
        raise ValueError(f"it has no array '{key}'. Save it with np.savez(path, P=P, R=R)")
    if not are_finite(arrays[key]):
        raise ValueError(f"'{key}' must hold finite numbers")
    return arrays[key]


@np.errstate(over="ignore")  # such a sum is refused
def _entries(arrays: Arrays) -> Array:
    probabilities, rewards = _numbers(arrays, "P"), _numbers(arrays, "R")
    shape = probabilities.shape
    if len(shape) != 3 or shape[1] != shape[2] or 0 in shape:
        turned = len(shape) == 3 and shape[0] == shape[2]
        hint = ". Save P.transpose(1, 0, 2) instead" if turned else ""
        raise ValueError(f"P has the shape {shape}, and must be [actions, states, states]{hint}")
    actions, states, _ = shape
    counts = np.count_nonzero(probabilities, axis=-1)
    if fault := size_fault(states, actions, counts.max()):
        raise ValueError(fault)
    if rewards.shape == (states, actions):
        rewards = np.broadcast_to(rewards.T[..., None], shape)
    elif rewards.shape != shape:
        raise ValueError(
            f"R has the shape {rewards.shape}, and must have the shape {(states, actions)} or the "
            "shape of P"
        )
    totals = probabilities.sum(-1, dtype=float)
    wrong = (probabilities.min(-1) < 0) | (totals > 0) & (np.abs(totals - 1) > _SUM_TOLERANCE)
    for action, state in np.argwhere(wrong)[:1].tolist():
        raise ValueError(
            f"P[{action}, {state}] sums to {totals[action, state]:.7g}, and its smallest entry is "
            f"{probabilities[action, state].min():.7g}. A row must be probabilities that sum to 1, "
            "or all 0 if the state lacks that action"
        )
    action, state, after = listed = np.nonzero(probabilities)
    paid = rewards[listed].astype(float)
    place = np.arange(len(after)) - (counts.cumsum() - counts.ravel()).repeat(counts.ravel())
    entries = np.zeros((states, actions, max(counts.max(), 1), 4))
    entries[state, action, place, :3] = np.column_stack([probabilities[listed], after, paid])
    absorbing = np.bincount(state, (after != state) | (paid != 0), states) == 0
    if absorbing.all():
        raise ValueError("every state only leads back to itself, with no reward")
    entries[absorbing] = 0
    return entries


def _start(arrays: Arrays, entries: Array) -> Array:
    live = np.asarray(entries[..., 0].any(axis=(1, 2)))
    if "start" not in arrays:
        return np.asarray(np.arange(len(live)) == live.argmax(), dtype=float)
    start = _numbers(arrays, "start").astype(float)
    if start.shape != live.shape or not _are_probabilities(start):
        raise ValueError(f"'start' must be {len(live)} probabilities that sum to 1")
    return np.asarray(start / start.sum())


def _are_probabilities(rows: Array) -> bool:
    bounded = 0 <= rows.min() <= rows.max() < 2
    return bool(bounded and np.abs(rows.sum(-1) - 1).max() <= _SUM_TOLERANCE)


def _names(arrays: Arrays, key: str, count: int) -> list[str]:
    given = arrays.get(key, np.arange(count))
    if given.size == count and given.dtype.kind in "USfiub":
        text = np.char.decode(given, "utf-8") if given.dtype.kind == "S" else given.astype(str)
        names = [each.strip() for each in text.ravel().tolist()]
        if len(set(names) - {""}) == count:
            return names
    raise ValueError(f"'{key}' must be {count} different names")
