"""Refine's settings, kept apart so that the form can show them before torch has loaded."""

from pydantic import Field

from jdrl_gui.base.options import Options, Structural


class RefineSettings(Options):
    particles: Structural[int] = Field(
        48,
        ge=4,
        le=512,
        description="Sets the number of equally likely particles, K, that represent a state's "
        "joint return distribution.",
    )
    width: Structural[int] = Field(
        128,
        ge=4,
        le=2048,
        title="layer width",
        description="Sets the number of units in each hidden layer.",
    )
    layers: Structural[int] = Field(
        3, ge=1, le=8, title="hidden layers", description="Sets the number of hidden layers."
    )
    learning_rate: float = Field(
        3e-3,
        gt=0,
        le=1,
        description="Sets Adam's learning rate, which decays to 0 over the second half of "
        "learning.",
    )
    weight_decay: float = Field(
        0.1,
        ge=0,
        le=1,
        description="Shrinks the weights at each update, by this value times the learning rate.",
    )
    batch_size: int = Field(
        320,
        ge=4,
        le=8192,
        description="Sets the number of states in each update. An update also uses a third as many "
        "forks, which are states from which two actions were played.",
    )
    steps_per_update: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="Sets the number of environment steps, over all branches, between updates. By "
        "default it is chosen to give 5,000 updates in the run, and is at least 20.",
    )
    n_step: int = Field(
        20,
        ge=1,
        le=1000,
        title="n-step return",
        description="Sets the number of rewards summed in the n-step target for a state's return.",
    )
    rollout_steps: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Sets how many steps the branches of a fork are played before they bootstrap. "
        "By default they are played until the cumulative discount falls to 0.05, for at most 300 "
        "steps.",
    )
    slices: int = Field(
        6,
        ge=0,
        le=64,
        description="Sets the number of random directions along which the joint distribution is "
        "also fitted. They keep the particles from settling on a wrong pairing of the actions' "
        "returns.",
    )
    correlation_weight: float = Field(
        0.1,
        ge=0,
        le=1000,
        description="Weights the loss on the correlations, relative to the loss on the "
        "distributions' shapes.",
    )
    tie_weight: float = Field(
        0.3,
        ge=0,
        le=1000,
        description="Weights the loss on the probability that two actions' returns are equal.",
    )
    environments: int | None = Field(
        None,
        ge=1,
        le=4096,
        title="parallel episodes",
        description="Sets the number of episodes that are played in parallel. By default it is "
        "between 8 and 32, depending on the length of the run.",
    )
    fork_rate: float = Field(
        0.25,
        gt=0,
        le=1,
        description="Sets the probability that an episode forks at each step, starting a branch "
        "with another action.",
    )
    most_branches: int = Field(
        16,
        ge=2,
        le=1000,
        title="max branches",
        description="Limits the number of branches in an episode. An episode with this many does "
        "not fork.",
    )
    warm_up_share: float = Field(
        0.05,
        ge=0,
        le=0.5,
        title="warm-up fraction",
        description="Sets the fraction of the run that is played before the first update.",
    )
    replay_size: int = Field(
        2_000_000,
        ge=100,
        le=20_000_000,
        description="Sets the capacity of the replay buffer, in steps.",
    )
    threads: int = Field(
        1, ge=1, le=256, description="Sets the number of CPU threads that the network uses."
    )
