"""A user's MDP and policy, as CSV. docs/your-mdp.md specifies both."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.base.sheets import Row, Sheet
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import find_name
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

MOST_ACTIONS = 64
MOST_OUTCOMES = 5_000_000
LARGEST_REWARD = 1e12
_SUM_TOLERANCE = 1e-6


class MdpOptions(Options):
    time_limit: int = Field(
        200, ge=1, le=100_000, description="Steps after which an episode is cut off."
    )


class _Names:
    """Numbers names by first appearance. Two spellings with the same `fold` are one name."""

    def __init__(self, names: Iterable[str], fold: Callable[[str], str]) -> None:
        self.spellings: list[str] = []
        self._numbers: dict[str, int] = {}
        self._fold = fold
        for name in names:
            self.number(name)

    def number(self, name: str) -> int:
        number = self._numbers.setdefault(self._fold(name), len(self.spellings))
        if number == len(self.spellings):
            self.spellings.append(name)
        return number


def read_mdp(name: str, content: bytes, options: MdpOptions) -> FiniteSimulator:
    required = ("state", "action", "probability", "next_state", "reward")
    sheet = Sheet(name, content, required, ("terminal", "noise"), ("probability", "reward"))
    # "Home" for "home" would otherwise be a new state, and silently a terminal one.
    try:
        return _mdp(sheet, options, str.casefold)
    except JdrlError as error:
        names = {
            row.cells[each] for row in sheet.rows for each in ("state", "action", "next_state")
        }
        if len(set(map(str.casefold, names))) == len(names):
            raise
        try:
            return _mdp(sheet, options, str)  # the file may really have both an "a" and an "A"
        except JdrlError:
            raise error from None


def _mdp(sheet: Sheet, options: MdpOptions, fold: Callable[[str], str]) -> FiniteSimulator:
    states, actions, noises = (
        _Names((sheet.text(row, column) for row in sheet.rows), fold)
        if column != "noise"
        else _Names((row.cells.get(column, "") for row in sheet.rows), str.casefold)
        for column in ("state", "action", "noise")
    )
    live = len(states.spellings)
    groups: defaultdict[tuple[int, int], list[Row]] = defaultdict(list)
    for row in sheet.rows:
        groups[states.number(row.cells["state"]), actions.number(row.cells["action"])].append(row)
        states.number(sheet.text(row, "next_state"))
    _check_size(sheet, len(states.spellings), len(actions.spellings), groups.values())

    def entry(row: Row) -> Entry:
        reward = sheet.number(row, "reward")
        if abs(reward) > LARGEST_REWARD:
            raise sheet.error(f"the reward is beyond the limit, ±{LARGEST_REWARD:g}", row.number)
        after = states.number(row.cells["next_state"])
        return Entry(_probability(sheet, row), after, reward, sheet.flag(row, "terminal"))

    def outcomes(state: int, action: int) -> list[Entry]:
        where = f"action '{actions.spellings[action]}' in state '{states.spellings[state]}'"
        if (state, action) not in groups:
            return []
        rows = groups[state, action]
        by_noise = sorted(rows, key=lambda row: noises.number(row.cells.get("noise", "")))
        entries = [entry(row) for row in by_noise]
        _check_sum(sheet, sum(each.probability for each in entries), where, rows)
        return entries

    table = [[outcomes(s, a) for a in range(len(actions.spellings))] for s in range(live)]
    task = FiniteSimulator(
        [*table, *[[]] * (len(states.spellings) - live)],
        actions.spellings,
        np.eye(1, len(states.spellings))[0],
        time_limit=options.time_limit,
        state_names=states.spellings,
    )
    if noises.spellings == [""] and task.draw_count and len(task.actions) > 1:
        task.assumed_luck = (
            "The table has no noise column, so actions are taken to share their luck in the order "
            "of its rows."
        )
    return task


def read_policy(name: str, content: bytes, task: Simulator) -> Array:
    """Probabilities [states, actions]."""
    sheet = Sheet(name, content, ("state", "action"), ("probability",), ("probability",))
    states, actions = (
        _finder(sheet, "state", task.space.names),
        _finder(sheet, "action", task.actions),
    )
    table = np.zeros((task.space.size, len(task.actions)))
    terminal = task.is_terminal(np.arange(task.space.size))
    available = task.available(np.arange(task.space.size))
    groups: defaultdict[int, list[Row]] = defaultdict(list)
    for row in sheet.rows:
        state = states(row)
        groups[state].append(row)
        if not terminal[state]:
            chance = _probability(sheet, row) if row.cells.get("probability") else 1.0
            table[state, action := actions(row)] += chance
            if chance and not available[state, action]:
                lack = f"state '{task.space.names[state]}' has no action '{task.actions[action]}'"
                raise sheet.error(lack, row.number)
    for state in np.flatnonzero(~terminal).tolist():
        where = f"state '{task.space.names[state]}'"
        if state not in groups:
            raise sheet.error(f"there is no row for {where}. Only terminal states may be left out")
        _check_sum(sheet, table[state].sum(), where, groups[state])
    table[terminal, 0] = 1
    return np.asarray(table / table.sum(1, keepdims=True))


def policy_csv(task: Simulator, table: Array) -> bytes:
    """What `read_policy` reads back as `table`. Every name is quoted as it is."""

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    rows = [
        f"{quoted(task.space.names[state])},{quoted(task.actions[action])},{table[state, action]}"
        for state, action in np.argwhere(table).tolist()
    ]
    return "\n".join(["state,action,probability", *rows, ""]).encode()


def _finder(sheet: Sheet, column: str, names: Sequence[str]) -> Callable[[Row], int]:
    """As `find_name`, without a search for each row."""
    numbers = {name: number for number, name in enumerate(names)}
    spellings = Counter(name.casefold() for name in names)
    loosely = {str(number): number for number in range(len(names))}
    loosely |= {k.casefold(): v for k, v in numbers.items() if spellings[k.casefold()] == 1}

    def find(row: Row) -> int:
        name = sheet.text(row, column)
        if (number := numbers.get(name, loosely.get(name.casefold()))) is not None:
            return number
        try:
            return find_name(column, name, names)
        except JdrlError as error:
            raise sheet.error(str(error), row.number) from None

    return find


def _probability(sheet: Sheet, row: Row) -> float:
    chance = sheet.number(row, "probability")
    if not 0 <= chance <= 1 + _SUM_TOLERANCE:
        text = row.cells["probability"]
        raise sheet.error(f"the probability '{text}' is not between 0 and 1", row.number)
    return chance


def _check_sum(sheet: Sheet, total: float, where: str, rows: Sequence[Row]) -> None:
    if abs(total - 1) > _SUM_TOLERANCE:
        hint = ". A fraction such as 1/3 is read exactly" if abs(total - 1) < 0.011 else ""
        cause = f"the probabilities for {where} sum to {total:.7g}, not to 1{hint}"
        raise sheet.error(cause, *(row.number for row in rows))


def _check_size(sheet: Sheet, states: int, actions: int, groups: Iterable[list[Row]]) -> None:
    if actions > MOST_ACTIONS:
        raise sheet.error(f"it has {actions:,} actions, and the limit is {MOST_ACTIONS}")
    if states * actions * max(map(len, groups)) > MOST_OUTCOMES:
        raise sheet.error(
            f"states × actions × the most outcomes of one action is over {MOST_OUTCOMES:,}"
        )
