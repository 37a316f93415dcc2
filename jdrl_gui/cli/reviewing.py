"""`jdrl review`. It imports what it needs when it runs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.base.messages import command_line
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.cli import options
from jdrl_gui.cli.opening import opened
from jdrl_gui.cli.output import json_result, remark

if TYPE_CHECKING:
    from jdrl_gui.experiments.reviewing import Reviewer
    from jdrl_gui.runs.opening import Source


@options.with_source
def review(
    source: "Source",
    episodes: Annotated[
        int | None, Option(metavar="N", help="The number of episodes to play. The default is 100.")
    ] = None,
    fail_below: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Count a return below X as a failure. By default, info['is_success'] decides, or "
            "else the environment's reward threshold.",
        ),
    ] = None,
    gamma: Annotated[
        float | None,
        Option(
            metavar="G",
            help="The discount factor for the gain from fixing a mistake. The default is 1 if the "
            "episodes end.",
        ),
    ] = None,
    horizon: options.OtherHorizon = None,
    seed: Annotated[
        int | None, Option(metavar="S", help="The random seed for the episodes. The default is 0.")
    ] = None,
    reviewed: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of worst episodes to search for mistakes. The default is 10.",
        ),
    ] = None,
    search: Annotated[
        list[int] | None,
        Option(
            metavar="SEED", help="Also search the episode with this seed. Repeat the flag for more."
        ),
    ] = None,
    effort: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Multiply the number of rollouts per episode by X. More effort finds smaller "
            "mistakes.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Save the review as a .jdrl file, or as an .html report with the .jdrl file "
            "beside it.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find a policy's failures, and separate its mistakes from bad luck.

    Ctrl-C stops the review, and saves what has been found if there is an --out.
    """
    from jdrl_gui.cli.printing import print_review
    from jdrl_gui.experiments.reviewing import Reviewer
    from jdrl_gui.plots.review_json import review_json

    settings = {"episodes": episodes, "fail_below": fail_below, "seed": seed}
    settings |= {"reviewed": reviewed, "effort": effort}
    reviewer = Reviewer(out)
    reviewer.begin(opened(source), source, gamma, horizon, settings)
    was_stopped = _run_review(reviewer, search or ())
    if as_json:
        json_result(review_json(reviewer.review, reviewer.opening))
    else:
        print_review(reviewer.review, reviewer.opening)
    if reviewer.file and reviewer.review.findings.episodes:
        remark(f"Saved the review in {reviewer.file}")
    if was_stopped:
        again = ["jdrl", "review", *(reviewer.opening or ())]
        again += [f"--search={each}" for each in search or ()]
        again += [f"--out={reviewer.report}"] if reviewer.report else []
        lost = "Nothing was saved." if out else "Nothing was saved, as there was no --out."
        remark(f"Stopped. {f'To continue: {command_line(again)}' if reviewer.location else lost}")
        raise typer.Exit(130)
    if reviewer.report:
        reviewer.write_report()
        remark(f"Wrote {reviewer.report}")


def _run_review(reviewer: "Reviewer", seeds: Sequence[int]) -> bool:
    """Print each finding as it arrives, and return whether the review was interrupted."""
    from jdrl_gui.plots.review_text import headline, mistake_text

    interruptions: list[int] = []
    told, is_listed = set(map(id, reviewer.review.mistakes)), reviewer.review.is_listed
    with (
        on_interrupt(interruptions.append),
        watched(lambda: not interruptions),
        suppress(Cancelled),
    ):
        for review in reviewer.progress(seeds):
            if review.is_listed and not is_listed and review.waiting:
                remark(headline(review))
            is_listed = review.is_listed
            for mistake in (each for each in review.mistakes if id(each) not in told):
                told.add(id(mistake))
                remark(f"Found: {mistake_text(review, mistake)}")
        return False
    return True
