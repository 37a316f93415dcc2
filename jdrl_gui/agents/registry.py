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
    "Deep particles, fitted to a fixed policy's paired rollouts",
    RefineSettings,
    (CurvePanel("Loss", {"marginal_loss": "marginals", "gap_loss": "gaps"}, log=True),),
    shipped_presets("refine"),
    title="refined particles",
    is_deep=True,
    load=lazily("refining.agent:Refine"),
)

AGENTS = Registry[AgentKind](
    "agent",
    JIPE,
    AgentKind(
        "joint-gmm",
        "A deep Gaussian mixture over all actions' returns; controls, or evaluates a policy",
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
        "Deep particles that learn the joint law's shape; controls, or evaluates a policy",
        deep.JointParticlesSettings,
        (_JOINT_LOSS,),
        shipped_presets("deep", "joint-gmm", "joint-particles"),
        title="joint-particles DQN",
        controls=True,
        is_deep=True,
        load=lazily("deep.particles:JointParticles"),
    ),
    AgentKind(
        "c51",
        "A deep histogram of each action's return, with no correlations; controls or evaluates",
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
    linear_kind("td", "TD(λ)", "A state's mean return, by TD(λ)", linear.TdSettings, "td"),
    linear_kind(
        "dvtd", "DVTD", "Its variance too, learned directly", linear.DvtdSettings, *_VARIANCE
    ),
    linear_kind(
        "vtd", "VTD", "Its variance too, from the second moment", linear.VtdSettings, *_VARIANCE
    ),
    linear_kind(
        "moment-td",
        "moment TD",
        "Its higher moments too",
        linear.MomentTdSettings,
        *_VARIANCE,
        "moment-td",
    ),
    linear_kind(
        "linear-c51",
        "linear C51",
        "A state's return as a histogram",
        linear.LinearC51Settings,
        "linear-c51",
    ),
    linear_kind(
        "side-by-side",
        "linear learners",
        "Those five on one stream of steps",
        linear.StudySettings,
        *_VARIANCE,
        "side-by-side",
        "moment-td",
    ),
)
