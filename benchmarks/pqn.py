"""rejax's PQN on CartPole-v1, as versus_qrdqn.py runs it: python benchmarks/pqn.py SEED

It prints its mean return over 128 episodes, and the CPU seconds of training without compiling.
"""

import json
import sys
import time

import jax
from rejax import PQN

STEPS = 524_288

algorithm = PQN.create(
    env="CartPole-v1",
    total_timesteps=STEPS,
    eval_freq=STEPS,
    skip_initial_evaluation=True,
    num_envs=16,
    num_steps=128,
    num_minibatches=16,
    num_epochs=5,
    learning_rate=3e-4,
    td_lambda=0.9,
    eps_start=1.0,
    eps_end=0.05,
    exploration_fraction=0.5,
    max_grad_norm=10,
)
key = jax.random.PRNGKey(int(sys.argv[1]))
train = jax.jit(lambda each: algorithm.train(each)[1]).lower(key).compile()
started = time.process_time()
_, returns = jax.block_until_ready(train(key))
print(json.dumps({"return": float(returns[-1].mean()), "seconds": time.process_time() - started}))
