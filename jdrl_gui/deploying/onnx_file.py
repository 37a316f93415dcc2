"""A policy as an ONNX file, which has been run in onnxruntime before anyone gets it."""

from collections.abc import Iterable

import onnx
from onnx import helper

from jdrl_gui.deploying.checking import check, measure
from jdrl_gui.deploying.distilling import distilled
from jdrl_gui.deploying.playing import Session, longest_episode, play
from jdrl_gui.deploying.report import Exported, Score
from jdrl_gui.deploying.translating import NeedsCopy, Translator
from jdrl_gui.improving.model import ImprovedModel
from jdrl_gui.improving.settings import Objective
from jdrl_gui.runs.snapshot import Snapshot

_STEPS_FOR_A_MASK = 100


def onnx_file(snapshot: Snapshot, episodes: int | None) -> tuple[bytes, Exported]:
    translator, score = Translator(snapshot), None

    def session(model: onnx.ModelProto) -> Session:
        return Session(model, snapshot, translator.layout, translator.actions)

    if snapshot.simulator.slow:  # some environments give no mask until they must
        list(play(snapshot, None, False, 1, (0,), _STEPS_FOR_A_MASK))
    try:
        states, agreeing = check(snapshot, session(model := translator.model()))
    except NeedsCopy as need:
        copy, form = distilled(
            snapshot, translator.layout, need.policy, lambda x: session(translator.model(x))
        )
        objective, gamma, model = Objective(), 1.0, translator.model(copy)
        if isinstance(snapshot.model, ImprovedModel):
            objective, gamma = snapshot.model.outcome.objective, snapshot.problem.gamma
        returns, states, agreeing = measure(snapshot, session(model), gamma, episodes)
        score = Score(need.what, form, objective, gamma, longest_episode(snapshot), returns)
    inputs, outputs = _described(model.graph.input), _described(model.graph.output)
    is_stochastic, given = "probabilities" in outputs, snapshot.simulator.raw.preprocessing
    found = Exported(states, agreeing, is_stochastic, inputs, outputs, score, given)
    model.doc_string = " ".join(found.sentences)
    return model.SerializeToString(), found


def _described(ports: Iterable[onnx.ValueInfoProto]) -> dict[str, str]:
    def described(tensor: onnx.TypeProto.Tensor) -> str:
        sides = ", ".join(each.dim_param or str(each.dim_value) for each in tensor.shape.dim)
        return f"{helper.tensor_dtype_to_np_dtype(tensor.elem_type)} [{sides}]"

    return {each.name: described(each.type.tensor_type) for each in ports}
