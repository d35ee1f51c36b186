"""Readers of stacks, for comparing ours with perf's."""
import itertools
import json
import subprocess
import sys


def ours(path):
    """By time: each user frame's address and its offset in its file, and their names."""
    text = subprocess.run(["symbolize", "--ndjson", "--no-lines", path], stdout=subprocess.PIPE, check=True).stdout
    for row in (row for row in map(json.loads, text.splitlines()) if "perfpipe" not in row):
        frames = [f for f in (row, *row.get("stack", [])) if f.get("cpumode") == "user" and "mapping" in f]
        offsets = [int(f["ip"], 16) - int(f["mapping"]["start"], 16) + int(f["mapping"].get("pgoff", "0"), 16) for f in frames]
        yield row["time"], [(int(f["ip"], 16), offset) for f, offset in zip(frames, offsets)], [f["sym"] for f in frames]


def perfs(path):
    command = ["perf", "script", "--no-inline", "--ns", "-F", "time,ip", "-i", path]
    for sample in subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout.strip().split("\n\n"):
        time, *frames = sample.split()
        yield int(time.rstrip(":").replace(".", "")), [int(f, 16) for f in frames if len(f) < 16]


def main(path):
    theirs = dict(perfs(path))
    # One stall in the kernel repeats one user stack many times, and is one case.
    samples = [next(same) for _, same in itertools.groupby(ours(path), lambda sample: sample[1])]
    # Before main begins and after it returns, no stack can reach it.
    in_main = [i for i, (_, _, names) in enumerate(samples) if "main" in names]
    samples = samples[in_main[0] : in_main[-1] + 1]
    agreeing = 0
    for time, places, _ in samples:
        other = theirs[int(time)]
        # perf 6.1 prints offsets and 6.12 addresses, those of returns one byte back.
        if len(other) == len(places) and all(b in place or b + 1 in place for place, b in zip(places, other)):
            agreeing += 1
        else:
            print("ours", *(f"{ip:#x}={offset:#x}" for ip, offset in places), "perf's", *map(hex, other), file=sys.stderr)
    print(len(samples), 100 * len(in_main) / len(samples), 100 * agreeing / len(samples))


if __name__ == "__main__":
    main(sys.argv[1])
