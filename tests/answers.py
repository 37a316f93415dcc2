"""Reads and plants the answers that a focus carries."""

from jdrl_gui.evaluation.query import Answer
from jdrl_gui.plots.views.registry import VIEWS


def found(focus, view):
    return focus.value(VIEWS[view].query(focus))


def planted(focus, query, value):
    """`query` may be the name of the view that asks it."""
    query = VIEWS[query].query(focus) if isinstance(query, str) else query
    return focus.given(query, Answer(query, value, is_final=True))


def without_truth(focus):
    return focus.given(focus.returns_query, None)
