"""endless.py KIND COUNT: writes a perf.data of any length to stdout, without keeping it in memory.

samples    those of big_profile's ./perf.data, over and over
switches   context switches: 100 threads, each off its CPU for 99 of every 100 microseconds
processes  children of a server with 200 mappings, 1,000 a second; each maps code, is sampled in it
           and exits. They are sampled with their registers, so the history travels with them.
"""
import os
import struct
import sys
from array import array

import big_profile
from perfdata import *

ROUND, START = 2000, 10**9
CONTEXT_SWITCH, SWITCH, SWITCH_OUT, REGS_USER = 26, 14, 1 << 13, 1 << 12


def repeat(data, rounds, time_word, step, count):
    """`rounds` are ROUND records of one size each; they get new times."""
    for first in range(0, count, ROUND):
        words = array("Q", rounds[first // ROUND % len(rounds)])
        words[time_word::len(words) // ROUND] = array("Q", range(START + first * step, START + (first + ROUND) * step, step))
        data.records.append(words.tobytes())
        data.round()


def samples(data, count):
    data.event(extra=CALLCHAIN)
    data.stream()
    with open("perf.data", "rb") as file:
        whole = memoryview(file.read())
    start, size = struct.unpack_from("<QQ", whole, 40)
    first = start
    while whole[first] != 9:
        first += struct.unpack_from("<H", whole, first + 6)[0]
    data.records.append(whole[start:first])
    length = ROUND * struct.unpack_from("<H", whole, first + 6)[0]
    rounds = [bytes(whole[at:at + length]) for at in range(first, start + size, length + 8)]
    repeat(data, rounds, 4, big_profile.PERIOD, count)


def switches(data, count):
    data.event(flags=(CONTEXT_SWITCH,))
    for n in range(ROUND):
        data.sideband(SWITCH, b"", 100 + (n + 1) // 2 % 100, 0, 0 if n % 2 else SWITCH_OUT)
    rounds, data.records = [b"".join(data.records)], []
    data.stream()
    repeat(data, rounds, 2, 500, count)


def processes(data, count):
    data.event(extra=REGS_USER)
    data.stream()
    data.comm(1, "server", START)
    for n in range(200):
        data.mmap(1, 0x10000000 + (n << 12), 1 << 12, f"/lib/{n}.so", START)
    for n in range(count):
        pid, time = 2 + n, START + 10**6 * (n + 1)
        data.fork(pid, 1, time)
        data.mmap(pid, 0x400000, 0x100000, os.path.abspath("big"), time + 1)
        data.sample(pid, 0x401000, time + 2, tail=data.words(0))
        data.exit(pid, time + 3)
        if n % 50 == 0:
            data.round()


{"samples": samples, "switches": switches, "processes": processes}[sys.argv[1]](PerfData(), int(sys.argv[2]))
