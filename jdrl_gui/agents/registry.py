"""Agents by name."""

from jdrl_gui.agents.deep import settings as deep
from jdrl_gui.agents.kind import AgentKind, CurvePanel, lazily, shipped_presets
from jdrl_gui.agents.linear import settings as linear
from jdrl_gui.agents.linear.kind import linear_kind
from jdrl_gui.agents.refining.settings import RefineSettings
from jdrl_gui.agents.tabular.jipe import JIPE
from jdrl_gui.agents.tabular.joint_dvtd import JOINT_DVTD
from jdrl_gui.base.registry import Registry

_JOINT_LOSS = CurvePanel("Loss", {"cramer_loss": "Cramér", "moment_loss": "moments"}, log=True)
_VARIANCE = "td", "variance"  # the presets that every learner of a variance starts from

REFINE = AgentKind(
    "refine",
    "Fits particles to a fixed policy's joint return distribution, using paired rollouts",
    RefineSettings,
    (CurvePanel("Loss", {"marginal_loss": "marginals", "gap_loss": "gaps"}, log=True),),
    shipped_presets("refine"),
    title="Refine",
    is_deep=True,
    load=lazily("refining.agent:Refine"),
)

AGENTS = Registry[AgentKind](
    "agent",
    JIPE,
    AgentKind(
        "joint-gmm",
        "A DQN that learns the actions' joint return distribution as a Gaussian mixture. It learns "
        "or evaluates a policy",
        deep.JointGmmSettings,
        (_JOINT_LOSS,),
        shipped_presets("deep", "joint-gmm"),
        title="joint-GMM DQN",
        controls=True,
        is_deep=True,
        load=lazily("deep.gmm:JointGmm"),
    ),
    AgentKind(
        "joint-particles",
        "A DQN that learns the actions' joint return distribution as particles, for finer shapes. "
        "It learns or evaluates a policy",
        deep.JointParticlesSettings,
        (_JOINT_LOSS,),
        shipped_presets("deep", "joint-gmm", "joint-particles"),
        title="joint particles",
        controls=True,
        is_deep=True,
        load=lazily("deep.particles:JointParticles"),
    ),
    AgentKind(
        "c51",
        "A DQN that learns a categorical distribution of each action's return, without "
        "correlations. It learns or evaluates a policy",
        deep.C51Settings,
        (CurvePanel("Cross-entropy", {"cross_entropy": "loss"}),),
        shipped_presets("deep", "c51"),
        title="C51",
        controls=True,
        is_deep=True,
        load=lazily("deep.c51:C51"),
    ),
    REFINE,
    JOINT_DVTD,
    linear_kind(
        "td", "TD(λ)", "Learns each state's mean return by linear TD(λ)", linear.TdSettings, "td"
    ),
    linear_kind(
        "dvtd",
        "DVTD",
        "Learns the mean and the variance of each state's return by direct variance TD",
        linear.DvtdSettings,
        *_VARIANCE,
    ),
    linear_kind(
        "vtd",
        "VTD",
        "Learns the mean and the second moment of each state's return by TD, and derives the "
        "variance",
        linear.VtdSettings,
        *_VARIANCE,
    ),
    linear_kind(
        "moment-td",
        "moment TD",
        "Learns the mean and the higher moments of each state's return by TD",
        linear.MomentTdSettings,
        *_VARIANCE,
        "moment-td",
    ),
    linear_kind(
        "linear-c51",
        "linear C51",
        "Learns a categorical distribution of each state's return, with linear features",
        linear.LinearC51Settings,
        "linear-c51",
    ),
    linear_kind(
        "side-by-side",
        "TD comparison",
        "Runs TD, DVTD, VTD, moment TD and linear C51 on the same experience",
        linear.StudySettings,
        *_VARIANCE,
        "side-by-side",
        "moment-td",
    ),
)
