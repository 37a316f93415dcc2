"""Converts checkpoints and runs of formats 1 and 2 as they are opened.

No other module knows those formats. Their settings, files and arrays become current ones that mean
what they meant when the run was made. Where a user's file would mean something else today, the
converted file carries a caveat, which every result shows.
"""

import json
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePath
from typing import Any

import numpy as np
import safetensors.numpy

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.state_dict import as_arrays
from jdrl_gui.agents.tabular.jipe import MomentTable, exact_moments
from jdrl_gui.base.archives import zip_bytes, zip_members
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.header import Column, find_header
from jdrl_gui.base.sheets.layout import Layout
from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.sheets.sheet import Sheet
from jdrl_gui.envs.atari.options import atari_options
from jdrl_gui.envs.episodes import LONGEST_WATCHED
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import find_name
from jdrl_gui.envs.stateful_env import as_states
from jdrl_gui.envs.tabular import csv_columns, csv_files
from jdrl_gui.envs.tabular.npz_files import outcomes_npz
from jdrl_gui.envs.tabular.policy_sheets import policy_csv, read_policy
from jdrl_gui.envs.tabular.probabilities import probability
from jdrl_gui.envs.tabular.simulator import FALLBACK_LIMIT
from jdrl_gui.laws.law import ZERO_STD, without_rounding_noise
from jdrl_gui.policies.onnx_outputs import ACTION_VALUES
from jdrl_gui.policies.outputs import are_probabilities
from jdrl_gui.policies.sb3_agents import env_settings
from jdrl_gui.policies.sb3_spaces import WHOLE, Part, Spaces, parts_of
from jdrl_gui.runs.inputs import CAVEAT, Inputs
from jdrl_gui.runs.outside_agents import trained_spaces
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.setup import Setup, env_kind
from jdrl_gui.runs.storage.container import FORMAT_VERSION

_SAMPLING = ("monte-carlo", "versus")
_OLD_ENV_ARGS = {"actions_from_zero": False, "preprocessing": "jdrl"}
_LARGE_MEAN = 1e4
_MOST_ROUNDING = 0.021
_FOLDS: dict[int, list[csv_files.Fold]] = {1: [str.casefold, str], 2: [loosely, str.casefold, str]}


def current_settings(
    version: int, settings: RunSettings, arrays: Arrays, as_policy: bool
) -> RunSettings:
    """A checkpoint's settings. `as_policy` says that it is opened as another run's policy."""
    if version == FORMAT_VERSION:
        return settings
    values = settings.model_dump()
    env_args = values["env_args"]
    if "moments" in settings.settings:  # moment TD had no other way
        values["settings"]["raw_moments"] = True
    if settings.agent == "joint-gmm":  # nor had its components
        values["settings"]["covariance"] = "shared"
    if "episode/observations" in arrays:  # it was played through Gymnasium
        env_args.setdefault("use_table", False)
        if atari_options(settings.env):
            values["env"] = f"ale_py:{settings.env}"
    if "use_table" in env_args and settings.agent not in _SAMPLING:
        env_args["apply_action_mask"] = True
    if f"inputs/{settings.env}" in arrays and env_args.get("time_limit") == FALLBACK_LIMIT:
        env_args["time_limit"] = None  # the fallback was written as though the user had given it
    if as_policy:  # every policy was planned for no time limit
        values["horizon"] = "unlimited"
    return RunSettings.checked(values)


def current_setup(
    version: int,
    settings: RunSettings,
    inputs: Inputs,
    prepare: Callable[[Mapping[str, Any], Inputs], Setup],
) -> Setup:
    """`prepare` on what `current_settings` gave, once the files in `inputs` are converted.

    This builds the environment, so whatever the settings name must have been trusted.
    """
    request, files = settings.model_dump(), inputs.stored
    if version == FORMAT_VERSION:
        return prepare(request, inputs)
    if settings.env in files and not settings.env.lower().endswith(".npz"):
        request["env"] = _convert_mdp(settings.env, files, version)
    kind = env_kind(request["env"], inputs)
    env = cache(lambda: kind.build(kind.options.checked(request["env_args"])))
    for name in dict.fromkeys([settings.policy, *settings.settings.get("rivals", ())]):
        suffix, today = PurePath(name).suffix.lower(), ""
        if name not in files:
            known = _OLD_ENV_ARGS.keys() & kind.options.fields().keys()
            spaces = trained_spaces(name, inputs) if known else None
            for key in known & env_settings(spaces).keys() if spaces else ():
                request["env_args"][key] = _OLD_ENV_ARGS[key]
                today = "the environment would be as in its training."
        elif suffix == ".zip":
            files[name], today = _current_zip(files[name], env())
        elif suffix == ".onnx":
            files[name], today = _current_onnx(name, files[name], env())
        elif suffix != ".npy" and files[name][8:10] != b'{"':  # a checkpoint converts itself
            _convert_policy_table(name, files, version, env())
        if today:
            files[name + CAVEAT] = _caveat(
                name,
                "is played as it was by the older version of jdrl that made this run. In this "
                f"version, {today} Start a new run with the agent itself to see that.",
            )
    if settings.agent in _SAMPLING:
        with suppress(JdrlError):  # its policy may not be possible within the time limit
            return prepare(request, inputs)
        request["horizon"] = "unlimited"
    return prepare(request, inputs)


