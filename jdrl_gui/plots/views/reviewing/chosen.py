"""What the views of a review have in common."""

from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.review_text import mistake_text, rule_text
from jdrl_gui.plots.view import Need, View

PLAYED_COLOUR, BETTER_COLOUR = "action:4", "action:2"

A_REVIEW = Need(
    lambda focus: focus.reviewing,
    "This view needs a review, which `jdrl review` makes and saves.",
    lasting=True,
)
A_MISTAKE = Need(
    lambda focus: focus.reviewing and focus.reviewing.mistake is not None,
    "Choose a mistake from the list, if the review has found any.",
)


def review_of(focus: Focus) -> Review:
    assert focus.reviewing is not None
    return focus.reviewing.review


def mistake_of(focus: Focus) -> Mistake:
    assert focus.reviewing is not None
    assert focus.reviewing.mistake is not None
    return focus.reviewing.review.mistakes[focus.reviewing.mistake]


class ReviewView(View):
    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        return []  # a review is of one policy

    def compared_query(self, focus: Focus) -> None:
        return None

    def own_frames(self, focus: Focus, most: int) -> list[Focus] | None:
        raise JdrlError(f"The {self.name} view does not move. Of a review's, only replay does.")

    def footer(self, focus: Focus) -> list[str]:
        if focus.reviewing is None:
            return super().footer(focus)
        review = review_of(focus)
        parts = provenance(review.snapshot), review.branches.description
        return [" · ".join(filter(None, parts)), rule_text(review) if review.failure_rate else ""]


class MistakeView(ReviewView):
    def footer(self, focus: Focus) -> list[str]:
        if not A_MISTAKE.met(focus):
            return super().footer(focus)
        return [mistake_text(review_of(focus), mistake_of(focus)), *super().footer(focus)]
