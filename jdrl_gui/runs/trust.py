"""What a file's settings may name without the user's consent, and what needs `--trust`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jdrl_gui.envs.atari.options import atari_options
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.envs.gym.user_modules import require_trust, without_gymnasium
from jdrl_gui.envs.registry import ENVS

T = TypeVar("T")


def trusting(trust: bool, read: Callable[[], T]) -> T:
    """With `trust`, any module that the file names may be imported."""
    while True:
        try:
            return read()
        except user_modules.Untrusted as error:
            if not trust:
                raise
            user_modules.trust(error.subject)


def foreign_wrappers(env_args: Mapping[str, Any]) -> list[str]:
    """List the wrappers that are named as `module:Class`."""
    if not env_args.get("wrappers"):
        return []
    from jdrl_gui.envs.gym.wrappers import foreign, read_wrappers  # Gymnasium is slow to import

    return foreign(read_wrappers(env_args["wrappers"]))


def require_trusted_env(
    env: str,
    env_args: Mapping[str, Any],
    path: Path,
    folders: Mapping[str, str],
    named: bool = False,
) -> None:
    """For settings from the file at `path`. The user may have `named` the environment itself."""
    for name in foreign_wrappers(env_args):
        require_trust(name, {}, path, folders)
    if not (env in ENVS or atari_options(env)):
        game = env.removeprefix("ale_py:")  # a module that is safe to import
        subject = game if atari_options(game) else without_gymnasium(env)
        require_trust(subject.rpartition(":")[2] if named else subject, env_args, path, folders)
