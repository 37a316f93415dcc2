"""Random MDPs, written out in random styles, against the numbers that they were made from."""

import csv
import io
import os
import random
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui import JdrlError
from jdrl_gui.envs.tabular.csv_files import MdpOptions, read_mdp

CASES = 100 * int(os.environ.get("JDRL_FUZZ", "1"))
HEADINGS = (
    ["state", "S", "From", "obs", "States"],
    ["action", "a", "Actions", "Act"],
    ["probability", "p", "Prob.", "P(s'|s)"],
    ["next_state", "s'", "To", "Next State", "next obs"],
    ["reward", "r", "Reward (EUR)", "rewards"],
    ["terminal", "done", "Terminated"],
)
NAMINGS = (
    lambda n, r: r.choice([f"{n}", f"{n}.0"]),
    lambda n, r: r.choice([f"({n}, 1)", f"({n},1)"]),
    lambda n, r: r.choice([f"état {n}", f"État{n}", f" état  {n} "]),
    lambda n, r: f'say "{n}"; or not',
)


def typed(value, rng, point):
    whole, part = divmod(abs(value), 1)
    forms = [
        f"{float(value):.4f}",
        f"{float(value):.6e}",
        f"{float(100 * value):.2f} %",
        str(value),
    ]
    forms += [f"{'-' * (value < 0)}{whole} {part}"] * bool(whole and part)
    return rng.choice(forms).replace(".", point)


def written(rng):
    """The file, and for each state and action its outcomes."""
    states, actions = rng.randint(1, 4), rng.randint(1, 3)
    name, point, rows, table = rng.choice(NAMINGS), rng.choice(".,"), [], {}
    for state, action in np.ndindex(states, actions):
        cuts = [0, *sorted(rng.sample(range(1, 8), rng.randint(0, 2))), 8]
        for eighths in np.diff(cuts).tolist():
            chance, after = Fraction(eighths, 8), rng.randint(0, states)
            reward, ends = Fraction(rng.randint(-9000, 9000), 4), rng.random() < 0.2
            table.setdefault((state, action), []).append((chance, after, reward, ends))
            flag = rng.choice([["FALSE", "0", ""], ["True", "1", "yes"]][ends])
            numbers = typed(chance, rng, point), name(after, rng), typed(reward, rng, point)
            rows.append([name(state, rng), f"go {action}", *numbers, flag])
    order, text = rng.sample(range(6), 6), io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting)
    writer.writerows([["A title"], []] * rng.randint(0, 1))
    writer.writerow([rng.choice(HEADINGS[at]) for at in order])
    for row in rows:
        cells = [row[at] for at in order]
        writer.writerows([[], [f"#{cells[0]}", *cells[1:]]] * (rng.random() < 0.1))
        writer.writerow(cells)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), table


def test_a_style_changes_no_number():
    for seed in range(CASES):
        content, table = written(random.Random(seed))
        found = read_mdp("m.csv", content, MdpOptions()).table
        live = 1 + max(state for state, _ in table)
        assert len(found.live_states) == live, seed
        for at, outcomes in table.items():
            columns = found.probability, found.next_state, found.reward, found.terminal
            own = np.column_stack([each[at][: len(outcomes)] for each in columns])
            meant = [(p, to, r, ends or to == live) for p, to, r, ends in outcomes]
            assert_allclose(own, np.array(meant, dtype=float), err_msg=f"seed {seed}")


@pytest.mark.filterwarnings("error")
def test_damage_is_refused_by_name_or_leaves_a_sound_table():
    refusals = []
    for seed in range(3 * CASES):
        rng = random.Random(seed)
        content = bytearray(written(rng)[0])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            junk = rng.choice(
                [b"", b'"', b"\n", b"#", b"e999", b"/0", b"%", b"(", rng.randbytes(2)]
            )
            content[at : at + rng.randint(0, 3)] = junk
        try:
            table = read_mdp("m.csv", bytes(content), MdpOptions()).table
        except JdrlError as error:
            refusals.append(str(error))
        else:
            assert_allclose(table.probability.sum(-1), 1)
            assert np.isfinite(table.reward).all()
    assert len(refusals) > CASES
    assert all(each.startswith("m.csv") for each in refusals)
