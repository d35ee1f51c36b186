"""twin_stacks RECORDING: compares the native stacks of the events `ours` and `theirs`, which sample
the same moments. Prints how many of theirs are whole, the percent of ours that are, and the percent
of the former that agree.
"""
import json, subprocess, sys

lines = subprocess.run(["symbolize", "--no-lines", "--ndjson", sys.argv[1]], capture_output=True, check=True).stdout
samples = {"ours": {}, "theirs": {}}
for row in map(json.loads, lines.splitlines()):
    if "perfpipe" not in row:
        stack = [frame.get("role") == "truncated" or frame["ip"] for frame in row.get("stack", []) if frame.get("dso") != "[python]"]
        samples[row["event"]].setdefault(row["tid"], []).append((row["ip"], stack))

compared = agreeing = 0
for tid, ours in samples["ours"].items():
    theirs = samples["theirs"].get(tid, [])
    assert len(ours) == len(theirs), "samples were lost"
    for (ip, stack), (their_ip, their_stack) in zip(ours, theirs):
        if True not in their_stack:
            compared += 1
            agreeing += (ip, stack) == (their_ip, their_stack)
whole = [True not in stack for ours in samples["ours"].values() for _, stack in ours]
print(compared, f"{100 * sum(whole) / len(whole):.2f} {100 * agreeing / compared:.2f}")
