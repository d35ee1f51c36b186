"""From a soft_pt recording as NDJSON, writes the longest buffer to trace.pt for libipt-count.

Prints its process's id, and then the files that it mapped, as FILE:ADDRESS.
"""
import collections
import json
import sys

pieces, files = collections.defaultdict(list), collections.defaultdict(list)
for line in sys.stdin:
    row = json.loads(line)
    if row.get("perfpipe") == "trace":
        pieces[row["buffer"], row["pid"]].append(bytes.fromhex(row.get("bytes", "")))
    elif row.get("change") == "exec":
        files[row["pid"]].clear()
    elif row.get("change") == "map" and "inode" in row["map"]["module"]:
        mapping = row["map"]
        base = int(mapping["start"], 16) - int(str(mapping.get("pgoff", 0)), 0)
        files[row["pid"]].append(f"{mapping['module']['path']}:{base}")
(_, pid), longest = max(pieces.items(), key=lambda item: sum(map(len, item[1])))
with open("trace.pt", "wb") as out:
    out.writelines(longest)
print(pid, *files[pid])
