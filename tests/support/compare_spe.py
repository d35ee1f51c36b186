"""compare_spe.py PERF_DATA LETTERS: compares pt-decode's records with perf script's, and prints how many agree."""
import json
import subprocess
import sys

path, letters = sys.argv[1:]


def lines(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def perf_records():
    fields = "comm,pid,tid,cpu,time,period,event,addr,data_src,weight,ip,phys_addr"
    for line in lines("perf", "script", "-i", path, "--ns", "--itrace=" + letters, "-F", fields):
        comm, thread, cpu, time, period, event, addr, source, *_, weight, ip, physical = line.split()
        yield (int(time[:-1].replace(".", "")), event[:-1], comm, thread, int(cpu[1:-1]), int(period), int(weight),
               *(int(text, 16) for text in (ip, addr, source, physical)))


def our_rows(*options):
    return (row for row in map(json.loads, lines("pt-decode", "--ndjson", *options, path)) if "perfpipe" not in row)


def our_records():
    for row in our_rows("--itrace=" + letters):
        if row["spe_op"].startswith("B") and row["event"] != "branch-miss":
            del row["addr"]  # perf keeps a branch's target only in that view
        yield (row["time"], row["event"], row["comm"], f"{row['pid']}/{row['tid']}", row["cpu"], row.get("period", 1), row["weight"],
               *(int(row.get(key, "0"), 16) for key in ("ip", "addr", "data_src", "phys_addr")))


# perf takes SVE arithmetic for loads.
mistaken = {row["time"] for row in our_rows() if row["spe_op"].startswith("SVE-OTHER")}
theirs, ours = (sorted(r for r in records if r[0] not in mistaken) for records in (perf_records(), our_records()))
for expected, got in zip(theirs + [None], ours + [None]):
    if expected != got:
        sys.exit(f"got:      {got}\nexpected: {expected}")
print(len(ours))
