"""The deep agents' settings, kept apart so that the form can show them before torch has loaded."""

from typing import Literal

from pydantic import Field

from jdrl_gui.agents.support import SupportSettings
from jdrl_gui.base.options import Options, Structural


class DeepSettings(Options):
    width: Structural[int] = Field(64, ge=4, le=2048, description="Units in each hidden layer.")
    layers: Structural[int] = Field(2, ge=1, le=8, description="Hidden layers.")
    convolutions: Structural[Literal["nature", "light"]] = Field(
        "nature",
        description="What images pass through first: the Nature CNN, or two thin layers for a CPU.",
    )
    learning_rate: float = Field(
        2e-3, gt=0, le=1, description="Adam's rate. It decays 100-fold over the second half."
    )
    batch_size: int = Field(128, ge=2, le=8192, description="Samples in each update.")
    environments: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="Episodes played at once; each step of them all is followed by one update. "
        "If not set: 16 for control, and one per 4,000 steps (4 to 512) for a fixed policy.",
    )
    n_step: int = Field(16, ge=1, le=64, description="The most rewards summed in one target.")
    target_rate: float = Field(
        0.1, gt=0, le=1, description="How far the target network moves after each update."
    )
    averaging_share: float = Field(
        0.25,
        ge=0,
        le=1,
        description="Over this last share of the run, the distribution is from averaged weights.",
    )
    exploration: float = Field(
        0.05, ge=0, le=1, description="The final probability of a random action on the main branch."
    )
    exploration_share: float = Field(
        0.2,
        ge=0,
        le=1,
        description="The share of the run over which that probability falls from 1.",
    )
    exploration_hold: float = Field(
        1.0, ge=1, le=1000, description="The mean number of steps for which such an action is held."
    )
    warm_up_share: float = Field(
        0.02, ge=0, le=0.5, description="The share of the run played before the first update."
    )
    random_starts: float = Field(
        0.5,
        ge=0,
        le=1,
        description="On a finite environment, the share of training episodes that start in a "
        "random state, so that every state is learned.",
    )
    replay_size: int = Field(
        1_000_000, ge=100, le=20_000_000, description="The most steps that the replay holds."
    )
    backend: Literal["auto", "compiled", "torch"] = Field(
        "auto",
        description="What computes the updates. auto takes the compiled code, which is several "
        "times quicker, unless the network is the Nature CNN or the run is on a GPU.",
    )
    threads: int = Field(1, ge=1, le=256, description="CPU threads for the network.")

    @property
    def shadow_continuation(self) -> float | None:
        """The probability that a shadow branch goes on, or None if there is no shadow."""
        return None


class JointSettings(DeepSettings):
    continuation: float = Field(
        0.9,
        ge=0,
        lt=1,
        description="The probability that the shadow branch goes on and does not fork.",
    )
    embedding: Structural[int] = Field(
        32, ge=1, le=256, description="The length of the correlation vectors."
    )
    moment_weight: float = Field(
        3.0, ge=0, le=1000, description="The weight of the moment terms against the shape's."
    )
    mean_weight: float = Field(
        1.0, gt=0, le=1000, description="The weight of the means among the moment terms."
    )

    @property
    def shadow_continuation(self) -> float:
        return self.continuation


class JointGmmSettings(JointSettings):
    components: Structural[int] = Field(
        3, ge=1, le=32, description="K, the Gaussians in the mixture."
    )
    covariance: Structural[Literal["separate", "shared"]] = Field(
        "separate",
        description="Whether each Gaussian has its own covariance, or all share one, as in the "
        "paper.",
    )
    slices: int = Field(4, ge=3, le=64, description="Directions in the sliced Cramér distance.")


class JointParticlesSettings(JointSettings):
    particles: Structural[int] = Field(
        64, ge=4, le=512, description="K, the equally likely outcomes of a state's distribution."
    )
    moment_weight: float = Field(
        0.2, ge=0, le=1000, description="The weight of the moment terms against the shape's."
    )


class C51Settings(DeepSettings, SupportSettings):
    pass
