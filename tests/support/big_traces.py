"""big_traces.py spe|ptt COUNT FILE: writes a large recording for the benchmarks, in chunks of 1 MiB.

FILE may be -, for the pipe form, which is written as it is made.
"""
import shutil
import sys
from array import array

from auxtrace import *

USER_DATA = 2 | 1 << 13
rng = random.Random(1)


def spe_chunks(data, count, per_chunk=16384):
    """Loads and stores of 64 bytes each, as a Neoverse writes them, by 2,000 instructions, all over 1 GiB of heap."""
    def record():
        source = rng.choices((0, 8, 9, 11, 14), (70, 15, 2, 8, 5))[0]
        packets = [(0xB0, code_address(TEXT + 4 * rng.randrange(2000))), (0x65, 100), (0x49, rng.random() < 0.3), (0x52, 0x1E if source else 0x16),
                   (0x99, rng.randrange(8)), (0x98, 4 + rng.randrange(4 + 20 * source)), (0x9A, 1), (0x43, source)]
        return b"".join(packet(*p) for p in packets).ljust(39, b"\0") + packet(0xB2, 0) + bytes(7) + packet(0x71, 0)

    words = array("Q", b"".join(record() for _ in range(per_chunk)))
    for first in range(0, count, per_chunk):
        words[5::8] = array("Q", (HEAP + (n << 3) % 2**30 for n in array("I", rng.randbytes(4 * per_chunk))))
        words[7::8] = array("Q", range(10**6 + 50 * first, 10**6 + 50 * (first + per_chunk), 50))
        data.trace(words.tobytes()[:64 * (count - first)], first // per_chunk % 4)
        data.round()


def write(kind, count, path):
    recording = Recording(SPE, (PMU, 1), NEOVERSE_N1) if kind == "spe" else ptt_recording()
    if path == "-":
        recording.stream()
    if kind == "spe":
        recording.comm(100, "alpha", START)
        recording.mmap(100, TEXT, 0x100000, shutil.which("histo"), START, pgoff=0x10000)  # any program with symbols
        recording.sideband(1, recording.pack("iiQQQ", 100, 100, HEAP, 2**30, 0) + recording.text("//anon"), 100, START, USER_DATA)
        spe_chunks(recording, count)
    else:
        block = b"".join(entry for entry, _ in ptt_entries(1, True, 32768))
        for first in range(0, count, 32768):
            recording.trace(block[:32 * (count - first)], cpu=0)
            if path == "-":
                recording.round()
    if path != "-":
        recording.save(path)


write(sys.argv[1], int(sys.argv[2]), sys.argv[3])
