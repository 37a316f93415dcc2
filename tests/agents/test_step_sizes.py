"""The default step sizes suit the length of the run."""

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui.plots.findings import progress
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.resuming import reopen
from tests.oracles import DATA

CHAIN = {"env": "tamar-chain", "agent": "dvtd"}


def variance_errors(steps, **settings):
    """The mean over 40 repeats, at each fifth of the run."""
    curves = jdrl_gui.train(**CHAIN, steps=steps, settings={"runs": 40, **settings}).curves
    return curves["dvtd_variance_error"][np.isin(curves["step"], steps // 5 * np.arange(1, 6))]


@pytest.mark.usefixtures("few_evaluations")
@pytest.mark.parametrize(("steps", "best_constant"), [(5000, 0.1), (50_000, 0.014)])
def test_a_short_runs_variance_error_falls_to_the_end(steps, best_constant):
    errors = variance_errors(steps)
    constant = variance_errors(steps, alpha=best_constant, alpha_bar=best_constant, step_decay=1)
    assert (len(errors), (np.diff(errors) < 0).all()) == (5, True)
    assert errors[-1] < 1.1 * constant[-1]


@pytest.mark.usefixtures("few_evaluations")
@pytest.mark.parametrize(
    ("agent", "steps", "runs"), [("dvtd", 50_000, 40), ("linear-c51", 100_000, 4)]
)
def test_a_short_run_on_frozenlake_ends_better_than_with_a_long_runs_schedule(agent, steps, runs):
    def error(**settings):
        run = jdrl_gui.train(
            "FrozenLake-v1", agent, steps=steps, settings={"runs": runs, **settings}
        )
        return run.curves[f"{agent}_variance_error"][-1]

    usual = prepare({"env": "FrozenLake-v1", "agent": agent}).settings.settings
    assert error() < error(
        **{x: usual[x] for x in usual.keys() & {"alpha", "alpha_bar", "step_decay"}}
    )


def test_the_users_settings_a_long_runs_and_the_thesiss_protocol_stay():
    def chosen(**request):
        own = prepare(CHAIN | request).settings.settings
        return own["alpha"], own["step_decay"]

    assert chosen() == (0.05, 1000)
    assert chosen(steps=5000, settings={"alpha": 0.1, "step_decay": 7}) == (0.1, 7)
    assert chosen(steps=5000, settings={"lambda": 0.9})[0] == 0.05
    assert chosen(steps=5000, agent="side-by-side") == (0.01, 1)
    assert prepare(CHAIN | {"steps": 5000}).request["settings"] == {}


@pytest.mark.parametrize("agent", ["dvtd", "joint-dvtd"])
def test_a_stored_run_resumes_with_its_own_schedule(agent):
    own = reopen(DATA / "format-1" / agent, {"steps": 9000}).snapshot.setup.settings.settings
    assert (own["alpha"], own["step_decay"]) == (0.05, 1000)


def test_dvtds_headline_sets_its_variance_beside_the_truth():
    run = jdrl_gui.train(**CHAIN, steps=5000, settings={"alpha": 0.05, "alpha_bar": 0.05})
    said = f"variance at the start is {run.law().variance[0]:.3g}, and the exact one is 96.8."
    assert said in progress(Focus.at(run._snapshot))
