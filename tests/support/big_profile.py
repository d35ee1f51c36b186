"""Writes the benchmarks' large profile: python3 -m big_profile [SAMPLES [STACKS [DEPTH]]]

Leaves in the current directory a program `big`, a `perf.data` of cpu-clock samples with call
chains in it, 17 deep by default, and `truth.json`: the samples in each function, and under it.
"""
import collections
import json
import os
import random
import subprocess
import sys

import perfdata

FUNCTIONS, FUNCTION_SIZE, CALLEES, DEPTH = 2000, 256, 4, 17
BASE, PID, PERIOD = 0x400000, 1000, 250000


def build_program():
    """Returns the address of each function."""
    source = "".join(f".globl f{n}\n.type f{n},%function\nf{n}: .skip {FUNCTION_SIZE}\n.size f{n},{FUNCTION_SIZE}\n"
                     for n in range(FUNCTIONS))
    subprocess.run(["cc", "-nostdlib", "-static", f"-Wl,-e,f0,-Ttext-segment={BASE:#x}", "-o", "big", "-xassembler", "-"],
                   input=".text\n" + source, text=True, check=True)
    listing = subprocess.run(["nm", "big"], capture_output=True, text=True, check=True).stdout
    addresses = {line.split()[-1]: int(line.split()[0], 16) for line in listing.splitlines()}
    return [addresses[f"f{n}"] for n in range(FUNCTIONS)]


def random_stacks(rng, addresses, count, depth):
    """Distinct walks from f0 down a random call graph: addresses, innermost first -> functions."""
    callees = [rng.sample(range(1, FUNCTIONS), CALLEES) for _ in range(FUNCTIONS)]
    stacks = {}
    while len(stacks) < count:
        functions, chain = [0], []
        for site in rng.choices(range(CALLEES), weights=[8, 4, 2, 1], k=depth - 1):
            chain.append(addresses[functions[-1]] + 16 * (site + 1))
            functions.append(callees[functions[-1]][site])
        chain.append(addresses[functions[-1]] + 128 + 4 * rng.randrange(16))
        stacks[tuple(reversed(chain))] = functions
    return stacks


def write(samples=1000000, stack_count=250000, depth=DEPTH):
    rng = random.Random(1)
    addresses = build_program()
    stacks = random_stacks(rng, addresses, stack_count, depth)
    chains = list(stacks)
    chosen = chains + rng.choices(chains, k=samples - len(chains))
    rng.shuffle(chosen)

    data = perfdata.PerfData()
    data.event(extra=perfdata.CALLCHAIN)
    data.comm(PID, "big")
    data.mmap(PID, BASE, addresses[-1] + FUNCTION_SIZE - BASE, os.path.abspath("big"))
    for n, chain in enumerate(chosen, 1):
        data.sample(PID, chain[0], 10**9 + n * PERIOD, period=PERIOD, tail=data.words(depth + 1, perfdata.CONTEXT_USER, *chain))
        if n % 2000 == 0:
            data.round()
    data.save("perf.data")

    own, under = collections.Counter(), collections.Counter()
    for chain, count in collections.Counter(chosen).items():
        own[f"f{stacks[chain][-1]}"] += count
        for function in set(stacks[chain]):
            under[f"f{function}"] += count
    with open("truth.json", "w") as out:
        json.dump({"samples": samples, "self": own, "children": under}, out)


if __name__ == "__main__":
    write(*map(int, sys.argv[1:]))
