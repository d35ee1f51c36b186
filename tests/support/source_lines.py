"""source_lines.py FILE COUNT [ORACLE_FILE [OPTION...]]

Compares symbolize with llvm-symbolizer at COUNT random addresses in the functions of FILE: the
function, and the name, path, line, column and discriminator of every inlined frame. The addresses
arrive as a loader would map them, so the step from file offsets is checked too.
"""
import json
import os
import random
import subprocess
import sys

from addresses import in_file


def run(*command, input=None):
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, check=True).stdout


def functions(path, thumb):
    rows = (line.split() for line in run("llvm-nm", "-S", "--defined-only", path).decode().splitlines())
    return [(int(r[0], 16) & ~thumb, int(r[1], 16), r[3].split("@")[0]) for r in rows if len(r) == 4 and r[2] in "tTWi" and int(r[1], 16)]


def place(path, line, column):
    return (os.path.basename(path), line, column) if line else None


def our_chain(row):
    frame = row["frame"]
    while frame:
        symbol = frame["symbol"]
        yield symbol["name"], place(frame.get("file", ""), frame.get("line", 0), frame.get("column", 0)), frame.get("discriminator", 0)
        frame = frame.get("outer")


def main(path, count, oracle=None, *options):
    oracle = oracle or path
    header = run("readelf", "-h", path).decode()
    known = functions(oracle, int("ARM" in header))
    generator = random.Random(1)
    addresses = [start + generator.randrange(size) for start, size, _ in generator.choices(known, [f[1] for f in known], k=int(count))]
    output = run("symbolize", "--no-demangle", "--ndjson", *options, input=in_file(path, addresses))
    rows = [row for row in map(json.loads, output.splitlines()) if "perfpipe" not in row]
    answers = run("llvm-symbolizer", "--no-demangle", "--output-style=JSON", "-e", oracle, input="".join(f"{a:#x}\n" for a in addresses).encode())
    extents = {}
    for start, size, name in known:
        extents.setdefault(name, []).append(range(start, start + size))
    wrong = inlined = lines = 0
    for address, row, answer in zip(addresses, rows, answers.splitlines(), strict=True):
        ours = list(our_chain(row))
        theirs = [(f["FunctionName"], place(f["FileName"], f["Line"], f["Column"]), f["Discriminator"]) for f in json.loads(answer)["Symbol"]]
        # The real function may go by any of its aliases.
        named = any(address in extent for extent in extents.get(ours[-1][0], []))
        if not named or ours[:-1] != theirs[:-1] or ours[-1][1:] != theirs[-1][1:]:
            wrong += 1
            if wrong <= 3:
                print(f"{address:#x}:\n  ours   {ours}\n  theirs {theirs}", file=sys.stderr)
        inlined += len(ours) > 1
        lines += ours[0][1] is not None
    assert not wrong, f"{wrong} of {count} differ"
    assert inlined and lines > len(rows) / 2, f"only {inlined} are inlined and {lines} have lines"


main(*sys.argv[1:])
