"""Replaces each policy that names an agent's folder by its model, with the folder's settings."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jdrl_gui.base.archives import LARGEST_UNPACKED
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained, read_bytes
from jdrl_gui.envs.registry import ENVS, as_in_gymnasium
from jdrl_gui.policies.sb3_statistics import LARGEST_FILE, read_statistics
from jdrl_gui.policies.sb3_zips import without_pickles
from jdrl_gui.runs.agent_folders import logs
from jdrl_gui.runs.agent_folders.models import BEST, models_by_step, step_of, zips_in
from jdrl_gui.runs.agent_folders.zoo import ZooFolder, arguments_file, read_zoo
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.origins import ORIGIN, Logged, Origin
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.storage.locations import expanded, runs_within, saved_steps
from jdrl_gui.runs.trust import require_trusted_env

_LATER_STATISTICS = (
    "No VecNormalize statistics were saved at this step, so it plays with the latest statistics, "
    "as it does in RL Zoo. It might score higher with the statistics of this step."
)


class Found(NamedTuple):
    name: str
    """Of the model that is played."""
    zoo: ZooFolder | None = None


def holds_models(location: str | Path) -> bool:
    """Whether it is a folder of Stable-Baselines3 zips, and not one of jdrl's runs."""
    with explained("read", folder := expanded(location)):
        is_folder = bool(str(location)) and folder.is_dir()
    return is_folder and bool(zips_in(folder)) and not (saved_steps(folder) or runs_within(folder))


def zoo_file(location: str | Path) -> Path | None:
    """The args.yml of a Zoo folder, or of the one that a zip lies in."""
    path = expanded(location)
    if holds_models(location):
        return arguments_file(path)
    return arguments_file(path.parent) if path.suffix.lower() == ".zip" else None


def models_in(folder: Path) -> dict[int, Path]:
    return models_by_step(folder, arguments_file(folder) is not None)


def with_models(
    request: Mapping[str, Any], names: list[str], inputs: Inputs
) -> tuple[dict[str, Any], list[str]]:
    """The request with any environment that its policies bring, and their names as models."""
    env = request.get("env")
    found = [_found(name, env, inputs) for name in names]
    zoos = {name: each.zoo for name, each in zip(names, found, strict=True) if each.zoo}
    if not zoos:
        return dict(request), [each.name for each in found]
    (first, zoo), *others = zoos.items()
    for name, other in others:
        if (env or other.env, other.env_args) != (env or zoo.env, zoo.env_args):
            raise JdrlError(
                f"{first} and {name} were trained on different environments, or under different "
                "wrappers or arguments, so they cannot play the same episodes."
            )
    chosen, env_args = str(env), dict(zoo.env_args)
    if env in (None, zoo.trained_on):
        chosen = zoo.env
    elif zoo.renaming and not _is_its_own(env, zoo):
        env_args.pop("use_contact_forces", None)  # which only the version that stands in takes
    if chosen in ENVS and env_args.keys() - ENVS[chosen].options.fields().keys():
        chosen = as_in_gymnasium(chosen)
    unsaid = {name: each for name, each in env_args.items() if name not in request["env_args"]}
    require_trusted_env(chosen, unsaid, zoo.file, {}, named=chosen == env)
    return merged({"env_args": env_args}, request, {"env": chosen}), [x.name for x in found]


def _is_its_own(env: object, zoo: ZooFolder) -> bool:
    return env is None or str(env).removeprefix("gymnasium:") in (zoo.trained_on, zoo.env)


def _found(name: str, env: object, inputs: Inputs) -> Found:
    if name in inputs.stored or not inputs.from_disk:
        return Found(name)
    is_folder, file = holds_models(name), zoo_file(name)
    zoo = read_zoo(file) if file else None
    if not is_folder and not (zoo and _is_its_own(env, zoo)):
        return Found(name)
    model = [*models_in(expanded(name)).values()][-1] if is_folder else expanded(name)
    # A zip that is given with its environment samples its actions, wherever it lies.
    keep_model(model, zoo, inputs, bool(zoo and zoo.likeliest and (is_folder or env is None)), env)
    return Found(str(model), zoo)


def keep_model(
    model: Path, zoo: ZooFolder | None, inputs: Inputs, likeliest: bool, env: object
) -> None:
    """Store its `Origin` among the `inputs`, and itself if the Zoo says how it was normalised."""
    remarks, folder, step = {}, model.parent, step_of(model)
    if zoo and zoo.renaming and _is_its_own(env, zoo):
        remarks[f"Trained on {zoo.trained_on}"] = zoo.renaming
    steps = (step_of(each) or 0 for each in zips_in(folder))
    is_last = step is not None and step >= max(steps, default=0)
    if zoo and zoo.normalises and not _keep_normalised(model, zoo, inputs, is_last):
        remarks["Later statistics"] = _LATER_STATISTICS

    def logged(read: Callable[[], Logged | None]) -> Logged | None:
        try:
            return None if "Later statistics" in remarks else read()
        except JdrlError as error:
            remarks["Training log unread"] = f"{error} Its scores were not compared with the log."
            return None

    evaluations = logged(lambda: logs.evaluations_near(folder, step) if step else None)
    origin = Origin(
        likeliest=likeliest,
        evaluations=evaluations,
        evaluated_likeliest=zoo.likeliest if zoo else True,
        training=logged(
            lambda: logs.last_episodes(folder) if is_last and model.name != BEST else None
        ),
        remarks=remarks,
    )
    inputs.stored[str(model) + ORIGIN] = origin.model_dump_json().encode()


def _keep_normalised(model: Path, zoo: ZooFolder, inputs: Inputs, is_last: bool) -> bool:
    """The result says whether the statistics are those of its own step."""
    prefix, _, rest = model.stem.removesuffix("_steps").rpartition("_")
    names = f"{model.stem}.vecnormalize.pkl", f"{prefix}_vecnormalize_{rest}_steps.pkl"
    own = next(filter(Path.exists, map(model.with_name, names)), None)
    if model.with_suffix(".normalize.npz").exists():
        return True
    if not (file := own or zoo.statistics):
        raise JdrlError(
            f"{model.name} was trained on normalised observations, and their statistics are "
            f"missing. Restore {zoo.file.with_name('vecnormalize.pkl')}."
        )
    statistics = read_statistics(str(file), read_bytes(file, LARGEST_FILE))
    if not (own or is_last):  # the scale of rewards keeps growing as an agent improves
        statistics = statistics._replace(reward_scale=None)
    content = read_bytes(model, LARGEST_UNPACKED)
    stacked = statistics.stacked(zoo.frames)
    inputs.stored[str(model)] = without_pickles(str(model), content, model, stacked)
    return own is not None or is_last
