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
        description="auto is tabular on a finite environment, rbf in two dimensions, and tiles in "
        "more.",
    )
    resolution: Structural[int | None] = Field(
        None, ge=2, le=200, description="Centres or tiles along each dimension. 30 for rbf in two."
    )
    discounts: Structural[str | None] = Field(
        None,
        description="States of a finite environment with a discount of their own, such as "
        "3:0.5,7:0.9. It applies on entering the state.",
    )
    random_starts: float | None = Field(
        None,
        ge=0,
        le=1,
        description="On a finite environment, the share of episodes that start in a random state. "
        "If not set: 0.5 for tabular features, whose fixed point it cannot move, and else 0.",
    )
    episodes: int = Field(
        16_000,
        ge=1,
        le=10**7,
        description="On a continuous environment, the most episodes to learn from.",
    )
    runs: Structural[int] = Field(
        1, ge=1, le=100, description="On a finite environment, repeats for the bands of the curves."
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
        0.0, alias="lambda", ge=0, le=1, title="λ", description="The value's trace decay."
    )
    alpha: Annotated[float, Slider(log=True)] = Field(
        0.05, gt=0, le=2, title="α", description="The value's step size."
    )


class SecondLearnerSettings(TdSettings):
    lambda_bar: Annotated[float, Slider()] = Field(
        0.0, ge=0, le=1, title="λ̄", description="The second learner's trace decay."
    )
    alpha_bar: Annotated[float, Slider(log=True)] = Field(
        0.05, gt=0, le=2, title="ᾱ", description="The second learner's step size."
    )
    variance_features: Structural[FeatureKind] = Field(
        "auto", description="The second learner's features. auto is the same kind as the value's."
    )


class VtdSettings(SecondLearnerSettings):
    learner = "vtd"
    kappa: Annotated[Structural[float], Slider()] = Field(
        1.0,
        ge=0,
        le=1,
        title="κ",
        description="Which λ-return's variance to learn. 1 is the return's own.",
    )


class DvtdSettings(VtdSettings):
    learner = "dvtd"
    projection: float | None = Field(
        None, gt=0, description="After each update, clip the weights to plus or minus this."
    )


class MomentTdSettings(SecondLearnerSettings):
    learner = "moment-td"
    moments: Structural[int] = Field(4, ge=2, le=8, description="The highest moment to learn.")
    lambda_moments: float | None = Field(
        None, ge=0, le=1, description="Moment TD's own trace decay. If not set: lambda_bar."
    )
    alpha_moments: float | None = Field(
        None, gt=0, le=2, description="Moment TD's own step size. If not set: alpha_bar."
    )
    decay_moments: float | None = Field(
        None, ge=1, le=1e9, description="Moment TD's own step_decay. If not set: step_decay."
    )
    raw_moments: Structural[bool] = Field(
        False,
        description="Learn moments about zero, as the thesis does, and not about the value. "
        "Those above the second then need tabular features.",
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
        0.5, gt=0, le=100, title="α", description="The step size."
    )


class StudySettings(DvtdSettings, MomentTdSettings, SupportSettings):
    alpha_c51: float = Field(0.5, gt=0, le=100, title="α of C51", description="C51's step size.")
    learners: Structural[str] = Field(
        ",".join(LEARNERS), description="Which of them run, separated by commas."
    )

    @field_validator("learners")
    @classmethod
    def _known(cls, names: str) -> str:
        chosen = {name.strip() for name in names.split(",")}
        for name in chosen - set(LEARNERS):
            raise unknown_name("learner", name, LEARNERS)
        return ",".join(name for name in LEARNERS if name in chosen)
