"""Refine's settings, kept apart so that the form can show them before torch has loaded."""

from pydantic import Field

from jdrl_gui.base.options import Options, Structural


class RefineSettings(Options):
    particles: Structural[int] = Field(
        48, ge=4, le=512, description="K, the equally likely outcomes of a state's distribution."
    )
    width: Structural[int] = Field(128, ge=4, le=2048, description="Units in each hidden layer.")
    layers: Structural[int] = Field(3, ge=1, le=8, description="Hidden layers.")
    learning_rate: float = Field(
        3e-3, gt=0, le=1, description="Adam's rate. It falls to 0 over the second half of learning."
    )
    weight_decay: float = Field(
        0.1, ge=0, le=1, description="Each update shrinks the weights by this times the rate."
    )
    batch_size: int = Field(
        320, ge=4, le=8192, description="States in each update. It has a third as many forks."
    )
    steps_per_update: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="Steps, of all branches together, between updates. If not set: enough for "
        "5,000 updates in the run, and at least 20.",
    )
    n_step: int = Field(
        20, ge=1, le=1000, description="The rewards summed in the target for one state's return."
    )
    rollout_steps: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="How long a fork's branches are played before they bootstrap. If not set: "
        "until the discount is 0.05, and at most 300.",
    )
    slices: int = Field(
        6,
        ge=0,
        le=64,
        description="Random directions along which the joint distribution is also fitted. They "
        "keep particles from sticking in a wrong pairing.",
    )
    correlation_weight: float = Field(
        0.1, ge=0, le=1000, description="The weight of the correlations against the shapes."
    )
    tie_weight: float = Field(
        0.3, ge=0, le=1000, description="The weight of the probability that two returns tie."
    )
    environments: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="Episodes played at once. If not set: from 8 to 32, by the length of the run.",
    )
    fork_rate: float = Field(
        0.25, gt=0, le=1, description="The probability that an episode forks at a step."
    )
    most_branches: int = Field(
        16, ge=2, le=1000, description="An episode that has this many branches does not fork."
    )
    warm_up_share: float = Field(
        0.05, ge=0, le=0.5, description="The share of the run played before the first update."
    )
    replay_size: int = Field(
        2_000_000, ge=100, le=20_000_000, description="The most steps that the replay holds."
    )
    threads: int = Field(1, ge=1, le=256, description="CPU threads for the network.")