def current_arrays(version: int, arrays: Arrays, setup: Setup) -> Arrays:
    """All of a checkpoint's arrays, for the `setup` that `current_setup` gave."""
    if version == FORMAT_VERSION:
        return arrays
    # Format 2 took 1 from the draws of such an episode of format 1, when it saved that again.
    if "episode/observations" in arrays and (
        "episode/masks" not in arrays or (arrays["episode/draws"] < 0).any()
    ):
        arrays = arrays | {"episode/draws": arrays["episode/draws"] % 1}
        arrays = arrays | under("episode", _replayed(group(arrays, "episode"), setup.simulator))
    if setup.settings.agent == "jipe":
        return arrays | under("agent", _current_moments(group(arrays, "agent"), setup.problem))
    return arrays


def current_state(version: int, state: Arrays, setup: Setup) -> Arrays:
    """An agent's `state_dict`, from a run's resume file."""
    if version == FORMAT_VERSION:
        return state
    if setup.settings.agent == "jipe" and "square" in state:
        return state | _centred(state, setup.problem)
    if setup.settings.agent == "c51":
        state = {"origin": state.get("fitting", np.zeros(1))[:1], "grew_at": np.zeros(1)} | state
    if "replay/reward_range" in state:  # one range served the steps that go on and those that end
        state = state | {"replay/reward_range": np.tile(state["replay/reward_range"], (2, 1))}
    if "collector/whims" in state:
        added = as_arrays({"start_rng": np.random.default_rng(setup.settings.seed)})
        state = under("collector", added | {"held": state["collector/whims"]}) | state
    if latest := group(state, "latest"):  # other parts of the batch came before the three targets
        state = {key: each for key, each in state.items() if not key.startswith("latest/")}
        state |= {f"latest/{n}": latest[str(len(latest) - 3 + n)] for n in range(3)}
    return state


def _replayed(episode: Arrays, env: Any) -> Arrays:
    """A Gymnasium episode that holds no action masks, and whose steps seeded no nested generator.

    With such a generator its states cannot be reached again, so its actions are played anew.
    """
    with suppress(JdrlError):
        if (nested := env.probe.nested_generators()) or env.has_masks:
            states, actions = [env.first(int(episode["seed"][0]))], episode["actions"]
            for action, draws in zip(actions[:LONGEST_WATCHED], episode["draws"], strict=True):
                if not (states[-1].result.terminated or states[-1].result.truncated):
                    states.append(env.after(states[-1], int(action), draws))
            played: Arrays = env.codec.pack(as_states(states))
            if np.array_equal(played["observations"], episode["observations"]):
                return {"masks": played["masks"]}
            if nested:
                warnings.warn(
                    f"{env.name} is seeded differently now, so the stored episode was played again "
                    "with the same actions.",
                    stacklevel=1,
                )
                rewards = np.array([each.result.reward for each in states[1:]], dtype=float)
                return played | {"actions": actions[: len(rewards)], "rewards": rewards}
    return {"masks": np.ones((len(episode["observations"]), len(env.actions)), dtype=bool)}


def _caveat(name: str, text: str) -> bytes:
    """It is stored, and so must not name the file's folder."""
    return f"{name} {text}".replace(name, PurePath(name).name).encode()


# JIPE


def _current_moments(learned: Arrays, problem: Problem) -> Arrays:
    """A CVaR policy may have other nodes now, and E[Z²] − mean² lost small variances."""
    mean, raw = learned["mean"], "centred" not in learned
    replanned = problem.memory.level and len(mean) != problem.table.size
    lost = raw and learned["converged"][0] and np.abs(mean).max() > _LARGE_MEAN
    if (replanned or lost) and isinstance(solved := exact_moments(problem), MomentTable):
        return {"mean": solved.mean, "covariance": solved.covariance, "converged": np.array([True])}
    if raw:
        noise = mean * 1e-6 / ZERO_STD
        return {"covariance": without_rounding_noise(noise, learned["covariance"])}
    return {}


