"""The columns of an MDP and of a policy, by all their usual names. docs/your-mdp.md lists them."""

from jdrl_gui.base.sheets.columns import Column

_STATE = Column(
    "state",
    "from from_state state_from current_state start_state source source_state src obs observation "
    "state_name state_id | s s_t st",
)
_ACTION = Column("action", "act action_name action_id | a a_t u move decision choice")
_NEXT = Column(
    "next_state",
    "next to to_state state_to state_next new_state end_state successor successor_state "
    "destination dest dst next_obs obs_next next_observation new_obs next_s s_next s_prime "
    "state_prime | sp ns s2 state2 target",
)
_REWARD = Column("reward", "rew rwd reward_next r_next | r r_t payoff", numeric=True)
_TERMINAL = Column(
    "terminal",
    "terminated is_terminal is_terminated terminates termination term "
    "| done is_done ends ended final is_final episode_over | d",
    required=False,
)
_NOISE = Column("noise", "luck disturbance", required=False)
_CHANCES = "probabilities prob proba pr chance"

MDP = (
    _STATE,
    _ACTION,
    Column(
        "probability",
        f"{_CHANCES} transition_probability transition_probabilities transition_prob | p | t",
        numeric=True,
    ),
    _NEXT,
    _REWARD,
    _TERMINAL,
    _NOISE,
)
POLICY = (
    _STATE,
    _ACTION,
    Column(
        "probability",
        f"{_CHANCES} action_probability action_prob | p pi π",
        required=False,
        numeric=True,
    ),
)
EITHER = _STATE, _ACTION, _NEXT.optional(), _REWARD.optional()
