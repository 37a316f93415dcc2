"""The linear learners' settings. Each agent offers those that it uses."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from jdrl_gui.agents.step_sizes import DecaySettings
from jdrl_gui.agents.support import SupportSettings
from jdrl_gui.base.errors import unknown_name
from jdrl_gui.base.options import Slider, Structural

FeatureKind = Literal["auto", "tabular", "tamar", "rbf", "tiles"]
LEARNERS = ("td", "dvtd", "vtd", "moment-td", "linear-c51")
LEARNER_LABELS = dict(zip(LEARNERS, ("TD", "DVTD", "VTD", "moments", "C51"), strict=True))
LEARNER_COLOURS = dict(
    zip(LEARNERS, ("accent", "action:0", "action:4", "action:3", "action:2"), strict=True)
)


class StreamSettings(DecaySettings):
    learner: ClassVar[str]

    features: Structural[FeatureKind] = Field(
        "auto",
        description="Chooses the features for linear function approximation. auto is tabular on a "
        "finite environment, rbf (radial basis functions) for two state dimensions, and tiles "
        "(tile coding) for more.",
    )
    resolution: Structural[int | None] = Field(
        None,
        ge=2,
        le=200,
        description="Sets the number of RBF centres or tiles along each dimension. For rbf in two "
        "dimensions the default is 30.",
    )
    discounts: Structural[str | None] = Field(
        None,
        title="state discounts",
        description="Gives some states of a finite environment their own discount factor, as "
        "STATE:DISCOUNT pairs such as 3:0.5,7:0.9. The discount applies on entering the state.",
    )
    random_starts: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Sets the fraction of episodes that start in a random state, on a finite "
        "environment. The default is 0.5 with tabular features, where it does not change the fixed "
        "point, and 0 otherwise.",
    )
    episodes: int = Field(
        16_000,
        ge=1,
        le=10**7,
        description="Limits the number of training episodes on an environment with continuous "
        "states.",
    )
    runs: Structural[int] = Field(
        1,
        ge=1,
        le=100,
        description="Sets the number of independent runs on a finite environment. They give the "
        "bands around the learning curves.",
    )

    def completed(self) -> "StudySettings":
        """With the defaults for every setting that this learner lacks."""
        given: dict[str, Any] = {"learners": self.learner} | self.model_dump()
        if isinstance(self, LinearC51Settings):
            given["alpha_c51"] = self.alpha
        return StudySettings.model_construct(**given)


class TdSettings(StreamSettings):
    learner = "td"
    lambda_: Annotated[float, Slider()] = Field(
        0.0,
        alias="lambda",
        ge=0,
        le=1,
        title="λ",
        description="Sets the eligibility trace decay for the value function.",
    )
    alpha: Annotated[float, Slider(log=True)] = Field(
        0.05, gt=0, le=2, title="α", description="Sets the step size for the value function."
    )


class SecondLearnerSettings(TdSettings):
    lambda_bar: Annotated[float, Slider()] = Field(
        0.0,
        ge=0,
        le=1,
        title="λ̄",
        description="Sets the eligibility trace decay for the second learner, which estimates the "
        "variance or the higher moments.",
    )
    alpha_bar: Annotated[float, Slider(log=True)] = Field(
        0.05,
        gt=0,
        le=2,
        title="ᾱ",
        description="Sets the step size for the second learner, which estimates the variance or "
        "the higher moments.",
    )
    variance_features: Structural[FeatureKind] = Field(
        "auto",
        description="Chooses the features for the second learner, which estimates the variance or "
        "the higher moments. auto uses the same kind as the value function.",
    )


class VtdSettings(SecondLearnerSettings):
    learner = "vtd"
    kappa: Annotated[Structural[float], Slider()] = Field(
        1.0,
        ge=0,
        le=1,
        title="κ",
        description="Chooses the λ-return whose variance is learned, with λ = κ. At 1 it is the "
        "variance of the ordinary return.",
    )


class DvtdSettings(VtdSettings):
    learner = "dvtd"
    projection: float | None = Field(
        None,
        gt=0,
        title="weight bound",
        description="Clips the variance's weights to plus or minus this value after each update. "
        "By default they are not clipped.",
    )


class MomentTdSettings(SecondLearnerSettings):
    learner = "moment-td"
    moments: Structural[int] = Field(
        4, ge=2, le=8, description="Sets the order of the highest moment to learn."
    )
    lambda_moments: float | None = Field(
        None,
        ge=0,
        le=1,
        title="λ of moment TD",
        description="Sets the eligibility trace decay for moment TD alone. The default is "
        "lambda_bar.",
    )
    alpha_moments: float | None = Field(
        None,
        gt=0,
        le=2,
        title="α of moment TD",
        description="Sets the step size for moment TD alone. The default is alpha_bar.",
    )
    decay_moments: float | None = Field(
        None,
        ge=1,
        le=1e9,
        title="moment step decay",
        description="Sets the decay of the step size for moment TD alone. The default is "
        "step_decay.",
    )
    raw_moments: Structural[bool] = Field(
        False,
        description="Learns raw moments (about zero), as the thesis does, instead of central "
        "moments (about the value). Moments above the second then need tabular features.",
    )

    @property
    def moment_rates(self) -> tuple[float, float, float]:
        """Moment TD's trace decay, step size and step decay. Raw moments have none of their own."""
        shared = self.lambda_bar, self.alpha_bar, self.step_decay
        own = self.lambda_moments, self.alpha_moments, self.decay_moments
        if self.raw_moments:
            return shared
        trace, size, decay = (y if x is None else x for x, y in zip(own, shared, strict=True))
        return trace, size, decay


class LinearC51Settings(StreamSettings, SupportSettings):
    learner = "linear-c51"
    alpha: Annotated[float, Slider(log=True)] = Field(
        0.5, gt=0, le=100, title="α", description="Sets the step size."
    )


class StudySettings(DvtdSettings, MomentTdSettings, SupportSettings):
    alpha_c51: float = Field(
        0.5, gt=0, le=100, title="α of C51", description="Sets the step size for linear C51."
    )
    learners: Structural[str] = Field(
        ",".join(LEARNERS),
        description="Lists the learners to run, separated by commas: any of td, dvtd, vtd, "
        "moment-td and linear-c51.",
    )

    @field_validator("learners")
    @classmethod
    def _known(cls, names: str) -> str:
        chosen = {name.strip().lower() for name in names.split(",")}
        for name in chosen - set(LEARNERS):
            raise unknown_name("learner", name, LEARNERS)
        return ",".join(name for name in LEARNERS if name in chosen)
