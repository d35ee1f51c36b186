"""Builds Arm SPE, HiSilicon PTT and Intel BTS traces from their specifications, and wraps them as perf.data."""
import random
import struct

from perfdata import ADDR, PerfData

BTS, SPE, PTT = 2, 4, 6
PMU = 9
NEOVERSE_N1, KUNPENG = 0x413FD0C1, 0x481FD010
CONTEXT_SWITCH = 26
WEIGHT, DATA_SRC, PHYS_ADDR = 1 << 14, 1 << 15, 1 << 19
TEXT, HEAP, KERNEL_TEXT = 0x400000, 0x7F0000000000, 0xFFFF800008000000
THREADS = {100: "alpha", 200: "beta", 300: "gamma"}
SHIFT, MULT, ZERO = 22, 167772161, 1000
START = 2000  # perf cannot convert a time before ZERO


class Recording(PerfData):
    def __init__(self, kind, params, cpuid=None, arch="aarch64"):
        super().__init__()
        self.event(type=PMU, extra=ADDR | WEIGHT | DATA_SRC | PHYS_ADDR, flags=(CONTEXT_SWITCH,))
        self.record(79, self.words(SHIFT, MULT, ZERO, 0, 0, 1))
        self.record(70, self.pack("II", kind, 0) + self.words(*params))
        self.offsets = {}
        self.string_feature(6, arch)
        if cpuid:
            self.string_feature(9, f"{cpuid:#018x}")

    def string_feature(self, number, value):
        self.features[number] = self.pack("I", len(self.text(value))) + self.text(value)

    def trace(self, data, cpu=-1, tid=-1, reference=0):
        buffer = max(cpu, 0)
        offset = self.offsets.get(buffer, 0)
        self.offsets[buffer] = offset + len(data)
        data += bytes(-len(data) % 8)
        self.record(71, self.pack("QQQIiiI", len(data), offset, reference, buffer, tid, cpu, 0), payload=data)

    def switch(self, cpu, before, after, time):
        self.sideband(15, self.pack("ii", after, after), before, time, 1 << 13, cpu)

    def processes(self, path="/bin/{}"):
        for pid, name in THREADS.items():
            self.comm(pid, name, START)
            self.mmap(pid, TEXT, 0x100000, path.format(name), START)


def nanoseconds(ticks):
    return ZERO + (ticks * MULT >> SHIFT)


def packet(header, value, extended=False):
    return b"\x20" * extended + bytes([header]) + value.to_bytes(1 << (header >> 4 & 3), "little")


def code_address(address):
    return address % 2**56 | (address >> 63) << 61 | 1 << 63


def spe_load(pc, address, tid, ticks, source=0, latency=4, store=False):
    packets = (0xB0, code_address(pc)), (0x65, tid), (0x49, store), (0x52, 0x16), (0x98, latency), (0xB2, address), (0x43, source), (0x71, ticks)
    return b"".join(packet(*p) for p in packets)


def spe_record(rng, ticks, tid=None):
    """Any kind of operation, in any of the encodings that perf 6.1 knows."""
    def any_form(header, value):
        return packet(header, value, rng.random() < 0.1)

    pc = (KERNEL_TEXT if rng.random() < 0.1 else TEXT) + 4 * rng.randrange(4096)
    kind = rng.choice((0, 1, 1, 1, 2))
    events = rng.getrandbits(12) & (0xF3F, 0xF3F, 0xC3)[kind] | rng.choice((0, 0, 1 << 17, 1 << 18))
    width = rng.choice([n for n in range(4) if events < 1 << (8 << n)])
    sve = 8 | rng.randrange(8) << 4 | rng.choice((0, 4))
    operations = (0, 1, sve, sve | 2), [n | rng.getrandbits(1) for n in (0, 4, 0x10, 0x30, 6, 0xA, 0x12, 0x16, sve, sve | 0x80)], (0, 1, 2)
    packets = [packet(0x48 | kind, rng.choice(operations[kind])), packet(0x42 | width << 4, events),
               any_form(0x98, rng.randrange(4096)), any_form(0x99, rng.randrange(100))]
    if kind == 1:
        packets += [any_form(0xB2, HEAP + rng.getrandbits(30) | rng.choice((0, 0x0B << 56))), any_form(0x9A, rng.randrange(9)),
                    any_form(0xB3, rng.getrandbits(40) | rng.getrandbits(8) << 56),
                    packet(rng.choice((0x43, 0x53)), rng.choice((0, 3, 8, 9, 10, 11, 12, 13, 14)))]
    if kind == 2:
        packets.append(any_form(0xB1, code_address(TEXT + 4 * rng.randrange(4096))))
    if tid is not None:
        packets.append(packet(0x65, tid))
    if rng.random() < 0.1:
        packets += [b"\x21" + packet(0x9B, 7), b"\x22" + packet(0xB6, 0x1234)]  # of the core's own
    packets.append(bytes(rng.choice((0, 0, 1, 5, 20))))
    rng.shuffle(packets)
    return packet(0xB0, code_address(pc)) + b"".join(packets) + packet(0x71, ticks)


