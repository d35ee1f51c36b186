"""Small inputs that stand for a great deal, on stdout: python3 -m excess NAME [NUMBER...]"""
import struct
import subprocess
import sys

from perfdata import PerfData
from stream import *

MIB = 1 << 20
START = header() + definitions()
EVENTS = column(b"event", b"\0\1", ID, EVENT)
IPS = column(b"ip", b"\0\1", ID, LOCATION)


def packed(data):
    return subprocess.run(["zstd", "-1c"], input=data, stdout=subprocess.PIPE, check=True).stdout


def times(count, data):
    """zstd frames may be concatenated."""
    return packed(data) * count


def frame_size(size):
    head = struct.pack("<IHHI", size, 2, 0, 0)
    return header() + head + struct.pack("<I", crc32c(head)) + samples() + end()


def string(size):
    return header() + frame(2, varints(STRING, 1, size) + b"a") + end()


def row_count(count):
    return START + rows(count, EVENTS, IPS) + end()


def column_count(count):
    return START + rows(1, *(column(b"c%d" % n, b"\0\1") for n in range(count))) + end()


def list_of(length):
    return column(b"list", b"\0" + varints(length) + b"\0\1", flags=1)


def list_length(length):
    return START + rows(1, EVENTS, list_of(length)) + end()


def wandering_list(count):
    """Each batch has its long list in another column."""
    return START + b"".join(rows(1, *(column(b"c%d" % k, b"\0\1") for k in range(n)), list_of(4 * MIB)) for n in range(count)) + end()


def path(length):
    return START + frame(2, varints(PATH, 1, length) + b"\2\1\0" + b"\0\1\0" * (length - 1)) + rows(1, EVENTS, column(b"path", b"\0\1", ID, PATH)) + end()


def stack(depth, inlining=1):
    """A recursion, of a function that is inlined into itself."""
    frames = frame(2, varints(FRAME, 2) + b"\4\1\0\0\1" * (inlining - 1))
    return (START + frames + defs(LOCATION, 3, [1, 0x1008, 2, 0, inlining]) + frame(2, varints(STACK, 1) + b"\1\3" + b"\2\3\1" * (depth - 1))
            + rows(1, EVENTS, IPS, column(b"stack", b"\0" + varints(depth), ID, STACK)) + end())


def empty_definitions(count):
    """Frames of a million modules."""
    return packed(header() + b"".join(frame(2, varints(MODULE, 1 + n * MIB) + bytes(MIB)) for n in range(count)) + end())


def window(log):
    return b"\x28\xb5\x2f\xfd\0" + bytes([log - 10 << 3]) + struct.pack("<I", len(row_count(1)) << 3 | 1)[:3] + row_count(1)


def line(mebibytes):
    return packed(b'{"comm":"') + times(mebibytes, b"a" * MIB) + packed(b'"}\n{"comm":"next"}\n')


def nesting(depth):
    return b'{"deep":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b'}\n{"comm":"next"}\n'


def values(mebibytes):
    return packed(b'{"wide":[') + times(mebibytes, b"{}," * (MIB // 3)) + packed(b'{}]}\n{"comm":"next"}\n')


def perf_events(count):
    data = PerfData()
    data.event()
    data.record(64, data.attrs[0] + data.words(1))
    data.records *= count - 1
    return packed(data.pipe())


def unclosed(count):
    return b'{"a":[\n' * count + b'{"comm":"next"}\n'


def tracing_data(size):
    data = PerfData()
    data.event()
    data.record(66, data.pack("II", size, 0))
    return data.pipe()


def history(count):
    changes = rows(8192, column(b"change", b"\0\6", ID, STRING), column(b"thread", b"\0\1", ID, THREAD), column(b"map", b"\0\1", ID, MAPPING), table=b"history")
    return START + strings(6, b"map") + changes * count + end()


if __name__ == "__main__":
    sys.stdout.buffer.write(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
