"""A user's MDP and policy, as CSV. docs/your-mdp.md specifies both."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.options import Options
from jdrl_gui.base.sheets.format_1 import open_sheet
from jdrl_gui.base.sheets.sheet import Row, Sheet, some_of
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import find_name
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular import csv_columns
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.envs.tabular.understanding import likely_slips

MOST_ACTIONS = 64
MOST_OUTCOMES = 5_000_000
LARGEST_REWARD = 1e12
_SUM_TOLERANCE = 1e-6
# Past these, a slip is likelier than rounding.
_COARSEST_DIGIT, _MOST_ROUNDING = 0.01, 0.02

Note = Callable[[str], object]


class MdpOptions(Options):
    time_limit: int | None = Field(
        None, ge=1, le=100_000, description="The number of steps after which an episode ends."
    )


class _Names(dict[str, int]):
    """Numbers names by first appearance. Two spellings with the same `fold` are one name."""

    def __init__(self, names: Iterable[str], fold: Callable[[str], str]) -> None:
        self.spellings: list[str] = []
        self._numbers: dict[str, int] = {}
        self._fold = fold
        self.of_rows = list(map(self.__getitem__, names))

    def __missing__(self, name: str) -> int:
        number = self[name] = self._numbers.setdefault(self._fold(name), len(self.spellings))
        if number == len(self.spellings):
            self.spellings.append(name)
        return number

    @property
    def merged(self) -> list[str]:
        meant = ((name, self.spellings[number]) for name, number in self.items())
        return [f"'{name}' as '{first}'" for name, first in meant if name != first]


def read_mdp(
    name: str, content: bytes, options: MdpOptions, note: Note = lambda _: None
) -> FiniteSimulator:
    """`note` is told of whatever was passed over, mended or looks like a slip."""
    sheet = open_sheet(name, content, csv_columns.MDP)
    columns = {*sheet.texts("state"), *sheet.texts("next_state")}, {*sheet.texts("action")}
    # "Home" for "home" would otherwise be a new state, and silently a terminal one. But the file
    # may really have both an "a" and an "A", so a stricter way is tried if that fails.
    errors: dict[int, JdrlError] = {}
    for fold in sheet.folds:
        if (count := sum(len(set(map(fold, names))) for names in columns)) not in errors:
            try:
                task, notes = _mdp(sheet, options, fold)
            except JdrlError as error:
                errors[count] = error
                continue
            for each in (*sheet.notes, *notes):
                note(each)
            return task
    raise next(iter(errors.values()))


def _mdp(
    sheet: Sheet, options: MdpOptions, fold: Callable[[str], str]
) -> tuple[FiniteSimulator, list[str]]:
    rows = sheet.rows
    states, actions = (_Names(sheet.texts(column), fold) for column in ("state", "action"))
    noises = _Names((row.cells.get("noise", "") for row in rows), sheet.folds[0])
    afters = [states[each] for each in sheet.texts("next_state")]
    groups: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for index in np.argsort(noises.of_rows, kind="stable").tolist():
        groups[states.of_rows[index], actions.of_rows[index]].append(index)
    _check_size(sheet, len(states.spellings), len(actions.spellings), groups.values())

    chances = sheet.each("probability", partial(_probability, sheet))
    rewards = sheet.each("reward", partial(_reward, sheet))
    flags = sheet.each("terminal", lambda row: sheet.flag(row, "terminal"))
    scaled: list[int] = []
    for (state, action), own in groups.items():
        carry_on()
        if abs((total := sum(map(chances.__getitem__, own))) - 1) > _SUM_TOLERANCE:
            where = f"action '{actions.spellings[action]}' in state '{states.spellings[state]}'"
            scaled += _rounded(sheet, total, where, [rows[each] for each in sorted(own)])
    shape = len(states.spellings), len(actions.spellings), max(map(len, groups.values()))
    table, places = np.zeros((*shape, len(Entry._fields))), np.zeros(len(rows), dtype=int)
    places[[x for own in groups.values() for x in own]] = [
        place for own in groups.values() for place in range(len(own))
    ]
    table[states.of_rows, actions.of_rows, places] = np.transpose([chances, afters, rewards, flags])
    task = FiniteSimulator(
        table,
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
    notes = _scaling(scaled)
    if merged := states.merged + actions.merged:
        notes.append(f"It reads {some_of(merged, 4)}.")
    unflagged = {after for after, flag in zip(afters, flags, strict=True) if not flag}
    return task, notes + likely_slips(task, unflagged)


def read_policy(name: str, content: bytes, task: Simulator, note: Note = lambda _: None) -> Array:
    """Probabilities [states, actions]."""
    sheet = open_sheet(name, content, csv_columns.POLICY, (*task.space.names, *task.actions))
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
    scaled = []
    for state in np.flatnonzero(~terminal).tolist():
        where = f"state '{task.space.names[state]}'"
        if state not in groups:
            raise sheet.error(f"there is no row for {where}. Only terminal states may be left out")
        scaled += _rounded(sheet, table[state].sum(), where, groups[state])
    for each in (*sheet.notes, *_scaling(scaled)):
        note(each)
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
    """As `find_name`, without a search for each row. A number that could be a name is no index."""
    fold = sheet.folds[0]
    numbers = {name: number for number, name in enumerate(names)}
    spellings = Counter(map(fold, names))
    indexed = not (sheet.forgives and any(each.removeprefix("-").isdecimal() for each in spellings))
    alike = {str(number): number for number in range(len(names) * indexed)}
    alike |= {fold(k): v for k, v in numbers.items() if spellings[fold(k)] == 1}

    def find(row: Row) -> int:
        name = sheet.text(row, column)
        if (number := numbers.get(name, alike.get(fold(name)))) is not None:
            return number
        try:
            if not indexed:
                raise unknown_name(column, name, names)
            return find_name(column, name, names)
        except JdrlError as error:
            raise sheet.error(str(error), row.number) from None

    return find


def _reward(sheet: Sheet, row: Row) -> float:
    if abs(reward := sheet.number(row, "reward")) > LARGEST_REWARD:
        raise sheet.error(f"the reward is beyond the limit, ±{LARGEST_REWARD:g}", row.number)
    return reward


def _probability(sheet: Sheet, row: Row) -> float:
    chance = sheet.chance(row, "probability")
    if not 0 <= chance <= 1 + _SUM_TOLERANCE:
        text = row.cells["probability"]
        raise sheet.error(f"the probability '{text}' is not between 0 and 1", row.number)
    return chance


def _rounded(sheet: Sheet, total: float, where: str, rows: Sequence[Row]) -> list[int]:
    """The rows, if their sum misses 1 by no more than rounding to their digits can explain."""
    if (miss := abs(total - 1)) <= _SUM_TOLERANCE:
        return []
    # A spreadsheet drops trailing zeros, so the longest decimal shows how all were rounded.
    places = [x for row in rows if (x := sheet.rounding(row, "probability")) and x < 1]
    digit = min(places, default=1.0)
    slack = min(len(places) * digit / 2, _MOST_ROUNDING) * (digit <= _COARSEST_DIGIT)
    if miss > slack * (1 + 1e-6) or not sheet.forgives:
        hint = ". A fraction such as 1/3 is read exactly" if miss < 0.11 else ""
        cause = f"the probabilities for {where} sum to {total:.7g}, not to 1{hint}"
        raise sheet.error(cause, *(row.number for row in rows))
    return [row.number for row in rows]


def _scaling(rows: list[int]) -> list[str]:
    words = f"The probabilities in rows {some_of(sorted(rows))} look rounded, and are scaled to 1."
    return [words] * bool(rows)


def _check_size(sheet: Sheet, states: int, actions: int, groups: Iterable[list[int]]) -> None:
    if actions > MOST_ACTIONS:
        raise sheet.error(f"it has {actions:,} actions, and the limit is {MOST_ACTIONS}")
    if states * actions * max(map(len, groups)) > MOST_OUTCOMES:
        raise sheet.error(
            f"states × actions × the most outcomes of one action is over {MOST_OUTCOMES:,}"
        )
