"""The words that go beside every result: whose returns they are, and any reason for doubt."""

from pathlib import PurePath

from jdrl_gui.base.numbers import number
from jdrl_gui.evaluation.branches import USUAL_BRANCHES, BranchOptions
from jdrl_gui.laws.wording import first_rewards
from jdrl_gui.plots.selection import Selection
from jdrl_gui.runs.caveats import warning_of
from jdrl_gui.runs.policies import POLICIES
from jdrl_gui.runs.snapshot import Snapshot

OTHER_HORIZON = (
    "The policy's value estimates are for an unlimited horizon, and these returns end too soon to "
    "be compared with them."
)


SEE_THE_CRITIC = (
    "To compare them with the return that they predict, open the Check workspace or add --critic."
)
NOT_CONVERGED = "Not converged"
DETERMINISTIC = "Deterministic environment"
CRITIC_HIDDEN = "Critic not shown"
BELOW_ITS_LOG = "Scores below its training log"
TRY_NOISE = (
    "To test the policy's robustness, add action noise or observation noise. Both actions then "
    "get the same noise."
)
_MOST_VARIABLES = 17


def provenance(snapshot: Snapshot, horizon: str = "") -> str:
    """What every result must carry: whose returns these are, their coupling and their horizon."""
    settings = snapshot.setup.settings
    env, policy = (
        PurePath(name).name if name in snapshot.setup.inputs else name
        for name in (settings.env, settings.policy)
    )
    horizon = horizon or horizon_label(snapshot)
    terms = f"{settings.coupling} coupling · γ = {settings.gamma:g} · {horizon}"
    policy = f"{policy} policy" if settings.policy in POLICIES else f"policy {policy}"
    step = (
        f", {snapshot.setup.kind.unit} {snapshot.step:,}"
        if snapshot.step or not snapshot.is_evaluation
        else ""
    )
    own = snapshot.setup.problem.policy
    policy = f"from {policy}" if snapshot.setup.problem.original else policy
    if snapshot.setup.is_for_critic and own:
        policy += ", as its critic predicts it" + (" (with the entropy bonus)" if own.soft else "")
    elif settings.likeliest:
        policy += ", most likely action"
    if snapshot.setup.problem.branches:
        contest = " versus ".join(snapshot.labels) + (
            ", most likely actions" if settings.likeliest else ""
        )
        return f"{env} · {contest} · {terms}"
    # A finite environment is solved wherever it can be, so "Monte Carlo" would mislead.
    is_solved = snapshot.simulator.table and not snapshot.setup.kind.trains
    method = "policy evaluation" if is_solved else snapshot.setup.kind.label
    whose = f"{env} · {method}{step} · {policy}"
    return f"{whose} · {terms}"


def provenance_of(selection: Selection) -> str:
    """The same, with any held action or noise."""
    return " · ".join(
        filter(None, [provenance(selection.snapshot), selection.branches.description])
    )


def state_text(selection: Selection) -> str:
    """The state for a caption, with the name and any unit of each of its variables."""
    space, step = selection.snapshot.simulator.space, selection.episode_index
    if selection.drawn_start:
        return "From any start"
    if space.names:
        return f"State {selection.state_label}"
    if space.has_images or space.size > _MOST_VARIABLES:
        return f"State {selection.state_label}" if step is None else f"Episode step {step:,}"
    names = [(x.name, x.unit) for x in space.dimensions] or [(x, "") for x in space.labels]
    values = space.coordinates(selection.state).tolist()
    listed = ", ".join(
        f"{name} = {number(value)}\u00a0{unit}".rstrip()
        for (name, unit), value in zip(names, values, strict=True)
    )
    return f"State: {listed}" if step is None else f"State at episode step {step:,}: {listed}"


def horizon_label(snapshot: Snapshot) -> str:
    problem = snapshot.setup.problem
    if not problem.episodic:
        return f"horizon {problem.horizon:,}" if problem.horizon else "unlimited horizon"
    return f"{problem.horizon:,}-step episodes" if problem.horizon else "to the episode's end"


def unconverged(snapshot: Snapshot) -> str:
    return f"JIPE has not converged: these returns count only {first_rewards(snapshot.step)}."


def caveat(snapshot: Snapshot, branches: BranchOptions = USUAL_BRANCHES) -> str:
    """A warning that belongs beside every distribution of this run, or ""."""
    return " ".join(caveats(snapshot, branches).values())


def caveats(snapshot: Snapshot, branches: BranchOptions = USUAL_BRANCHES) -> dict[str, str]:
    """Each warning, under the label of its badge."""
    policy, found = snapshot.policy, {BELOW_ITS_LOG: snapshot.setup.lineage.shortfall or ""}
    problem = snapshot.start_truth.problem if snapshot.start_truth else snapshot.problem
    if snapshot.is_unconverged and not branches.changes_returns:
        found[NOT_CONVERGED] = unconverged(snapshot)
    if problem.is_certain and not (snapshot.setup.kind.iterates or branches.is_noisy):
        words = "This environment and policy are deterministic, so each action has one return."
        if not snapshot.is_evaluation:
            words += " Any learned variance comes from approximation error and policy changes."
        found[DETERMINISTIC] = words
    if not (problem.branches or snapshot.has_critic):
        found[CRITIC_HIDDEN] = snapshot.left_out
    if snapshot.critic:
        found["Critic from an old version"] = policy.critic_caveat
    if (problem.memory.level or 1) < 1:
        found["Policy with a memory"] = (
            "The policy depends on the return so far. That is known along the stored episode, and "
            "is taken to be 0 at any other state."
        )
    if error := problem.memory.grid_error:
        found["Planned on a grid"] = (
            "The return so far is rounded to a grid, so the policy's CVaR may be up to "
            f"{number(2 * error, 2)} below the optimum."
        )
    found |= snapshot.setup.remarks
    found["Saved by an older version"] = " ".join(snapshot.setup.outdated)
    found |= {"Policy missing": policy.missing, "Warning": warning_of(snapshot)}
    return {label: words for label, words in found.items() if words}
