"""Small streams for rec-export, as NDJSON: python3 -m export_inputs stacks [WEIGHT] | calls | timeline"""
import json
import sys

HOSTILE = '</script>]]><&"x'


def place(sym, dso="app", **more):
    return {"ip": hex(0x1000 + sum(sym.encode())), "dso": dso, "sym": sym, "cpumode": "user", **more}


def stacks(parse_weight="400"):
    thread, main = {"event": "cycles", "comm": "a b;c", "pid": 7, "tid": 8}, place("main")
    inlined = {"ip": "0x2000", "dso": "app", "cpumode": "user", "frame": {
        "symbol": {"name": "square"}, "file": "/src/math.h", "line": 3,
        "outer": {"symbol": {"name": "draw"}, "file": "/src/app.c", "line": 20}}}
    jit = place("hot_loop", "[JIT] tid 7", mapping={"module": {"kind": "anon"}, "start": "0x1000", "end": "0x9000"})
    yield {**thread, **place("lex"), "stack": [place("parse"), main], "period": 100}
    yield {**thread, **place("parse"), "stack": [main], "period": int(parse_weight) - 100}
    yield {**thread, **inlined, "stack": [main], "period": 200}
    yield {**thread, **place("do_read", "[kernel.kallsyms]", cpumode="kernel"), "stack": [main], "period": 150}
    yield {**thread, **jit, "stack": [main], "period": 150}
    yield {**thread, **place(HOSTILE), "stack": [main], "period": 100}
    yield {**thread, **place("main"), "event": "faults", "period": 5}


def calls():
    """Calls come as they return. The two locks overlap without nesting."""
    thread = {"comm": 'a "b"', "pid": 7, "tid": 8}
    for name, time, duration, callers in (("leaf", 1000, 500, ["work", "main"]), ("work", 1000, 500, ["main"]),
                                          (HOSTILE, 2000, 1, ["main"]), ("main", 1000, 9000, [])):
        yield {"event": "calls", **thread, **place(name), "time": time, "duration": duration, "stack": list(map(place, callers))}
    yield {"event": "trace-error", **thread, "time": 3000, "reason": "overflow"}
    yield {"event": "lock", **thread, "time": 4000, "duration": 2000}
    yield {"event": "lock", **thread, "time": 5000, "duration": 2000}


def timeline():
    """Samples a millisecond apart in two threads; the first one waits for 5 ms after its fourth."""
    main, work = place("main"), place("work")
    yield {"perfpipe": "event", "name": "cpu-clock", "flags": 2}
    for tid, comm, millisecond, sym, callers in (
            (7, "app", 0, "lex", [work, main]), (7, "app", 1, "lex", [work, main]), (7, "app", 2, "work", [main]),
            (7, "app", 3, HOSTILE, [main]), (8, "helper", 4, "spin", []), (7, "app", 9, "lex", [work, main])):
        yield {"event": "cpu-clock", "comm": comm, "pid": 7, "tid": tid, "time": 10**9 + millisecond * 10**6,
               "period": 10**6, **place(sym), "stack": callers}
    thread = {"comm": "app", "pid": 7, "tid": 7}
    yield {"event": "offcpu-time", **thread, "time": 10**9 + 4 * 10**6, "duration": 5 * 10**6, "state": 'a "b", c',
           **place("read", "libc.so.6"), "stack": [main]}
    yield {"event": "request", **thread, "time": 10**9, "duration": 3 * 10**6}


if __name__ == "__main__":
    for row in {"stacks": stacks, "calls": calls, "timeline": timeline}[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(row))
