"""The side panel: a file manager, with the workspace's backups and containers below it."""
