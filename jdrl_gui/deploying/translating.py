"""From a snapshot's policy to an ONNX model, by following it to where it came from."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from jdrl_gui.deploying.choices import Choice, Inexpressible
from jdrl_gui.deploying.corrections import corrected
from jdrl_gui.deploying.embedding import embedded_choice
from jdrl_gui.deploying.graph import joined
from jdrl_gui.deploying.grids import Grid
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.deploying.lookups import table_choice
from jdrl_gui.deploying.networks import greedy_choice
from jdrl_gui.deploying.observations import Layout
from jdrl_gui.deploying.sb3 import sb3_choice
from jdrl_gui.deploying.tables import tabulated
from jdrl_gui.envs.policies import Policy
from jdrl_gui.improving.model import ImprovedModel
from jdrl_gui.policies.sb3_zips import read_model
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.policies import is_checkpoint, is_code
from jdrl_gui.runs.preparing import decode_checkpoint
from jdrl_gui.runs.setup import Setup, env_kind
from jdrl_gui.runs.snapshot import Snapshot

Copy = Callable[[GraphInputs], Choice]


class NeedsCopy(Exception):
    """The `policy` at the bottom of a snapshot's has no exact graph, as it is `what`."""

    def __init__(self, policy: Policy, what: str) -> None:
        self.policy, self.what = policy, what


class Translator:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._env = snapshot, snapshot.simulator.plain
        self.layout = Layout(self._env.raw.observation_space)
        self.actions = np.array(list(map(self._env.raw.action, range(len(self._env.actions)))))
        """Each as the environment takes it."""
        self._nested: dict[Setup, Snapshot] = {}

    def model(self, copy: Copy | None = None) -> onnx.ModelProto:
        """Raises `NeedsCopy`, unless it is exact or has that `copy`."""
        inputs, snapshot = GraphInputs(self._env, self.layout), self._snapshot
        if self._env.table:
            choice = table_choice(inputs, tabulated(snapshot))
        else:
            choice = self._of_snapshot(inputs, snapshot, False, copy)
        graph = inputs.graph
        metadata = {
            "environment": re.split(r"[\\/]", snapshot.setup.settings.env)[-1],
            "observation": self._env.raw.preprocessing or self.layout.description,
            "actions": json.dumps(self._env.actions),
        }
        if names := self._env.space.names:
            metadata["states"] = json.dumps(names)
        graph.output("action", choice.action.pick(self.actions), self.actions.shape[1:])
        if choice.probabilities:
            graph.output("probabilities", choice.probabilities, [len(self.actions)])
        if memory := inputs.next_memory:
            graph.output("next_memory", joined([x.with_axis(1) for x in memory]), [len(memory)])
            metadata["first_memory"] = json.dumps([0.0] * len(memory))
        return graph.model(metadata)

    def _of_snapshot(
        self, inputs: GraphInputs, snapshot: Snapshot, likeliest: bool, copy: Copy | None
    ) -> Choice:
        """With `likeliest`, it is as `Policy.likeliest` has it."""
        improved = snapshot.model.improved if isinstance(snapshot.model, ImprovedModel) else None
        policy = improved.original if improved else snapshot.policy
        policy, likeliest = self._on_own_states(policy, snapshot), likeliest or policy.deterministic
        try:
            if improved or snapshot.setup.problem.policy:
                choice = self._of_setting(inputs, snapshot.setup, policy, likeliest, copy)
            else:
                choice = greedy_choice(inputs, snapshot)
        except Inexpressible as error:
            if copy is None:
                raise NeedsCopy(policy, str(error)) from None
            choice = copy(inputs)
        choice = choice.likeliest() if likeliest else choice
        return corrected(inputs, improved, choice) if improved else choice

    def _on_own_states(self, policy: Policy, source: Snapshot) -> Policy:
        """A nested checkpoint's environment may be one that is here played through step()."""
        own, theirs = self._env, source.simulator
        if own.space == theirs.space:
            return policy
        return Policy(
            lambda states: policy.probabilities(theirs.raw.states(own.raw.observations(states))),
            policy.deterministic,
        )

    def _of_setting(
        self, inputs: GraphInputs, setup: Setup, policy: Policy, likeliest: bool, copy: Copy | None
    ) -> Choice:
        name, files = setup.settings.policy, Inputs(setup.inputs, from_disk=False)
        content, suffix = setup.inputs.get(name, b""), Path(name).suffix.lower()
        if suffix == ".zip":
            return sb3_choice(inputs, read_model(name, content))
        if suffix == ".onnx":
            return embedded_choice(inputs, name, content)
        if is_code(name, files):
            raise Inexpressible("the policy's Python code")
        if name == "uniform":
            zeros = inputs.for_each(np.zeros(len(self.actions)))
            return Choice.of_scores(zeros, inputs.mask if self._env.has_masks else None, True)
        if name == "default":  # which an environment lacks while it is played through step()
            kind = env_kind(setup.settings.env, files)
            rule = kind.build(kind.options.checked(setup.settings.env_args)).default_policy
            if rule and rule.linear is not None:
                return Choice((inputs.numbers.astype(np.float64) @ rule.linear).argmax(1))
        if is_checkpoint(name, content):
            if setup not in self._nested:
                self._nested[setup] = decode_checkpoint(content, Path(name), depth=1)
            if self._nested[setup].simulator.table is None:
                return self._of_snapshot(inputs, self._nested[setup], likeliest, copy)
        # An array of action values has a second choice for a mask, which a lookup would lack.
        is_ranked = suffix == ".npy" and setup.settings.likeliest and inputs.available
        if not is_ranked and (grid := Grid.of(self._env, self.layout, policy)):
            return grid(inputs)
        raise Inexpressible("the environment's own rule" if name == "default" else "a table")
