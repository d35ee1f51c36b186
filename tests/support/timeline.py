"""Checks Trace Event JSON as a viewer needs it, and prints its slices: python3 -m timeline < FILE

Each line is: the track's name, the depth, the name, the start and the duration in nanoseconds.
"""
import collections
import decimal
import json
import sys


def check(condition, problem, event):
    if not condition:
        sys.exit(f"{problem}: {event}")


def main():
    events = json.load(sys.stdin, parse_float=decimal.Decimal)["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M" and e["name"] == "thread_name"}
    open_ends, latest = collections.defaultdict(list), 0
    for event in (e for e in events if e["ph"] != "M"):
        track = event["pid"], event["tid"]
        start, duration = int(event["ts"] * 1000), int(event.get("dur", 0) * 1000)
        check(event["ph"] in "Xi" and duration >= 0, "neither a slice nor an instant", event)
        check(start >= latest, "time runs backwards", event)
        latest, ends = start, open_ends[track]
        while ends and ends[-1] <= start:
            ends.pop()
        check(not ends or start + duration <= ends[-1], "overlaps without nesting", event)
        print(names[track], len(ends), event["name"], start, duration, sep="|")
        ends.append(start + duration)


if __name__ == "__main__":
    main()
