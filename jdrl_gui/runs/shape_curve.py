"""A learner's shape error, as a learning curve."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.evaluation.compiled import Compiled
from jdrl_gui.evaluation.rollouts import roll_out_each
from jdrl_gui.evaluation.shape_error import Shapes, mean_errors, sampling_noise
from jdrl_gui.evaluation.visits import visited_states
from jdrl_gui.runs.snapshot import Snapshot

# States, and rollouts at each: where those are compiled, and where they are stepped.
_COMPILED, _STEPPED = (12, 2000), (6, 300)
_LONGEST_HORIZON = 300  # 1 / (1 − γ), past which a policy that never ends would hold up training


class ShapeCurve:
    """Measures it against rollouts, which are replayed only when the policy may have changed."""

    def __init__(self) -> None:
        self._policy: bytes | None = None
        self._states: Array = np.empty(0)
        self._shapes: list[Shapes] = []
        self._noise = 0.0

    def errors(self, snapshot: Snapshot, thorough: bool) -> dict[str, float]:
        """Unless `thorough`, a changing policy is scored only where its rollouts are compiled."""
        problem, env = snapshot.problem, snapshot.simulator
        controls = snapshot.setup.problem.policy is None
        if snapshot.setup.kind.shows_truth or env.slow or problem.is_certain or problem.kappa < 1:
            return {}
        if controls and (problem.gamma > 1 - 1 / _LONGEST_HORIZON or not (env.table or thorough)):
            return {}
        policy = str(snapshot.step).encode() if controls else b""
        if controls and env.table:
            policy = snapshot.policy.probabilities(env.table.states).tobytes()
        if policy != self._policy:
            states, count = _COMPILED if Compiled.of(problem) else _STEPPED
            rng = np.random.default_rng(snapshot.setup.settings.seed)
            self._policy, self._states = policy, visited_states(problem, states, rng)
            sampled = roll_out_each(problem, self._states, count, rng)
            self._shapes = [Shapes.of(each) for each in sampled]
            self._noise = sampling_noise(count)
        laws = snapshot.model.laws(self._states)
        errors = [shapes.errors(laws[row]) for row, shapes in enumerate(self._shapes)]
        found = mean_errors(*map(np.array, zip(*errors, strict=True)))
        found = {name: error for name, error in found.items() if np.isfinite(error)}
        return found and found | {"shape_noise": self._noise}
