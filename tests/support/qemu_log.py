"""Records a command with soft_pt while QEMU logs the same run, and prints the flow of that log.

    qemu_log.py EVENT OUTPUT COMMAND...

Prints what `digest` gives, and exits as pcap-record did. QEMU logs to stderr, which is a socket
here, so that each write comes with the pid of its writer. Faults can be placed only if
QEMU_SINGLESTEP is set. With no arguments, digests the lines "PID TID ADDRESS" on stdin.
"""
import ctypes
import ctypes.util
import functools
import hashlib
import os
import re
import socket
import struct
import subprocess
import sys
from collections import defaultdict

TRACE = re.compile(r"Trace (\d+): (\w+) \[\w+/(\w+)/")
STOPPED = re.compile(r"Stopped execution of TB chain before (\w+)")
INSN = re.compile(r"^0x(\w+): +(?:[0-9a-f]{2} )+ *(?:(rep\w* +(?:movs|stos|lods|cmps|scas))|[a-z.]\w{2,}|j\w|or|bt)", re.M)
DUMP = re.compile(r"^0x(\w+): *\n((?:OBJD-T: \w+\n)+)", re.M)
REP = re.compile(rb"\x66?[\xf2\xf3][\x40-\x4f\x66]*[\xa4-\xa7\xaa-\xaf]")
FAULT = re.compile(r"--- SIG(?:SEGV|FPE|ILL|BUS) \{.*si_addr=(\w+)\}")
STEP = "QEMU_SINGLESTEP", "QEMU_ONE_INSN_PER_TB"  # the old name and the new
STEPPING = STEP[0] in os.environ
REP_SIZE_MAX = 4
NO_CODE = 0x1000  # the test program calls this: the call completes, and the fetch faults


def digest(flows):
    """A line for each thread, without its tid, which the log does not give."""
    lines = []
    for (pid, _), flow in flows.items():
        text = "\n".join(flow)
        lines.append(f"{pid} {len(flow)} {hashlib.sha256(text.encode()).hexdigest()}")
    print("\n".join(sorted(lines)))


@functools.cache
def capstone():
    library, handle = ctypes.CDLL(ctypes.util.find_library("capstone")), ctypes.c_size_t()
    x86, bits_64 = 3, 8
    assert library.cs_open(x86, bits_64, ctypes.byref(handle)) == 0
    library.cs_malloc.restype = ctypes.c_void_p
    return library, handle, ctypes.c_void_p(library.cs_malloc(handle))


def disassemble(start, code):
    library, handle, insn = capstone()
    at, left, address = ctypes.c_char_p(code), ctypes.c_size_t(len(code)), ctypes.c_uint64(start)
    while left.value:
        yield f"{address.value:x}", bool(REP.match(code, len(code) - left.value))
        if not library.cs_disasm_iter(handle, ctypes.byref(at), ctypes.byref(left), ctypes.byref(address), insn):
            return


def read_block(text):
    """Each instruction's address, and whether it repeats. A QEMU without a disassembler logs only bytes."""
    if dump := DUMP.search(text):
        return list(disassemble(int(dump[1], 16), bytes.fromhex(dump[2].replace("OBJD-T:", ""))))
    return [(address.lstrip("0"), bool(rep)) for address, rep in INSN.findall(text)]


class Process:
    def __init__(self, inherited):
        self.inherited = inherited
        self.text = []  # all but the lines that say which block runs
        self.translated = {}
        self.blocks = {}
        self.threads = defaultdict(list)
        self.last = None

    def read_text(self):
        text = "".join(self.text)
        self.text.clear()
        for part in text.split("IN:"):
            if block := read_block(part):
                self.translated[block[0][0]] = block[:1] if STEPPING else block
        for address in FAULT.findall(text):
            if address == "NULL" or int(address, 16) != NO_CODE:
                self.last.pop()

    def take(self, message):
        if match := TRACE.match(message):
            if self.text:
                self.read_text()
            key = match[2], match[3].lstrip("0")
            if key[1] in self.translated:
                self.blocks[key] = self.inherited[key] = self.translated.pop(key[1])
            self.last = self.threads[match[1]]
            self.last.append((key[0], self.blocks.get(key) or self.inherited[key]))
        elif match := STOPPED.match(message):
            next(runs for runs in self.threads.values() if runs and runs[-1][0] == match[1]).pop()
        else:
            self.text.append(message)


def flatten(runs):
    """QEMU logs each turn of a REP instruction. It is executed once, when it is over."""
    flow, unfinished = [], None
    for _, block in runs:
        for address, repeats in block:
            if unfinished and 0 < int(address, 16) - int(unfinished, 16) <= REP_SIZE_MAX:
                flow.append(unfinished)
                unfinished = None
            if repeats:
                unfinished = address
            else:
                flow.append(address)
    return flow


def record(event, output, command):
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    step = {name if STEPPING else name.lower(): "1" for name in STEP}  # of one size, to keep the stack as it is
    recorder = subprocess.Popen(
        ["pcap-record", "-e", event, "-o", output, "--", *command],
        env={"PATH": os.environ["PATH"], "QEMU_LOG": "in_asm,exec,nochain,strace", **step},
        stdout=subprocess.DEVNULL,
        stderr=theirs,
    )
    theirs.close()
    inherited = {}
    processes = defaultdict(lambda: Process(inherited))
    while (packet := ours.recvmsg(1 << 16, socket.CMSG_SPACE(12)))[0]:
        processes[struct.unpack("3i", packet[1][0][2])[0]].take(packet[0].decode("latin-1"))
    for process in processes.values():
        process.read_text()
    digest({(pid, cpu): flatten(runs) for pid, process in processes.items() for cpu, runs in process.threads.items()})
    return recorder.wait()


def digest_input():
    flows = defaultdict(list)
    for line in sys.stdin:
        pid, tid, address = line.split()
        flows[pid, tid].append(address)
    digest(flows)


if __name__ == "__main__":
    sys.exit(record(sys.argv[1], sys.argv[2], sys.argv[3:]) if sys.argv[1:] else digest_input())
