"""Damaged, foreign and forged input is refused with its cause, and never gives another law."""

import copy
import json
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.base.sheets.pages import LARGEST_SHEET
from jdrl_gui.base.sheets.sheet import MOST_ROWS
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.envs.tabular.csv_files import MdpOptions, read_mdp
from jdrl_gui.envs.tabular.policy_sheets import read_policy
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import read_config
from jdrl_gui.runs.storage import container
from jdrl_gui.runs.storage.contents import LARGEST_FILE
from jdrl_gui.runs.storage.locations import locate
from jdrl_gui.sweeps.grid import read_grid
from tests.oracles import DATA

CHECKPOINTS = [locate(run) for run in sorted(DATA.glob("format-1/*/"))]
CONFIG = b"""env = "windy-gridworld"\nagent = "dvtd"\ngamma = 0.9\nseed = 3
[env_args]\nwind = 0.25\n[settings]\nalpha = 0.1\nfeatures = "rbf"\n"""
MDP, POLICY = ((DATA / name).read_bytes() for name in ("ferry.csv", "ferry-policy.csv"))
ODD_VALUES = [None, -1, 0, 1e300, 10**30, True, "", "../x", "os:system", [], {"a": [1]}]

many = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def damaged(draw, content):
    """Cut short, with one bit flipped, with a stretch replaced, or foreign altogether."""
    at, noise = draw(st.integers(0, len(content) - 1)), draw(st.binary(max_size=40))
    flipped = bytes([content[at] ^ 1 << draw(st.integers(0, 7))])
    head, tail = content[:at], content[at + 1 :]
    return draw(st.sampled_from([head + flipped + tail, head, head + noise + tail, noise]))


def forge(source, change):
    """With a checksum that matches, as only someone who meant to could make it."""
    header, arrays = container.decode_container(Path(source).read_bytes())
    change(header, arrays)
    Path("forged.jdrl").write_bytes(container.encode_container(header, arrays))
    return "forged.jdrl"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"PK\x03\x04 a zip archive", "not a jdrl checkpoint"),
        (safetensors.numpy.save({"x": np.zeros(2)}), "safetensors file, but not a jdrl"),
        (locate("example:cartpole").read_bytes()[:-100], "incomplete"),
        (locate("example:cartpole").read_bytes()[:-4] + b"oops", "checksum"),
    ],
    ids=["empty", "foreign", "other tensors", "truncated", "altered"],
)
def test_a_bad_checkpoint_is_refused_with_the_cause(content, cause, tmp_path):
    (tmp_path / "bad.jdrl").write_bytes(content)
    with pytest.raises(JdrlError, match=f"bad.jdrl.*{cause}"):
        jdrl_gui.load("bad.jdrl")


@many
@given(st.data(), st.sampled_from(CHECKPOINTS))
def test_a_damaged_checkpoint_never_gives_another_law(data, source):
    Path("damaged.jdrl").write_bytes(data.draw(damaged(source.read_bytes())))
    try:
        opened = jdrl_gui.load("damaged.jdrl")
    except JdrlError as error:
        message = str(error)
    else:
        assert_array_equal(opened.law().covariance, jdrl_gui.load(source).law().covariance)
        return
    assert message.startswith("Cannot open damaged.jdrl: ")


@many
@given(st.data(), st.sampled_from(CHECKPOINTS))
def test_a_forged_array_is_refused_or_does_no_harm(jdrl, data, source):
    changes = [
        lambda each: each.ravel()[1:],
        lambda each: each[None],
        lambda each: each[:0],
        lambda each: np.full(each.shape, np.nan),
        lambda each: np.full(each.shape, 10**9),
        lambda each: None,
    ]

    def change(_, arrays):
        name = data.draw(st.sampled_from(sorted(arrays)))
        if (new := data.draw(st.sampled_from(changes))(arrays.pop(name))) is not None:
            arrays[name] = new

    code, output, errors = jdrl("inspect", forge(source, change), "--json", "--state", "@1")
    assert errors.startswith("jdrl: Cannot open") if code else json.loads(output)["mean"]


@pytest.mark.parametrize(
    ("run", "name", "altered", "cause"),
    [
        ("blackjack", "episode/ending", lambda each: each[None], "no valid ending"),
        ("jipe", "agent/mean", lambda each: each > 0, "'agent/mean' cannot be right"),
    ],
)
def test_a_forged_array_that_would_fail_later_is_refused_at_once(run, name, altered, cause):
    def change(_, arrays):
        arrays[name] = altered(arrays[name])

    with pytest.raises(JdrlError, match=cause):
        jdrl_gui.load(forge(locate(DATA / "format-1" / run), change))


