"""Runs a command on a pseudo-terminal, and shows what a screen would hold."""
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios


class Terminal:
    def __init__(self, command, columns=80, rows=24, **environment):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=self.slave, stderr=self.slave, bufsize=0,
                                        env={**inherited, "TERM": "xterm", **environment})
        self.output = b""

    def read(self, seconds):
        ready = select.select([self.master], [], [], seconds)[0]
        self.output += os.read(self.master, 1 << 16) if ready else b""
        return bool(ready)

    def wait_for(self, text):
        for _ in range(600):
            if text in "\n".join(self.lines()):
                return
            self.read(0.05)
        raise AssertionError(f"never saw {text!r} in {self.output!r}")

    def finish(self):
        self.process.stdin.close()
        while self.read(0.02) or self.process.poll() is None or self.read(0.2):
            pass
        assert termios.tcgetattr(self.slave) == self.modes
        return self.process.returncode

    def lines(self):
        """Knows colours, moving up and erasing below; any other control sequence is an error."""
        lines, row, column = [""], 0, 0
        for token in re.findall(r"\x1b\[[^A-Za-z]*[A-Za-z]|[^\x1b]", self.output.decode(errors="replace")):
            if token == "\r":
                column = 0
            elif token == "\n":
                row += 1
                lines += [""] * (row + 1 - len(lines))
            elif token == "\x1b[J":
                lines[row:] = [lines[row][:column]]
            elif len(token) == 1:
                lines[row] = lines[row][:column].ljust(column) + token + lines[row][column + 1:]
                column += 1
            elif token.endswith("A"):
                row -= int(token[2:-1])
            else:
                assert token.endswith("m"), token
        return lines
