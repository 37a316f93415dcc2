"""Each deep loss against docs/methods/, written out one sample at a time with no torch.

The value shows that a term is there, and a slope along a random direction that it is trained.
"""

import itertools
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import special, stats

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.autograd import particle_cramer
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.runs.preparing import prepare
from tests.oracles import COUPLINGS, paired

ACTIONS, COMPONENTS, PARTICLES, EMBEDDING, FORKS = 4, 2, 5, 3, 3
VECTORS = ACTIONS * (EMBEDDING + 1)
WAYS = np.array([[1, 0], [0.5**0.5, 0.5**0.5], [0, 1], [-(0.5**0.5), 0.5**0.5]])
# Forks, and then continued pairs. Among them: an ending, two endings, and branches that merge.
BATCH = Batch(
    observations=np.array([[6, 6], [3, 3], [1, 1], [4, 7], [0, 8], [5, 4]]),
    actions=np.array([[0, 1], [2, 0], [0, 3], [0, 0], [1, 2], [2, 3]]),
    returns=np.array([[0.1, -0.4], [0.3, 0.2], [1.0, 0.0], [0.5, 0.7], [0.0, 0.9], [1.0, -1.0]]),
    discounts=np.array([[0.9, 0.9], [0.8, 0.8], [0, 0.9], [0.7, 0.7], [0.9, 0.9], [0, 0]]),
    next_observations=np.array([[7, 6], [4, 4], [2, 4], [5, 8], [3, 3], [2, 2]]),
    next_actions=np.array([[0, 1], [3, 3], [0, 2], [2, 1], [1, 0], [0, 0]]),
)


def learner_of(agent, settings, **request):
    """With online and target networks that have nothing in common."""
    settings = {"width": 6, "layers": 1, "batch_size": 2 * FORKS, "backend": "torch", **settings}
    setup = prepare({"env": "windy-gridworld", "agent": agent, "settings": settings, **request})
    made = setup.new_agent(Budget(100)).learner
    rng = np.random.default_rng(0)
    for weights in (made.online, made.target):
        for each in weights.values():
            each.data = torch.tensor(rng.normal(0, 0.6, each.shape), dtype=torch.float32)
    return made


def plain(weights):
    return {name: each.detach().double().numpy() for name, each in weights.items()}


def output(weights, state):
    hidden = weights["0.weight"][state] + weights["0.bias"]
    hidden = (hidden - hidden.mean()) / np.sqrt(hidden.var() + 1e-5)
    hidden = np.maximum(hidden * weights["0.gain"] + weights["0.shift"], 0)
    return hidden @ weights["head.weight"] + weights["head.bias"]


def assert_loss(learner, terms):
    """`terms(weights)` names each term. Whatever has no gradient stays as it is in `learner`."""
    tensors = (torch.tensor(part) for part in BATCH)
    loss = learner.loss(
        Batch(*(part.float() if part.is_floating_point() else part for part in tensors))
    )
    weights, rng = plain(learner.online), np.random.default_rng(1)
    values = terms(weights)
    assert min(map(abs, values.values())) > 1e-3 * loss.item()  # or a term could go unnoticed
    assert loss.item() == pytest.approx(sum(values.values()), rel=2e-5)

    gradients = dict(
        zip(weights, torch.autograd.grad(loss, list(learner.online.values())), strict=True)
    )
    for _ in range(2):
        way = {name: rng.normal(size=each.shape) for name, each in weights.items()}
        ahead, behind = (
            sum(terms({name: each + step * way[name] for name, each in weights.items()}).values())
            for step in (1e-6, -1e-6)
        )
        slope = sum((each.numpy() * way[name]).sum() for name, each in gradients.items())
        assert slope == pytest.approx((ahead - behind) / 2e-6, rel=2e-4)


def branch(weights, state, action):
    ends = [ACTIONS, ACTIONS * (1 + COMPONENTS), -VECTORS - COMPONENTS, -VECTORS]
    means, offsets, factor, logits, vectors = np.split(output(weights, state), ends)
    offsets, row, vector = (
        each.reshape(ACTIONS, -1)[action] for each in (offsets, factor, vectors)
    )
    w, row = special.softmax(logits), row.reshape(-1, ACTIONS) * np.ones((COMPONENTS, 1))
    o, u = offsets - w @ offsets, (vector / np.linalg.norm(vector))[:-1]
    return SimpleNamespace(q=means[action], w=w, o=o, row=row, u=u, v=w @ ((row**2).sum(1) + o**2))


