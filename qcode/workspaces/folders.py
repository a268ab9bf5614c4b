"""Which of the person's folders a container may be given."""

from pathlib import Path

from qcode.errors import QcodeError
from qcode.store import paths
from qcode.store.settings import qcode_folder
from qcode.text import _


def existing(folder: Path) -> Path:
    """The folder's real path."""
    resolved = folder.expanduser().resolve()
    if not resolved.is_dir():
        raise QcodeError(_("{folder} is not a folder").format(folder=folder), _("Check the path."))
    if not str(resolved).isprintable():
        raise QcodeError(_("the folder's path holds a control character"), _("Rename the folder."))
    return resolved


def check_shareable(folder: Path) -> None:
    """Refuse a folder through which an agent would reach the home, the keys or other workspaces."""
    guarded = (Path.home(), paths.data_dir(), paths.config_dir(), paths.run_dir(), qcode_folder())
    for place in guarded:
        if place.resolve().is_relative_to(folder):
            raise QcodeError(
                _("{folder} holds {place}, which agents must not reach").format(folder=folder, place=place),
                _("Choose the folder of one project."),
            )
    # Inside the QCode folder, only a workspace's work and assets are for agents.
    if folder.is_relative_to(qcode_folder().resolve()):
        parts = folder.relative_to(qcode_folder().resolve()).parts
        if len(parts) < 3 or parts[2] == "Backup":
            raise QcodeError(
                _("{folder} holds qcode's own files or backups, which agents must not reach").format(folder=folder),
                _("Choose the folder of one project."),
            )


def git_warning(folder: Path) -> str:
    """Why git will not work inside, if the repository lies outside the folder."""
    pointer = folder / ".git"
    if not pointer.is_file():
        return ""
    with pointer.open(errors="replace") as file:
        repository = file.readline(4096).removeprefix("gitdir:").strip()
    if not Path(repository).is_absolute() and (folder / repository).resolve().is_relative_to(folder.resolve()):
        return ""
    return _(
        "This folder is a linked git worktree or a submodule. Its repository lies outside it, where the "
        "container cannot see, so git will not work inside. Commit from the host, or open the main checkout."
    )
