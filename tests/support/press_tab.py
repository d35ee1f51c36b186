"""press_tab SCRIPT LINE...: types each line and a tab into a real bash, and prints what it became."""
import os
import pty
import re
import sys

pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("bash", ["bash", "--norc", "-i"], dict(os.environ, TERM="dumb", INPUTRC="/dev/null", PS1="ready> "))


def read_until(pattern):
    screen = b""
    while not (found := re.search(pattern, screen)):
        screen += os.read(terminal, 4096)
    return found


read_until(rb"ready> ")
os.write(terminal, f"""source '{sys.argv[1]}'; bind -x '"\\C-t": printf "<%s>\\n" "$READLINE_LINE"'; echo $((6 * 7))x\n""".encode())
read_until(rb"42x\r\n.*ready> ")
for line in sys.argv[2:]:
    os.write(terminal, line.encode() + b"\t\x14\x05\x15")
    print(read_until(rb"<(.*)>\r\n")[1].decode())
os.close(terminal)
os.waitpid(pid, 0)
