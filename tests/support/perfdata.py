"""Builds perf.data files for tests, from the layouts in perf_event_open(2) and perf's format notes."""
import struct
import sys
import types

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (1 << n for n in range(12))
IDENTIFIER = 1 << 16
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
SAMPLE_ID_ALL, EXCLUDE_GUEST = 18, 20


class PerfData:
    """Every event samples IDENTIFIER, IP, TID, TIME, CPU and PERIOD, and whatever `extra` adds."""

    def __init__(self, order="<", attr_size=128):
        self.order, self.attr_size = order, attr_size
        self.attrs, self.records, self.features = [], [], {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def event(self, type=1, config=0, extra=0, read_format=0, flags=()):
        bits = sum(1 << (63 - n if self.order == ">" else n) for n in (SAMPLE_ID_ALL, EXCLUDE_GUEST, *flags))
        sample_type = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | extra
        attr = self.pack("IIQQQQQ", type, self.attr_size, config, 1, sample_type, read_format, bits)
        self.attrs.append(attr.ljust(self.attr_size, b"\0"))
        return len(self.attrs)

    def record(self, type, body, misc=0, payload=b""):
        self.records.append(self.pack("IHH", type, misc, 8 + len(body)) + body + payload)

    def sideband(self, type, body, pid, time, misc=0, cpu=0):
        self.record(type, body + self.pack("iiQIIQ", pid, pid, time, cpu, 0, 1), misc)

    @staticmethod
    def text(value):
        value = value if isinstance(value, bytes) else value.encode()
        return value + b"\0" * (8 - len(value) % 8)

    def comm(self, pid, name, time=0, exec=False):
        self.sideband(3, self.pack("ii", pid, pid) + self.text(name), pid, time, 1 << 13 if exec else 0)

    def fork(self, pid, parent, time):
        self.sideband(7, self.pack("iiiiQ", pid, parent, pid, parent, time), parent, time)

    def exit(self, pid, time):
        self.sideband(4, self.pack("iiiiQ", pid, 1, pid, 1, time), pid, time)

    def mmap(self, pid, start, size, path, time=0, pgoff=0):
        body = self.pack("iiQQQ", pid, pid, start, size, pgoff) + self.text(path)
        self.sideband(1, body, pid, time, KERNEL if pid == -1 else USER)

    def sample(self, pid, ip, time, event=1, period=1, cpu=0, mode=USER, tail=b""):
        self.record(9, self.pack("QQiiQIIQ", event, ip, pid, pid, time, cpu, 0, period) + tail, mode)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def round(self):
        self.record(68, b"")

    def build_id(self, path, id, mode=USER):
        body = self.pack("i", -1) + id.ljust(20, b"\0") + bytes([len(id), 0, 0, 0]) + path.encode().ljust(256, b"\0")
        self.features[2] = self.features.get(2, b"") + self.pack("IHH", 0, mode | 1 << 15, 8 + len(body)) + body

    def pipe(self):
        attrs = (self.pack("IHH", 64, 0, 16 + len(a)) + a + self.words(n) for n, a in enumerate(self.attrs, 1))
        return self.words(0x32454C4946524550, 16) + b"".join(attrs) + b"".join(self.records)

    def stream(self):
        """Writes the pipe form to stdout: all so far, and each later record as it is made."""
        records, self.records = self.records, []
        for number, content in self.features.items():
            self.record(80, self.words(number) + content + bytes(-len(content) % 8))
        self.records += records
        sys.stdout.buffer.write(self.pipe())
        self.records = types.SimpleNamespace(append=sys.stdout.buffer.write)

    def file(self):
        self.features.setdefault(3, self.pack("I", 8) + self.text("host"))
        count, data = len(self.attrs), b"".join(self.records)
        attrs = b"".join(a + self.words(104 + 8 * n, 8) for n, a in enumerate(self.attrs))
        attrs_at = 104 + 8 * count
        data_at = attrs_at + len(attrs)
        table, place = b"", data_at + len(data) + 16 * len(self.features)
        for _, content in sorted(self.features.items()):
            table += self.words(place, len(content))
            place += len(content)
        header = self.words(0x32454C4946524550, 104, self.attr_size + 16, attrs_at, len(attrs), data_at, len(data), 0, 0)
        header += self.words(sum(1 << n for n in self.features), 0, 0, 0)
        contents = b"".join(content for _, content in sorted(self.features.items()))
        return header + self.words(*range(1, count + 1)) + attrs + data + table + contents

    def save(self, path, form="file"):
        with open(path, "wb") as out:
            out.write(self.file() if form == "file" else self.pipe())
