"""Moment TD's skewness, against a dense linear solve and against rollouts."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.agents.markov import Chain
from jdrl_gui.runs.storage.locations import locate
from tests.oracles import DATA

STATES = range(10)


@pytest.fixture(scope="module")
def exact():
    """The chain's skewness at each state, from E[Gⁿ] = Σ C(n, k) E[Rⁿ⁻ᵏ γᵏ G′ᵏ]."""
    chain = Chain.of(jdrl_gui.load("example:tamar-chain")._snapshot.problem)
    size = len(chain.probability)
    raw = [np.ones(size)]
    for n in (1, 2, 3):
        matrix, known = np.eye(size), np.zeros(size)
        for (state, way), probability in np.ndenumerate(chain.probability):
            after, reward = chain.next_state[state, way], chain.reward[state, way]
            gamma = chain.discount[state, way]
            matrix[state, after] -= probability * gamma**n
            terms = (
                math.comb(n, k) * reward ** (n - k) * gamma**k * raw[k][after] for k in range(n)
            )
            known[state] += probability * sum(terms)
        raw.append(np.linalg.solve(matrix, known))
    mean, second, third = (each[STATES] for each in raw[1:])
    return (third - 3 * mean * second + 2 * mean**3) / (second - mean**2) ** 1.5


def skewness(checkpoint):
    return np.array([checkpoint.law(state).skewness for state in STATES])


@pytest.mark.parametrize("trace_decay", [0, 0.8])
def test_a_table_learns_the_exact_skewness(exact, trace_decay):
    settings = {"moments": 3, "lambda_bar": trace_decay}
    learned = jdrl_gui.train("tamar-chain", "moment-td", steps=3_000_000, settings=settings)
    assert_allclose(skewness(learned), exact, rtol=0.05)


def test_the_chain_example_is_as_near_as_its_features_allow(exact):
    example = jdrl_gui.load("example:tamar-chain")
    assert_allclose(skewness(example)[:7], exact[:7], rtol=0.15)
    assert_allclose(skewness(example), exact, rtol=0.4)
    assert "skew-normal" in example.law().fits.distributions


def test_the_mountain_car_example_agrees_with_rollouts_at_the_start():
    example = jdrl_gui.load("example:mountain-car")
    sampled = stats.skew(example.rollouts(None, 2000).returns[:, 0])
    assert example.law().skewness == pytest.approx(sampled, abs=0.4)
    assert "skew-normal" in example.law().fits.distributions


def test_a_stored_run_keeps_its_raw_moments_when_it_is_saved_again():
    stored = jdrl_gui.load(locate(DATA / "format-1" / "moment-td"))
    stored.save("again.jdrl")
    again = jdrl_gui.load("again.jdrl")
    assert again.settings["settings"]["raw_moments"]
    assert_allclose(again.law().moments, stored.law().moments)
