"""How well `jdrl review` finds mistakes, and how often it reports one that is not there.

python benchmarks/review.py planted [ENVIRONMENT...]   faults in otherwise optimal policies
python benchmarks/review.py optimal [ENVIRONMENT...]   policies that have nothing to gain
python benchmarks/review.py agent ZOO_FOLDER           its times, and each mistake in a plain loop
python benchmarks/review.py memory ZOO_FOLDER          100 episodes against 1,000
"""

import os
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import psutil

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # as the command has them
sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

import jdrl_gui
from jdrl_gui.analysis.reviewing.groups import groups_of
from jdrl_gui.analysis.reviewing.review import Review, ReviewQuery

CASES = "tests.cases.planted"
FAULTS = {
    "Road": ("drift_right", lambda distance, lane: lane == 4 and 10 <= distance <= 25),
    "Kiosk": ("forget_to_order", lambda stock: 2 <= stock <= 3),
    "Heater": ("stall_when_humid", lambda humidity, _: humidity > 0.85),
}
OPTIMAL = {
    "Shortcut": ("safe_way", 48),
    "Lottery": ("safe_way", 48),
    "Road": ("keep_to_the_middle", 2),
    "Heater": ("cancel_it", 2),
}


def reviews(env, policy, count):
    snapshot = jdrl_gui.load(f"{CASES}:{policy}", f"{CASES}:{env}", processes=0)._snapshot
    return (ReviewQuery(Review.begin(snapshot, seed=seed)).final() for seed in range(count))


def planted(*names):
    for env in names or FAULTS:
        policy, is_planted = FAULTS[env]
        for seed, review in enumerate(reviews(env, policy, 5)):
            hits = sum(is_planted(*each.observation) for each in review.mistakes[:5])
            ranges = [group.ranges for group in groups_of(review)[:1]]
            region = ", ".join(
                f"{x.feature} {x.low:.3g} to {x.high:.3g}" for y in ranges for x in y
            )
            found = f"{hits} of the largest 5 are planted, of {len(review.mistakes)} found"
            print(f"{env}, seed {seed}: {found}. First group: {region}", flush=True)


def optimal(*names):
    for env in names or OPTIMAL:
        policy, count = OPTIMAL[env]
        alarms = sum(bool(review.mistakes) for review in reviews(env, policy, count))
        print(f"{env}: a mistake was reported in {alarms} of {count} reviews", flush=True)


def agent(folder):
    process, peak, times = psutil.Process(), [0], {}
    threading.Thread(target=watch_memory, args=(process, peak), daemon=True).start()
    for review in ReviewQuery(Review.begin(jdrl_gui.load(folder)._snapshot)).estimates():
        stages = {"the list": review.is_listed, "a first mistake": review.mistakes}
        for stage, reached in (stages | {"the end": review.is_complete}).items():
            if reached and stage not in times:
                times[stage] = time.time() - process.create_time()
                print(f"{times[stage]:.1f} s from the start of the process to {stage}", flush=True)
    print(f"At most {peak[0] / 2**20:,.0f} MB, with the workers. {review.rule}")
    print(f"Failure rate {review.failure_rate}. Action noise {review.findings.action_noise}")
    for each in review.findings.reviewed:
        listed = review.findings.episodes[each.episode]
        tried = f"{each.steps_tried} of {listed.length} steps tried"
        print(f"Episode {each.episode}: {tried}. A gain of {each.could_miss:.0f} could be missed")
    for each in groups_of(review):
        print(len(each.mistakes), "mistakes:", *each[1:])
    replay = plain_loop(folder, review) if review.mistakes else None
    for each in review.mistakes:
        gaps = replay(each)
        print(
            f"Seed {each.seed}, step {each.step}: {np.round(each.better_action, 2)} for "
            f"{each.hold} gains {each.gain.value:.0f} ({each.gain.low:.0f} to "
            f"{each.gain.high:.0f}). A plain loop gives {gaps.mean():.0f} ± "
            f"{gaps.std() / len(gaps) ** 0.5:.0f}",
            flush=True,
        )


def watch_memory(process, peak):
    while True:
        every = [process, *process.children(recursive=True)]
        peak[0] = max(peak[0], sum(each.memory_info().rss for each in every))
        time.sleep(1)


def plain_loop(folder, review, count=24):
    """Gymnasium and Stable-Baselines3 alone, for an agent that has no wrappers."""
    import gymnasium
    from zoo import library

    name = review.snapshot.setup.settings.env
    model = library(Path(folder), name)[0]

    def gaps(mistake):
        rng, noise = np.random.default_rng(mistake.seed), review.findings.action_noise
        env, before = gymnasium.make(name), []
        seen = env.reset(seed=mistake.seed)[0]
        for action in review.episode(mistake.episode).actions[: mistake.step]:
            before.append(action.astype(env.action_space.dtype) if action.ndim else int(action))
            seen = env.step(before[-1])[0]
        assert np.allclose(seen, mistake.observation, atol=1e-5)
        envs = [gymnasium.make(name) for _ in range(2 * count)]
        for index, env in enumerate(envs):
            env.reset(seed=mistake.seed)
            for action in before:
                env.step(action)
            env.unwrapped.np_random = np.random.default_rng(10**9 + index // 2)
        firsts = [(mistake.action, 1), (mistake.better_action, mistake.hold)] * count
        live, totals, step = dict.fromkeys(range(2 * count), seen), np.zeros(2 * count), 0
        while live:
            chosen = model.predict(np.array(list(live.values())), deterministic=True)[0]
            if noise:
                chosen = np.clip(chosen + noise * rng.normal(size=chosen.shape), -1, 1)
            for index, action in zip(list(live), chosen, strict=True):
                first, hold = firsts[index]
                action = np.asarray(
                    first if step < hold else action, envs[index].action_space.dtype
                )
                live[index], paid, *ends, _ = envs[index].step(
                    action if action.ndim else int(action)
                )
                totals[index] += paid
                if any(ends):
                    del live[index]
            step += 1
        return totals[1::2] - totals[::2]

    return gaps


def memory(folder):
    snapshot = jdrl_gui.load(folder, processes=0)._snapshot
    for episodes in (10, 100, 1000):  # the first loads what any review needs
        before = psutil.Process().memory_info().rss
        review = ReviewQuery(Review.begin(snapshot, episodes=episodes, reviewed=0)).final()
        grown = (psutil.Process().memory_info().rss - before) / 2**20
        tracemalloc.start()
        kept = type(review.findings).model_validate_json(review.findings.model_dump_json())
        size = tracemalloc.get_traced_memory()[0] / len(kept.episodes)
        tracemalloc.stop()
        print(
            f"{episodes} episodes: the process grew by {grown:.1f} MB. Each holds {size:.0f} bytes"
        )


if __name__ == "__main__":
    {x.__name__: x for x in (planted, optimal, agent, memory)}[sys.argv[1]](*sys.argv[2:])
