"""The deep agents' settings, kept apart so that the form can show them before torch has loaded."""

from typing import Literal

from pydantic import Field

from jdrl_gui.agents.support import SupportSettings
from jdrl_gui.base.options import Options, Structural


class DeepSettings(Options):
    width: Structural[int] = Field(
        64,
        ge=4,
        le=2048,
        title="layer width",
        description="Sets the number of units in each hidden layer.",
    )
    layers: Structural[int] = Field(
        2, ge=1, le=8, title="hidden layers", description="Sets the number of hidden layers."
    )
    convolutions: Structural[Literal["nature", "light"]] = Field(
        "nature",
        description="Chooses the convolutional layers for image observations. nature is the Nature "
        "DQN's CNN, and light is two thin layers that suit a CPU.",
    )
    learning_rate: float = Field(
        2e-3,
        gt=0,
        le=1,
        description="Sets Adam's learning rate, which decays 100-fold over the second half of the "
        "run.",
    )
    batch_size: int = Field(
        128, ge=2, le=8192, description="Sets the number of samples in each update."
    )
    environments: int | None = Field(
        None,
        ge=1,
        le=4096,
        title="parallel episodes",
        description="Sets the number of episodes that are played in parallel. One update follows "
        "each step of them all. The default is 16 when learning a policy, and one per 4,000 steps "
        "of the run (from 4 to 512) for a fixed policy.",
    )
    n_step: int = Field(
        16,
        ge=1,
        le=64,
        title="n-step return",
        description="Sets the maximum number of rewards summed in an n-step target.",
    )
    target_rate: float = Field(
        0.1,
        gt=0,
        le=1,
        description="Sets the fraction by which the target network moves towards the online "
        "network after each update (Polyak averaging).",
    )
    averaging_share: float = Field(
        0.25,
        ge=0,
        le=1,
        title="averaging fraction",
        description="Sets the final fraction of the run over which the network's weights are "
        "averaged. The distributions shown then come from the averaged weights.",
    )
    exploration: float = Field(
        0.05,
        ge=0,
        le=1,
        description="Sets the final ε of ε-greedy exploration: the probability of a random action "
        "in the training episodes.",
    )
    exploration_share: float = Field(
        0.2,
        ge=0,
        le=1,
        title="exploration fraction",
        description="Sets the fraction of the run over which ε falls from 1 to its final value.",
    )
    exploration_hold: float = Field(
        1.0,
        ge=1,
        le=1000,
        description="Sets the mean number of steps for which a random exploratory action is "
        "repeated.",
    )
    warm_up_share: float = Field(
        0.02,
        ge=0,
        le=0.5,
        title="warm-up fraction",
        description="Sets the fraction of the run that is played before the first update.",
    )
    random_starts: float = Field(
        0.5,
        ge=0,
        le=1,
        description="Sets the fraction of training episodes that start in a random state, so that "
        "every state is learned. It applies only to a finite environment.",
    )
    replay_size: int = Field(
        1_000_000,
        ge=100,
        le=20_000_000,
        description="Sets the capacity of the replay buffer, in steps.",
    )
    backend: Literal["auto", "compiled", "torch"] = Field(
        "auto",
        description="Chooses the code that computes the updates. auto uses the compiled code, "
        "which is several times faster than torch, unless the network is the Nature CNN or the run "
        "is on a GPU.",
    )
    threads: int = Field(
        1, ge=1, le=256, description="Sets the number of CPU threads that the network uses."
    )

    @property
    def shadow_continuation(self) -> float | None:
        """The probability that the shadow branch continues, or None if there is no shadow."""
        return None


class JointSettings(DeepSettings):
    continuation: float = Field(
        0.9,
        ge=0,
        lt=1,
        description="Sets the probability that the second branch continues from its own state at "
        "each step. Otherwise it restarts from the main episode's state, with another action.",
    )
    embedding: Structural[int] = Field(
        32,
        ge=1,
        le=256,
        title="embedding size",
        description="Sets the length of the embedding vectors from which the network computes "
        "correlations.",
    )
    moment_weight: float = Field(
        3.0,
        ge=0,
        le=1000,
        description="Weights the loss on the moments, relative to the loss on the distribution's "
        "shape.",
    )
    mean_weight: float = Field(
        1.0,
        gt=0,
        le=1000,
        description="Weights the loss on the means, relative to the other moments.",
    )

    @property
    def shadow_continuation(self) -> float:
        return self.continuation


class JointGmmSettings(JointSettings):
    components: Structural[int] = Field(
        3, ge=1, le=32, description="Sets the number of Gaussian components, K, in the mixture."
    )
    covariance: Structural[Literal["separate", "shared"]] = Field(
        "separate",
        description="Chooses whether each Gaussian component has a separate covariance matrix, or "
        "all have a shared one, as in the paper.",
    )
    slices: int = Field(
        4, ge=3, le=64, description="Sets the number of directions in the sliced Cramér distance."
    )


class JointParticlesSettings(JointSettings):
    particles: Structural[int] = Field(
        64,
        ge=4,
        le=512,
        description="Sets the number of equally likely particles, K, that represent a state's "
        "joint return distribution.",
    )
    moment_weight: float = Field(
        0.2,
        ge=0,
        le=1000,
        description="Weights the loss on the moments, relative to the loss on the distribution's "
        "shape.",
    )


class C51Settings(DeepSettings, SupportSettings):
    pass
