"""Builds perf.data files of memory samples, as PEBS and IBS give them."""
from auxtrace import DATA_SRC, HEAP, TEXT, WEIGHT
from perfdata import ADDR, PerfData

LOAD, STORE = 2, 4
L1_HIT, L3_HIT, REMOTE_CACHE_HIT = (2 | level for level in (8, 0x40, 0x400))
NO_SNOOP, HITM = 2, 0x10


def source(op=LOAD, levels=0, snoop=0, lock=0, tlb=0, number=0, remote=0, snoopx=0, blocked=0, hops=0):
    return op | levels << 5 | snoop << 19 | lock << 24 | tlb << 26 | number << 33 | remote << 37 | snoopx << 38 | blocked << 40 | hops << 43


class Accesses(PerfData):
    def __init__(self):
        super().__init__()
        self.event(type=4, config=1, extra=ADDR | WEIGHT | DATA_SRC)
        self.event(type=4, config=2, extra=ADDR | WEIGHT | DATA_SRC)

    def access(self, word, address=HEAP, weight=0, pid=100, tid=100, ip=TEXT, times=1):
        event = 2 if word & STORE else 1
        for _ in range(times):
            self.record(9, self.pack("QQiiQQIIQQQ", event, ip, pid, tid, 10 + len(self.records), address, 0, 0, 1, weight, word), 2)
