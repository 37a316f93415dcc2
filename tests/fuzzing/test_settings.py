"""Configs, grids, notes, bookmarks and resume files, against their formats' own readers."""

import copy
import datetime
import itertools
import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from numpy.testing import assert_array_equal

from jdrl_gui import JdrlError
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.resuming import RESUME_FILE, reopen
from jdrl_gui.runs.settings import TABLES, read_config
from jdrl_gui.runs.storage import container
from jdrl_gui.runs.storage.notes import read_bookmarks, read_notes, write_bookmarks, write_notes
from jdrl_gui.sweeps.grid import read_grid
from tests.fuzzing.mutations import ODD_VALUES, damaged, fuzz, mistyped
from tests.oracles import DATA
from tests.own_tasks import Stall

CONFIG = {
    "env": "windy-gridworld",
    "agent": "dvtd",
    "policy": "uniform",
    "likeliest": False,
    "gamma": 0.9,
    "steps": 200,
    "seed": 3,
    "env_args": {"wind": 0.25, "size": 3},
    "settings": {"alpha": 0.1, "features": "rbf"},
}
GRID = CONFIG | {"gamma": [0.5, 0.9], "seed": [1, 2], "settings": {"alpha": [0.1, 0.2]}}
ODD_TOML = [*ODD_VALUES, np.nan, np.inf, datetime.date(2024, 1, 2), ["x", 1], [{"alpha": 0.3}]]
ODD_NAMES = ["a\0.csv", "~nobody-here/a.csv", "a" * 5000, "a" * 300 + ".npz", ".", "example:", ":"]
NOTES = 'name = "Café run"\nnote = "Wind at 0.25"\n'
BOOKMARKS = '{"café": "@3", "caf": "0.1, 0.2", "": "\\u00e9"}'


def flat(values):
    rows = {(name,): each for name, each in values.items() if name not in TABLES}
    return rows | {(name, key): x for name in TABLES for key, x in values.get(name, {}).items()}


def altered(rng, values):
    """As TOML, with a slip of the hand, a damaged byte, or an odd or missing value."""
    if rng.random() < 0.4:
        text = tomli_w.dumps(values)
        return rng.choice([mistyped(rng, text).encode(), damaged(rng, text.encode())])
    values = copy.deepcopy(values)
    table = rng.choice([values, values, values["env_args"], values["settings"]])
    del table[key := rng.choice(list(table))]
    if rng.random() < 0.9:
        table[key] = rng.choice(ODD_TOML + ODD_NAMES * 3 * (key in ("env", "policy")))
    huge = "0x" + "f" * 4000  # which Python will not print
    return tomli_w.dumps(values).replace(str(10**30), rng.choice([huge, "9" * 30])).encode()


def says(found, asked):
    if isinstance(found, bool):
        return found == asked
    if isinstance(found, int | float):
        return not isinstance(asked, bool) and found == float(asked)
    return found == asked


def test_a_config_means_what_it_says():
    def case(rng):
        Path("c.toml").write_bytes(content := altered(rng, CONFIG))
        found = flat(prepare(read_config(Path("c.toml"))).settings.model_dump())
        for place, asked in flat(tomllib.loads(content.decode())).items():
            assert says(found[place], asked), (place, asked)

    fuzz(250, case)


def test_a_grid_is_the_product_of_its_lists():
    def case(rng):
        Path("g.toml").write_bytes(content := altered(rng, GRID))
        jobs, values = read_grid(Path("g.toml")), tomllib.loads(content.decode())
        assert len({job.name for job in jobs}) == len(jobs)
        for name in TABLES:
            if isinstance(values.get(name), list):  # an axis of whole tables
                [values[name]] = values[name]
        axes = {place: x if isinstance(x, list) else [x] for place, x in flat(values).items()}
        points = list(dict.fromkeys(itertools.product(*axes.values())))
        assert len(jobs) == len(points)
        for point in points:
            found = ([flat(job.settings)[place] for place in axes] for job in jobs)
            assert any(all(map(says, each, point)) for each in found), point

    fuzz(200, case)


