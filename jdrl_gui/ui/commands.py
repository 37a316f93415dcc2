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
    "explore": "What return could each action bring at this state?",
    "train": "Is the agent learning?",
    "check": "Are the agent's estimates right?",
    "decide": "Which action should I choose, and why?",
    "review": "When the agent fails, is that a mistake or bad luck?",
}
_HORIZONS = {
    "episode": "Count the rewards until the episode ends, or reaches its time limit",
    "unlimited": "Count the rewards past any time limit, as a critic does",
}
_COUPLINGS = {
    "shared": "The two branches use common random numbers at every step",
    "same-state": "The two branches use common random numbers while they are in the same state",
    "first-step": "The two branches use common random numbers at the first step only",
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

        titles = "&File", "&Run", "&State", "&Compare", "Revie&w", "&View", "&Tools", "&Help"
        menus = map(window.menuBar().addMenu, titles)
        file, run, state, self.compare_menu, review, view, tools, guide = menus
        self.start_screen = add(
            file, "Start screen", "Ctrl+G", "Show the examples and the recent files", "home"
        )
        self.new = add(file, "New run", "Ctrl+N", "Reset the form to its default settings", "new")
        self.open = add(file, "Open…", "Ctrl+O", "Open a checkpoint or an agent", "open")
        self.open_run = add(file, "Open folder…", "Ctrl+Shift+O", "Open a run or an RL Zoo folder")
        self.open_function = add(
            file, "Open Python function…", "Ctrl+Shift+F", "Open a policy given as module:function"
        )
        self.open_mdp = add(file, "Open MDP…", "Ctrl+M", "Solve your own MDP, given as a table")
        self.open_policy = add(
            file, "Open policy…", "Ctrl+Shift+M", "Evaluate a policy from a table or checkpoint"
        )
        self.recent = file.addMenu("Open recent")
        self.save = add(file, "Save…", "Ctrl+S", "Save the step on screen as a checkpoint", "save")
        self.export = add(file, "Export…", "Ctrl+E", "Preview and export a figure", "export")
        self.export_view = file.addMenu("Export one view")
        for name in VIEWS:
            self.export_view.addAction(f"{VIEWS[name].title} ({name})…").setData(name)
        self.export_policy = add(
            file,
            "Export the policy…",
            "Ctrl+Shift+S",
            "Write the policy to a file that runs without jdrl",
        )
        self.trash = add(
            file,
            "Move this run to the trash…",
            "Ctrl+Shift+Del",
            "Move the run on screen to the system's trash",
        )
        file.addSeparator()
        self.quit = add(file, "Quit", "Ctrl+Q", "Save any run in progress, and quit")

        self.train = add(
            run, "Start training", "F5", "Start a run with the form's settings, or pause it", "play"
        )
        self.step = add(
            run, "Step", "F10", "Train for one iteration or a few steps, then pause", "step"
        )
        self.stop = add(run, "Stop", "Shift+F5", "Stop training, and save the run", "stop")
        self.go_on = add(
            run, "Continue", "Ctrl+F5", "Continue training the run on screen", "onward"
        )
        self.refine = add(
            run,
            "Refine the distribution",
            "Ctrl+Shift+F5",
            "Freeze this policy, and fit only its return distribution",
        )

        self.watch = add(
            run, "Watch an agent learn", "Ctrl+T", "Start training with the default settings"
        )
        self.sweep = add(
            run, "Run a sweep…", "Ctrl+Shift+T", "Train every run in a TOML grid of settings"
        )
        self.copy_settings = add(
            run,
            "Copy this run's settings to the form",
            "Ctrl+Shift+N",
            "Fill the form from the run on screen",
        )
        self.copy_settings.setIconText("Show that run's settings")
        self.speed_menu, self.speeds = run.addMenu("Speed"), QActionGroup(window)
        for name in SPEEDS:
            self.speeds.addAction(self.speed_menu.addAction(name)).setData(name)
        self.speed_menu.addSeparator()
        self.slower = add(
            self.speed_menu, "Slower", "-", "Train more slowly, so that you can watch"
        )
        self.faster = add(self.speed_menu, "Faster", "=", "Train more quickly")

        self.undo = add(
            run, "Undo the edit", "Ctrl+Z", "Undo the last change to the policy or environment"
        )
        self.redo = add(run, "Redo the edit", "Ctrl+Shift+Z", "Redo the change that was undone")
        self.undo.setEnabled(False)
        self.redo.setEnabled(False)

        self.check_env = add(
            tools,
            "Check an environment…",
            "Ctrl+Shift+C",
            "Test whether an environment's states can be restored",
        )
        self.check_device = add(
            tools, "Check the GPU", "Ctrl+Shift+G", "Compare training on the GPU with the CPU"
        )
        self.diagnostics = add(
            tools, "Diagnostics", "Ctrl+Shift+D", "List the installed versions and devices"
        )
        self.reproduce = add(
            tools,
            "Reproduce a published result…",
            "Ctrl+Shift+P",
            "Remake a table or figure of the papers",
        )
        self.desktop = add(
            tools, "Desktop menu entry…", "Ctrl+Shift+L", "Add jdrl to the application menu"
        )

        run.addSeparator()
        self.earlier = add(
            run, "Earlier checkpoint", "PgUp", "Show the previous saved training step"
        )
        self.later = add(run, "Later checkpoint", "PgDown", "Show the next saved training step")
        self.first = add(run, "First checkpoint", "Ctrl+Home", "Show the agent before training")
        self.best = add(run, "Best checkpoint", "Ctrl+*", "Show the training step that scored best")
        self.latest = add(run, "Latest checkpoint", "Ctrl+End", "Show the newest training step")
        self.latest.setIconText("Latest")
        self.type_step = add(
            run, "Go to a training step", "Ctrl+J", "Type the number of a training step"
        )

        compare = self.compare_menu
        self.compare_file = add(
            compare, "With a checkpoint…", "Ctrl+K", "Compare with another run", "compare"
        )
        self.compare_folder = add(
            compare,
            "With a run, or a folder of seeds…",
            "Ctrl+Shift+K",
            "Compare with a run folder, or with several runs",
        )
        self.compare_exact = add(
            compare,
            "With the exact solution",
            "X",
            "Evaluate this policy exactly, and compare with that",
        )
        self.compare_step = add(
            compare,
            "With this training step",
            "H",
            "Keep this training step on screen, to compare with another",
        )
        self.versus_menu = compare.addMenu("Play this policy against")
        self.compare_off = add(compare, "Stop comparing", "Shift+Esc", "Show one run again")

        self.review = add(review, "Start review", "Ctrl+R", "Start, stop or continue the review")
        self.review_settings = add(
            review, "Edit the review's settings", "Ctrl+Shift+R", "Move to the review's settings"
        )
        self.export_report = add(
            review, "Export the report…", "Ctrl+Shift+E", "Write the review as one HTML file"
        )
        self.improve = add(
            review,
            "Improve",
            "Ctrl+I",
            "Search for a better policy by paired rollouts, starting from any mistakes found",
        )
        self.improve_cvar = add(
            review,
            "Improve the worst episodes…",
            "Ctrl+Shift+I",
            "Search for a policy with a higher CVaR",
        )
        review.addSeparator()
        self.next_mistake = add(review, "Next mistake", "J", "Show the next mistake in the list")
        self.previous_mistake = add(
            review, "Previous mistake", "Shift+J", "Show the previous mistake"
        )
        self.next_episode = add(review, "Next episode", "E", "Show the next episode in the list")
        self.previous_episode = add(
            review, "Previous episode", "Shift+E", "Show the previous episode"
        )
        self.search_episode = add(
            review, "Search this episode", "S", "Look for mistakes in the episode on screen"
        )
        self.play_fix = add(
            review,
            "Play the fix",
            "F",
            "Replay the episode beside the one in which the better action is taken",
            "play",
        )
        self.as_reviewed = add(
            review,
            "Use the review's discount",
            "Shift+R",
            "Show this workspace's returns at the review's discount, or at the run's own",
        )
        self.export_report.setIconText("Report…")
        self.as_reviewed.setCheckable(True)
        self.stored_episode = add(
            review, "Back to the stored episode", "Shift+S", "Leave the review's episode"
        )
        self.guide = add(guide, "How to read the views", "F1", "Explain each view on screen")

        self.type_state = add(state, "Go to a state", "Ctrl+L", "Type a state or a bookmark")
        self.follow = add(state, "Follow the agent", "Esc", "Unpin the state, and follow the agent")
        self.play = add(state, "Play the episode", "P", "Play or pause the episode", "play")
        self.back = add(state, "Previous step", "Left", "Pin the episode's previous step")
        self.forward = add(state, "Next step", "Right", "Pin the episode's next step")
        self.back_to_mark = add(
            state,
            "Previous critical step",
            "[",
            "Pin the previous step at which the choice of action matters most",
        )
        self.on_to_mark = add(
            state,
            "Next critical step",
            "]",
            "Pin the next step at which the choice of action matters most",
        )
        self.steer = add(
            state,
            "Take over",
            "T",
            "Choose the actions yourself with the keyboard, starting from this state",
            "keys",
        )
        self.next_pair = add(state, "Next pair of actions", "A", "Show the next pair of actions")
        self.best_pair = add(
            state,
            "Choose the pair automatically",
            "Shift+A",
            "At each state, compare the policy's action with the best alternative",
        )
        self.best_pair.setIconText("Auto pair")

        self.add_bookmark = add(state, "Add a bookmark…", "Ctrl+B", "Name this state")
        self.bookmarks = state.addMenu("Go to a bookmark")
        self.remove_bookmark = state.addMenu("Remove a bookmark")
        nudge, turn = state.addMenu("Move on the map"), QMenu("Rotate", view)
        ways = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}
        self.nudges = {
            add(nudge, key, f"Alt+{key}", "Pin the neighbouring state"): way
            for key, way in ways.items()
        }
        self.turns = {
            add(turn, key, f"Shift+{key}", "Rotate the surface"): way for key, way in ways.items()
        }

        self.move_candidate = add(
            state,
            "Move the candidate action",
            "D",
            "Move to the candidate's sliders, which the arrow keys control",
        )
        self.hold_and_noise = add(
            state,
            "Hold and noise…",
            "N",
            "Repeat each first action for several steps, or add noise to the policy",
        )
        self.add_noise = add(
            state,
            "Add action noise",
            "Shift+N",
            "Test the policy's robustness, with the same noise in every branch",
        )

        state.addSeparator()
        self.rollouts = add(
            state, "Rollouts", "R", "Sample returns at this state by Monte Carlo rollouts", "dice"
        )
        self.rollout_counts = state.addMenu("Number of rollouts")
        counts = QActionGroup(window)
        for count in (100, 1000, 10_000, 100_000):
            choice = counts.addAction(self.rollout_counts.addAction(f"{count:,}"))
            choice.setData(count)
            choice.setCheckable(True)
            choice.setChecked(count == 1000)
        self.calibrate = add(
            state,
            "Calibrate",
            "K",
            "Compare the learned estimates with exact or Monte Carlo values",
            "target",
        )

        self.workspaces, self.outcomes, self.couplings = (QActionGroup(window) for _ in range(3))
        for number, (name, question) in enumerate(WORKSPACES.items(), 1):
            turn_to = add(view, name.capitalize(), f"Ctrl+{number}", question)
            self.workspaces.addAction(turn_to).setData(name)
        view.addSeparator()
        self.views_menu = view.addMenu("Show a view")
        self.maximise = add(
            view, "Maximise the view", "F11", "Fill the workspace with the view under the pointer"
        )
        self.sidebar = add(view, "Side panel", "F9", "Show or hide the list of runs and the form")
        self.find_state = add(view, "Find a state", "Ctrl+F", "Sort and filter a table of states")
        view.addSeparator()
        state.addSeparator()
        self.see_why = add(
            state, "See why", "Shift+Y", "Watch a pair of episodes that gave these returns"
        )
        for name, key in zip(OUTCOMES, "WYB", strict=True):
            watch = add(
                state,
                f"Watch the {name} outcome",
                key,
                f"Play the pair of episodes with the {name} difference in return",
            )
            self.outcomes.addAction(watch).setData(name)
            watch.setIconText(name.capitalize())
        self.outcomes.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        self.play_pair = add(
            state, "Play the pair", "Shift+P", "Play or pause both episodes", "play"
        )
        self.coupling_menu = view.addMenu("Coupling")
        for number, (name, tip) in enumerate(_COUPLINGS.items(), 6):
            self.couplings.addAction(
                add(self.coupling_menu, name.capitalize(), f"F{number}", tip)
            ).setData(name)
        self.horizons, horizon_menu = QActionGroup(window), view.addMenu("Horizon")
        self.horizons.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for number, (name, tip) in enumerate(_HORIZONS.items(), 6):
            self.horizons.addAction(
                add(horizon_menu, name.capitalize(), f"Shift+F{number}", tip)
            ).setData(name)

        self.for_critic = add(
            view,
            "The return that the critic predicts",
            "Shift+C",
            "Compare the policy's critic with an estimate of the return that it predicts",
        )
        self.for_critic.setCheckable(True)

        self.flat = add(view, "Contour map", "C", "Switch between the surface and contours")
        self.flat.setIconText("2D")
        self.next_showing = add(
            view,
            "Next distribution",
            "V",
            "Switch between the learned distribution, the exact or Monte Carlo one, and both",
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
            view, "Reset zoom and rotation", "Ctrl+0", "Restore the default zoom and rotation"
        )
        view.addSeparator()
        self.present = add(view, "Presentation mode", "F12", "Use large text, for a projector")
        self.present.setCheckable(True)
        self.swap_theme = add(
            view, "Switch between light and dark", "Ctrl+D", "Use the other theme"
        )
        self.reset_layout = add(
            view, "Reset layout", "Ctrl+Shift+0", "Restore this workspace's default layout"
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
        self.toolbar.addActions([self.start_screen, self.new, self.open, self.save])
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
        for action in (self.start_screen, self.new, self.open, self.save):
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

    def show_training(self, active: bool, paused: bool, only_stops: bool, trains: bool) -> None:
        """Several seeds, or a run that is being prepared, can only be stopped.

        `trains` is false if the form's algorithm only evaluates a policy.
        """
        start = "Start training" if trains else "Evaluate"
        text = start if not active else "Resume" if paused else "Pause"
        self.train.setText(text)
        self.train.setIconText(text)
        self._set_icon(self.train, "pause" if text == "Pause" else "play")
        for action in (self.train, self.step):
            action.setEnabled(not only_stops)
        self.stop.setEnabled(active or only_stops)
        for action in (
            self.new,
            self.watch,
            self.sweep,
            self.open_mdp,
            self.open_policy,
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
            self.compare_file,
            self.trash,
        ):
            each.setEnabled(has_run)
        for menu in (self.views_menu, self.export_view, self.versus_menu):
            menu.menuAction().setEnabled(has_run)
        self._set_icon(self.play, "pause" if playing else "play")

    def set_compact(self, compact: bool) -> None:
        """With large text, the toolbar has room for fewer words."""
        styles = Qt.ToolButtonStyle
        look = styles.ToolButtonIconOnly if compact else styles.ToolButtonTextBesideIcon
        for action in (self.rollouts, self.compare_file, self.steer, self.export):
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
