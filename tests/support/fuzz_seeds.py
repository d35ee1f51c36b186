"""Makes the fuzzers' seeds and dictionaries in the current directory, with the tools on the PATH."""
import io
import json
import lzma
import os
import random
import re
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import auxtrace as aux
import pttrace as pt
from perfdata import ADDR, BRANCH_STACK, CALLCHAIN, CONTEXT_USER, RAW, READ, PerfData

ROOT = Path(__file__).resolve().parents[2]
MAIN, LEAF = 0x401000, 0x401040
REGS_USER, STACK_USER, WEIGHT, DATA_SRC = 1 << 12, 1 << 13, 1 << 14, 1 << 15


def run(*command, input=b""):
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def seed(target, *inputs):
    os.makedirs(target, exist_ok=True)
    for data in inputs:
        data = data.encode() if isinstance(data, str) else data
        Path(target, f"seed-{len(data)}-{sum(data)}").write_bytes(data)


def dictionary(target, words):
    words = (word.encode() if isinstance(word, str) else word for word in words)
    lines = {'"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words if word}
    Path(target + ".dict").write_text("".join(sorted(lines)))


def literals(*patterns):
    """The short strings in some source files."""
    text = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    return set(re.findall(r'"([^" %\\\n]{1,32})"', re.sub("#include.*", "", text)))


def process(data):
    data.comm(7, "app", 1, exec=True)
    data.mmap(7, 0x400000, 0x2000, "/app", 2)
    data.fork(8, 7, 3)
    return data


def sampled(order):
    data = PerfData(order)
    data.event(extra=ADDR | READ | CALLCHAIN | RAW | BRANCH_STACK | WEIGHT | DATA_SRC, read_format=12)
    process(data).mmap(-1, 2**64 - 2**31, 2**20, "[kernel.kallsyms]_text")
    for n in range(3):
        chain = data.words(4, CONTEXT_USER, LEAF, LEAF + 7, MAIN + 9) + data.pack("II", 4, n)
        branches = data.words(2, MAIN + 4, LEAF, 2, MAIN + 9, MAIN + 4, 0x51)
        data.sample(7 + n % 2, LEAF, 10 + n, tail=data.words(0x402000 + n, 1, n, 1) + chain + branches + data.words(9, 0x29800142 + 2 * n))
    data.round()
    return data


def dumped():
    data = PerfData()
    data.event(extra=REGS_USER | STACK_USER)
    data.attrs[0] = data.attrs[0][:80] + data.words(0x1C0, 32) + data.attrs[0][96:]
    data.features[6] = data.pack("I", 8) + data.text("x86_64")
    process(data).sample(7, LEAF, 9, tail=data.words(2, 0x7008, 0x7000, LEAF, 32, MAIN + 9, 0x7018, MAIN + 9, 0, 32))
    return data


def tracepoint():
    fields = [("int pid", 8, 4), ("char comm[4]", 12, 4), ("__data_loc char[] name", 16, 4), ("u16 list[2]", 20, 4), ("void * lock", 24, 8)]
    lines = [f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for name, offset, size in [("unsigned short common_type", 0, 2), *fields]]
    format = f'name: e\nID: 5\nformat:\n{lines[0]}\n{"".join(lines[1:])}\nprint fmt: "%d", REC->pid\n'.encode()
    data = PerfData()
    data.event(2, 5, RAW)
    tracing = (b"\x17\x08Dtracing0.6\0\0\x08" + bytes(4) + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
               + data.pack("II", 0, 1) + b"s\0" + data.pack("IQ", 1, len(format)) + format)
    data.record(66, data.pack("II", len(data.text(tracing)), 0), payload=data.text(tracing))
    data.sample(7, MAIN, 5, tail=data.pack("IQi4sHHIQ4s", 36, 5, 7, b"app", 32, 4, 9, 0x7000, b"abc"))
    return data


def sideband():
    """The rarer records: a BPF symbol, a cgroup, losses, throttling, a name for the event, a build-id, an exit."""
    data = sampled("<")
    for type, body in [(17, data.pack("QIHH", 2**64 - 2**30, 16, 1, 0) + data.text("bpf_prog_0123456789abcdef_f")), (19, data.words(1) + data.text("/g")),
                       (2, data.words(1, 3)), (13, data.words(2)), (5, data.words(9, 1, 1)), (14, b""), (4, data.pack("iiiiQ", 8, 7, 8, 7, 20))]:
        data.sideband(type, body, 8, 20)
    data.record(78, data.words(2, 1) + data.text("named"))
    data.record(65, data.words(0) + data.text("old"))
    data.build_id("/app", bytes(range(20)))
    return data


def traces():
    start = pt.psb(1000, MAIN)
    return [
        start + pt.tnt("NTTTN") + pt.tip(LEAF) + pt.tnt("TTN") + pt.ptw(5) + pt.fup(MAIN + 0x14) + pt.pgd(),
        start + pt.cyc(9) + pt.tnt("TTT") + pt.tsc(2000) + b"\x59\x03" + pt.fup(MAIN + 4) + pt.tip(MAIN + 0x60) + pt.pip(0x1000) + start,
        start + pt.tsx(True) + pt.fup(MAIN + 1) + pt.tsx(False, True) + pt.fup(MAIN + 4) + pt.tip(MAIN) + b"\2\xf3" + pt.fup(LEAF),
        start + pt.cfe(1, 32, True) + pt.fup(MAIN + 1) + pt.evd(0, 5) + pt.mode(32) + pt.pgd(LEAF) + pt.pge(MAIN + 0x70),
        start + b"\2\x63\4\x0c" + bytes(8) + pt.bep(True) + pt.fup(MAIN) + b"\2\xc2" + bytes(8) + b"\2\x22\0\0\2\xe2" + pt.fup(MAIN + 1),
    ]


def traced(trace):
    data = pt.Recording()
    data.start(7, "/app")
    data.switch(0, 7, 900)
    data.trace(trace)
    data.lose(len(trace), 3000)
    data.poke(MAIN, b"\x55", b"\x90", 4000)
    return data


def scheduler():
    """Tracepoints that rec-spans pairs."""
    rows = [("sched:sched_switch", {"prev_pid": 7, "next_pid": 8, "prev_state": 1}), ("sched:sched_waking", {"pid": 7}),
            ("sched:sched_switch", {"prev_pid": 8, "next_pid": 7, "prev_state": 0}),
            ("lock:contention_begin", {"lock_addr": "0x10", "flags": 1}), ("lock:contention_end", {"lock_addr": "0x10", "ret": 0}),
            ("syscalls:sys_enter_futex", {"uaddr": "0x20", "op": 0}), ("syscalls:sys_exit_futex", {"ret": 0}),
            ("irq:softirq_raise", {"vec": 1}), ("irq:softirq_entry", {"vec": 1}), ("irq:softirq_exit", {"vec": 1}),
            ("cycles", {}), ("instructions", {})]
    return "".join(json.dumps({"event": event, "pid": 7, "tid": 7, "cpu": 0, "time": 10 * n, **{"trace." + k: v for k, v in fields.items()}}) + "\n"
                   for n, (event, fields) in enumerate(rows)).encode()


def embedded():
    """Modules that carry their code: an ELF image, and bare instructions of several architectures."""
    images = [("vdso", "x86_64", Path("image").read_bytes().hex(), 0xB0), ("code", "x86_64", "d9c1db2c24e8f6ffffffc3", 0),
              ("code", "aarch64", "01000094ffffff54c0035fd6", 0), ("code", "armv7l", "feffffeb1eff2fe1", 0),
              ("code", "mips", "0c00000000000000", 0), ("code", "ppc64le", "050000482000804e", 0), ("code", "s390x", "a7f4000207fe", 0)]
    for kind, arch, image, offset in images:
        mapping = {"module": {"name": "m", "kind": kind, "arch": arch, "image": image}, "start": "0x1000", "end": "0x2000", "prot": 5}
        frame = {"frame": {"symbol": {"name": "f", "size": len(image) // 2}}} if kind == "code" else {}
        yield json.dumps({"event": "cycles", "pid": 7, "ip": hex(0x1000 + offset + 0x40 * bool(offset)), "mapping": mapping, **frame}).encode() + b"\n"


def shortened(data):
    """The pipe form of a perf.data file, with two records of each type, and its features if they are small."""
    attr_size, attrs_at, attrs_size, start, size = struct.unpack_from("<5Q", data, 16)
    out, seen, at = [data[:8] + struct.pack("<Q", 16)], [], 16

    def add(type, body, trailer=b""):
        out.append(struct.pack("<IHH", type, 0, 8 + len(body)) + body + trailer)

    end = len(data)
    if data[8] != 16:
        for place in range(attrs_at, attrs_at + attrs_size, attr_size)[:4]:
            ids_at, ids_size = struct.unpack_from("<2Q", data, place + attr_size - 16)
            add(64, data[place:place + attr_size - 16] + data[ids_at:ids_at + min(ids_size, 64)])
        at, end = start, start + size
        for n, feature in enumerate(bit for bit in range(32) if data[72 + bit // 8] >> bit % 8 & 1):
            place, length = struct.unpack_from("<2Q", data, end + 16 * n)
            if feature == 1 and length < 6000:
                add(66, struct.pack("<II", length, 0), data[place:place + length])
            elif length < 400:
                add(80, struct.pack("<Q", feature) + data[place:place + length])
    while at + 12 <= end:
        type, _, size, extra = struct.unpack_from("<IHHI", data, at)
        size = max(size, 8) + (extra if type in (66, 71) else 0)
        if seen.count(type) < (16 if type in (64, 80) else 2) and size < 2000:
            seen.append(type)
            out.append(data[at:at + size])
        at += size
    return b"".join(out)


def recordings(shared):
    rng = random.Random(1)
    built = [sampled("<"), sampled(">"), dumped(), aux.spe_recording(1, aux.NEOVERSE_N1, rounds=1, count=2),
             aux.ptt_recording(aux.ptt_8dw(aux.tlp(rng)[0])), aux.bts_recording("/app", [aux.bts_entries([(MAIN + 4, LEAF)])]),
             *map(traced, traces()[:2])]
    files = [form for data in (*built, tracepoint(), sideband()) for form in (data.file(), data.pipe())]
    for path in sorted(shared.glob("corpus/perf-data/*.data")):
        files.append(shortened(path.read_bytes()))
    seed("perfdata", *files)

    streams = [path.read_bytes() for path in sorted(ROOT.glob("formats/examples/*/*"))] + [scheduler()]
    streams.append(run("rec-spans", input=scheduler()))
    for data in files:
        streams.append(run("symbolize", "--symfs", "symfs", input=data))
    for options in ([], ["--stacks"], ["--calls"], ["--counts"], ["--itrace=i3ibgl"]):
        for data in built[3:]:
            decoded = run("pt-decode", "--symfs", "symfs", *options, input=data.file())
            streams.append(run("symbolize", "--symfs", "symfs", input=decoded))
    streams += [data.file() for data in built]
    streams += [run("rec-cat", "--embed-lines", "--symfs", "symfs", input=data.file()) for data in (built[0], built[2], built[-1])]
    seed("stream", *(run("rec-cat", "--binary", input=data) for data in streams), *streams[:len(list(ROOT.glob("formats/examples/*/*")))])
    seed("ndjson", *(text for data in streams if len(text := run("rec-cat", "--ndjson", input=data)) < 8192))
    # The size chooses the command, so these come in enough sizes to meet them all.
    for data in (*embedded(), tracepoint().pipe()):
        binary = run("rec-cat", "--binary", input=data)
        seed("stream", *(binary + b"\n" * n for n in range(96)))
    seed("ndjson", *embedded())
    names = literals("lib/stream/*.[ch]", "lib/format/ndjson/*.[ch]", "lib/analyze/spans/*.[ch]", "lib/stream/fields/*.c", "lib/**/fields.c")
    dictionary("stream", [bytes([len(name)]) + name.encode() for name in names])
    dictionary("ndjson", names | {f'"{name}":1,' for name in names})
    dictionary("perfdata", literals("lib/format/perfdata/*.c", "lib/format/replay/*.c"))


def bare_traces(shared):
    rng = random.Random(1)
    seed("pt", *(trace + bytes(padding) for trace in traces() for padding in range(8)))
    dictionary("pt", [pt.PSB, b"\2\x23", b"\2\xf3", b"\2\x83", b"\2\3\x20\0", b"\2\x73" + bytes(5), pt.tsc(3000), pt.pgd(), pt.cyc(31), pt.mode(),
                      *(packet(MAIN + offset) for packet in (pt.tip, pt.fup, pt.pge, pt.pgd) for offset in (0, 4, 9, 0x14, 0x40, 0x60, 0x70, 0x78))])
    seed("spe", *(aux.spe_record(rng, n, 7) + aux.spe_record(rng, n + 9) for n in range(24)))
    seed("spe", *(path.read_bytes()[:512] for path in shared.glob("corpus/spe/*.raw")))
    seed("ptt", *(b"".join(entry for entry, _ in aux.ptt_entries(n, n % 2, n)) for n in range(1, 12)))
    seed("bts", *(aux.bts_entries([(MAIN + 4, LEAF), (LEAF + 7, MAIN + 9)] * n) for n in range(1, 6)))


def jitdump(order):
    def record(type, layout, *values, rest=b""):
        body = struct.pack(order + layout, *values) + rest
        return struct.pack(order + "IIQ", type, 16 + len(body), 5 + type) + body

    return (struct.pack(order + "6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, 0) + record(2, "3QII", 0x1000, 1, 0x1001, 3, 0, rest=b"a.js\0")
            + record(0, "II4Q", 7, 7, 0x1000, 0x1000, 2, 1, rest=b"f\0\x90\xc3")
            + record(1, "II5Q", 7, 7, 0x2000, 0x1000, 0x2000, 2, 1))


def sysfs():
    """PMUs and a tracepoint for events to name."""
    files = {"type": "4", "cpus": "0-1", "format/event": "config:0-7,32-35", "format/umask": "config:8-15", "format/ldlat": "config1:0-15",
             "format/edge": "config:18", "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "events/slots": "event=?,umask=4"}
    for pmu in ("cpu", "uncore_imc_0"):
        for name, text in files.items():
            path = Path("sysfs/bus/event_source/devices", pmu, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
    os.makedirs("tracefs/events/sched/sched_switch", exist_ok=True)
    for name, text in {"id": "5\n", "format": "name: sched_switch\nID: 5\n"}.items():
        Path("tracefs/events/sched/sched_switch", name).write_text(text)


def texts():
    seed("jit", jitdump("<"), jitdump(">"), "1000 20 f\n0x1010 8 LazyCompile:*g a.js:1\r\n")
    seed("expr", 'comm == "a" && !(sym ~ "^b" || time > 1.5ms) && flags & 0x4', "percent >= -5% || dso !~ 'a\\'b' || weight")
    dictionary("expr", literals("lib/stream/expr/*.c", "lib/base/parse.c"))
    seed("names", "ffffffff81000000 T _stext\nffffffffc0000000 t f\t[m]\n", "::f(int*)\n_ZN2ns1fIiEEvPT_.cold", "f*\n<a::T as b::U>::f or g@plt",
         "f\n_RNvCs1_1a1f", "f\n_D1a1fFiZv", "f\ncamlA__f_12")
    seed("time", "1.5,2.25", "10%/2", "0%-10%", "+1ms,+2s", "std::map<int, std::vector<char>>::find(int const&)")
    seed("events", "{cycles:upp,cpu-clock/period=9,name=a/}:S,r1a8,mem:0x10/8:w,LLC-load-misses", "cpu/mem-loads,ldlat=30,call-graph=dwarf/P",
         "cpu/slots,event=3,branch_type=any/,imc/event=1/", "probe:/bin/sh:main a=%di,sched:sched_sw*", "soft_pt//u,intel_pt/cyc/")
    dictionary("events", literals(*(f"lib/record/events/{name}.c" for name in ("syntax", "terms", "generic", "sampling"))) | {"cpu/", "umask="})
    sysfs()
    text = '\ufeff[histo] # a\r\nsort = "dso,sym"\npercent_limit = 0.5%\nchildren\nrec-cat.fields = ip\n[rec-export]\nformat = folded ; b\n'
    seed("config", *(text + "\n" * n for n in range(4)), text.encode("utf-16-le"))
    dictionary("config", literals("lib/cli/config.c", "cmd/histo/settings.c", "cmd/rec-export/main.c", "lib/report/measure.c"))


def program():
    os.makedirs("symfs", exist_ok=True)
    for version in (2, 4, 5):
        subprocess.check_call(["as", f"--gdwarf-{version}", "-o", "app.o", ROOT / "tests/fuzz/app.s"])
        subprocess.check_call(["ld", "-e", "main", "--build-id", "-o", "symfs/app", "app.o"])
        subprocess.check_call(["objcopy", "--dump-section", ".debug_line=lines.bin", "symfs/app", "app.o"])
        seed("lines", Path("lines.bin").read_bytes())
    subprocess.check_call(["as", "--gdwarf-5", "-o", "app.o", ROOT / "tests/fuzz/app.s"])
    subprocess.check_call(["ld", "-e", "main", "-n", "--eh-frame-hdr", "-o", "image", "app.o"])
    Path("symfs/samples").write_bytes((ROOT / "formats/examples/released/0.1.0.pp").read_bytes())


def probes():
    source = """struct s { struct s *a; int b : 5; char c[4]; union { long b; } d; enum { E } e; } v;
        static inline int g(int n) { return v.b * n; }
        struct s *f(struct s *a, const char *b) { v.b = g(*b); return a; }"""
    Path("probed.c").write_text(source)
    subprocess.check_call(["cc", "-O1", "-g", "-nostdlib", "-e", "f", "-o", "symfs/probed", "probed.c"])
    subprocess.check_call(["clang", "--target=bpf", "-O1", "-g", "-c", "probed.c"])
    subprocess.check_call(["objcopy", "-I", "elf64-little", "--dump-section", ".BTF=btf.bin", "probed.o", "app.o"])
    seed("btf", Path("btf.bin").read_bytes())
    seed("probe", "f a->a->c[1] x=*b:u8 b:string v.d.b", "f%return $retval->e", "g@probed.c $vars", "f:0 +8(-4(%di)):x32 $arg2", "probed.c:2 $params",
         "f+0 $params", "%p:m", "-4@8(%rax,%rdx,4) 8@$5 4@[sp, 12]")
    dictionary("probe", literals("lib/record/probe/*.c"))
    os.makedirs("sysfs/bus/event_source/devices/uprobe", exist_ok=True)
    Path("sysfs/bus/event_source/devices/uprobe/type").write_text("8\n")


def go_table(magic):
    """One function, with one inlined call. The table's first bytes also serve as that call."""
    names, units, files, programs = b"main.f\0main.g\0\0\0", bytes(4), b"a.go\0\0\0\0", b"\0\2\x40\0\4\x10\2\x30\0\0\x08\2\x08\1\x30\0"
    function = struct.pack("<9I", 0, 0, 0, 0, 0, 1, 4, 3, 0) + bytes(4 * (magic & 1)) + b"\0\0\0\4" + struct.pack("<7i", 0, 0, 9, -1, -1, -1, 0)
    parts = [names, units, files, programs, struct.pack("<4I", 0, 16, 64, 0) + function]
    places = [72 + sum(map(len, parts[:n])) for n in range(5)]
    return struct.pack("<IHBB8Q", magic, 0, 1, 8, 1, 1, MAIN, *places) + b"".join(parts)


def binaries():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("a.dex", bytes(90), zipfile.ZIP_DEFLATED)
        members.writestr("lib.so", bytes(200))
    seed("zip", archive.getvalue())

    seed("embedded", b"\0\x50\x7fELF\2\1\1" + bytes(73), b"\x10\x0a\x28\xb5\x2f\xfd\x20\x0a\x53\0\0a")
    seed("go", go_table(0xFFFFFFF0), go_table(0xFFFFFFF1))
    Path("go.bin").write_bytes(go_table(0xFFFFFFF1))
    run("as", "-o", "go.o", input=b'.section .gopclntab, "a"; t: .incbin "go.bin"; .section .noptrdata, "aw"; .quad t, t + 72; .fill 39, 8, 0x4000e8')
    subprocess.check_call(["ld", "-e", "0", "-n", "-s", "-o", "go.elf", "go.o"])
    seed("go", Path("go.elf").read_bytes())

    Path("split.c").write_text("volatile int v; static inline int g(int n) { if (v) v = n; return v * n; } int main(int n) { v = 1; return g(n) + g(v); }")
    for version in (4, 5):
        subprocess.check_call(["cc", "-w", "-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", "split.c"])
        subprocess.check_call(["ld", "-e", "main", "-o", f"symfs/split{version}", "split.o"])
        subprocess.check_call(["llvm-dwp", "-o", "split.dwp", "split.dwo"])
        os.remove("split.dwo")
        seed("package", Path("split.dwp").read_bytes())

    run("as", "-o", "plt.o", input=b".globl f; .type f, @function; f: call g@plt; label: call *h@gotpcrel(%rip); .size f, . - f")
    subprocess.check_call(["ld", "-shared", "-z", "noseparate-code", "-z", "norelro", "-z", "max-page-size=16", "-o", "plt.so", "plt.o"])
    seed("symbols", Path("plt.so").read_bytes(), Path("image").read_bytes())
    for packed in (lzma.compress(Path("plt.so").read_bytes(), check=lzma.CHECK_NONE), run("zstd", "-c", "--no-check", "plt.so")):
        Path("mini.bin").write_bytes(packed)
        subprocess.check_call(["objcopy", "-S", "--add-section", ".gnu_debugdata=mini.bin", "plt.so", "mini.so"])
        seed("symbols", Path("mini.so").read_bytes())

    for section in (".eh_frame", ".text"):
        subprocess.check_call(["objcopy", "--dump-section", section + "=frames.bin", "symfs/app", "app.o"])
        seed("frames", Path("frames.bin").read_bytes(), Path("frames.bin").read_bytes() + b"\0")
        seed("tables", Path("frames.bin").read_bytes())


def channel():
    def message(type, arguments=b"", payload=b"", ring=0, process=1):
        return bytes([type, ring, process]) + arguments.ljust(32, b"\0") + bytes([len(payload)]) + payload

    def block(number, address, *instructions, ahead=b""):
        sizes = bytes(map(len, instructions))
        return message(8, struct.pack("<QIH", address, number, len(sizes)), sizes + b"".join(instructions) + ahead)

    start = message(0, struct.pack("<ii", 7, 7), b"app") + message(7, struct.pack("<4Q", MAIN, MAIN + 4096, 0, 1), b"[vdso]")
    code = block(0, MAIN, b"\x90", b"\xe8\x3a\0\0\0", ahead=b"\x75\xf8") + block(1, LEAF, b"\xc3") + block(2, MAIN + 6, b"\x75\xf8")
    words = bytes([15, 0, 1, 24]) + struct.pack("<6I", *(n % 3 << 11 for n in range(6)))
    child = message(3, b"\2") + message(1, struct.pack("<ii", 8, 8), b"child", 1, 2) + message(9, struct.pack("<Q", LEAF))
    seed("channel", *(bytes([options]) + start + code + words + child + words + message(4, payload=b"next") for options in range(8)))


if __name__ == "__main__":
    program()
    binaries()
    channel()
    probes()
    recordings(Path(sys.argv[1]))
    bare_traces(Path(sys.argv[1]))
    texts()