def spe_recording(seed, cpuid, contexts=True, rounds=4, count=60, layouts=0):
    """Two CPUs. The thread is in the context packets, or else only in the context switches.
    With `layouts`, so many records come again and again, as on a real core."""
    rng, data, ticks = random.Random(seed), Recording(SPE, (PMU, 1), cpuid), 10**6
    data.processes()
    for turn in range(rounds):
        for cpu in (0, 1):
            tid = list(THREADS)[(turn + cpu) % 3]
            data.switch(cpu, 0, tid, nanoseconds(ticks))
            chunk = b""
            for _ in range(count):
                ticks += rng.randrange(10, 1000)
                chunk += spe_record(random.Random(rng.randrange(layouts)) if layouts else rng, ticks, rng.choice(list(THREADS)) if contexts else None)
            data.trace(chunk, cpu)
            ticks += 1000
        data.round()
    return data


def ptt_8dw(words, time=0, prefix=0):
    return struct.pack("<8I", 0xFFFFFFFF, prefix, *words, 0, time)


def ptt_4dw(words, time=0):
    dw0 = words[0]
    first = (dw0 >> 24 & 0x7F) << 25 | (dw0 >> 23 & 1) << 24 | (dw0 >> 19 & 1) << 23 | (dw0 & 0x3FF) << 11 | time
    return struct.pack("<4I", first, *words[1:])


TLP_TYPES = {0x00: "MRd", 0x20: "MRd", 0x21: "MRdLk", 0x40: "MWr", 0x60: "MWr", 0x02: "IORd", 0x42: "IOWr", 0x04: "CfgRd0",
             0x44: "CfgWr0", 0x05: "CfgRd1", 0x45: "CfgWr1", 0x34: "Msg", 0x73: "MsgD", 0x0A: "Cpl", 0x4A: "CplD",
             0x0B: "CplLk", 0x4B: "CplDLk", 0x4C: "FetchAdd", 0x6D: "Swap", 0x6E: "CAS"}


def tlp(rng):
    """A header's four words, and the fields that it was made from."""
    def function(key):
        bus, device, number = rng.choice((1, 0x3A, 0xFF)), rng.choice((0, 31)), rng.randrange(8)
        fields[key] = f"{bus:02x}:{device:02x}.{number}"
        return bus << 24 | device << 19 | number << 16

    first, name = rng.choice(list(TLP_TYPES.items()))
    tag, length = rng.getrandbits(10), 0 if name in ("Msg", "Cpl", "CplLk") else rng.choice((1, 16, 1023, 1024))
    fields = {"tlp_type": name, "tlp_len": length, "tag": hex(tag)}
    transaction = function("requester") | tag % 256 << 8
    if name.startswith("Cpl"):
        status, fields["status"] = rng.choice(((0, "SC"), (1, "UR"), (2, "CRS"), (4, "CA")))
        fields["byte_count"] = rng.choice((4, 64, 4096))
        rest = function("completer") | status << 13 | fields["byte_count"] % 4096, transaction, 0
    elif name.startswith("Cfg"):
        fields["cfg_reg"] = hex(register := 4 * rng.randrange(1024))
        rest = transaction | 0xF, function("completer") | register, 0
    elif name.startswith("Msg"):
        fields["msg_code"] = hex(code := rng.getrandbits(8))
        rest = transaction | code, 0, 0
    else:
        fields["addr"] = hex(address := 4 * rng.getrandbits(46 if first & 0x20 else 30))
        rest = transaction | 0xFF, *(divmod(address, 2**32) if first & 0x20 else (address, 0))
    return (first << 24 | tag >> 9 << 23 | (tag >> 8 & 1) << 19 | length % 1024, *rest), fields


def ptt_entries(seed, long, count):
    rng = random.Random(seed)
    for _ in range(count):
        words, fields = tlp(rng)
        fields["tlp_time"] = rng.getrandbits(32 if long else 11)
        if long and rng.random() < 0.3:
            fields["pasid"] = rng.getrandbits(20)
        prefix = 0x91 << 24 | fields["pasid"] if "pasid" in fields else 0
        yield ptt_8dw(words, fields["tlp_time"], prefix) if long else ptt_4dw(words, fields["tlp_time"]), fields


def ptt_recording(*chunks):
    data = Recording(PTT, (PMU,))
    for chunk in chunks:
        data.trace(chunk, cpu=0)
    return data


def bts_entries(branches):
    return b"".join(struct.pack("<3Q", source, target, 16 * (source & 1)) for source, target in branches)


def bts_recording(path, chunks, snapshot=False):
    """One thread, which runs the program at `path`, linked at TEXT."""
    data = Recording(BTS, (PMU, SHIFT, MULT, ZERO, 1, snapshot), arch="x86_64")
    data.comm(100, "alpha", START)
    data.mmap(100, TEXT, 0x100000, path, START)
    for number, chunk in enumerate(chunks):
        data.trace(chunk, tid=100, reference=10**6 + number)
    return data
