#!/usr/bin/env bats
# Intel PT, against the truth of reference traces and of generated ones.

load ../common

truth() {
	jq -r ".$2" "$PTREF/$1/truth.json"
}

# Compares a histogram by sym, as NDJSON on stdin, with the truth for a case. Aliases count as one name.
check_symbols() {
	python3 -c 'import collections, json, sys
truth = json.load(open(sys.argv[1]))
canonical = {alias: s["name"] for s in truth["symbols"] for alias in s["aliases"]}
names = {s["name"] for s in truth["symbols"]}
rows = [json.loads(line) for line in sys.stdin]
assert {row["event"] for row in rows} == {"instructions"}
assert sum(row["samples"] for row in rows) == truth["instructions"]
ours = collections.Counter((r["sym"] if r["sym"] in names else canonical.get(r["sym"]), r["samples"]) for r in rows)
assert sum(count * n for (name, count), n in ours.items() if not name) == truth["outside_any_symbol"]
expected = collections.Counter((s["name"], s["instructions"]) for s in truth["symbols"])
assert {k: n for k, n in ours.items() if k[0]} == expected, (ours - expected, expected - ours)' "$PTREF/$1/truth.json"
}

# The first lines of a command's output; the command may then die of SIGPIPE.
first() {
	head -n "$1" <("${@:2}")
}

flow() {
	pt-decode "$@" | rec-cat -F ip
}

@test "the total and every symbol's count equal the truth, exact and summed" {
	need_ptref
	for case in sort sqlite lua zstd; do
		for mode in --binary --counts; do
			pt-decode $mode --symfs "$PTREF/$case/symfs" <"$(ptref $case perf.data)" |
				symbolize --symfs "$PTREF/$case/symfs" | histo --sort dso,sym --format ndjson | check_symbols $case
		done
	done
}

@test "the first 2,000,000 addresses, and the one after --skip, equal the truth" {
	need_ptref
	for case in sort sqlite lua zstd; do
		data=(--symfs "$PTREF/$case/symfs" "$(ptref $case perf.data)")
		raw=(--raw pt --elf "$PTREF/$case/symfs/opt/ptref/$case" "$(ptref $case trace.pt)")
		equal "$(first 2000000 flow "${data[@]}" | sha256sum)" "$(truth $case sha256_first_2000000)  -"
		equal "$(first 2000000 flow "${raw[@]}" | sha256sum)" "$(truth $case sha256_first_2000000)  -"
		equal "$(first 1 flow --skip 1000000 "${data[@]}")" "$(truth $case ip_at_1000000)"
		equal "$(flow --skip $(($(truth $case instructions) - 1)) "${raw[@]}")" "$(truth $case ip_last)"
	done
}

@test "--skip drops exactly that many instructions, also from sums" {
	own_trace
	for skip in 1 2 77 50000 "$(wc -l <ran)"; do
		for mode in --binary --counts; do
			equal "$(pt-decode $mode --skip "$skip" perf.data | total_samples)" \
				$(($(wc -l <ran) - skip))
		done
	done
}

@test "two processes at the same addresses are kept apart" {
	need_ptref
	pt-decode --symfs "$PTREF/threads/symfs" "$(ptref threads perf.data)" | histo -s pid,dso --format ndjson >ours
	equal "$(jq -sc 'map([.pid, .dso, .samples]) | sort' ours)" \
		"$(jq -c '.processes | map([.pid, (.binary | split("/")[-1]), .instructions]) | sort' "$PTREF/threads/truth.json")"
}

