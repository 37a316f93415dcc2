"""An episode or a mistake, from what a user typed."""

from jdrl_gui.analysis.reviewing.review import Review, seeded_episode
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.snapshot import Snapshot


def in_episode(snapshot: Snapshot, seed: int | None) -> Snapshot:
    """Replace the stored episode with this one.

    A saved review offers only the episodes it lists.
    """
    if seed is None:
        return snapshot
    if isinstance(seed, bool) or not hasattr(seed, "__index__"):
        raise JdrlError(f"An episode's seed must be a whole number, and {seed!r} is not.")
    if review := Review.saved_in(snapshot):
        return snapshot.in_episode(int(seed), review.episode(listed_at(review, seed)))
    return snapshot.in_episode(int(seed), seeded_episode(snapshot, int(seed)))


def listed_at(review: Review, seed: int) -> int:
    """The number of the episode with that seed."""
    seeds = review.settings.seeds[: len(review.findings.episodes)]
    if seed not in seeds:
        known = f"Its seeds run from {seeds[0]} to {seeds[-1]}." if seeds else "It lists none yet."
        raise JdrlError(f"The review has no episode with the seed {seed}. {known}")
    return seeds.index(seed)


def chosen_in(review: Review, seed: int | None, rank: int | None) -> tuple[int | None, int | None]:
    """An episode's number and an index into `review.mistakes`, by default for the largest.

    Args:
        seed: Of an episode.
        rank: Of a mistake, where 1 is the largest.
    """
    mistakes, episode = review.mistakes, None if seed is None else listed_at(review, seed)
    if rank is not None:
        if rank not in range(1, len(mistakes) + 1):
            known = f"Its mistakes run from 1 to {len(mistakes)}." if mistakes else "It found none."
            raise JdrlError(f"The review has no mistake {rank}. {known}")
        if episode not in (None, (found := mistakes[rank - 1]).episode):
            raise JdrlError(f"Mistake {rank} is in the episode with the seed {found.seed}.")
        return found.episode, rank - 1
    index = next((n for n, x in enumerate(mistakes) if episode in (None, x.episode)), None)
    if index is not None:
        return mistakes[index].episode, index
    if episode is None and review.findings.reviewed:
        return review.findings.reviewed[0].episode, None
    return episode, None
