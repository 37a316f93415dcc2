"""A policy that is Python code: a function, or an object with Stable-Baselines3's `predict`."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stepping import follow
from jdrl_gui.policies.memory import Remembering, copy_of, draws_or_remembers, memory_of
from jdrl_gui.policies.outputs import Outputs, action_logits, blamed, repeatable
from jdrl_gui.policies.sb3_models import is_model, model_outputs

_TRIAL_STEPS, _LONGEST_TRIAL = 60, 20
_FIRST_CALLS, _CALLS_APART = 20, 100


def code_outputs(name: str, code: Any, env: Simulator) -> Outputs:
    if is_model(code):
        return model_outputs(name, code, env)
    if not (hasattr(code, "predict") or callable(code)):
        raise JdrlError(f"The policy {name} is not a function, and has no method predict.")
    read = _action_vector(name, env) if env.vector_actions else action_logits(name, env)

    def ask(own: Any, observation: Any, first: bool = False) -> Array:
        def answer(seen: list[Any]) -> Array:
            if first and callable(reset := getattr(getattr(own, "__self__", own), "reset", None)):
                reset()
            predicts = hasattr(own, "predict")
            given = own.predict(seen[0], deterministic=True) if predicts else own(seen[0])
            paired = isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[1])
            if paired and given[1] is not None and predicts and _takes_state(own):
                raise JdrlError(
                    f"The policy {name} has a memory, which its predict() hands back as a state. "
                    "Wrap it in an object that keeps that state, and clears it in reset()."
                )
            return read(given[0] if paired else given)

        return blamed(name, answer)([observation])

    seen = _some_play(env)
    shared = memory_of(name, code, ask, seen)

    def without_memory() -> Outputs:
        rule = (
            None if hasattr(code, "predict") or env.vector_actions else _quick_rule(name, code, env)
        )
        scores = repeatable(name, env, lambda batch: np.array([ask(code, each) for each in batch]))
        answers = np.concatenate([scores([each]) for each, _ in seen])
        return Outputs(scores, samples=not env.vector_actions, masked=_masked(answers), rule=rule)

    if shared is None:
        return without_memory()
    once, again = (
        np.array([ask(own, *copy.deepcopy(each)) for each in seen])
        for own in (copy_of(code, shared), copy_of(code, shared))
    )
    if not np.allclose(once, again, equal_nan=True):
        raise draws_or_remembers(name)
    if not env.slow and _ignores_order(copy_of(code, shared), ask, seen, once):  # a mere log
        return without_memory()
    memory = Remembering(name, code, ask, env, shared)
    return Outputs(
        lambda _: once, samples=not env.vector_actions, masked=_masked(once), memory=memory
    )


def _action_vector(name: str, env: Simulator) -> Callable[[Any], Array]:
    assert env.vector_actions is not None
    size = env.vector_actions.size

    def read(answer: Any) -> Array:
        values = np.ravel(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        if values.dtype.kind not in "fiub" or len(values) != size:
            raise JdrlError(f"The policy {name} gave {answer!r:.200}. It must give {size} numbers.")
        return values.astype(float)

    return read


def _quick_rule(name: str, code: Any, env: Simulator) -> Callable[[list[Any]], list[int] | None]:
    """For a function that gives whole numbers. It leaves some calls to `repeatable`."""
    values = env.raw.action_values
    known, calls = {each[0]: n for n, each in enumerate(values) if len(each) == 1}, 0
    answers = blamed(name, lambda seen: list(map(code, seen)))  # type: ignore[arg-type,return-value]

    def rule(observations: list[Any]) -> list[int] | None:
        nonlocal calls
        calls += 1
        if not known or calls < _FIRST_CALLS or calls % _CALLS_APART == 0:
            return None
        try:
            return [known[each] for each in answers(observations)]
        except (KeyError, TypeError):
            known.clear()
            return None

    return rule


def _masked(logits: Array) -> bool | None:
    """A rule that names one action has made its choice, whatever a mask may advise."""
    return False if (np.isfinite(logits).sum(-1) == 1).all() else None


def _takes_state(code: Any) -> bool:
    return "state" in getattr(getattr(code.predict, "__code__", None), "co_varnames", ())


def _ignores_order(code: Any, ask: Any, seen: list[tuple[Any, bool]], answers: Array) -> bool:
    order = np.random.default_rng(0).permutation(len(seen))
    return np.allclose([ask(code, seen[each][0]) for each in order], answers[order], equal_nan=True)


def _some_play(env: Simulator) -> list[tuple[Any, bool]]:
    """Observations of a few random episodes, in order, with a flag on the first of each."""
    rng, seen = np.random.default_rng(0), list[tuple[Any, bool]]()
    longest = min(env.time_limit, _LONGEST_TRIAL)
    while len(seen) < _TRIAL_STEPS:
        steps = follow(env, env.uniform_policy, env.start(1, rng), rng, longest)
        seen += [(env.raw.observations(each.states)[0], each.number == 0) for each in steps]
    return seen