@test "a trace may arrive in pieces of any size, with resets between them" {
	own_trace
	rec-cat --ndjson perf.data | python3 -c 'import json, random, sys
random.seed(1)
lines = [json.loads(line) for line in sys.stdin]
events = [line for line in lines if line.get("perfpipe") == "event"]
for line in lines:
    if line.get("perfpipe") != "trace":
        print(json.dumps(line))
        continue
    at, data = 0, line["bytes"]
    while at < len(data):
        size = 2 * random.choice((1, 2, 3, 7, 20, 200))
        print(json.dumps({**line, "offset": at // 2, "flags": hex(at > 0), "bytes": data[at:at + size]}))
        if random.random() < 0.05:
            print(*map(json.dumps, [{"perfpipe": "reset"}, *events]), sep="\n")
        at += size' >pieces
	flow pieces | same - ran
}

@test "an exact trace survives NDJSON" {
	own_trace
	pt-decode --skip 90000 perf.data | symbolize >flow.pp
	same <(histo -s comm,dso,sym,ip,time flow.pp) <(rec-cat --ndjson flow.pp | rec-cat --binary | histo -s comm,dso,sym,ip,time)
}

@test "without code, the packets' own addresses are given and skipped, whatever the container" {
	need_ptref
	need_perf
	rec-cat --binary "$(ptref sort perf.data)" >trace.pp
	addresses=$(perf report -D -i "$(ptref sort perf.data)" 2>/dev/null | grep -cE ' (TIP|TIP\.PGE|FUP) 0x')
	for input in "$(ptref sort trace.pt)" "$(ptref sort perf.data)" trace.pp; do
		pt-decode --skip 10 <"$input" >out 2>stderr
		grep -qE 'no code to walk.*(--elf|--symfs)' stderr
		equal "$(total_samples <out)" $((addresses - 10))
	done
}

@test "a terminal gets text" {
	own_trace
	in_terminal "pt-decode --skip $(($(wc -l <ran) - 1)) <perf.data" >screen
	contains "$(cat screen)" "instructions: $(tail -1 ran) (program)"
}

@test "damage costs only the stretch up to the next PSB" {
	own_trace
	cp trace damaged
	printf '\x05\x05\x05\x05\x05\x05\x05\x05' | dd of=damaged bs=1 seek=5000 conv=notrunc status=none
	pt-decode --elf program damaged 2>stderr | total_samples >total
	contains "$(cat stderr)" "no packet"
	between "$(cat total)" $(($(wc -l <ran) * 2 / 3)) $(($(wc -l <ran) - 1))
}

@test "memory does not grow with the trace" {
	own_trace 1 1000000
	[[ -z ${SANITIZE:-} ]] || return 0
	for _ in {1..300}; do cat trace; done |
		command time -f %M -o peak pt-decode --elf program | total_samples >total
	equal "$(cat total)" $((300 * $(wc -l <ran)))
	between "$(cat peak)" 1 60000
}

@test "leaving out pt-decode gets a hint" {
	own_trace
	fails_with 1 "put pt-decode earlier" histo perf.data
	fails_with 1 "decode it first" histo trace
}

@test "bytes without a PSB, and options without a trace, are pointed out" {
	head -c 3000 /dev/zero | tr '\0' '\4' | pt-decode --raw pt -o out 2>stderr
	contains "$(cat stderr)" "no PSB packet to start from"
	fails_with 0 "no undecoded trace, so --calls had no effect" pt-decode --calls -o again out
	equal "$(pt-decode -o again out 2>&1 | grep -c 'no effect')" 0
}

@test "a binary that was replaced after the recording is not walked; the vDSO is this kernel's" {
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "a: syscall")
		r = Recording()
		r.features[4] = r.pack("I", len(r.text(os.uname().release))) + r.text(os.uname().release)
		r.start(7, "program")
		r.sideband(10, r.pack("iiQQQIIQQII", 7, 7, s["a"], 0x1000, 0x1000, 0, 0, os.stat("program").st_ino, 0, 5, 2) + r.text(os.path.abspath("program")), 7, 1, 2)
		r.mmap(7, 1 << 46, 0x2000, "[vdso]", 1)
		r.trace(psb(1000) + mode() + pge(s["a"]) + pgd() + pge(1 << 46) + fup(2 + (1 << 46)) + pgd())
		r.save("perf.data")
	END
	# As code, an ELF image begins with a conditional jump.
	pt-decode --itrace=e perf.data 2>/dev/null | rec-cat -F reason >reasons 2>/dev/null
	contains "$(cat reasons)" "do not fit the code"
	touch -d '1 hour ago' perf.data
	pt-decode perf.data >/dev/null 2>stderr
	contains "$(cat stderr)" "$PWD/program"
}

@test "long work shows its progress on a terminal, and erases it" {
	own_trace
	python3 - trace program <<-'END'
		import re, sys
		from terminal import Terminal
		trace = open(sys.argv[1], "rb").read()
		screen = Terminal(["pt-decode", "--raw", "pt", "--counts", "--elf", sys.argv[2], "-o", "counts"])
		for copies in range(1, 600):
		    screen.process.stdin.write(trace)
		    screen.read(0.05)
		    if b"decoded" in screen.output:
		        break
		assert screen.finish() == 0
		shown = [float(size) for size in re.findall(rb"pt-decode: ([0-9.]+) MB of trace decoded", screen.output)]
		assert shown and shown == sorted(shown) and shown[-1] <= copies * len(trace) / 1e6 + 0.1, screen.output
		assert screen.output.endswith(b"\r\x1b[K"), screen.output
	END
}
