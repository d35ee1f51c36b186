"""Intel PT packets (Intel SDM, volume 3), and perf.data files that hold them."""
import os
import struct
import subprocess
import sys

from perfdata import ADDR, BRANCH_STACK, PerfData

PMU = 8
CYC, TSC, MTC, NORETCOMP, EVENT_TRACE = 1 << 1, 1 << 10, 1 << 9 | 3 << 14, 1 << 11, 1 << 31
WEIGHT, DATA_SRC, TRANSACTION, REGS_INTR = 1 << 14, 1 << 15, 1 << 17, 1 << 18
POWER, PTWRITE = 1 << 4, 1 << 12
EXCLUDE_KERNEL, EXCLUDE_HV, CONTEXT_SWITCH, AUX_OUTPUT = 5, 6, 26, 31
PSB, PSBEND, OVF, STOP = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x02\x83"


def little(value, size):
    return value.to_bytes(size, "little")


def ip_packet(opcode):
    return lambda ip=None: bytes([opcode]) if ip is None else bytes([opcode | 6 << 5]) + little(ip, 8)


tip, pge, pgd, fup = map(ip_packet, (0x0D, 0x11, 0x01, 0x1D))


def tnt(bits):
    return bytes([int("1" + bits.replace("T", "1").replace("N", "0") + "0", 2)])


def tsc(value):
    return b"\x19" + little(value, 7)


def cyc(count):
    return bytes([count << 3 | 3])


def tma(crystal, fast=0):
    return b"\x02\x73" + little(crystal, 2) + b"\0" + little(fast, 2)


def mtc(value):
    return bytes([0x59, value])


def mode(bits=64, interrupts=False):
    return bytes([0x99, {64: 1, 32: 2, 16: 0}[bits] | interrupts << 2])


def tsx(inside, abort=False):
    return bytes([0x99, 0x20 | inside | abort << 1])


def pip(cr3, guest=False):
    return b"\x02\x43" + little(cr3 >> 5 << 1 | guest, 6)


def vmcs(address):
    return b"\x02\xc8" + little(address >> 12, 5)


def ptw(value, ip=True):
    return bytes([2, 0x32 | ip << 7]) + little(value, 8)


def cfe(type, vector, ip=False):
    return bytes([2, 0x13, type | ip << 7, vector])


def evd(type, value):
    return bytes([2, 0x53, type]) + little(value, 8)


def block(type, items):
    return bytes([2, 0x63, type]) + b"".join(bytes([id << 3 | 4]) + little(value, 8) for id, value in items.items())


def bep(ip=False):
    return bytes([2, 0x33 | ip << 7])


def psb(time, ip=None, status=b""):
    return PSB + tsc(time) + b"\x02\x03\x1e\x00" + status + (mode() + fup(ip) if ip else b"") + PSBEND


def assemble(name, source, address=0x401000):
    """Links a program whose text is at file offset 0x1000, and returns its symbols."""
    subprocess.run(["cc", "-nostdlib", "-static", "-no-pie", f"-Wl,-Ttext={address:#x},-e0,--build-id=none", "-o", name, "-xassembler", "-"],
                   input=source + "\n", text=True, check=True)
    lines = subprocess.run(["nm", name], capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[-1]: int(line.split()[0], 16) for line in lines}


class Recording(PerfData):
    """Unless `mult` says otherwise, a TSC tick is a nanosecond."""

    def __init__(self, config=TSC | MTC, kernel=False, snapshots=False, mult=1 << 31, crystal=100, filters="", extra=0, switches=True):
        super().__init__()
        self.event(PMU, config | POWER | PTWRITE, extra=ADDR | extra, flags=(*[CONTEXT_SWITCH] * switches, EXCLUDE_HV, *(() if kernel else (EXCLUDE_KERNEL,))))
        text = self.text(filters) if filters else b""
        words = self.words(PMU, 31, mult, 0, 1, TSC, NORETCOMP, 3, snapshots, 1, 1 << 9, 15 << 14, crystal, 1, CYC, 30, len(text))
        self.record(70, self.pack("II", 1, 0) + words + text + self.words(bool(config & EVENT_TRACE)))

    def start(self, pid, path, time=1, cpu=0, address=0x401000):
        self.comm(pid, os.path.basename(path), time, exec=True)
        self.mmap(pid, address, 0x1000000, os.path.abspath(path), time, 0x1000)
        self.sideband(12, self.pack("ii", pid, pid), pid, time, cpu=cpu)

    def switch(self, old, new, time, cpu=0):
        self.sideband(15, self.pack("ii", new, new), old, time, 1 << 13, cpu)
        self.sideband(15, self.pack("ii", old, old), new, time, 0, cpu)

    def own_switch(self, pid, time, out=False):
        """As logged for a user who may not watch the whole CPU."""
        self.sideband(14, b"", pid, time, out << 13)

    def thread(self, pid, tid, time):
        self.sideband(7, self.pack("iiiiQ", pid, pid, tid, pid, time), pid, time)

    def switch_threads(self, pid, old, new, out_time, in_time):
        for tid, other, time, misc in (old, new, out_time, 1 << 13), (new, old, in_time, 0):
            self.record(15, self.pack("iiiiQIIQ", pid, other, pid, tid, time, 0, 0, 1), misc)

    def pebs_event(self, config, period, extra=0, registers=0):
        event = self.event(4, config, extra | REGS_INTR * bool(registers), flags=(AUX_OUTPUT,))
        attr = self.attrs[-1]
        self.attrs[-1] = attr[:16] + self.words(period) + attr[24:96] + self.words(registers) + attr[104:]
        return event

    def counter(self, event, number, pid, time):
        self.record(21, self.pack("QiiQIIQ", number, pid, pid, time, 0, 0, event))

    def poke(self, address, old, new, time):
        body = self.pack("QHH", address, len(old), len(new)) + old + new
        self.sideband(20, body + bytes(-len(body) % 8), 0, time)

    def lose(self, offset, time, cpu=0):
        self.sideband(11, self.words(0, offset, 1), 0, time, cpu=cpu)

    def trace(self, data, offset=0, cpu=0, reference=1 << 43):
        data += bytes(-len(data) % 8)
        self.record(71, self.pack("QQQIiII", len(data), offset, reference, cpu, -1, cpu, 0), payload=data)


def wrap(trace, program, config=TSC | MTC, **options):
    """A recording of one process that gave the bytes in the file `trace`."""
    recording = Recording(config, **options)
    recording.start(7, program)
    with open(trace, "rb") as file:
        recording.trace(file.read())
    return recording


def kernel(source, address=0xFFFFFFFF81000000):
    """Writes ./vmlinux, and a recording of that kernel so far. Returns it and the symbols."""
    symbols = assemble("vmlinux", ".globl _text, __switch_to; .type _text, @function; _text: " + source, address)
    recording = Recording(kernel=True)
    recording.mmap(-1, address, 0x1000, "[kernel.kallsyms]_text", pgoff=address)
    return recording, symbols


def expect(addresses):
    """Writes the flow that a test expects, as rec-cat -F ip prints it."""
    with open("expected", "w") as file:
        file.writelines(f"{address:x}\n" for address in addresses)


if __name__ == "__main__":
    wrap(sys.argv[1], sys.argv[2], TSC | MTC | CYC * ("cyc" in sys.argv[3:]) | NORETCOMP * ("noretcomp" in sys.argv[3:])).save("perf.data")
