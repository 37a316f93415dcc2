"""Starts or continues a review for a command or a program, and saves and reports it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jdrl_gui.analysis.reviewing.choosing import listed_at
from jdrl_gui.analysis.reviewing.review import Review, ReviewQuery
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import require_writable
from jdrl_gui.figures.review_report import write_report
from jdrl_gui.plots.review_json import saved_at
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.source_flags import policy_flags, trust_flags
from jdrl_gui.runs.storage.container import read_container
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, expanded, locate
from jdrl_gui.runs.variants import recoupled

_SECONDS_BETWEEN_SAVES = 10


class Reviewer:
    review: Review
    """What has been found so far, once it has `begun`."""

    def __init__(self, out: str | Path | None) -> None:
        """It refuses an `out` that could not be written, before any work is done."""
        self.report, self.file = review_files(out)
        self._source: Source | None = None
        self._is_saved = False
        """Whether the source holds this very review."""

    def begin(
        self,
        snapshot: Snapshot,
        source: Source | None,
        gamma: float | None,
        horizon: str | int | None,
        settings: Mapping[str, Any],
    ) -> None:
        """A saved review goes on, unless a setting other than `reviewed` differs from its own.

        Args:
            source: What the `snapshot` was opened from, if anything.
            settings: Those of `ReviewSettings`. None is the saved one, or else the usual.
        """
        saved, self._source = Review.saved_in(snapshot), source
        posed = recoupled(snapshot, None, True, horizon)
        given = {name: each for name, each in settings.items() if each is not None}
        if saved is None:
            self.review = self._read = Review.begin(posed, gamma, **given)
            return
        own, wanted = saved.settings, saved.settings.changed(given)
        gamma = snapshot.problem.gamma if gamma is None else gamma
        same = own.changed({"reviewed": wanted.reviewed}) == wanted
        self._is_saved = same and posed is snapshot and gamma == snapshot.problem.gamma
        self._read = saved
        if self._is_saved:
            self.review = saved if wanted == own else saved.changed(settings=wanted)
        else:
            afresh = Review.begin(replace(posed, review=b""), gamma, **wanted.model_dump())
            self.review = afresh.changed(own_gamma=saved.findings.own_gamma)

    def progress(self, seeds: Sequence[int] = ()) -> Iterator[Review]:
        """Continue the review, and then search these episodes too. It is saved however it ends."""
        settings, due = self.review.settings, time.monotonic() + _SECONDS_BETWEEN_SAVES
        for seed in (each for each in seeds if each not in settings.seeds):
            first, last = settings.seeds[0], settings.seeds[-1]
            raise JdrlError(
                f"The review's seeds run from {first} to {last}, and {seed} is not among them."
            )
        try:
            for chosen in (False, True):
                episodes = tuple(listed_at(self.review, x) for x in seeds) if chosen else None
                for self.review in ReviewQuery(self.review, episodes).estimates():  # noqa: B020
                    yield self.review
                    if time.monotonic() > due:
                        self._save()
                        due = time.monotonic() + _SECONDS_BETWEEN_SAVES
        finally:
            self._save()

    def _save(self) -> None:
        """A saved review that has gone further is also saved where it came from."""
        files, location = {self.file}, self._source.location if self._source else None
        has_changed = self._is_saved and self.review is not self._read
        if has_changed and location and not location.startswith(EXAMPLE_PREFIX):
            files.add(locate(location))
        for path in filter(None, files) if self.review.findings.episodes else ():
            write_checkpoint(self.review.as_snapshot, path)

    @property
    def location(self) -> str | None:
        """Where it is saved, if it is."""
        if self.file and self.review.findings.episodes:
            return str(self.file)
        if not (self._is_saved and self._source):
            return None
        is_example = self._source.location.startswith(EXAMPLE_PREFIX)
        return None if is_example and self.review is not self._read else self._source.location

    @property
    def opening(self) -> list[str] | None:
        """The words with which a command opens its policy as it was reviewed, if there are any."""
        source, setup = self._source, self.review.snapshot.setup
        if self.location:
            return saved_at(self.review, self.location)
        if source is None or not source.is_policy:
            return None
        terms = [f"--gamma={setup.settings.gamma}", f"--horizon={setup.settings.horizon}"]
        step = [] if source.checkpoint is None else [f"--checkpoint={source.checkpoint}"]
        trust = trust_flags(setup) if source.trust else []
        return list(dict.fromkeys([source.location, *policy_flags(setup), *terms, *step, *trust]))

    def write_report(self) -> None:
        if self.report and self.file:
            write_report(self.review, self.report, self.file.name)


def review_files(out: str | Path | None) -> tuple[Path | None, Path | None]:
    """The report, and the saved review."""
    if out is None:
        return None, None
    path = expanded(out)
    if path.suffix.lower() not in (".html", SUFFIX):
        raise JdrlError(f"Cannot write {path}: the name must end in .html or {SUFFIX}.")
    report, file = (
        (None, path) if path.suffix.lower() == SUFFIX else (path, path.with_suffix(SUFFIX))
    )
    for each in filter(None, (report, file)):
        require_writable(each)
    if file.exists() and not _holds_a_review(file):
        raise JdrlError(
            f"The review would be saved as {file}, which exists and is not a review. Choose "
            "another name."
        )
    return report, file


def _holds_a_review(path: Path) -> bool:
    try:
        return "review" in read_container(path)[1]
    except (JdrlError, ValueError):
        return False
