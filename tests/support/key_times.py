"""Times the browser on the benchmarks' large profile: python3 -m key_times COMMAND...

Prints milliseconds: until the first table, until all samples are in it, and for the slowest key; then that key.
"""
import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time

KEYS = "o2\n3E45\n78b1+fZd6/f1"


def wait_for(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1 << 16)


def drain(terminal, seconds):
    """Returns when the last output came."""
    last = time.monotonic()
    while select.select([terminal], [], [], seconds)[0]:
        os.read(terminal, 1 << 16)
        last = time.monotonic()
    return last


def time_key(terminal, key):
    start = time.monotonic()
    os.write(terminal, key.encode())
    return drain(terminal, 0.5) - start


if __name__ == "__main__":
    start = time.monotonic()
    pid, terminal = pty.fork()
    if not pid:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, "TERM": "xterm-256color"})
    wait_for(terminal, b"%")
    first = time.monotonic() - start
    wait_for(terminal, b"1,000,000")
    whole = time.monotonic() - start
    drain(terminal, 1)
    slowest, key = max((time_key(terminal, key), key) for key in KEYS)
    os.write(terminal, b"\nq")
    print(round(first * 1000), round(whole * 1000), round(slowest * 1000), repr(key))
