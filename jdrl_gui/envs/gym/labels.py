"""What the numbered actions of some well-known environments do, for a person to read."""

from typing import Any

_LISTED = {
    "gymnasium.envs.box2d.lunar_lander": ("NOOP", "LEFT", "MAIN", "RIGHT"),
    "gymnasium.envs.toy_text.blackjack": ("STICK", "HIT"),
}
_MINATAR = "NOOP", "LEFT", "UP", "RIGHT", "DOWN", "FIRE"


def action_labels(env: Any) -> tuple[str, ...] | None:
    core = env.unwrapped
    module = type(core).__module__
    if env.action_space is not core.action_space:  # a wrapper has actions of its own
        return None
    if module == "minatar.gym":
        return tuple(_MINATAR[each] for each in core.action_set)
    if module.startswith("highway_env."):
        listed = getattr(core.action_type, "actions", None)
        return tuple(listed.values()) if isinstance(listed, dict) else None
    return _LISTED.get(module)
