"""deep_chains.py SEED: writes ./chains.ndjson, deep recursions that all end in `leaf`, and prints its bottom-up tree.

A line is a depth, a function and its samples; the tree is made by spelling every chain out.
"""
import json
import random
import sys

random.seed(int(sys.argv[1]))
tree = {}
with open("chains.ndjson", "w") as out:
    for _ in range(120):
        cycle = random.choice(["a", "a", "ab"])
        callers = list(cycle * 400)[: random.randrange(100, 260)] + random.choice([[], ["main"]])
        if random.random() < 0.3:
            callers[random.randrange(100, len(callers) + 1) - 1] = random.choice("bc")
        count = random.randrange(1, 100)
        leaf, *stack = ({"ip": "0x10", "dso": "app", "sym": name} for name in ["leaf"] + callers)
        print(json.dumps({**leaf, "event": "cycles", "count": count, "stack": stack}), file=out)
        level = tree
        for name in ["leaf"] + callers:
            node = level.setdefault(name, [0, {}])
            node[0] += count
            level = node[1]


def show(level, depth):
    for name, (samples, callers) in sorted(level.items(), key=lambda item: (-item[1][0], item[0])):
        print(depth, name, samples)
        show(callers, depth + 1)


show(tree, 0)
