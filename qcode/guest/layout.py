"""Places and variables inside a container, known to both ends of the link."""

HOME = "/home/qcode"
WORKSPACE = "/workspace"
ASSETS = "/assets"
RUN = "/run/qcode"
GUEST = f"{RUN}/guest.zip"
GIT_CONFIG = f"{RUN}/gitconfig"

# Every process of a tab inherits the first, and every process of a `qcode exec` the second.
TAB_MARK = "QCODE_RUN"
EXEC_MARK = "QCODE_EXEC"
