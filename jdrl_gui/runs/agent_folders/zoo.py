"""How an RL Zoo folder says that its agent is to be played."""

import ast
import re
from pathlib import Path
from typing import Any, NamedTuple

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained
from jdrl_gui.envs.atari.options import atari_options
from jdrl_gui.runs.agent_folders.yaml_files import YamlFile

_ARGUMENTS = "args.yml"
_STATISTICS = "vecnormalize.pkl", "vec_normalize.pkl"
_ATARI_WRAPPER = "stable_baselines3.common.atari_wrappers:AtariWrapper"
_OF_LEARNING = {"terminal_on_life_loss", "clip_reward"}  # jdrl plays whole games for true scores
_ATARI_DEFAULTS = {"noop_max": 30, "frame_skip": 4, "screen_size": 84}


class ZooFolder(NamedTuple):
    file: Path
    """Its args.yml."""
    trained_on: str
    env: str
    """Today's id for that, with the module that registers it if one is needed."""
    env_args: dict[str, Any]
    likeliest: bool
    normalises: bool
    """Whether `VecNormalize` changed its observations."""
    frames: int
    """How many were stacked, after any normalising."""

    @property
    def statistics(self) -> Path | None:
        return next(filter(Path.exists, map(self.file.with_name, _STATISTICS)), None)

    @property
    def renaming(self) -> str:
        """A sentence, if it is played on another version than it was trained on."""
        today = self.env.rpartition(":")[2]
        if today.rpartition("-v")[2] == self.trained_on.rpartition("-v")[2]:
            return ""
        forces = self.env_args.get("use_contact_forces")
        how = ", with use_contact_forces=True for the same observations" if forces else ""
        return (
            f"The agent was trained on {self.trained_on}, which Gymnasium no longer provides, so "
            f"it plays {today}{how}."
        )


def arguments_file(folder: Path) -> Path | None:
    """Where the Zoo keeps it, or where the Hugging Face Hub does. None for any other folder."""
    with explained("read", folder):
        found = [
            file
            for file in (*sorted(folder.glob(f"*/{_ARGUMENTS}")), folder / _ARGUMENTS)
            if file.exists() and file.with_name("config.yml").exists()
            if file.parent == folder or not any(file.parent.glob("*.zip"))
        ]
    return found[0] if len(found) == 1 else None


def read_zoo(file: Path) -> ZooFolder:
    """From what `arguments_file` gave."""
    from jdrl_gui.envs.gym.old_ids import todays_id  # Gymnasium is slow to import
    from jdrl_gui.envs.gym.wrappers import foreign, read_wrappers

    arguments, config = YamlFile(file), YamlFile(file.with_name("config.yml"))
    if not re.fullmatch(r"[\w./:-]+", trained_on := arguments.get("env", str) or ""):
        raise JdrlError(f"Cannot read {file}: it does not give the environment's id as env.")
    if not config.values:
        raise JdrlError(f"{config.path} is empty, so the agent's wrappers are not known.")
    env, env_args = todays_id(trained_on)
    given = arguments.get("env_kwargs", dict) or config.get("env_kwargs", dict)
    env_args |= given or YamlFile(file.with_name("env_kwargs.yml")).get(None)
    env_args.pop("render_mode", None)
    try:
        inner, outer = (config.get(x, classes=True) for x in ("env_wrapper", "vec_env_wrapper"))
        wrappers, outer = (
            [*env_args.pop("wrappers", ()), *read_wrappers(inner)],
            read_wrappers(outer),
        )
    except JdrlError as error:
        raise JdrlError(f"{config.path}: {error}") from None
    for name in foreign(outer):
        raise JdrlError(
            f"{config.path} names the vec_env_wrapper {name}, and jdrl plays one environment at a "
            "time. Write it as a Gymnasium wrapper, and list it under env_wrapper."
        )
    wrappers, frames = wrappers + outer, config.get("frame_stack", int) or 1
    if is_atari := atari_options(env) is not None:
        _require_usual_atari(config, wrappers)  # whose frames the zip itself asks for
    elif wrappers := wrappers + ([{"VecFrameStack": {"n_stack": frames}}] if frames > 1 else []):
        env_args["wrappers"] = wrappers
    packages = arguments.get("gym_packages", list)
    if packages and ":" not in env and not (is_atari or _is_installed(env)):
        env = f"{packages[-1]}:{env}"
    samples = is_atari or "MiniGrid-" in env
    return ZooFolder(file, trained_on, env, env_args, not samples, _normalises(config), frames)


def _is_installed(env: str) -> bool:
    from jdrl_gui.envs.gym.lookup import is_known  # Gymnasium is slow to import

    return is_known(env)


def _require_usual_atari(config: YamlFile, wrappers: list[dict[str, dict[str, Any]]]) -> None:
    usual = [list(each) for each in wrappers] == [[_ATARI_WRAPPER]] and all(
        name in _OF_LEARNING or _ATARI_DEFAULTS.get(name, 0) == value
        for name, value in wrappers[0][_ATARI_WRAPPER].items()
    )
    if not usual:
        raise JdrlError(
            f"{config.path} wraps an Atari game in something other than the standard AtariWrapper, "
            "which is the only Atari wrapper that jdrl can rebuild. Write a function that makes "
            "the wrapped environment, and give the zip with --env module:function."
        )


def _normalises(config: YamlFile) -> bool:
    """The setting is a flag, a table, or Python for a table, which is parsed and never run."""
    given = config.get("normalize", bool, dict, str)
    if not isinstance(given, str):
        return bool(given.get("norm_obs", True) if isinstance(given, dict) else given)
    try:
        match ast.parse(given.strip(), mode="eval").body:
            case ast.Call(ast.Name("dict"), [], keywords):
                table = {each.arg: ast.literal_eval(each.value) for each in keywords}
            case other:
                table = ast.literal_eval(other)
        return bool(table.get("norm_obs", True))
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        raise JdrlError(
            f"Cannot read {config.path}: its normalize must be true, false, or plain values as in "
            "dict(norm_obs=True, norm_reward=False). jdrl runs no code from a file."
        ) from None
