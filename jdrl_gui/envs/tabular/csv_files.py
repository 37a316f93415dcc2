"""A user's MDP, as CSV or in a workbook. docs/reference/mdp-files.md specifies it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.base.sheets.cells import Row, some_of
from jdrl_gui.base.sheets.header import find_header
from jdrl_gui.base.sheets.layout import read_sheet
from jdrl_gui.base.sheets.names import loosely, surely
from jdrl_gui.base.sheets.sheet import Sheet
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular import csv_columns, noise_labels
from jdrl_gui.envs.tabular.mistyped_names import lone_actions, require_unmistakable_states
from jdrl_gui.envs.tabular.probabilities import (
    SUM_TOLERANCE,
    probability,
    rounded_rows,
    scaling_notes,
)
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.envs.tabular.unread_columns import require_no_unread_meaning

MOST_ACTIONS = 64
MOST_OUTCOMES = 5_000_000
LARGEST_REWARD = 1e12

Note = Callable[[str], object]
Fold = Callable[[str], str]
"""Gives the same text for all the spellings of one name."""


class MdpOptions(Options):
    time_limit: int | None = Field(
        None, ge=1, le=100_000, description="Ends each episode after this number of steps."
    )


class _Names(dict[str, int]):
    """Numbers names by first appearance. Two spellings with the same `fold` are one name."""

    def __init__(self, names: Iterable[str], fold: Fold) -> None:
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
    """Read the MDP. `note` is called with anything that was ignored or corrected."""
    sheet = read_sheet(name, find_header(name, content, csv_columns.MDP), csv_columns.MDP)
    declared = _take_terminal_rows(sheet)
    outcomes = Outcomes.likeliest(sheet)
    env = outcomes.simulator(options)
    outcomes.require_one_reading(env, declared)
    for each in (*sheet.notes, *outcomes.notes, *lone_actions(env)):
        note(each)
    return env


class Outcomes:
    """The rows of an MDP, with one way to tell which spellings are the same name."""

    def __init__(self, sheet: Sheet, fold: Fold, label_fold: Fold) -> None:
        self._sheet = sheet
        self._states = states = _Names(sheet.texts("state"), fold)
        self._actions = actions = _Names(sheet.texts("action"), fold)
        self._next_states = [states[each] for each in sheet.texts("next_state")]
        noises = _Names((row.cells.get("noise", "") for row in sheet.rows), label_fold)
        self._labels = [noises.spellings[each] for each in noises.of_rows]
        self._groups: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for index, at in enumerate(zip(states.of_rows, actions.of_rows, strict=True)):
            self._groups[at].append(index)
        widest = max(map(len, self._groups.values()))
        self._shape = len(states.spellings), len(actions.spellings), widest
        if fault := size_fault(*self._shape):
            raise sheet.error(fault)
        self._ordered = self._in_order(noises.of_rows)
        self._probabilities = sheet.each("probability", partial(probability, sheet))
        self._rewards = _rewards(sheet)
        self._flags = sheet.each("terminal", lambda row: sheet.flag(row, "terminal"))
        self.notes = scaling_notes(self._rounded_rows())
        if csv_columns.is_cost(heading := sheet.header[sheet.columns["reward"]]):
            self.notes.append(
                f"Each reward is minus the '{heading}', so higher returns are better."
            )
        if merged := states.merged + actions.merged:
            self.notes.append(f"It reads {some_of(merged, 4)}.")

    @classmethod
    def likeliest(cls, sheet: Sheet, folds: Sequence[Fold] = (surely, str, loosely)) -> "Outcomes":
        """'Home' is 'home', unless the probabilities sum to 1 only if they are two states."""
        columns = {*sheet.texts("state"), *sheet.texts("next_state")}, {*sheet.texts("action")}
        errors: dict[int, JdrlError] = {}
        for fold in folds:
            if (count := sum(len(set(map(fold, names))) for names in columns)) not in errors:
                try:
                    return cls(sheet, fold, folds[0])
                except JdrlError as error:
                    errors[count] = error
        raise next(iter(errors.values()))

    def simulator(self, options: MdpOptions) -> FiniteSimulator:
        states, actions, groups = self._states, self._actions, self._ordered.values()
        table = np.zeros((*self._shape, len(Entry._fields)))
        places = np.zeros(len(self._labels), dtype=int)
        places[[x for own in groups for x in own]] = [x for own in groups for x in range(len(own))]
        table[states.of_rows, actions.of_rows, places] = np.transpose(
            [self._probabilities, self._next_states, self._rewards, self._flags]
        )
        env = FiniteSimulator(
            table,
            actions.spellings,
            np.eye(1, len(states.spellings))[0],
            time_limit=options.time_limit,
            state_names=states.spellings,
        )
        labelled = noise_labels.have_the_same_events(self._groups, self._labels)
        if env.draw_count and len(env.actions) > 1 and not labelled:
            lack = "Some actions of a state have different noise labels"
            env.assumed_luck = (
                f"{lack if any(self._labels) else 'The table has no noise column'}, so jdrl "
                "couples the actions by common random numbers, matching their outcomes in the "
                "order of the rows."
            )
        return env

    def require_one_reading(self, env: FiniteSimulator, declared: list[Row]) -> None:
        """`declared` holds the rows that name a terminal state."""
        sheet, terminal = self._sheet, env.table.terminal_states
        marked = {x for x, flag in zip(self._next_states, self._flags, strict=True) if flag}
        for row in declared:
            state = self._states[row.cells["state"]]
            if state < len(terminal) and not terminal[state]:
                raise sheet.error(
                    f"a row with only a state marks it as terminal, but '{row.cells['state']}' has "
                    "actions in other rows. Complete this row, or delete it",
                    row.number,
                )
            marked.add(state)
        require_no_unread_meaning(sheet, terminal[self._next_states].tolist())
        require_unmistakable_states(sheet, env, self._states.of_rows, self._next_states, marked)
        if any(self._labels):
            noise_labels.require_unmistakable_labels(sheet, self._groups, self._labels)
            noise_labels.require_shared_events(
                sheet, self._ordered, self._labels, self._probabilities
            )

    def _in_order(self, noises: Sequence[int]) -> noise_labels.Groups:
        """`noises` holds the number of each row's label."""
        return noise_labels.in_label_order(self._groups, self._labels)

    def _rounded_rows(self) -> list[int]:
        found: list[int] = []
        for (state, action), own in self._groups.items():
            check_cancelled()
            if abs((total := sum(map(self._probabilities.__getitem__, own))) - 1) > SUM_TOLERANCE:
                names = self._actions.spellings[action], self._states.spellings[state]
                cells = [(self._sheet.rows[each], "probability") for each in own]
                where = "action '{}' in state '{}'".format(*names)
                found += rounded_rows(self._sheet, total, where, cells)
        return found


