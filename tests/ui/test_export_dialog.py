"""What the Export dialog offers and remembers."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest


def opened(user):
    user.press(user.commands.export)
    return user.export_dialog()


def panels(dialog):
    views = dialog.choices.views
    return {
        views.item(n).data(Qt.ItemDataRole.UserRole): views.item(n) for n in range(views.count())
    }


def write(editor, text):
    editor.selectAll()
    QTest.keyClicks(editor, text)


def test_its_command_remakes_a_figure_with_every_choice(launch, jdrl):
    Path("mine.mplstyle").write_text("axes.grid: True")
    user = launch()
    dialog = opened(user)
    choices = dialog.choices
    assert "panel" not in panels(dialog)  # which would draw the ticked ones again
    panels(dialog)["frame"].setCheckState(Qt.CheckState.Unchecked)
    choices.math.setChecked(True)
    write(choices.title, r"$\gama$")
    user.wait(lambda: "Unknown symbol" in dialog.preview.text())
    assert not dialog.save.isEnabled()
    write(choices.title, r"At $\gamma$")
    write(choices.caption, "-It's mine")
    write(choices.axis_labels[0], "(a) $Z_1$; (b) $Z$")
    write(choices.font.lineEdit(), "STIXGeneral")
    write(choices.style, "mine.mplstyle")
    choices.font_size.setValue(9)
    command = user.copied_command(user.export_dialog())
    expected = "--math", "--font=STIXGeneral", "--font-size=9.0", "--caption=-It's mine"
    assert {*expected, f"--style={Path.cwd() / 'mine.mplstyle'}"} <= set(command)
    user.click(dialog.save)
    user.answer_dialog("saved.png")
    user.wait(lambda: user.news.startswith("Exported"))
    assert jdrl(*command[1:-1], "--out=remade.png")[0] == 0
    assert_array_equal(np.asarray(Image.open("remade.png")), np.asarray(Image.open("saved.png")))


def test_it_remembers_the_look_everywhere_and_the_words_only_for_their_run(launch):
    user = launch("example:two-drugs")
    dialog = opened(user)
    for name in ("frame", "surface"):
        panels(dialog)[name].setCheckState(Qt.CheckState.Unchecked)
    user.choose(dialog.choices.size, "Two columns, 7 inches")
    write(dialog.choices.font.lineEdit(), "DejaVu Serif")
    write(dialog.choices.title, "Drugs")
    write(dialog.choices.caption, "The new one is better.")
    write(dialog.choices.labels, "new=X")
    look = dialog.choices.look()
    dialog.reject()

    dialog = opened(launch("example:ventures"))
    choices, other = dialog.choices, dialog.choices.look()
    assert (choices.view, choices.size.currentData()) == ("marginals,correlation", "double")
    assert (other.font, other.title, other.caption, other.labels) == ("DejaVu Serif", "", None, {})
    assert not choices.reminder.text()
    choices.chosen.emit()
    dialog.reject()

    user = launch("example:two-drugs")
    dialog = opened(user)
    assert dialog.choices.look() == look
    assert "kept" in dialog.choices.reminder.text()
    dialog.reject()
    user.window.exporting.export("gap")
    assert user.export_dialog().choices.view == "gap"


def test_the_train_workspace_offers_the_joint_distribution_as_it_is_shown(launch):
    user = launch("example:gusty-cartpole")
    user.turn_to("train")
    for expected in ("surface,curves", "density,curves"):
        dialog = opened(user)
        assert dialog.choices.view == expected
        dialog.reject()
        user.commands.flat.trigger()
