"""A policy's table: a row for each state and action, or a column for each action."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.sheets.cells import Row
from jdrl_gui.base.sheets.header import Column, Header, NoHeader, find_header, require_one_sheet
from jdrl_gui.base.sheets.layout import read_sheet
from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.sheets.sheet import NO, YES, Sheet
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import find_name
from jdrl_gui.envs.tabular import csv_columns
from jdrl_gui.envs.tabular.csv_files import Note
from jdrl_gui.envs.tabular.probabilities import Cell, probability, rounded_rows, scaling_notes

_TICKS = YES | {"✓", "✔"}


class _Finder:
    """As `find_name`, without a search for each row. A number that could be a name is no index."""

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self._kind, self._names = kind, names
        self._numbers = {name: number for number, name in enumerate(names)}
        spellings = Counter(map(loosely, names))
        self._indexed = not any(each.removeprefix("-").isdecimal() for each in spellings)
        self._alike = {str(n): n for n in range(len(names))} if self._indexed else {}
        self._alike |= {loosely(x): n for n, x in enumerate(names) if spellings[loosely(x)] == 1}

    def get(self, name: str) -> int | None:
        return self._numbers.get(name, self._alike.get(loosely(name)))

    def in_row(self, sheet: Sheet, row: Row) -> int:
        if (number := self.get(name := sheet.text(row, self._kind))) is not None:
            return number
        try:
            if not self._indexed:
                raise unknown_name(self._kind, name, self._names)
            return find_name(self._kind, name, self._names)
        except JdrlError as error:
            raise sheet.error(str(error), row.number) from None


def read_policy(name: str, content: bytes, env: Simulator, note: Note = lambda _: None) -> Array:
    """Read probabilities [states, actions]. `note` gets anything that was ignored or corrected."""
    known = *env.space.names, *env.actions
    readings, errors = [], []
    for header, wanted in _headers(name, content, env):
        try:
            readings.append(_table(read_sheet(name, header, wanted, known), env))
        except JdrlError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if not np.array_equal(readings[0][0], readings[-1][0]):
        raise JdrlError(
            f"{name}: it can be read with a row for each state and action, or with a column for "
            "each action. Head the columns 'state, action, probability' for the first, or write "
            f"each action's heading as in 'P({env.actions[0]})' for the second."
        )
    for each in readings[0][1]:
        note(each)
    return readings[0][0]


def policy_csv(env: Simulator, table: Array) -> bytes:
    """What `read_policy` reads back as `table`. Every name is quoted as it is."""

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    rows = [
        f"{quoted(env.space.names[state])},{quoted(env.actions[action])},{table[state, action]}"
        for state, action in np.argwhere(table).tolist()
    ]
    return "\n".join(["state,action,probability", *rows, ""]).encode()


def _headers(name: str, content: bytes, env: Simulator) -> list[tuple[Header, Sequence[Column]]]:
    """Those of each layout that the file could have, the likelier first."""
    found: list[tuple[Header, Sequence[Column]]] = []
    by_action = csv_columns.by_action(env.actions, _Finder("action", env.actions).get)
    for wanted in (by_action, csv_columns.POLICY):
        with suppress(NoHeader):
            found.append((find_header(name, content, wanted, csv_columns.MDP), wanted))
    if not found:
        raise JdrlError(
            f"{name}: no policy header was found. The header must name the columns state and "
            f"action, or state and each of the actions ({', '.join(env.actions)})."
        )
    require_one_sheet(name, [header for header, _ in found])
    first = min(header.number for header, _ in found)  # a row of data can pass for a header
    return [each for each in found if each[0].number == first or each[1] is csv_columns.POLICY]


def _table(sheet: Sheet, env: Simulator) -> tuple[Array, list[str]]:
    states, actions = _Finder("state", env.space.names), _Finder("action", env.actions)
    table = np.zeros((env.space.size, len(env.actions)))
    terminal = env.is_terminal(np.arange(env.space.size))
    available = env.available(np.arange(env.space.size))
    cells: defaultdict[int, list[Cell]] = defaultdict(list)
    for row in sheet.rows:
        if terminal[state := states.in_row(sheet, row)]:
            continue
        for action, column, value in _choices(sheet, row, env.actions, actions):
            table[state, action] += value
            cells[state].append((row, column))
            if value and not available[state, action]:
                lack = f"state '{env.space.names[state]}' has no action '{env.actions[action]}'"
                raise sheet.error(lack, row.number)
    scaled = []
    for state in np.flatnonzero(~terminal).tolist():
        where = f"state '{env.space.names[state]}'"
        if state not in cells:
            raise sheet.error(f"there is no row for {where}. Only terminal states may be left out")
        try:
            scaled += rounded_rows(sheet, table[state].sum(), where, cells[state])
        except JdrlError as error:  # a mistyped heading may be the cause
            raise JdrlError(" ".join([str(error), *sheet.notes])) from None
    table[terminal, 0] = 1
    return np.asarray(table / table.sum(1, keepdims=True)), [*sheet.notes, *scaling_notes(scaled)]


def _choices(
    sheet: Sheet, row: Row, names: Sequence[str], actions: _Finder
) -> Iterator[tuple[int, str, float]]:
    """Each action that the row gives a probability, with the column that holds it."""
    if "action" in sheet.columns:
        yield actions.in_row(sheet, row), "probability", probability(sheet, row)
        return
    columns = {action: csv_columns.action_column(name) for action, name in enumerate(names)}
    if not (filled := {action: x for action, x in columns.items() if row.cells.get(x)}):
        raise sheet.error("no action has a probability", row.number)
    for action, column in filled.items():
        word = row.cells[column].casefold()
        if word[0].isdigit() or word not in _TICKS | NO | {"-", "–"}:
            yield action, column, probability(sheet, row, column)
        else:
            yield action, column, float(word in _TICKS)
