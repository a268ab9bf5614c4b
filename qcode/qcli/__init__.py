"""qcli, the small built-in coding agent."""