def _take_terminal_rows(sheet: Sheet) -> list[Row]:
    """Removes and returns the rows that hold only a state, which they thereby call terminal."""

    def declares(row: Row) -> bool:
        filled = {column for column, cell in row.cells.items() if cell}
        return filled == {"state"} or (
            filled == {"state", "terminal"} and sheet.flag(row, "terminal")
        )

    declared = [row for row in sheet.rows if not row.cells["action"] and declares(row)]
    if len(declared) == len(sheet.rows):
        return []
    numbers = {row.number for row in declared}
    sheet.rows = [row for row in sheet.rows if row.number not in numbers]
    return declared


def _rewards(sheet: Sheet) -> list[float]:
    heading = sheet.header[sheet.columns["reward"]]
    if not any(row.cells["reward"] for row in sheet.rows):
        raise sheet.error(
            f"the whole column '{heading}' is blank. Write 0 in it if all the rewards are zero"
        )
    values = sheet.each("reward", partial(_reward, sheet))
    if not csv_columns.is_cost(heading):
        return values
    if min(values) < 0 >= max(values):
        raise sheet.error(
            f"no '{heading}' is above 0, so these may be costs that were given a minus sign, or "
            "gains. Call the column 'reward', with a minus sign on costs and none on gains",
            sheet.header_row,
        )
    return [0.0 - each for each in values]


def _reward(sheet: Sheet, row: Row) -> float:
    """A blank cell is 0."""
    if not row.cells["reward"]:
        if sheet.delimiter and len(row.record) <= sheet.columns["reward"]:
            raise sheet.error(
                "the row ends before the reward column, so either the reward is 0 or a cell is "
                f"missing. Write the reward, or end the row with '{sheet.delimiter}' for 0",
                row.number,
            )
        return 0.0
    if abs(reward := sheet.number(row, "reward")) > LARGEST_REWARD:
        raise sheet.error(f"the reward is beyond the limit, ±{LARGEST_REWARD:g}", row.number)
    return reward


def size_fault(states: int, actions: int, outcomes: int) -> str:
    """The limit that a table of this shape would pass, or ""."""
    if actions > MOST_ACTIONS:
        return f"it has {actions:,} actions, and the limit is {MOST_ACTIONS}"
    if states * actions * outcomes > MOST_OUTCOMES:
        return f"states × actions × outcomes per action is over {MOST_OUTCOMES:,}"
    return ""