def _centred(state: Arrays, problem: Problem) -> Arrays:
    """Covariances, from the products E[Z₁Z₂] that were stored in their place."""
    from jdrl_gui.agents.tabular.pair_table import PairTable  # scipy is slow to import

    assert problem.policy is not None
    mean, policy = state["mean"], problem.policy.probabilities(problem.table.states)
    values, pairs = (policy * mean).sum(1), PairTable(problem.table, policy, problem.coupling).pairs
    first, second = np.triu_indices(mean.shape[1], 1)
    return {
        "variance": state["square"] - mean**2,
        "fork_covariance": state["cross"] - (mean[:, first] * mean[:, second]).ravel(),
        "pair_covariance": state["pairs"] - values[pairs[0]] * values[pairs[1]],
    }


# CSV files. Each was accepted once, so it is not checked again.


class _Format1Sheet(Sheet):
    def _quantity(self, text: str) -> float:
        bare = re.sub(r"[\s']", "", re.sub("[−–]", "-", text))
        top, slash, bottom = bare.removesuffix("%").replace("\u2044", "/").partition("/")
        value = self._decimal(top) / (self._decimal(bottom) if slash else 1)
        return value / 100 if bare.endswith("%") else value


class _OldOutcomes(csv_files.Outcomes):
    def _in_order(self, noises: Sequence[int]) -> Mapping[tuple[int, int], list[int]]:
        return {at: sorted(rows, key=noises.__getitem__) for at, rows in self._groups.items()}

    def _rounded_rows(self) -> list[int]:
        totals = (sum(self._probabilities[row] for row in own) for own in self._groups.values())
        if any(abs(each - 1) > _MOST_ROUNDING for each in totals):
            raise self._sheet.error("its probabilities do not sum to 1")
        return []


def _old_sheet(
    name: str, content: bytes, version: int, wanted: Sequence[Column], known: Sequence[str] = ()
) -> Sheet:
    def by_own_name(column: str, header: Sequence[str]) -> list[int]:
        keys = (re.sub(r"[\W_]", "", cell.casefold()) for cell in header)
        return [at for at, each in enumerate(keys) if each == column.replace("_", "")]

    if version == 1:
        wanted = [each._replace(finder=partial(by_own_name, each.name)) for each in wanted]
        sheet: Sheet = _Format1Sheet(name, find_header(name, content, wanted), wanted)
        sheet.in_percent = set()
    else:
        sheet = Sheet(name, find_header(name, content, wanted), wanted)
        sheet.rows = Layout(sheet, known).uncommented(sheet.rows)
    return sheet


def _convert_mdp(name: str, files: dict[str, bytes], version: int) -> str:
    """Gives its name, which ends in .npz if its outcomes had to be written out."""
    options = csv_files.MdpOptions(time_limit=None)
    sheet = _old_sheet(name, files[name], version, csv_columns.MDP)
    old = _OldOutcomes.likeliest(sheet, _FOLDS[version]).simulator(options)

    def is_alike(note: csv_files.Note) -> bool:
        envs = old, csv_files.read_mdp(name, files[name], options, note)
        return len({(each.table.digest, each.space.names, each.actions) for each in envs}) == 1

    if caveat := _table_caveat(name, is_alike):
        name = str(PurePath(name).with_suffix(".npz"))
        files |= {name: outcomes_npz(old), name + CAVEAT: caveat}
    return name


def _convert_policy_table(name: str, files: dict[str, bytes], version: int, env: Simulator) -> None:
    content, known, fold = files[name], (*env.space.names, *env.actions), _FOLDS[version][0]
    sheet = _old_sheet(name, content, version, csv_columns.POLICY, known)

    def numbers(column: str, names: Sequence[str]) -> list[int]:
        exact = {each: number for number, each in enumerate(names)}
        folded = {fold(each): number for each, number in exact.items()}
        found = ((x, exact.get(x, folded.get(fold(x)))) for x in sheet.texts(column))
        return [find_name(column, x, names) if number is None else number for x, number in found]

    table = np.zeros((env.space.size, len(env.actions)))
    places = numbers("state", env.space.names), numbers("action", env.actions)
    np.add.at(table, places, sheet.each("probability", partial(probability, sheet)))
    table[env.is_terminal(np.arange(len(table)))] = np.eye(1, len(env.actions))
    table /= table.sum(1, keepdims=True)
    if caveat := _table_caveat(
        name, lambda note: np.array_equal(read_policy(name, content, env, note), table)
    ):
        files |= {name: policy_csv(env, table), name + CAVEAT: caveat}


