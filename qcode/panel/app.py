"""The panel as a whole: its parts, and the keys that act on files."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from qcode.panel.backups import Backups
from qcode.panel.desk import Desk
from qcode.panel.details import Details
from qcode.panel.file_manager import FileManager
from qcode.panel.folders import Route
from qcode.panel.tree import Tree
from qcode.panel.tree_view import TreeView
from qcode.text import _
from qcode.tmux import side_panel
from qcode.workspaces.catalogue import Workspace


class Panel(Desk, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        # Terminals differ in what they call Shift+F10 and the menu key.
        Binding("m,shift+f10,f22,menu,f16", "files('menu')"),
        Binding("n", "files('new_file')"),
        Binding("N", "files('new_folder')"),
        Binding("r", "files('rename')"),
        Binding("delete,d", "files('delete')"),
        Binding("ctrl+x", "files('cut')"),
        Binding("ctrl+c", "files('copy')"),
        Binding("ctrl+v", "files('paste')"),
        Binding("f5,ctrl+r", "files('refresh')"),
        Binding("question_mark", "keys"),
        Binding("escape", "back_out"),
    ]

    def __init__(self, workspace: Workspace, expanded: Iterable[Route] = (), cursor: Route = ()) -> None:
        super().__init__(workspace)
        backups = Backups(self)
        self.view = TreeView(Tree(workspace.work, expanded), workspace.name, self.look)
        self.view.reveal(cursor)
        self._files = FileManager(self, self.view, backups)
        self._details = Details(self, backups, self._left_out_is)

    def compose(self) -> ComposeResult:
        yield self._files.progress_line
        yield self.view
        yield self.message_line
        yield self._details
        yield Static(Text(_(" m menu  ? keys  Esc leave")), id="hints")

    def _left_out_is(self, routes: set[Route]) -> None:
        if routes != self.view.left_out:
            self.view.left_out = routes
            self.view.refresh()

    def after_a_deed(self) -> None:
        self.view.model.reread_unwatched()
        self._details.read_again()

    def on_app_focus(self) -> None:
        self.after_a_deed()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._files.progress_line:
            self._files.stop_copy()
        elif event.widget is self.message_line:
            self.say()

    def on_tree_view_chosen(self, event: TreeView.Chosen) -> None:
        self.start(partial(self._files.open, event.entry))

    def on_tree_view_menu_wanted(self) -> None:
        self.start(self._files.menu)

    def on_tree_view_dropped(self, event: TreeView.Dropped) -> None:
        self.start(partial(self._files.transfer, event.routes, event.folder, copy=event.copy))

    def action_files(self, deed: str) -> None:
        if self.focused is not self._details:
            self.start(getattr(self._files, deed))
        elif deed == "menu":
            self._details.action_select()

    def action_back_out(self) -> None:
        if self._files.back_out() or self.message_line.display:
            self.say()
        else:
            self.start(partial(asyncio.to_thread, side_panel.focus_tab, self.workspace.id))

    def action_keys(self) -> None:
        keys = [
            ("Enter", _("Open")),
            ("m", _("Menu")),
            ("n, N", _("New file, folder")),
            ("r", _("Rename")),
            ("d, Del", _("Delete")),
            ("Space", _("Select")),
            ("Ctrl+A", _("Select all")),
            ("Ctrl+X", _("Cut")),
            ("Ctrl+C", _("Copy")),
            ("Ctrl+V", _("Paste")),
            ("F5", _("Refresh")),
            ("Tab", _("Files or details")),
            ("Esc", _("Cancel, or leave")),
            ("Alt+B", _("Hide the panel")),
        ]
        self.start(partial(self.pick, _("Keys"), [(f"{key:7} {meaning}", None) for key, meaning in keys]))
