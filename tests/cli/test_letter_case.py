"""Names on the command line ignore case, and are stored as jdrl spells them."""

import tomllib
from pathlib import Path

import pytest

from jdrl_gui.base.registry import canonical


def test_a_run_stores_the_usual_spelling(jdrl):
    flags = "--env frozenlake-V1 --agent JIPE --policy Uniform --coupling First-Step --device CPU"
    assert jdrl("train", *flags.split(), "--steps", 1, "--out", "Run")[0] == 0
    stored = tomllib.loads(Path("Run/settings.toml").read_text())
    found = [stored[name] for name in ("env", "agent", "policy", "coupling", "device")]
    assert found == ["FrozenLake-v1", "jipe", "uniform", "first-step", "cpu"]
    assert jdrl("note", "Run", "--name", "Mine")[1] == "Mine\n"


@pytest.mark.parametrize(
    "command",
    [
        "export example:windy-gridworld --view gap --actions LEFT,UP --show true --size single "
        "--metric std --colour spread --palette grey --against exact --out out.csv",
        "inspect example:windy-gridworld --coupling first-step",
        "versus --env windy-gridworld --policy uniform --policy optimal --horizon 3",
        "list joint-gmm",
        "list Blackjack-v1",
    ],
)
def test_other_case_gives_the_same_result(jdrl, command):
    def result(words):
        return *jdrl(*words)[:2], [path.read_bytes() for path in Path().glob("*.csv")]

    name, *words = command.split()
    usual = result([name, *words])
    swapped = [x if x.startswith(("--", "out")) else x.swapcase() for x in words]
    assert (usual[0], result([name, *swapped])) == (0, usual)


def test_an_ambiguous_name_is_left_as_typed():
    assert [canonical(x, ["Up", "UP", "down"]) for x in ("up", "UP", "Down")] == [
        "up",
        "UP",
        "down",
    ]
