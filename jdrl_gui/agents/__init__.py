"""One file per algorithm, over shared networks, replay and losses."""
