"""The one background process: wires links, the relay and tmux events together."""
