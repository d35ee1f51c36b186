"""Writes the binary stream from formats/stream.md alone, as a second implementation to test against."""
import struct

MAGIC = b"\x89PPIPE\r\n"
STRING, EVENT, THREAD, MODULE, MAPPING, SYMBOL, FRAME, LOCATION, STACK, PATH = range(1, 11)
UINT, INT, HEX, TIME, ID, BYTES = range(6)


def crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[crc & 255 ^ byte]
    return crc ^ 0xFFFFFFFF


def varints(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


def counted(data):
    return varints(len(data)) + data


def frame(type, payload=b"", flags=0):
    padded = payload + b"\0" * (-len(payload) % 8)
    head = struct.pack("<IHHI", len(payload), type, flags, crc32c(padded))
    return head + struct.pack("<I", crc32c(head)) + padded


def header(version=1):
    return MAGIC + frame(1, varints(version) + b"order\0time\0")


def strings(first, *texts):
    return frame(2, varints(STRING, first) + b"".join(counted(text) for text in texts))


def defs(kind, first, *members):
    return frame(2, varints(kind, first) + b"".join(bytes([len(m)]) + varints(*m) for m in members))


def column(name, body, type=UINT, kind=0, merge=0, flags=0):
    return counted(name) + bytes([type, kind, merge, flags]) + counted(body)


def rows(count, *columns, table=b"records"):
    return frame(3, counted(table) + varints(count) + b"".join(columns))


def end(failure=b""):
    return frame(7, varints(int(bool(failure))) + failure + b"\0")


def definitions(comm=b"app"):
    return (strings(1, b"cycles", comm, b"app", b"/bin/app", b"main")
            + defs(EVENT, 1, [1]) + defs(THREAD, 1, [zigzag(7), zigzag(8), 2])
            + defs(MODULE, 1, [3, 4]) + defs(MAPPING, 1, [1, 0x400000, 0x500000, 0, zigzag(7), 5])
            + defs(SYMBOL, 1, [5, 0x1000, 0x100]) + defs(FRAME, 1, [1])
            + defs(LOCATION, 1, [1, 0x1000, 2, 0, 1], [1, 0x1004, 2, 0, 1]))


def samples(last_location=1):
    """Three rows, with a column in each encoding."""
    return rows(3,
                column(b"event", b"\0\1", ID, EVENT),
                column(b"thread", b"\2" + varints(3, zigzag(1)), ID, THREAD),
                column(b"time", b"\3" + varints(zigzag(10**9), zigzag(5), zigzag(5)), TIME),
                column(b"ip", b"\1\1" + bytes([1, 2, last_location]), ID, LOCATION),
                column(b"period", b"\4" + varints(100, 200, 300), merge=1),
                column(b"cpu", b"\5\0\3", flags=2))


def examples():
    """The files of formats/examples, by name."""
    start = header() + definitions()
    path = frame(2, varints(PATH, 1, 2, zigzag(1)) + b"\4\0" + varints(zigzag(1)) + b"\1" + varints(1 << 6 | 6))
    flow = rows(2, column(b"event", b"\0\1", ID, EVENT), column(b"path", b"\0\1", ID, PATH), column(b"first", b"\1\1\1\0"))
    heap = defs(LOCATION, 3, [0, 0x7F0000000000, 2, 4])
    accesses = rows(3, column(b"addr", b"\0\3" + b"\4" + varints(0, 64, 2**32 - 1), ID, LOCATION, flags=4),
                    column(b"data_src", b"\5\1\0\1" + varints(2, 0x42, 0x1000000144), HEX))
    damaged = bytearray(samples())
    damaged[30] ^= 1
    return {
        "valid/samples.pp": start + samples() + end(),
        "valid/paths.pp": start + path + flow + end(),
        "valid/accesses.pp": start + heap + accesses + end(),
        "valid/reset.pp": start + samples() + frame(6) + definitions(b"other") + samples() + end(),
        "valid/unknown-frame.pp": start + frame(999, b"future") + samples() + end(),
        "invalid/no-end.pp": start + samples(),
        "invalid/bad-checksum.pp": start + bytes(damaged) + samples() + end(),
        "invalid/undefined-id.pp": start + samples(3) + samples() + end(),
        "invalid/displaced-ip.pp": start + rows(1, column(b"ip", b"\0\1\0\1", ID, LOCATION, flags=4)) + samples() + end(),
        "invalid/required-frame.pp": start + samples() + frame(999, b"future", 1) + samples() + end(),
        "invalid/future-version.pp": header(2) + definitions() + samples() + end(),
    }