def test_two_axes_of_one_name_stay_apart():
    Path("g.toml").write_text(
        'env = "tests.fuzzing.test_settings:wide"\nagent = "c51"\n'
        "env_args.width = [1, 2]\nsettings.width = [8, 16]"
    )
    assert [job.varied for job in read_grid(Path("g.toml"))] == [
        {"env_args.width": first, "settings.width": second}
        for first in (1, 2)
        for second in (8, 16)
    ]


def wide(width=1):
    return Stall()


@pytest.mark.parametrize("path", [r"C:\temp\new.csv", r"C:\Users\me\a.csv"])
def test_a_windows_path_in_double_quotes_is_explained(path):
    Path("c.toml").write_text(f'env = "{path}"')
    with pytest.raises(JdrlError, match=r"c\.toml.*single quotes"):
        read_config(Path("c.toml"))


def test_a_tilde_that_names_no_home_is_part_of_a_name():
    shutil.copy(DATA / "ferry.csv", "~ferry.csv")
    assert prepare({"env": "~ferry.csv", "agent": "jipe"}).simulator.table


def test_notes_are_read_as_written_and_survive_a_save():
    def case(rng):
        content = rng.choice([mistyped(rng, NOTES).encode(), damaged(rng, NOTES.encode())])
        Path("notes.toml").write_bytes(content)
        found = read_notes(Path()).model_dump()
        assert found == {"name": "", "note": ""} | tomllib.loads(content.decode())
        name = mistyped(rng, rng.choice(["a name", "caf\udce9"]))  # as argv holds a foreign byte
        write_notes(Path(), name)
        assert read_notes(Path()).model_dump() == found | {"name": name.strip()}

    fuzz(80, case)


def test_bookmarks_are_read_as_written_and_survive_a_save():
    def case(rng):
        slips = [('caf"', 'café"'), ("00e9", "d800"), ('"@3"', json.dumps(rng.choice(ODD_VALUES)))]
        text = rng.choice([mistyped(rng, BOOKMARKS), BOOKMARKS.replace(*rng.choice(slips))])
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        Path("bookmarks.json").write_bytes(content := rng.choice([content, damaged(rng, content)]))
        found = read_bookmarks(Path())
        assert set(found.items()) == set(json.loads(content, object_pairs_hook=list))
        write_bookmarks(Path(), found)
        assert read_bookmarks(Path()) == found

    fuzz(120, case)


@pytest.mark.parametrize("run", ["dvtd", "joint-dvtd", "c51"])
def test_a_damaged_resume_file_is_left_out_with_the_cause(run):
    path = shutil.copytree(DATA / "format-1" / run, Path("run")) / RESUME_FILE
    content, sound = path.read_bytes(), reopen("run", {})

    def case(rng):
        path.write_bytes(damaged(rng, content))
        found = reopen("run", {})
        assert found.snapshot.setup.settings == sound.snapshot.setup.settings
        if found.shortfall:
            assert (RESUME_FILE in found.shortfall, found.state_dict) == (True, {})
        else:
            assert found.state_dict.keys() == sound.state_dict.keys()
            for name, each in found.state_dict.items():
                assert_array_equal(each, sound.state_dict[name])

    fuzz(15, case, may_refuse=False)


def test_an_odd_header_never_gives_other_arrays():
    """The checksum is left as it was, as by any program that rewrites safetensors."""
    content = (DATA / "format-1" / "dvtd" / RESUME_FILE).read_bytes()
    length, sound = int.from_bytes(content[:8], "little"), container.decode_container(content)[1]

    def case(rng):
        header = json.loads(content[8 : 8 + length])
        table = rng.choice([header, *header.values()])
        kinds = ["I64", "F64", "U64", "BF16", "BOOL", "I8", "F8_E5M2"]
        key = rng.choice(list(table))
        table[key] = rng.choice([table[key], *ODD_VALUES, None, "[]", "{}", *kinds])
        text = json.dumps(header, indent=rng.choice([None, 1])).encode()
        Path("r").write_bytes(len(text).to_bytes(8, "little") + text + content[8 + length :])
        with container.opening(Path("r")):
            found = container.read_container(Path("r"))[1]
        assert found.keys() == sound.keys()
        for name, each in found.items():
            assert_array_equal(each, sound[name], strict=True)

    fuzz(200, case)
