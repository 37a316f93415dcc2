"""The columns of an MDP and of a policy, by every name in docs/reference/mdp-files.md."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from jdrl_gui.base.sheets.cells import Page, tidy
from jdrl_gui.base.sheets.header import Column, missing
from jdrl_gui.base.sheets.numbers import looks_numeric

_STATE = Column(
    "state",
    "from from_state state_from current_state start_state source source_state src obs observation "
    "state_name state_id | s s_t st | idstatefrom idstate",
)
_ACTION = Column("action", "act action_name action_id | a a_t u move decision choice | idaction")
_NEXT = Column(
    "next_state",
    "next to to_state state_to state_next new_state end_state successor successor_state "
    "destination dest dst next_obs obs_next next_observation new_obs next_s s_next s_prime "
    "state_prime | sp ns s2 state2 target | idstateto",
)
_GAIN = Column("reward", "rew rwd reward_next r_next | r r_t payoff", numeric=True)
_REWARD = _GAIN._replace(others=f"{_GAIN.others} | cost")
_TERMINAL = Column(
    "terminal",
    "terminated is_terminal is_terminated terminates termination term "
    "| done is_done ends ended final is_final episode_over | d",
    required=False,
)
_NOISE = Column("noise", "luck disturbance", required=False)
_PROBABILITIES = "probabilities prob proba pr chance"

MDP = (
    _STATE,
    _ACTION,
    Column(
        "probability",
        f"{_PROBABILITIES} transition_probability transition_probabilities transition_prob | p | t",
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
        f"{_PROBABILITIES} action_probability action_prob | p pi π",
        required=False,
        numeric=True,
    ),
)
_PROBABILITY_OF = re.compile(
    r"(?:p|pr|prob|probability|pi|π|action)(?:\s*\((.+?)(?:\|.*)?\)|[ _](.+))", re.IGNORECASE
)


def is_cost(heading: str) -> bool:
    """Whether the column that was found for the reward holds costs."""
    return not _GAIN.candidates([heading])


def action_column(action: str) -> str:
    return f"probability of '{action}'"


def by_action(actions: Sequence[str], find: Callable[[str], int | None]) -> tuple[Column, ...]:
    """Those of a policy with one column for each action. `find` gives the action with a name."""

    @cache
    def action_in(heading: str) -> int | None:
        plain = re.sub(r"\s*[(\[]%[)\]]$", "", heading := tidy(heading))
        wrapped = _PROBABILITY_OF.fullmatch(plain)
        names = [heading, plain, *([(wrapped[1] or wrapped[2]).strip()] if wrapped else [])]
        return next((x for x in map(find, names) if x is not None), None)

    def columns_of(action: int, header: Sequence[str]) -> list[int]:
        state = state_column(header)
        return [at for at, x in enumerate(header) if at not in state and action_in(x) == action]

    def state_column(header: Sequence[str]) -> list[int]:
        """By its heading, or else the one before the actions, whose heading is often blank."""
        found = [action_in(each) for each in header]
        if len(set(found) - {None}) < min(2, len(actions)):
            return []
        others = [x if action is None else "" for x, action in zip(header, found, strict=True)]
        first = min(at for at, action in enumerate(found) if action is not None)
        is_data = first and header[first - 1].strip() and looks_numeric(header[first])
        return _STATE.candidates(others) or ([first - 1] if first and not is_data else [])

    return (
        Column("state", finder=state_column),
        *(
            Column(action_column(name), "", False, True, partial(columns_of, action))
            for action, name in enumerate(actions)
        ),
    )


def holds_a_policy(pages: Sequence[Page]) -> bool:
    """As far as can be told without the actions: there are states, and no header like an MDP's."""
    rows = [row for page in pages for row in page.top]
    for row in rows:
        words = [each for each in row if len(each) > 1]  # an action may be called r, for right
        if len(missing(MDP, row)) < 2 or len(missing([_STATE, _ACTION, _NEXT, _REWARD], words)) < 2:
            return False
    return any(
        len(row) > 1 and (_STATE.candidates(row) or (len(row) > 2 and not row[0] and all(row[1:])))
        for row in rows
    )
