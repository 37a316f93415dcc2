"""Keeps the queries of the focus on screen under way, and adds what is known of their answers."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from jdrl_gui.analysis.survey import EpisodeSurvey, MapSurvey
from jdrl_gui.evaluation.query import Answer, Query
from jdrl_gui.evaluation.service import Service
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.workers.precedence import give_way
from jdrl_gui.ui.workers.watcher import Watcher

_SHARED = "returns", "compared returns", "rollouts"


class Answers(QObject):
    changed = Signal()
    """Ask again."""
    failed = Signal(str)
    """Of a query that has no view of its own in which to say so."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.service = Service(give_way)
        self.watchers: dict[str, Watcher] = {}
        self.is_resting = False
        """No view on screen draws the returns at the cursor, so a review may have the cores."""
        self._begun_from: Snapshot | None = None
        self._surveyed: Snapshot
        self._aside: Snapshot | None = None
        """What was surveyed before the last change of run, as to or from a critic's return."""
        for name in (*_SHARED, "episode survey", "map survey"):
            self._watcher(name).failed.connect(self.failed)

    @property
    def busy(self) -> bool:
        return any(each.busy for each in self.watchers.values())

    def shared(self, focus: Focus) -> Focus:
        """With the answers to `Focus.queries`."""
        queries = (None,) * len(_SHARED) if self.is_resting else focus.queries
        asked = dict(zip(_SHARED, queries, strict=True))
        return replace(focus, answers=self._ask(asked), service=self.service)

    def for_views(self, focus: Focus, on_screen: Collection[str]) -> Focus:
        """With the answers to these views' own queries. The other views' work is cancelled."""
        asked = {
            name: view.query_at(focus) if name in on_screen else None
            for name, view in VIEWS.items()
            if view.query
        }
        for name, view in VIEWS.items():
            wanted = view.compared_query(focus) if focus.comparison and name in on_screen else None
            if wanted or f"compared {name}" in self.watchers:
                asked[f"compared {name}"] = wanted
        slow = focus.snapshot.is_evaluation and focus.snapshot.simulator.slow
        if slow and focus.awaits_truth and focus.refining:  # nothing new begins before its estimate
            asked = {
                x: each if each == self._watcher(x).query else None for x, each in asked.items()
            }
        return replace(focus, answers={**focus.answers, **self._ask(asked)})

    def with_pictures(self, focus: Focus, on_screen: Collection[str], replayed: Focus) -> Focus:
        """With those that have been drawn for these views, which may depend on other answers.

        `replayed` is the focus at the step that a mistake's replay has reached.
        """
        asked = {
            f"{name} pictures": view.pictures(replayed if name == "replay" else focus)
            if name in on_screen
            else None
            for name, view in VIEWS.items()
            if view.pictures
        }
        return replace(focus, answers={**focus.answers, **self._ask(asked)})

    def surveyed(self, focus: Focus) -> Snapshot:
        """Its snapshot, with the moments sampled so far along its episode and over its map.

        The distribution at the cursor comes first. In a slow environment it also interrupts them.
        """
        episode, whole = self.watchers["episode survey"], self.watchers["map survey"]
        snapshot, env = focus.snapshot, focus.snapshot.simulator
        begun = self._begun_from
        is_other = begun and snapshot.is_evaluation and not _is_same(begun, snapshot)
        if begun is None or begun.setup is not snapshot.setup or is_other:
            aside, self._aside = self._aside, self._begun_from and self._surveyed
            resumes = aside and aside.setup is snapshot.setup and _is_same(aside, snapshot)
            self._begun_from = self._surveyed = aside if aside and resumes else snapshot
            episode.ask(None)
            whole.ask(None)
        assert self._begun_from is not None
        interrupts = snapshot.is_evaluation and env.slow and focus.refining
        if snapshot.setup.is_for_critic or focus.is_rebranched:  # which may refine for minutes
            interrupts = interrupts and focus.awaits_truth
        if episode.answer is None:
            waits = interrupts or (focus.awaits_truth and focus.refining)
        else:
            waits = interrupts and (episode.busy or whole.busy)
        if waits := waits or self.is_resting:
            self._begun_from = self._surveyed
        wanted = (snapshot.is_evaluation or env.listing) and not snapshot.policy.missing
        first = episode.ask(EpisodeSurvey(self._begun_from) if wanted and not waits else None)
        done = first.value if first and first.is_final else None
        last = whole.ask(done and MapSurvey(done, focus.map_slice))
        self._surveyed = (last and last.value) or (first and first.value) or self._surveyed
        return self._surveyed if snapshot.is_evaluation else snapshot

    def _ask(self, asked: dict[str, Query[Any] | None]) -> dict[Query[Any], Answer[Any]]:
        found = ((query, self._watcher(name).ask(query)) for name, query in asked.items())
        return {query: answer for query, answer in found if query and answer}

    def _watcher(self, name: str) -> Watcher:
        if name not in self.watchers:
            self.watchers[name] = Watcher(self.service, self, threads=2 if name == "returns" else 1)
            self.watchers[name].changed.connect(self.changed)
        return self.watchers[name]


def _is_same(first: Snapshot, second: Snapshot) -> bool:
    """Of two from one run: whether a survey of one serves the other."""
    is_trained = first.setup.kind.trains
    return first.episode is second.episode and not (
        is_trained and first.curves is not second.curves
    )
