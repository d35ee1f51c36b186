"""Recordings of chosen addresses, as perf.data on stdout."""
import functools
import os
import subprocess
import sys

from perfdata import KERNEL, USER, PerfData

BASE = 0x7F0000000000


@functools.cache
def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout


def build_id(path):
    found = [line.split()[-1] for line in output("readelf", "-n", path).splitlines() if "Build ID" in line]
    return bytes.fromhex(found[0]) if found else None


def symbol(path, name):
    return next(int(line.split()[0], 16) for line in output("nm", "--defined-only", path).splitlines() if line.split()[-1] == name)


def load(data, path, pid=1, base=BASE, name=None):
    """Maps a file's code as a loader would."""
    name = name or os.path.abspath(path)
    for row in (line.split() for line in output("readelf", "-lW", path).splitlines()):
        if row[:1] == ["LOAD"] and "E" in "".join(row[6:-1]):
            offset, vaddr, size = int(row[1], 16), int(row[2], 16), int(row[4], 16)
            data.mmap(pid, base + (vaddr & ~4095), (size + vaddr % 4096 + 4095) & ~4095, name, pgoff=offset & ~4095)
    if build_id(path):
        data.build_id(name, build_id(path))


def in_file(path, addresses):
    data = PerfData()
    data.event()
    load(data, path)
    for time, address in enumerate(addresses, 1):
        data.sample(1, BASE + address, time)
    return data.file()


def in_kernel(text, id, modules, addresses):
    """`text` is where _text was; `modules` maps paths to addresses."""
    data = PerfData()
    data.event()
    data.mmap(-1, text, 1 << 24, "[kernel.kallsyms]_text", pgoff=text)
    data.build_id("[kernel.kallsyms]", id, KERNEL)
    for path, start in modules.items():
        data.mmap(-1, start, 4096, path)
        if os.path.exists(path):
            data.build_id(path, build_id(path), KERNEL)
    for time, address in enumerate(addresses, 1):
        data.sample(1, address, time, mode=KERNEL if address >> 63 else USER)
    return data.file()


if __name__ == "__main__":
    # FILE PLACE...: each place is a symbol, or an address that begins with 0x.
    file, *places = sys.argv[1:]
    sys.stdout.buffer.write(in_file(file, [int(p, 16) if p.startswith("0x") else symbol(file, p) for p in places]))
