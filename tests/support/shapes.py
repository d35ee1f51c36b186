"""shapes.py SHAPE N: writes ./SHAPE.data, a perf.data of N samples in a shape that tempts quadratic growth.

descending  N mappings, each below the last, as Linux hands them out; a sample in each
forks       N children of a server with N mappings; each maps one more, and is sampled in the server's
events      N addresses, each with a caller, dealt among N / 200 events
jit         N functions of a JIT, all inside a first entry of its map, ./tmp/perf-7.map
"""
import os
import sys

from perfdata import *

BASE = 0x10000000


def descending(data, n):
    data.event()
    for i in reversed(range(n)):
        data.mmap(7, BASE + (i << 13), 1 << 12, f"/lib/{i % 50}.so", 1)
    for i in range(n):
        data.sample(7, BASE + (i << 13), 2 + i)


def forks(data, n):
    data.event(extra=1 << 12)  # with registers, so that the history travels on
    for i in range(n):
        data.mmap(7, BASE + (i << 13), 1 << 12, f"/lib/{i % 50}.so", 1)
    for i in range(n):
        data.fork(100 + i, 7, 10 + 4 * i)
        data.mmap(100 + i, BASE + (i << 13) + (1 << 12), 1 << 12, "/lib/own.so", 11 + 4 * i)
        data.sample(100 + i, BASE + (i << 13), 12 + 4 * i, tail=data.words(0))
        data.comm(100 + i, "worker", 13 + 4 * i, exec=True)


def events(data, n):
    for config in range(n // 200):
        data.event(4, 1 + config, extra=CALLCHAIN)
    data.mmap(7, BASE, 1 << 28, "/lib/0.so", 1)
    for i in range(n):
        ip = BASE + 8 * i
        data.sample(7, ip, 2 + i, 1 + i % (n // 200), tail=data.words(3, CONTEXT_USER, ip, ip + 5))


def jit(data, n):
    data.event()
    data.mmap(7, BASE, 1 << 28, "//anon", 1)
    os.makedirs("tmp", exist_ok=True)
    with open("tmp/perf-7.map", "w") as names:
        print(f"{BASE:x} {1 << 28:x} area", file=names)
        for i in range(n):
            print(f"{BASE + 64 * i:x} 40 method{i}", file=names)
            data.sample(7, BASE + 64 * i, 2 + i)


if __name__ == "__main__":
    recording = PerfData()
    {"descending": descending, "forks": forks, "events": events, "jit": jit}[sys.argv[1]](recording, int(sys.argv[2]))
    recording.save(sys.argv[1] + ".data")
