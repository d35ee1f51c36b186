"""twin_stacks RECORDING: compares the native stacks of the events `ours` and `theirs`, where both
sampled one moment. Prints how many such pairs have theirs whole, the percent of all ours that are
whole, and the percent of those pairs that agree.
"""
import json, subprocess, sys

ONE_MOMENT_NS = 50_000

lines = subprocess.run(["symbolize", "--no-lines", "--jit-wait", "0", "--ndjson", sys.argv[1]], capture_output=True, check=True).stdout
unpaired, whole, agreeing = {}, [], []
for row in map(json.loads, lines.splitlines()):
    if "perfpipe" in row:
        continue
    row["frames"] = [frame.get("role") == "truncated" or frame["ip"] for frame in row.get("stack", []) if frame.get("dso") != "[python]"]
    if row["event"] == "ours":
        whole.append(True not in row["frames"])
    other = unpaired.pop(row["tid"], None)
    if not other or other["event"] == row["event"] or other["ip"] != row["ip"] or row["time"] - other["time"] > ONE_MOMENT_NS:
        unpaired[row["tid"]] = row
    elif True not in (row if row["event"] == "theirs" else other)["frames"]:
        agreeing.append(row["frames"] == other["frames"])
print(len(agreeing), f"{100 * sum(whole) / len(whole):.2f} {100 * sum(agreeing) / len(agreeing):.2f}")
