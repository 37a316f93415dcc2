"""Every action of the window, with its shortcut, tooltip, menu and toolbar place."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from jdrl_gui.analysis.deciding.paired_episodes import OUTCOMES
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.workers.pacing import SPEEDS

WORKSPACES = {
    "explore": "What could each action bring here?",
    "train": "Is it learning?",
    "check": "Is the agent right?",
    "decide": "Which should I choose, and why?",
    "review": "When it fails, is that a mistake or bad luck?",
}
_HORIZONS = {
    "episode": "Count the rewards until the episode ends, or reaches its time limit",
    "unlimited": "Count them past any time limit, as a critic does",
}
_COUPLINGS = {
    "shared": "The two branches share all their luck",
    "same-state": "They share it while they are in one state",
    "first-step": "They share only the first step's",
}


def tick(group: QActionGroup, name: object) -> None:
    """The action with that name, if there is one."""
    for action in group.actions():
        action.setChecked(action.data() == name)


class Commands:
    def __init__(self, window: QMainWindow) -> None:
        self._theme = LIGHT
        self._icons: dict[QAction, str] = {}

        def add(menu: QMenu, text: str, keys: str, tip: str, icon: str = "") -> QAction:
            action = menu.addAction(text)
            action.setShortcut(QKeySequence(keys))
            shown = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{tip} ({shown})")
            menu.setToolTipsVisible(True)
            if icon:
                self._icons[action] = icon
            return action

        titles = "&File", "&Run", "&State", "&Compare", "Revie&w", "&View", "&Help"
        menus = map(window.menuBar().addMenu, titles)
        file, run, state, self.compare_menu, review, view, guide = menus
        self.new = add(file, "New", "Ctrl+N", "Reset the form for a new run", "new")
        self.open = add(file, "Open…", "Ctrl+O", "Open a checkpoint or an agent", "open")
        self.open_run = add(file, "Open folder…", "Ctrl+Shift+O", "Open a run or an RL Zoo folder")
        self.open_mdp = add(file, "Open MDP…", "Ctrl+M", "Solve your own MDP, from a table")
        self.open_policy = add(
            file, "Open policy…", "Ctrl+Shift+M", "Evaluate a policy from a table or checkpoint"
        )
        self.recent = file.addMenu("Open recent")
        self.gallery = add(file, "Examples…", "Ctrl+G", "Browse the examples", "gallery")
        self.save = add(file, "Save…", "Ctrl+S", "Save the step on screen as a checkpoint", "save")
        self.export = add(file, "Export…", "Ctrl+E", "Preview and export a figure", "export")
        self.export_view = file.addMenu("Export one view")
        for name in VIEWS:
            self.export_view.addAction(f"{name.capitalize()}…").setData(name)
        self.export_policy = add(
            file, "Export the policy…", "Ctrl+Shift+S", "Write it to a file that runs without jdrl"
        )
        file.addSeparator()
        self.quit = add(file, "Quit", "Ctrl+Q", "Save any run in progress, and quit")

        self.train = add(run, "Train", "F5", "Train with the form's settings, or pause", "play")
        self.step = add(run, "Step", "F10", "Do one iteration, or a few steps, and pause", "step")
        self.stop = add(run, "Stop", "Shift+F5", "End the run, and save it", "stop")
        self.go_on = add(run, "Go on", "Ctrl+F5", "Train on from the run on screen", "onward")
        self.refine = add(
            run, "Refine", "Ctrl+Shift+F5", "Freeze this policy, and fit only its distribution"
        )

        self.copy_settings = add(
            run,
            "Copy the settings to the form",
            "Ctrl+Shift+N",
            "Fill the form from the run on screen",
        )
        self.speed_menu, self.speeds = run.addMenu("Speed"), QActionGroup(window)
        for name in SPEEDS:
            self.speeds.addAction(self.speed_menu.addAction(name)).setData(name)
        self.speed_menu.addSeparator()
        self.slower = add(self.speed_menu, "Slower", "-", "Train more slowly, to watch")
        self.faster = add(self.speed_menu, "Faster", "=", "Train more quickly")

        self.undo = add(run, "Undo the edit", "Ctrl+Z", "Go back to before the last what-if")
        self.redo = add(run, "Redo the edit", "Ctrl+Shift+Z", "Make that edit again")
        self.undo.setEnabled(False)
        self.redo.setEnabled(False)
        self.check_device = add(
            run, "Check the GPU", "Ctrl+Shift+G", "Compare each deep agent there with the CPU"
        )

        run.addSeparator()
        self.earlier = add(run, "Earlier saved step", "PgUp", "Travel back through training")
        self.later = add(run, "Later saved step", "PgDown", "Travel on through training")
        self.first = add(run, "First step", "Ctrl+Home", "See the agent before it had learned")
        self.best = add(run, "Best step", "Ctrl+*", "Go to the step with the best score")
        self.latest = add(run, "Latest", "Ctrl+End", "Go back to the newest step")
        self.type_step = add(run, "Type a step", "Ctrl+J", "Go to the step box")

        compare = self.compare_menu
        self.compare_file = add(
            compare, "With a checkpoint…", "Ctrl+K", "Compare with another run", "compare"
        )
        self.compare_folder = add(
            compare, "With a run, or a folder of seeds…", "Ctrl+Shift+K", "Compare with a folder"
        )
        self.compare_exact = add(compare, "With the exact answer", "X", "Solve this policy exactly")
        self.compare_step = add(
            compare, "With this step", "H", "Hold this step, then go to another"
        )
        self.versus_menu = compare.addMenu("Play this policy against")
        self.compare_off = add(compare, "Stop comparing", "Shift+Esc", "Show one run again")

        self.review = add(review, "Review", "Ctrl+R", "Start, stop or continue the review")
        self.review_settings = add(review, "Settings", "Ctrl+Shift+R", "Go to the review's boxes")
        self.export_report = add(
            review, "Export the report…", "Ctrl+Shift+E", "Write the review as one HTML file"
        )
        self.improve = add(
            review,
            "Improve",
            "Ctrl+I",
            "Find a better policy by paired rollouts, from these mistakes",
        )
        self.improve_cvar = add(
            review, "Improve the worst episodes…", "Ctrl+Shift+I", "The same, for the return's CVaR"
        )
        review.addSeparator()
        self.next_mistake = add(review, "Next mistake", "J", "Go to the next in the list")
        self.previous_mistake = add(review, "Previous mistake", "Shift+J", "Go to the one before")
        self.next_episode = add(review, "Next episode", "E", "Show the next in the list")
        self.previous_episode = add(review, "Previous episode", "Shift+E", "Show the one before")
        self.search_episode = add(
            review, "Search this episode", "S", "Look for mistakes in the episode on screen"
        )
        self.play_fix = add(
            review, "Play the fix", "F", "Play the episode beside the better action's", "play"
        )
        self.as_reviewed = add(
            review,
            "The review's returns",
            "Shift+R",
            "Show this workspace's returns at the review's discount, or at the run's own",
        )
        self.export_report.setIconText("Report…")
        self.as_reviewed.setCheckable(True)
        self.stored_episode = add(
            review, "Back to the stored episode", "Shift+S", "Leave the review's episode"
        )
        self.guide = add(guide, "How to read the views", "F1", "Explain each view on screen")

        self.type_state = add(state, "Type a state", "Ctrl+L", "Go to the state box")
        self.follow = add(state, "Follow the agent", "Esc", "Unpin the state, and follow the agent")
        self.play = add(state, "Play the episode", "P", "Play or pause the episode", "play")
        self.back = add(state, "Previous step", "Left", "Pin the episode's previous step")
        self.forward = add(state, "Next step", "Right", "Pin the episode's next step")
        self.back_to_mark = add(state, "Previous critical step", "[", "Pin the previous dot")
        self.on_to_mark = add(state, "Next critical step", "]", "Pin the episode's next dot")
        self.steer = add(state, "Take over", "T", "Play on from this state yourself", "keys")
        self.next_pair = add(state, "Next pair of actions", "A", "Show the next pair of actions")
        self.best_pair = add(
            state, "Follow the best pair", "Shift+A", "Show the best action and its closest rival"
        )
        self.best_pair.setIconText("Best")

        self.add_bookmark = add(state, "Add a bookmark…", "Ctrl+B", "Name this state")
        self.bookmarks = state.addMenu("Go to a bookmark")
        self.remove_bookmark = state.addMenu("Remove a bookmark")
        nudge, turn = state.addMenu("Move on the map"), QMenu("Rotate", view)
        ways = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}
        self.nudges = {
            add(nudge, key, f"Alt+{key}", "Pin the next state"): way for key, way in ways.items()
        }
        self.turns = {
            add(turn, key, f"Shift+{key}", "Turn the surface"): way for key, way in ways.items()
        }

        self.move_candidate = add(
            state, "Move the candidate action", "D", "Go to its sliders, which the arrow keys move"
        )
        self.hold_and_noise = add(
            state, "Hold and noise…", "N", "Hold each first action, or add noise to the policy"
        )
        self.add_noise = add(
            state, "Add action noise", "Shift+N", "Test robustness, with noise that branches share"
        )

        state.addSeparator()
        self.rollouts = add(state, "Rollouts", "R", "Sample the true returns at this state", "dice")
        self.rollout_counts = state.addMenu("Number of rollouts")
        counts = QActionGroup(window)
        for count in (100, 1000, 10_000, 100_000):
            choice = counts.addAction(self.rollout_counts.addAction(f"{count:,}"))
            choice.setData(count)
            choice.setCheckable(True)
            choice.setChecked(count == 1000)
        self.calibrate = add(state, "Calibrate", "K", "Plot learned against true", "target")

        self.workspaces, self.outcomes, self.couplings = (QActionGroup(window) for _ in range(3))
        for number, (name, question) in enumerate(WORKSPACES.items(), 1):
            turn_to = add(view, name.capitalize(), f"Ctrl+{number}", question)
            self.workspaces.addAction(turn_to).setData(name)
        view.addSeparator()
        self.views_menu = view.addMenu("Show a view")
        self.maximise = add(
            view, "Maximise the view", "F11", "Fill the room with the view under the pointer"
        )
        self.sidebar = add(view, "Runs and the form", "F9", "Show or hide the side panel")
        self.find_state = add(view, "Find a state", "Ctrl+F", "Sort and filter a table of states")
        view.addSeparator()
        state.addSeparator()
        self.see_why = add(state, "See why", "Shift+Y", "Watch the episodes behind these returns")
        for name, key in zip(OUTCOMES, "WYB", strict=True):
            watch = add(
                state, f"Watch the {name} outcome", key, f"Play the {name} gap's two episodes"
            )
            self.outcomes.addAction(watch).setData(name)
            watch.setIconText(name.capitalize())
        self.outcomes.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        self.play_pair = add(
            state, "Play the pair", "Shift+P", "Play or pause both episodes", "play"
        )
        self.coupling_menu = view.addMenu("Coupling")
        for number, (name, tip) in enumerate(_COUPLINGS.items(), 6):
            self.couplings.addAction(add(self.coupling_menu, name, f"F{number}", tip)).setData(name)
        self.horizons, horizon_menu = QActionGroup(window), view.addMenu("Horizon")
        self.horizons.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for number, (name, tip) in enumerate(_HORIZONS.items(), 6):
            self.horizons.addAction(add(horizon_menu, name, f"Shift+F{number}", tip)).setData(name)

        self.for_critic = add(
            view,
            "The return that the critic predicts",
            "Shift+C",
            "Lay the policy's critic over an estimate of the return that it was trained to predict",
        )
        self.for_critic.setCheckable(True)

        self.flat = add(view, "Contour map", "C", "Switch between the surface and contours")
        self.flat.setIconText("2D")
        self.next_showing = add(
            view, "Learned, true or both", "V", "Switch the distribution that is drawn"
        )
        self.next_colour = add(
            view, "Next map colouring", "M", "Colour the states by another measure"
        )
        self.lower_threshold = add(view, "Lower the threshold", ",", "Move the risk threshold down")
        self.raise_threshold = add(view, "Raise the threshold", ".", "Move the risk threshold up")
        view.addMenu(turn)
        self.zoom_in = add(view, "Zoom in", "Ctrl+=", "Narrow the return axes")
        self.zoom_out = add(view, "Zoom out", "Ctrl+-", "Widen the return axes")
        self.reset_view = add(
            view, "Reset zoom and rotation", "Ctrl+0", "Go back to the first view"
        )
        view.addSeparator()
        self.present = add(view, "Presentation mode", "F12", "Use large text, for a projector")
        self.present.setCheckable(True)
        self.swap_theme = add(view, "Swap light and dark", "Ctrl+D", "Use the other theme")
        self.reset_layout = add(
            view, "Reset layout", "Ctrl+Shift+0", "Arrange this workspace as at first"
        )

        for action in (self.steer, self.best_pair, self.rollouts, self.sidebar, self.flat):
            action.setCheckable(True)
        for group in (self.workspaces, self.outcomes, self.couplings, self.horizons):
            group.setEnabled(False)
            for action in group.actions():
                action.setCheckable(True)
        for action in self.speeds.actions():
            action.setCheckable(True)
        self.sidebar.setChecked(True)
        tick(self.workspaces, "explore")

        self.toolbar = QToolBar("Toolbar", movable=False)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.addActions([self.new, self.open, self.gallery, self.save])
        self.toolbar.addSeparator()
        self.toolbar.addActions([self.train, self.step, self.stop, self.go_on])
        for section in (
            self.workspaces.actions(),
            [self.rollouts, self.compare_file, self.steer, self.export],
        ):
            spring = QWidget()
            spring.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            self.toolbar.addWidget(spring)
            self.toolbar.addActions(section)
        for action in self.toolbar.actions():
            action.setIconText(action.text().rstrip("…"))
        self.toolbar.widgetForAction(self.train).setObjectName("primary")
        for action in self.workspaces.actions():
            self.toolbar.widgetForAction(action).setObjectName("workspace")
        for action in (self.new, self.open, self.save):
            self._button(action).setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        self.follow.setIconText("Unpin")
        self.compare_file.setIconText("Compare")
        self.train.setIconVisibleInMenu(False)
        self._button(self.export).setMenu(self.export_view)
        self._button(self.rollouts).setMenu(self.rollout_counts)
        self._button(self.compare_file).setMenu(compare)
        for action in (self.export, self.rollouts, self.compare_file):
            self._button(action).setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        window.addToolBar(self.toolbar)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.toolbar.setIconSize(QSize(16, 16) * style.scale())
        for action in self._icons:
            self._paint_icon(action)

    def show_training(self, active: bool, paused: bool, only_stops: bool = False) -> None:
        """Several seeds, or a run that is being prepared, can only be stopped."""
        text = "Train" if not active else "Resume" if paused else "Pause"
        self.train.setText(text)
        self.train.setIconText(text)
        self._set_icon(self.train, "pause" if text == "Pause" else "play")
        for action in (self.train, self.step):
            action.setEnabled(not only_stops)
        self.stop.setEnabled(active or only_stops)
        for action in (
            self.new,
            self.open_mdp,
            self.open_policy,
            self.go_on,
            self.refine,
            self.copy_settings,
        ):
            action.setEnabled(not (active or only_stops))

    def show_pointer(self, has_run: bool, playing: bool) -> None:
        for action in (self.save, self.export, self.play, self.rollouts, self.calibrate):
            action.setEnabled(has_run)
        for each in (
            self.export_policy,
            self.steer,
            self.find_state,
            self.hold_and_noise,
            self.workspaces,
        ):
            each.setEnabled(has_run)
        for menu in (self.views_menu, self.export_view, self.versus_menu):
            menu.menuAction().setEnabled(has_run)
        self._set_icon(self.play, "pause" if playing else "play")

    def set_compact(self, compact: bool) -> None:
        """With large text, the toolbar has room for fewer words."""
        styles = Qt.ToolButtonStyle
        look = styles.ToolButtonIconOnly if compact else styles.ToolButtonTextBesideIcon
        for action in (self.gallery, self.rollouts, self.compare_file, self.steer, self.export):
            self._button(action).setToolButtonStyle(look)

    def show_pair(self, playing: bool) -> None:
        self._set_icon(self.play_pair, "pause" if playing else "play")

    def show_fix(self, playing: bool) -> None:
        self._set_icon(self.play_fix, "pause" if playing else "play")

    def _button(self, action: QAction) -> QToolButton:
        button = self.toolbar.widgetForAction(action)
        assert isinstance(button, QToolButton)
        return button

    def _set_icon(self, action: QAction, name: str) -> None:
        if self._icons[action] != name:
            self._icons[action] = name
            self._paint_icon(action)

    def _paint_icon(self, action: QAction) -> None:
        ink = self._theme.paper if action is self.train else self._theme.ink
        action.setIcon(style.icon(self._icons[action], ink))