def mean_distances(first, second):
    """E|X − Y| on each slice, for mixtures as (weights, centres [K, 2], covariances [K, 2, 2])."""
    found = []
    for way in WAYS:
        s = np.sqrt(np.add.outer(first[2] @ way @ way, second[2] @ way @ way) + 2 * 0.01**2)
        d = np.subtract.outer(first[1] @ way, second[1] @ way)
        folded = d * (2 * special.ndtr(d / s) - 1) + 2 * s * stats.norm.pdf(d / s)
        found.append(first[0] @ folded @ second[0])
    return np.array(found)


def target_mixture(after, m, g, rho):
    orders = np.argsort(after[0].o), np.argsort(np.sign(rho) * after[1].o)
    weights = (1 - abs(rho)) * np.outer(after[0].w, after[1].w)
    for j, k, overlap in paired(after[0].w[orders[0]], after[1].w[orders[1]], shared=True):
        weights[orders[0][j], orders[1][k]] += abs(rho) * overlap
    centres = m + g * np.array(list(itertools.product(after[0].o, after[1].o)))
    widths = g * list(itertools.product(*(np.linalg.norm(each.row, axis=1) for each in after)))
    return weights.ravel(), centres, widths[:, None] * widths[..., None] * [[1, rho], [rho, 1]]


def covariance_of(one, two):
    return one.w @ ((one.row * two.row).sum(1) + one.o * two.o)


def particle_branch(weights, state, action):
    sizes = np.cumsum([ACTIONS, PARTICLES, ACTIONS * PARTICLES])
    means, shared, own, vectors = np.split(output(weights, state), sizes)
    o, vector = shared + own.reshape(ACTIONS, -1)[action], vectors.reshape(ACTIONS, -1)[action]
    w, u = np.full(PARTICLES, 1 / PARTICLES), (vector / np.linalg.norm(vector))[:-1]
    return SimpleNamespace(
        q=means[action], w=w, o=o - o.mean(), row=np.zeros((PARTICLES, 0)), u=u, v=o.var()
    )


def particle_distances(own, target):
    """Along each slice, for points [K, 2]: E|X − Y| − E|X − X′| / 2, less what is linear in Y."""
    ways = np.array([[1, 0], [0, 1], [0.5**0.5, 0.5**0.5], [0.5**0.5, -(0.5**0.5)]])
    found = []
    for x, y in zip(ways @ own.T, ways @ target.T, strict=True):
        apart = np.subtract.outer(x, y)
        constant = (np.sign(apart) * y).mean()
        found.append(abs(apart).mean() + constant - abs(np.subtract.outer(x, x)).mean() / 2)
    return found