def _table_caveat(name: str, is_alike: Callable[[csv_files.Note], bool]) -> bytes:
    """Empty if today's reader, which `is_alike` tries, finds the same table."""
    notes: list[str] = []
    try:
        if is_alike(notes.append):
            return b""
        today = " ".join(["would mean something else.", *notes])
    except JdrlError as error:
        today = f"would be refused. {error}"
    return _caveat(
        name,
        "is read as it was by the older version of jdrl that made this run. In this version it "
        f"{today} Open the file itself to solve it again.",
    )


# Networks. Each function also says what would differ today, or gives "".


def _current_zip(content: bytes, env: Simulator) -> tuple[bytes, str]:
    """It held only a description of its spaces, and was played with the environment's."""
    members = {name: member().read() for name, member in zip_members(content).items()}
    if "spaces" in (data := json.loads(members["data"])):
        return content, ""
    seen, actions = data.pop("observation_space", {}), data.pop("action_space", {})
    parts = parts_of(env.raw.observation_space)
    normalised = "normalize/mean" in safetensors.numpy.load(members["policy.safetensors"])
    for key, part in parts.items():
        if part.is_image and normalised:
            parts[key] = part.model_copy(update={"dtype": "float32"})
        elif part.is_image and part.shape[0] > min(part.shape):
            parts[key] = part.channels_first
    counts, starts = (
        [int(each) for each in re.findall(r"-?\d+", str(described))]
        for described in (actions.get("nvec", actions.get("n")), actions.get("start"))
    )
    choices = Part.of({"nvec": counts, "dtype": "int64"})
    data["spaces"] = Spaces(observations=parts, actions=choices, assumed=True).model_dump()
    content = zip_bytes(members | {"data": json.dumps(data).encode()})
    if any(env.raw.action_values[0]) and any(starts):
        return content, "its actions would be counted from 0, as Stable-Baselines3 counts them."
    trained = sorted(parts, key=lambda key: str(seen.get("spaces")).find(repr(key)))
    if WHOLE not in parts and list(parts) != trained:
        return content, "the keys of its observations would be in the order of its training."
    atari = "atari" in env.presets
    return content, "it would get the Atari preprocessing of Stable-Baselines3." if atari else ""


def _current_onnx(name: str, content: bytes, env: Simulator) -> tuple[bytes, str]:
    """Its metadata gains the output that was played, and the inputs that were only reshaped."""
    from jdrl_gui.policies.onnx_files import OnnxModel, onnx_outputs  # Gymnasium is slow to import

    model = OnnxModel(name, content, env.raw.observation_space)
    for each in model.inputs:
        shape = tuple(model.space_of(each).shape or ())
        if not (len(shape) == 3 and tuple(each.shape[1:]) == (shape[2], *shape[:2])):
            model.reshaped.append(each.name)
    starts = env.raw.observations(env.start(3, np.random.default_rng(0)))
    tried = {key: model.reading(key)(starts[:1]) for key in model.outputs}
    pins = {"outputs": _old_output(tried, len(env.actions)), "reshaped": model.reshaped}
    # Protobuf takes one more entry of metadata, field 14, at the end of a file.
    pinned = content + _field(14, _field(1, b"jdrl") + _field(2, json.dumps(pins).encode()))
    old = onnx_outputs(name, pinned, env)
    try:
        today = onnx_outputs(name, content, env)
        alike = today.samples == old.samples and np.allclose(
            today.scores(starts), old.scores(starts)
        )
    except JdrlError as error:
        return pinned, f"it would be refused. {error}"
    return pinned, "" if alike else "it would be played differently."


def _old_output(tried: Mapping[str, Array], count: int) -> dict[str, str]:
    """The output that was played, under a name that leaves one way to read it."""
    rows = {key: x for key, x in tried.items() if x.dtype.kind == "f" and x.shape[1] == count}
    candidates = {
        "joint_logits": [key for key in rows if re.search("logit|log_?prob", key.lower())],
        "joint_q_values": [key for key in rows if key.lower() in ACTION_VALUES],
        "joint_probabilities": [key for key in rows if are_probabilities(rows[key]).all()],
        "action": [key for key in tried if tried[key].dtype.kind in "iu"],
        "joint_greedy_scores": list(rows),
    }
    return next({alias: keys[0]} for alias, keys in candidates.items() if keys)


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field of fewer than 16,384 bytes."""
    return bytes([number << 3 | 2, len(content) & 127 | 128, len(content) >> 7]) + content
