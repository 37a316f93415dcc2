"""The part of a Stable-Baselines3 zip that says how its agent was trained."""

import base64
import json
from typing import Any, NamedTuple, Self

from jdrl_gui.policies.inert_pickles import read_pickle
from jdrl_gui.policies.sb3_last_step import LastStep
from jdrl_gui.policies.sb3_spaces import Spaces

PICKLED = ":serialized:"


class Record(NamedTuple):
    spaces: Spaces
    last_step: LastStep
    started: Any
    """When its training began. The zips that one run saves share this."""

    @classmethod
    def of(cls, data: dict[str, Any]) -> Self:
        """From the zip's member "data"."""
        for key in ("observation_space", "action_space"):
            if not isinstance(data.get(key), dict) or PICKLED not in data[key]:
                raise ValueError(f"it does not record its {key}")
        spaces = Spaces.of(*(_value(data[key]) for key in ("observation_space", "action_space")))
        last = (_value(data.get(key)) for key in ("_last_obs", "_last_original_obs"))
        last_step = LastStep.of(next(last), next(last), "tau" in data, spaces.observations)
        return cls(spaces, last_step, data.get("start_time"))


def read_data(content: bytes) -> dict[str, Any]:
    if not isinstance(data := json.loads(content), dict):
        raise ValueError("its 'data' is not a table")
    return data


def _value(entry: Any) -> Any:
    return None if entry is None else read_pickle(base64.b64decode(entry[PICKLED]))[1]