@pytest.mark.parametrize("policy", ["default", "greedy"])
@pytest.mark.parametrize("coupling", COUPLINGS[::2])
@pytest.mark.parametrize("form", ["separate", "shared", "particles"])
def test_a_joint_learners_terms(form, coupling, policy):
    particles = form == "particles"
    agent = "joint-particles" if particles else "joint-gmm"
    settings = {"embedding": EMBEDDING, "moment_weight": 0.7, "mean_weight": 1.5}
    settings |= (
        {"particles": PARTICLES} if particles else {"components": COMPONENTS, "covariance": form}
    )
    learner = learner_of(agent, settings, coupling=coupling, policy=policy)
    law_of = particle_branch if particles else branch
    centre, scale, possible = 0.4, 2.0, (-1.0, 1.5)
    for tensor, value in zip(
        (learner.centre, learner.scale, *learner._limits), (centre, scale, *possible), strict=True
    ):
        tensor.fill_(value)

    if particles:
        learner.use_bounds(possible)

    def branches(weights, states, actions):
        return [
            list(map(law_of, [weights] * 2, *each)) for each in zip(states, actions, strict=True)
        ]

    held = branches(plain(learner.online), BATCH.observations, BATCH.actions)
    following = branches(plain(learner.target), BATCH.next_observations, BATCH.next_actions)
    floor = 0.01 * np.mean([each.v + 1e-6 for pair in held for each in pair])

    def terms(weights):
        found, moments = defaultdict(list), ("mean", "variance", "head", "mixture")
        for row, (one, two) in enumerate(branches(weights, BATCH.observations, BATCH.actions)):
            after, g = following[row], BATCH.discounts[row]
            later = centre + scale * np.array([each.q for each in after])
            later = later.clip(*possible) if policy == "greedy" else later
            m = (BATCH.returns[row] + g * later - centre) / scale
            merged = np.ptp(BATCH.next_observations[row]) == np.ptp(BATCH.next_actions[row]) == 0
            rho = 0 if coupling == "first-step" else 1 if merged else after[0].u @ after[1].u
            delta, carried = m - [each.q for each in held[row]], g**2 * [each.v for each in after]
            variance_target, known = (
                carried + delta**2,
                np.array([each.v + 1e-6 for each in held[row]]),
            )
            spread = (variance_target * np.sqrt(known[::-1] / known)).mean()
            wanted = (rho * np.sqrt(carried.prod()) + delta.prod()) / spread
            weight = spread / np.sqrt((known + floor).prod())

            q, v = np.array([one.q, two.q]), np.array([one.v, two.v]) + 1e-6
            found["mean"].append(1.5 * ((q - m) ** 2).mean())
            found["variance"].append(((v - variance_target) ** 2 / (known + floor)).mean())
            found["head"].append(weight * (one.u @ two.u - wanted) ** 2)
            if row < FORKS:
                shown = covariance_of(one, two) / np.sqrt(v.prod())
                found["mixture"].append(weight * (shown - wanted) ** 2)
            if particles:
                order = learner._shuffles[row] if coupling == "first-step" else slice(None)
                target = m + g * np.column_stack([after[0].o, after[1].o[order]])
                distances = particle_distances(q + np.column_stack([one.o, two.o]), target)
                points = centre + scale * (q + np.column_stack([one.o, two.o]))
                beyond = (np.abs(points - points.clip(*possible)) / scale - 0.1).clip(0)
                found["spill"].append(2 * (beyond**2).mean())
                found["Cramér on the axes"].append(sum(distances[:2]) / 4)
                if row < FORKS or coupling != "first-step":
                    found["Cramér on the diagonals"].append(sum(distances[2:]) / 4)
            elif row < FORKS:
                rows = np.stack([one.row, two.row], axis=1)
                own = one.w, q + np.column_stack([one.o, two.o]), rows @ rows.swapaxes(1, 2)
                target = target_mixture(after, m, g, rho)
                distances = mean_distances(own, target) - mean_distances(own, own) / 2
                if form == "separate":
                    cross = covariance_of(*held[row])
                    matrix = [[held[row][0].v, cross], [cross, held[row][1].v]]
                    distances *= 2 / np.sqrt((WAYS @ matrix * WAYS).sum(1) / (100 * floor) + 0.01)
                found["Cramér"].append(distances.mean())
        return {
            name: np.mean(each) * (0.7 if name in moments else 1) for name, each in found.items()
        }

    assert_loss(learner, terms)


def test_particles_are_ranked_and_the_reported_distance_is_cramers():
    points, target = torch.randn((2, 3, 4, 9), generator=torch.Generator().manual_seed(0))
    counted = (target[..., None, :] < points[..., None]).sum(-1) - points.argsort().argsort()
    assert particle_cramer.searched_excess(points, target).tolist() == counted.tolist()
    expected = stats.energy_distance(points[1, 2], target[1, 2]) ** 2 / 2
    assert particle_cramer.distance(points, target)[1, 2].item() == pytest.approx(expected, 1e-5)


def test_c51s_cross_entropy():
    learner = learner_of("c51", {"atoms": 5, "v_min": -1, "v_max": 1}, policy="default")
    atoms, target = np.linspace(-1, 1, 5), plain(learner.target)
    main = Batch(*(part[:, 0] for part in BATCH))

    def histogram(weights, state, action):
        return special.softmax(output(weights, state).reshape(ACTIONS, 5)[action])

    def terms(weights):
        losses = []
        for state, action, reward, discount, after, next_action in zip(*main, strict=True):
            values = (reward + discount * atoms).clip(-1, 1)
            shares = (1 - np.abs(values - atoms[:, None]) / 0.5).clip(0, 1)
            projected = shares @ histogram(target, after, next_action)
            losses.append(-projected @ np.log(histogram(weights, state, action)))
        return {"cross-entropy": np.mean(losses)}

    one_branch = learner.loss
    learner.loss = lambda batch: one_branch(Batch(*(part[:, :1] for part in batch)))
    assert_loss(learner, terms)


@pytest.mark.parametrize("agent", ["joint-gmm", "joint-particles", "c51"])
def test_under_control_the_online_network_chooses_the_next_action(agent, monkeypatch):
    learner, scored = learner_of(agent, {}), []
    branches = 1 if agent == "c51" else 2
    batch = Batch(
        *(part[:, :branches].astype("f4" if part.dtype == float else int) for part in BATCH)
    )
    means = learner.head.model(learner.arrays()).means(np.arange(9))
    loss = learner.loss
    monkeypatch.setattr(learner, "loss", lambda given: loss(scored.append(given) or given))
    learner.update(batch, 0.0)
    assert scored[0].next_actions.tolist() == means.argmax(1)[batch.next_observations].tolist()
