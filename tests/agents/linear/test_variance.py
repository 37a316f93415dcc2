"""The thesis's exact answers, and that its learners reach them."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs import features
from jdrl_gui.laws.state import StateLaw
from tests.oracles import COUPLINGS, DATA, EXACT

CHAIN = EXACT["tamar-chain"]
FERRY = {"env": DATA / "ferry.csv", "policy": DATA / "ferry-policy.csv"}
QUICK = {"learners": "dvtd,vtd"}


def rmsve(estimates, name):
    return np.sqrt((estimates[:10] - CHAIN[name]) ** 2 @ CHAIN["weights"])


def moments_of(checkpoint):
    return np.array([checkpoint.law(state).moments for state in range(10)])


@pytest.mark.parametrize("row", CHAIN["fixed_point_rmsve_with_tamar_features"], ids=str)
def test_exact_values_and_fixed_points_on_the_chain(row):
    chosen = {name: row[name] for name in ("lambda", "lambda_bar")}
    found = jdrl_gui.solve("tamar-chain", settings=QUICK | chosen)
    for name, key in (("value", "value"), ("variance", "variance"), ("weights", "weight")):
        assert_allclose(found[key][:10], CHAIN[name], atol=1e-6)
    errors = [
        rmsve(found["td"], "value"),
        *(rmsve(found[each], "variance") for each in ("dvtd", "vtd")),
    ]
    assert_allclose(errors, [row["td"], row["dvtd"], row["vtd"]], atol=1e-6)
    place = round(20 * row["lambda_bar"]), round(20 * row["lambda"])
    assert found["vtd_map"][place] == pytest.approx(row["vtd"], abs=1e-6)


@pytest.mark.parametrize("task", [{"env": "bandit"}, {"env": "tamar-chain"}, FERRY])
def test_theorem_4_3s_three_expressions_agree(task):
    found = jdrl_gui.solve(**task, settings=QUICK)
    assert found["variance"].max() > 1
    for name in ("variance_by_sobel", "variance_by_second_moment"):
        assert_allclose(found[name], found["variance"], atol=1e-9)


def test_least_squares_is_the_weighted_polynomial_fit_and_td_1s_fixed_point():
    found, states = jdrl_gui.solve("tamar-chain", settings=QUICK | {"lambda": 1}), np.arange(10)
    for name, degree in (("value", 1), ("variance", 2)):
        fit = np.polyfit(states, CHAIN[name], degree, w=np.sqrt(CHAIN["weights"]))
        assert_allclose(found[f"least_squares_{name}"][:10], np.polyval(fit, states), atol=1e-6)
    assert_allclose(found["td"], found["least_squares_value"], atol=1e-8)


@pytest.mark.parametrize("kappa", [0, 0.5])
def test_the_lambda_returns_variance_against_sampled_lambda_returns(kappa):
    value, rng = np.array([*CHAIN["value"], 0]), np.random.default_rng(0)
    states, weight, returns = np.full(100_000, 7), 1.0, 0.0
    for _ in range(20):
        alive = states < 10
        states = np.where(
            alive, np.maximum(states + rng.choice([1, -1], len(states), p=[0.7, 0.3]), 0), 10
        )
        returns, weight = (
            returns + weight * (-1.0 * (states < 10) + (1 - kappa) * value[states]),
            weight * kappa,
        )
    found = jdrl_gui.solve("tamar-chain", settings=QUICK | {"kappa": kappa})
    assert found["lambda_return_variance"][7] == pytest.approx(returns.var(), rel=0.02)


@pytest.mark.parametrize("kind", ["tabular", "tamar"])
@pytest.mark.parametrize(
    ("agent", "kappa"),
    [*((each, k) for each in ("dvtd", "vtd") for k in (0, 0.5, 1)), ("moment-td", None)],
)
def test_decaying_steps_reach_the_fixed_point(agent, kappa, kind):
    settings = {"features": kind, "lambda": 0.5, "lambda_bar": 0.5}
    settings |= {} if kappa is None else {"kappa": kappa}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        learned = moments_of(
            jdrl_gui.train("tamar-chain", agent, steps=6_000_000, settings=settings)
        )
    found = jdrl_gui.solve("tamar-chain", settings=QUICK | settings)
    assert_allclose(learned[:, 0], found["td"][:10], atol=0.2)
    # VTD subtracts two numbers near 500, so its noise is theirs.
    assert_allclose(
        learned[:, 1], found[agent][:10], rtol=0.04, atol=0.1 if agent == "dvtd" else 2.5
    )


def test_moment_td_learns_the_moments_of_rollouts():
    checkpoint = jdrl_gui.train("tamar-chain", "moment-td", steps=8_000_000)
    returns = checkpoint.rollouts(5, 400_000).returns[:, 0]
    assert_allclose(checkpoint.law(5).moments[1:], stats.moment(returns, [2, 3, 4]), rtol=0.07)


@pytest.mark.parametrize("kind", ["tabular", "tamar"])
def test_linear_c51_reaches_its_fixed_point(kind):
    settings = {"features": kind, "atoms": 21, "v_min": -80, "v_max": 0}
    found = jdrl_gui.solve("tamar-chain", settings=settings)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        law = jdrl_gui.train("tamar-chain", "linear-c51", steps=1_500_000, settings=settings).law(2)
    assert law.mean[0] == pytest.approx(found["linear-c51_value"][2], rel=0.025)
    assert law.variance[0] == pytest.approx(found["linear-c51_variance"][2], rel=0.06)


@pytest.mark.parametrize("task", [{"env": "tamar-chain"}, {"env": "bandit"}, FERRY])
def test_dvtd_with_default_settings(task):
    learned, exact = (
        jdrl_gui.train(agent="dvtd", **task).law(),
        jdrl_gui.solve(**task, settings=QUICK),
    )
    assert abs(learned.mean[0] - exact["value"][0]) < 0.02 * np.sqrt(exact["variance"][0])
    assert learned.variance[0] == pytest.approx(exact["variance"][0], rel=0.05)


def test_a_states_own_discount_reaches_the_learner_the_solver_and_the_rollouts():
    settings = {"discounts": "0:0, 3:0.5"}
    checkpoint = jdrl_gui.train("tamar-chain", "dvtd", steps=3_000_000, settings=settings)
    exact, sampled = (
        jdrl_gui.solve("tamar-chain", settings=QUICK | settings),
        checkpoint.rollouts(1, 50_000),
    )
    assert exact["value"][1] > -10
    for law in (checkpoint.law(1), sampled):
        assert_allclose(
            [law.mean[0], law.variance[0]], [exact["value"][1], exact["variance"][1]], rtol=0.04
        )


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("env", ["windy-gridworld", "FrozenLake-v1"])
def test_joint_dvtd_learns_jipes_correlations(env, coupling):
    law = jdrl_gui.train(env, "joint-dvtd", coupling=coupling, steps=10_000_000).law()
    assert_allclose(law.correlation, EXACT[env][coupling]["correlation"], atol=0.03)


def test_a_learner_that_diverges_says_when_and_the_others_go_on(jdrl):
    settings = {"alpha_bar": 2, "lambda_bar": 1, "runs": 1, "projection": 1000}
    with pytest.warns(UserWarning, match=r"vtd diverged at step \d"):
        checkpoint = jdrl_gui.train(
            "tamar-chain", "side-by-side", steps=30_000, settings=settings, out="run"
        )
    assert np.isnan(checkpoint.curves["vtd_variance_error"][-1])
    assert checkpoint.curves["td_value_error"][-1] < 2
    assert np.isfinite(checkpoint.curves["dvtd_variance_error"][-1])  # the projection held it
    for view in ("panel", "curves", "estimates"):
        assert jdrl("export", "run", "--view", view, "--out", "a.png")[0] == 0
    with pytest.raises(JdrlError, match=r"dvtd diverged at step \d"):
        jdrl_gui.train(
            "tamar-chain", "dvtd", settings={"features": "tamar", "alpha_bar": 2, "lambda_bar": 1}
        )


def test_an_unknown_or_negative_variance_is_shown_as_it_is(jdrl):
    jdrl_gui.train("tamar-chain", "td", steps=10_000, out="td")
    report = json.loads(jdrl("inspect", "td", "--json")[1])
    assert (report["actions"], report["variance"]) == (["policy"], [None])
    jdrl_gui.train("tamar-chain", "vtd", steps=500_000, settings={"features": "tamar"}, out="vtd")
    assert json.loads(jdrl("inspect", "vtd", "--state", 9, "--json")[1])["variance"][0] < 0
    assert "variance is negative" in jdrl("inspect", "vtd", "--state", 9)[1]
    for run in ("td", "vtd"):
        assert jdrl("export", run, "--state", 9, "--out", "a.pdf", "--rollouts", 50)[0] == 0
        assert jdrl("calibrate", run)[0] == 0


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CartPole-v1", {"features": "tabular"}, "need a finite environment"),
        ("CartPole-v1", {"resolution": 100}, "the limit is 200,000"),
        ("tamar-chain", {"discounts": "3:2"}, "STATE:DISCOUNT"),
        ("tamar-chain", {"lamda": 0.5}, "Did you mean 'lambda'"),
    ],
)
def test_refusals(env, settings, message):
    with pytest.raises(JdrlError, match=message):
        jdrl_gui.train(env, "dvtd", settings=settings)


def test_radial_features_are_the_normalised_gaussians():
    points, centres = (
        np.random.default_rng(0).random((40, 2)),
        np.indices((12, 12)).reshape(2, -1).T,
    )
    heights = np.exp(-((11 * points[:, None] - centres) ** 2).sum(-1) / (2 * 0.7**2))
    expected = heights / heights.sum(1, keepdims=True)
    assert_allclose(features.radial(2, 12).of(points).dense(144), expected, atol=1e-4)


def test_points_share_fewer_tiles_as_they_part():
    tiles = features.tiles(1, 11)
    rows = tiles.of(np.array([[0.301], [0.326], [0.351], [0.402]])).dense(tiles.size) > 0
    assert (rows & rows[0]).sum(1).tolist() == [8, 6, 4, 0]


def test_the_shipped_mountain_car_study():
    curves = jdrl_gui.load("example:mountain-car").curves
    assert curves["dvtd_variance_correlation"][-1] > 0.9


@pytest.mark.parametrize("shape", [-6.0, 2.0])
def test_the_skew_normal_fit_recovers_a_skew_normal(shape):
    true = stats.skewnorm(shape, loc=3, scale=2)
    mean, variance, skewness = true.stats("mvs")
    fit, x = (
        StateLaw(np.array([mean, variance, skewness * variance**1.5])).skew_normal(),
        np.linspace(-4, 9),
    )
    assert_allclose(fit.density(x), true.pdf(x), atol=2e-4)
    assert fit.expect(np.tanh) == pytest.approx(true.expect(np.tanh), abs=1e-4)


def test_taylor_estimates():
    law = StateLaw(np.array([2.0, 4.0, 16.0, 144.0]))  # an exponential law of mean 2
    assert law.taylor(lambda x: x**4) == pytest.approx(24 * 2**4, rel=1e-6)
    assert law.taylor(np.exp, order=2) == pytest.approx(np.exp(2) * (1 + 4 / 2), rel=1e-6)
    with pytest.raises(JdrlError, match="from 1 to 4"):
        law.taylor(np.exp, order=5)


def test_reproduce_figure_5_4(jdrl):
    assert "8.09, is below VTD's best, 9.98" in jdrl("reproduce", "figure-5.4", "--out", "found")[1]


def test_far_more_features_than_states_settle_on_the_truth():
    exact = jdrl_gui.solve("windy-gridworld", settings={"features": "rbf", "resolution": 200})
    visited = exact["weight"] > 0
    assert_allclose(exact["td"][visited], exact["value"][visited], atol=1e-8)
    assert_allclose(exact["dvtd"][visited], exact["variance"][visited], atol=1e-8)
