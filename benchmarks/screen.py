"""A command on a terminal of its own."""

import os
import pty
import select
import subprocess
import termios


class Screen:
    def __init__(self, qcode, *command, variables=None):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        variables = os.environ | qcode.variables | qcode.person.variables | (variables or {})
        variables["TERM"] = "xterm-256color"
        terminal = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self._process = subprocess.Popen(command, env=variables, user=qcode.person.user, cwd="/", **terminal)
        os.close(slave)

    def read_until(self, wanted):
        seen = b""
        while wanted not in seen:
            assert select.select([self._master], [], [], 30)[0], f"{wanted} never came after {seen}"
            seen += os.read(self._master, 65536)

    def type(self, keys):
        os.write(self._master, keys)

    def end(self):
        self._process.kill()
        self._process.wait()
        os.close(self._master)
