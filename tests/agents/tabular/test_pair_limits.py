import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.tabular import pair_limits, pair_table
from jdrl_gui.agents.tabular.jipe import Jipe, exact_moments
from jdrl_gui.agents.tabular.pair_counting import growing_counts
from jdrl_gui.agents.tabular.pair_sampling import least_counts
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.machine.memory import Room
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.runs.preparing import prepare
from tests.agents.tabular.test_jipe import converged, problem_of
from tests.oracles import COUPLINGS, random_mdp, solve_moments


def well_mixed(states, coupling="shared"):
    rng, entries = np.random.default_rng(0), np.zeros((states, 4, 3, 4))
    entries[..., 0] = rng.dirichlet(np.ones(3), (states, 4))
    entries[..., 1], entries[..., 2] = rng.integers(states, size=(2, states, 4, 3))
    return problem_of(entries, np.eye(4)[rng.integers(4, size=states)], 0.9, coupling)


def table_of(problem):
    policy = problem.policy.probabilities(problem.table.states)
    return pair_table.PairTable(problem.table, policy, problem.coupling)


def transitions(table):
    return sum(block.on_errors.nnz for block in table.forks.blocks + table.continued.blocks)


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("seed", range(4))
def test_the_count_rises_to_just_what_is_built(coupling, seed):
    mixed = well_mixed(400, coupling)
    table = table_of(problem_of(*random_mdp(seed, 7, 3), 0.9, coupling) if seed else mixed)
    counts = np.array(list(growing_counts(table.forced, table.following, coupling)))
    assert counts[-1].tolist() == [len(table.continued), transitions(table)]
    assert (np.diff(counts, axis=0) >= 0).all()


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("mixed", [True, False])
def test_the_sample_claims_no_more_than_there_is_and_much_of_a_mixed_task(coupling, mixed):
    taxi = {"env": "Taxi-v4", "agent": "jipe", "policy": "uniform", "coupling": coupling}
    table = table_of(well_mixed(400, coupling) if mixed else prepare(taxi).problem)
    found = np.zeros((500, 500), dtype=bool)
    found[tuple(each[:2000] for each in table.pairs)] = True
    least = least_counts(table.following, coupling, lambda s, t: found[s, t] | found[t, s])
    shares = np.divide(least, (len(table.continued), transitions(table)))
    assert (0.7 * mixed <= shares).all()
    assert (shares < 1).all()


def test_a_table_in_many_blocks_agrees_with_a_linear_solve(monkeypatch):
    monkeypatch.setattr(pair_table, "CHUNK", 1)
    monkeypatch.setattr(pair_table, "_BLOCK", 20)
    entries, policy = random_mdp(1, 6, 3)
    problem = problem_of(entries, policy, 0.9, "shared")
    assert len(table_of(problem).continued.blocks) > 2
    expected = solve_moments(entries, policy, 0.9, "shared")[1]
    assert_allclose(converged(problem).covariance, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("other", ["pair_table.least_counts", "pair_counting.growing_counts"])
@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("MOST_TRANSITIONS", 4_000_000, "over 4,000,000 transitions"),
        ("_MOST_COMPARISONS", 9_000_000, "over 9,000,000 comparisons"),
        ("free_memory", lambda: Room(250_000_000, "a cap"), "memory is free under a cap"),
    ],
)
def test_too_large_a_table_is_refused_before_it_is_built(monkeypatch, name, value, cause, other):
    """By the sample alone, and by the count alone."""
    nothing = (0, 0) if "least" in other else [(0, 1)]
    monkeypatch.setattr(f"jdrl_gui.agents.tabular.{other}", lambda *_: nothing)
    monkeypatch.setattr(pair_limits, name, value)
    monkeypatch.setattr(pair_table, "_MOST_UNCOUNTED", 500_000)
    rows, add, problem = [], pair_table.BackupBuilder.add, well_mixed(2000)
    monkeypatch.setattr(
        pair_table.BackupBuilder, "add", lambda *given: rows.append(len(given[1])) or add(*given)
    )
    with pytest.raises(TooLarge, match=f"{cause}.*monte-carlo"):
        Jipe(problem, None, Budget(1))
    assert sum(rows) < 100_000  # of 1.6 million
    assert exact_moments(problem) is None


def test_the_estimate_of_the_memory_is_a_little_above_the_peak():
    problem = well_mixed(900)
    tracemalloc.start()
    try:
        (agent := Jipe(problem, None, Budget(2))).advance()
        agent.advance()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    limits, table = pair_limits.PairLimits(problem.table, agent._policy), agent._table
    assert 1 < limits.needed(len(table.continued), transitions(table)) / peak < 1.6


def test_building_reports_its_progress_and_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(pair_table, "_MOST_UNCOUNTED", 0)
    problem, said = well_mixed(600), []
    with watched(say=lambda news, fraction: said.append(fraction)):
        table_of(problem)
    fractions = [each for each in said if each is not None]
    assert len(fractions) > 4
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    with watched(iter([True] * 3 + [False]).__next__), pytest.raises(Cancelled):
        exact_moments(problem)