@many
@given(st.data(), st.sampled_from(CHECKPOINTS), st.sampled_from(ODD_VALUES))
def test_a_forged_setting_is_refused_or_does_no_harm(jdrl, data, source, value):
    def change(header, _):
        own = header["settings"]
        table = data.draw(
            st.sampled_from([header, own, own["settings"] or own, own["env_args"] or own])
        )
        table[data.draw(st.sampled_from(sorted(table)))] = copy.deepcopy(value)

    code, output, errors = jdrl("inspect", forge(source, change), "--json")
    assert "forged.jdrl" in errors if code else json.loads(output)["mean"]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"env": "planted:Task"}, "import the Python module 'planted'.*--trust"),
        ({"env": "Blackjack-v1", "env_args": {"sab": ["notes.csv"]}}, "text arguments.*--trust"),
        ({"env": "notes.csv", "env_args": {}}, "does not hold the file 'notes.csv'"),
        ({"policy": "notes.csv"}, "does not hold the file 'notes.csv'"),
        ({"env_args": {"size": 10**6}}, "size = 1000000.*300"),
        ({"agent": "c51", "settings": {"width": 2048, "layers": 8}}, "array '0.weight'"),
    ],
)
def test_a_checkpoint_reaches_nothing_outside_itself(asked, cause, monkeypatch):
    monkeypatch.setattr(user_modules, "_trusted", set())
    Path("planted.py").write_text("raise SystemExit('imported')")
    Path("notes.csv").write_bytes(MDP)
    path = forge(locate("example:windy-gridworld"), lambda each, _: each["settings"].update(asked))
    with pytest.raises(JdrlError, match=cause):
        jdrl_gui.load(path)
    assert "planted" not in sys.modules


def test_policies_nest_only_so_deep():
    jdrl_gui.train("bandit", "jipe", steps=1).save("0.jdrl")
    for depth in range(4):
        jdrl_gui.train("bandit", "jipe", steps=1, policy=f"{depth}.jdrl").save(f"{depth + 1}.jdrl")
    assert jdrl_gui.load("4.jdrl").step == 1
    with pytest.raises(JdrlError, match="to a depth of 4"):
        jdrl_gui.train("bandit", "jipe", steps=1, policy="4.jdrl")


def test_a_newer_format_asks_for_an_upgrade():
    path = forge(CHECKPOINTS[0], lambda header, _: header.update(format_version=99))
    with pytest.raises(JdrlError, match=r"format 99.*Upgrade"):
        jdrl_gui.load(path)


@many
@given(damaged(MDP), damaged(POLICY))
def test_a_damaged_sheet_is_refused_by_name_or_still_holds_probabilities(mdp, policy):
    task = read_mdp("m.csv", MDP, MdpOptions())
    for read in (
        lambda: read_mdp("m.csv", mdp, MdpOptions()).table.probability,
        lambda: read_policy("m.csv", policy, task),
    ):
        try:
            chances = read()
        except JdrlError as error:
            message = str(error)
        else:
            assert chances.min() >= 0
            assert np.allclose(chances.sum(-1), 1)
            continue
        assert "m.csv" in message[:20]


@many
@given(damaged(CONFIG))
def test_damaged_settings_are_refused_or_mean_what_they_say(content):
    (path := Path("c.toml")).write_bytes(content)
    try:
        asked = read_config(path)
        found = prepare(asked).settings
    except JdrlError:
        with pytest.raises(JdrlError, match=r"c\.toml"):
            read_grid(path)
    else:
        assert found.gamma == asked.get("gamma", 0.95)
        assert found.env_args["wind"] == asked.get("env_args", {}).get("wind", 0.35)
        assert [job.settings for job in read_grid(path)] == [found.model_dump()]


@many
@given(st.text() | st.text("0123456789-+.,@e []nafi", max_size=30) | st.just("9" * 10**5))
def test_any_text_is_a_state_or_is_refused(gridworld, cartpole, text):
    for checkpoint in (gridworld, cartpole):
        try:
            law = checkpoint.law(text)
        except JdrlError as error:
            message = str(error)
        else:
            assert np.isfinite(law.covariance).all()
            continue
        assert "state" in message or "step" in message


@pytest.mark.parametrize(
    ("name", "size", "arguments"),
    [
        ("big.jdrl", LARGEST_FILE, "inspect big.jdrl"),
        ("big.csv", LARGEST_SHEET, "train --env big.csv --agent jipe --out run"),
        ("big.toml", 1 << 20, "train --config big.toml --out run"),
        ("big.toml", 1 << 20, "sweep big.toml --out run"),
    ],
)
def test_an_oversized_file_is_refused_with_the_limit(jdrl, name, size, arguments):
    with Path(name).open("wb") as file:
        file.truncate(size + 1)
    code, _, errors = jdrl(*arguments.split())
    assert code == 2
    assert f"the limit, {size >> 20} MB" in errors


def test_too_many_rows_and_too_long_a_header_are_refused():
    rows = b"state,action,probability,next_state,reward\n" + b"a,b,0,c,0\n" * (MOST_ROWS + 1)
    with pytest.raises(JdrlError, match="more rows than the limit"):
        read_mdp("m.csv", rows, MdpOptions())
    Path("long.jdrl").write_bytes((1 << 40).to_bytes(8, "little") + b"{}")
    with pytest.raises(JdrlError, match="header is larger than the limit"):
        jdrl_gui.load("long.jdrl")
