"""The default caption, which says each thing once."""

import re
from collections.abc import Sequence

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Plot
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import View

# Not after a short capitalised word, which may be part of a name such as "St. Paul".
# A sentence may begin with a run's name, in lower case and before a colon.
_BETWEEN_SENTENCES = re.compile(
    r"(?<=[.?!])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z][a-z]{2}\.)\s+(?=[^a-z]|[^:]{1,60}: )"
)
_BETWEEN_TERMS = " · "


def footer_of(view: View, focus: Focus) -> str:
    """Whose returns these are, at which state, and any reason for doubt."""
    parts = [each.strip().removesuffix(".") for each in view.footer(focus) if each.strip()]
    sentences = list(dict.fromkeys(x for each in parts for x in _sentences(f"{each}.")))
    # One panel may add a term, such as a held action, to what another says.
    kept = [
        x for x in sentences if not any(y.startswith(x[:-1] + _BETWEEN_TERMS) for y in sentences)
    ]
    if focus.comparison:
        own = provenance(focus.snapshot).split(_BETWEEN_TERMS)
        theirs = provenance(focus.comparison.snapshot).split(_BETWEEN_TERMS)
        differing = _BETWEEN_TERMS.join(each for each in theirs if each not in own)
        name = focus.run_labels[1]
        whose = differing if name in differing else f"{name} ({differing})" if differing else name
        kept.append(f"Compared with {whose}.")
    return " ".join(kept)


def notes_of(letters: Sequence[str], plots: Sequence[Plot], footer: Sequence[str]) -> str:
    """Each sentence of the panels' notes that the footer lacks, after the panels that have it."""
    said = {sentence for each in footer for sentence in _sentences(each)}
    panels: dict[str, dict[str, None]] = {}
    every = {sentence for plot in plots for sentence in _sentences(plot.note)}
    for letter, plot in zip(letters, plots, strict=True):
        for sentence in (each for each in _sentences(plot.note) if each not in said):
            # A panel of one compared run has its name in the title, and one of both in the note.
            of_its_run = f"{plot.run}: {sentence}"
            panels.setdefault(of_its_run if of_its_run in every else sentence, {})[letter] = None
    groups: dict[str, list[str]] = {}
    for sentence, named in panels.items():
        groups.setdefault(",\u00a0".join(named), []).append(sentence)
    return " ".join(
        (f"({named})\u00a0" if named else "") + " ".join(each) for named, each in groups.items()
    )


def _sentences(text: str) -> list[str]:
    return [each for each in _BETWEEN_SENTENCES.split(text.strip()) if each]
