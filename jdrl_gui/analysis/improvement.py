"""The run that improves whatever a user has opened."""

from collections.abc import Mapping
from typing import Any

from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.improving.kind import IMPROVE
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.trust import trusting
from jdrl_gui.runs.variants import policy_of

_KEPT = {"env", "env_args", "likeliest", "processes"}
_OF_THE_RUN = {"gamma", "horizon", "seed", "steps", "settings"}


def improvement_request(
    snapshot: Snapshot, changes: Mapping[str, Any], review: Review | None = None
) -> tuple[dict[str, Any], Inputs]:
    """Build the request to improve a snapshot's policy. Its discount and horizon are not copied.

    It starts from the mistakes of the `review`, or else of any that is saved in the snapshot.
    """
    if snapshot.setup.problem.branches:
        raise JdrlError(
            "improve starts from one policy, and this run compares several. Give one of them."
        )
    if snapshot.policy.missing:
        raise JdrlError(snapshot.policy.missing)
    policy, inputs = policy_of(snapshot)
    review = review or Review.saved_in(snapshot)
    steps = ",".join(f"{x.seed}:{x.step}" for x in review.mistakes) if review else ""
    changes = merged({"settings": {"mistakes": steps}}, changes)
    kept = snapshot.setup.settings.model_dump(include=_KEPT)
    return merged(kept, changes, {"agent": IMPROVE.name, "policy": policy}), Inputs(inputs)


def improvement_setup(
    source: Source | Snapshot, objective: str | None, changes: Mapping[str, Any]
) -> Setup:
    """`changes` are run settings, such as `steps`, with improve's own under "settings"."""
    changes = merged(changes, {"settings": {"objective": objective} if objective else None})
    if isinstance(source, Snapshot):
        return prepare(*improvement_request(source, changes))
    request = merged(source.request, changes)
    if source.is_policy and source.checkpoint is None:
        source.require_env(suggest=True)
        asked = merged(request, {"agent": IMPROVE.name, "policy": source.location})
        return trusting(source.trust, lambda: prepare(asked, Inputs(source.stored)))
    others = {name: each for name, each in request.items() if name not in _OF_THE_RUN}
    opened = Source(source.location, others, source.checkpoint, source.trust).open()
    own = {name: each for name, each in request.items() if name in _OF_THE_RUN}
    return trusting(source.trust, lambda: prepare(*improvement_request(opened, own)))
