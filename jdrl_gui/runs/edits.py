"""Small changes to a run on a finite MDP, each as the request that makes the changed run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jdrl_gui.envs.tabular.policy_sheets import policy_csv
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.setup import Setup

EDITED_POLICY = "edited-policy.csv"


def with_action(setup: Setup, state: int, action: int) -> tuple[dict[str, Any], Inputs]:
    env, policy = setup.simulator, setup.problem.policy
    assert policy is not None
    table = np.array(policy.probabilities(setup.problem.table.states))
    table[state] = np.arange(len(env.actions)) == action
    inputs = Inputs({**setup.inputs, EDITED_POLICY: policy_csv(env, table)})
    return merged(setup.request, {"policy": EDITED_POLICY}), inputs


def with_option(setup: Setup, name: str, value: float) -> tuple[dict[str, Any], Inputs]:
    return merged(setup.request, {"env_args": {name: value}}), Inputs(setup.inputs)


def with_settings(setup: Setup, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A request for a preview if the agent offers one, and then for the whole run."""
    request = merged(setup.request, {"settings": values})
    quicker = setup.kind.preview(setup.agent_settings)
    return [merged(request, {"settings": quicker}), request] if quicker else [request]
