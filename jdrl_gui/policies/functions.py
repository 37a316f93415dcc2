"""A policy that is Python code: a function, or an object with Stable-Baselines3's `predict`."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stepping import follow
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.policies.memory import ObjectMemory, copy_of, draws_or_remembers, memory_of
from jdrl_gui.policies.outputs import Outputs, action_logits, blamed, joining, repeatable
from jdrl_gui.policies.sb3_models import is_model, model_outputs
from jdrl_gui.policies.vector_answers import NAMES, VectorReader, choice_logits

_TRIAL_STEPS, _LONGEST_TRIAL = 60, 20
_FIRST_CALLS, _CALLS_APART = 20, 100


def code_outputs(name: str, code: Any, env: Simulator) -> Outputs:
    if is_model(code):
        return model_outputs(name, code, env)
    if not (hasattr(code, "predict") or callable(code)):
        raise JdrlError(f"The policy {name} is not a function, and has no method predict.")
    vectors = _VectorAnswers(name, env.vector_actions) if env.vector_actions else None
    read = vectors or _listed_answers(name, env)

    def ask(own: Any, observation: Any, first: bool = False) -> Array:
        with blamed(name):
            if first and callable(reset := getattr(getattr(own, "__self__", own), "reset", None)):
                reset()
            predicts = hasattr(own, "predict")
            given = own.predict(observation, deterministic=True) if predicts else own(observation)
            paired = isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[1])
            if paired and given[1] is not None and predicts and _takes_state(own):
                raise JdrlError(
                    f"The policy {name} has a memory, which its predict() hands back as a state. "
                    "Wrap it in an object that keeps that state, and clears it in reset()."
                )
            # A function's pair of arrays could be a mean and a standard deviation.
            is_action = paired and (predicts or not vectors or given[1] is None)
            return read(given[0] if is_action else given)

    def described(outputs: Outputs, answers: Array) -> Outputs:
        if not (vectors and vectors.reader):
            return outputs._replace(masked=_masked(answers))
        (reader := vectors.reader).require_clear(answers)
        masked = None if reader.keys == ["logits"] else False
        return outputs._replace(
            samples=reader.samples, distribution=reader.distribution, masked=masked
        )

    seen = _some_play(env)
    shared = memory_of(name, code, ask, seen)

    def without_memory() -> Outputs:
        rule = None if hasattr(code, "predict") or vectors else _quick_rule(name, code, env)
        scores = repeatable(name, env, lambda batch: np.array([ask(code, each) for each in batch]))
        answers = np.concatenate([scores([each]) for each, _ in seen])
        return described(Outputs(scores, samples=True, rule=rule), answers)

    if shared is None:
        return without_memory()
    once, again = (
        np.array([ask(own, *copy.deepcopy(each)) for each in seen])
        for own in (copy_of(code, shared), copy_of(code, shared))
    )
    if not np.allclose(once, again, equal_nan=True):
        raise draws_or_remembers(name)
    # Its state is only a log.
    if not env.slow and _ignores_order(copy_of(code, shared), ask, seen, once):
        return without_memory()
    memory = ObjectMemory(name, env, code, ask, shared)
    return described(Outputs(lambda _: once, samples=True, memory=memory), once)


class _VectorAnswers:
    """The first answer settles the form of all."""

    def __init__(self, name: str, space: VectorActions) -> None:
        self._name, self._space, self._keys = name, space, set[str]()
        self.reader: VectorReader | None = None

    def __call__(self, answer: Any) -> Array:
        if (named := _named(self._name, answer)) is None:
            if isinstance(answer, tuple) and any(np.ndim(_numbers(each)) for each in answer):
                raise JdrlError(
                    f"The policy {self._name} gave a tuple of arrays. Give the action alone, or a "
                    'dict that names the parts, such as {"action_mean": …, "std": …}.'
                )
            named = {"action": answer}
        given = {key: _numbers(each) for key, each in named.items() if key in NAMES}
        if self.reader is None:
            self.reader = VectorReader(self._name, self._space, named)
            self._keys = set(given)
        if given.keys() != self._keys:
            raise JdrlError(
                f"The policy {self._name} gave {answer!r:.200}, and earlier its "
                f"{' and '.join(sorted(self._keys))}. It must return the same form at every state."
            )
        return self.reader(given)


def _listed_answers(name: str, env: Simulator) -> Callable[[Any], Array]:
    counts = (np.ptp(env.raw.action_values, axis=0) + 1).tolist()
    plain, joint = action_logits(name, env), joining(env, counts)

    def read(answer: Any) -> Array:
        if "logits" not in (named := _named(name, answer) or {}):
            return plain(named.get("action", answer))
        return np.asarray(joint(choice_logits(name, _numbers(named["logits"]), counts)[None])[0])

    return read


def _named(name: str, answer: Any) -> Mapping[str, Any] | None:
    """The parts of a dict, or of one of torch's distributions. None for any other answer."""
    if isinstance(answer, Mapping):
        return answer
    if not hasattr(answer, "log_prob"):
        return None
    inner = answer.base_dist if type(answer).__name__ == "Independent" else answer
    if type(inner).__name__ == "Normal":
        return {"action_mean": inner.loc, "std": inner.scale}
    if type(inner).__name__ in ("Bernoulli", "Categorical"):
        return {"logits": inner.logits}
    raise JdrlError(
        f"The policy {name} gave a {type(inner).__name__}, and jdrl samples only from a Normal, a "
        'Categorical or a Bernoulli. For a Normal that goes through tanh, give {"pre_tanh_mean": '
        '…, "std": …}.'
    )


def _numbers(given: Any) -> Array:
    return np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)


def _quick_rule(name: str, code: Any, env: Simulator) -> Callable[[list[Any]], list[int] | None]:
    """For a function that gives whole numbers. It leaves some calls to `repeatable`."""
    values = env.raw.action_values
    known, calls = {each[0]: n for n, each in enumerate(values) if len(each) == 1}, 0

    def rule(observations: list[Any]) -> list[int] | None:
        nonlocal calls
        calls += 1
        if not known or calls < _FIRST_CALLS or calls % _CALLS_APART == 0:
            return None
        with blamed(name):
            answers = list(map(code, observations))
        try:
            return [known[each] for each in answers]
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
