"""What every workspace says while it shows a review's episode, or one of its mistakes."""

from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import caveats, horizon_label
from jdrl_gui.plots.review_text import estimate_text
from jdrl_gui.plots.views.badges import Badge
from jdrl_gui.ui.state.review_choice import ReviewChoice, posed


def of_the_review(choice: ReviewChoice) -> list[Badge]:
    """For the Review workspace."""
    review, words = choice.summary.review, choice.summary.missed
    method = "Exact gains" if review.snapshot.simulator.table else "Monte Carlo estimates"
    found = [*_episode(choice), Badge(method, words)]
    if review.branches.is_noisy:
        found.append(Badge(review.branches.description.capitalize(), words, warns=True))
    remarks = caveats(review.snapshot)
    remarks.pop("Own values left out", None)  # the curves have them, at their own discount
    return found + [Badge(*each, warns=True) for each in remarks.items()]


def beside_the_returns(choice: ReviewChoice, focus: Focus) -> list[Badge]:
    """For the other workspaces, whose returns need not be those that the review compared."""
    review, episode, mistake = choice.summary.review, choice.episode, choice.mistake
    if episode is None:
        return []
    is_reviewed = focus.snapshot.setup is episode.reviewed.setup
    gamma, found = review.snapshot.problem.gamma, _episode(choice)
    agent = review.agent
    if agent and episode.run is episode.reviewed:
        words = "The policy differs at the run's discount and horizon, so these use the review's."
        found.append(Badge("The policy as reviewed", words, warns=True))
    back = "own" if is_reviewed and gamma != episode.run.problem.gamma else ""
    if mistake is None or focus.episode_index != mistake.step:
        words = (
            f"These returns use the review's discount. The run's is {episode.run.problem.gamma:g}."
        )
        return (
            [*found, Badge(f"At the review's γ = {gamma:g}", words, offer=back)] if back else found
        )
    label = f"Review's gain: {estimate_text(mistake.gain)}"
    options, pair = posed(review, mistake)
    if reasons := _differences(review, focus):
        words = f"The gap here differs, as these returns are {', and '.join(reasons)}."
        return [*found, Badge(label, words, warns=True, offer="" if is_reviewed else "reviewed")]
    if focus.branches != options or {*focus.pair} != {*pair}:
        words = "The gap here differs, as the pair, the hold or the noise has been changed."
        return [*found, Badge(label, words, warns=True)]
    words = "The mean gap shown here equals the review's gain."
    if mistake.gain.low < mistake.gain.high or not review.snapshot.simulator.table:
        words = "The mean gap shown here estimates the same gain, from other rollouts."
    return [*found, Badge(label, words, offer=back)]


def _episode(choice: ReviewChoice) -> list[Badge]:
    if (episode := choice.episode) is None:
        return []
    words = f"Every workspace shows the episode of seed {episode.seed}, and not the stored one."
    return [Badge(f"Episode {episode.number:,}", words, offer="stored")]


def _differences(review: Review, focus: Focus) -> list[str]:
    """Between the returns on screen and the review's."""
    here, there = focus.snapshot.problem, review.snapshot.problem
    limits = here.horizon != there.horizon or (here.episodic != there.episodic and there.horizon)
    reasons = {
        f"at γ = {here.gamma:g} and not at {there.gamma:g}": here.gamma != there.gamma,
        "those that the critic predicts": focus.snapshot.setup.is_for_critic,
        f"for another horizon ({horizon_label(focus.snapshot)})": limits,
        "the agent's own estimates": focus.showing == "learned" and not focus.snapshot.model.exact,
    }
    return [words for words, applies in reasons.items() if applies]
