"""Making and restoring backups, in a container of their own that no agent can enter."""
