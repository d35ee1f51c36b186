#!/usr/bin/env bats
# Inputs whose shape tempts memory to grow as a product. Their times are in the benchmark `scale`.

load ../common

# within MB COMMAND...: the output goes to ./out. Sanitizers take memory of their own.
within() {
	command time -f %M -o peak "${@:2}" >out 2>/dev/null
	[[ -n ${SANITIZE:-} ]] || between "$(($(tail -1 peak) / 1000))" 0 "$1"
}

@test "the children of a server share its mappings" {
	python3 -m shapes forks 3000
	within 40 symbolize forks.data
	equal "$(histo --sort dso --format ndjson out 2>/dev/null | jq -sc 'map(.samples) | [length, unique[]]')" "[50,60]"
}

@test "many events at many addresses" {
	python3 -m shapes events 60000
	symbolize events.data >events.pp 2>/dev/null
	within 100 histo --sort dso -g --format ndjson events.pp
	equal "$(jq -sc 'map(.samples) | [length, unique[]]' out)" "[300,200]"
	within 100 rec-export --format callgrind -o /dev/null events.pp
	within 100 sh -c 'annot events.pp 2>&1 | tail -1'
	contains "$(cat out)" "no sample lies in a known function"
}

@test "each function inside a wide entry of a JIT's map is found" {
	python3 -m shapes jit 3000
	same <(symbolize --symfs . jit.data | rec-cat -F sym) <(seq -f 'method%g or area' 0 2999)
}

@test "each of many spans that overlap takes the first lane in which it nests" {
	python3 - >expected <<-'END'
		import json, random
		random.seed(1)
		lanes = []
		with open("spans", "w") as out:
		    for start in range(1000, 3000):
		        end = start + random.choice([random.randrange(1, 400), 300])
		        print(json.dumps({"event": "request", "pid": 1, "tid": 1, "time": start, "duration": end - start}), file=out)
		        lanes = [[e for e in lane if e > start] for lane in lanes] + [[]]
		        first = next(n for n, lane in enumerate(lanes) if min(lane, default=end) >= end)
		        lanes[first].append(end)
		        lanes = lanes if lanes[-1] else lanes[:-1]
		        print(first)
	END
	rec-export --format chrome spans |
		jq '.traceEvents[] | select(.ph == "X") | if .tid == 1 then 0 else .tid - 8388607 end' | same expected -
}

@test "pprof does not hold the stacks of a deep recursion all at once" {
	need_soft_pt
	program recursion -O0 -static
	pcap-record -q -e soft_pt -- ./recursion 2000 | pt-decode --stacks | symbolize >deep.pp
	within 40 rec-export --format pprof deep.pp
	# Each of at least 2000 stacks has a byte for each of its frames, of which it has 1000 on average.
	between "$(gzip -dc <out | wc -c)" 2000000 1e9
}

@test "Ctrl-C is heard while a tool works on what it has read" {
	need_soft_pt
	program recursion -O0 -static
	pcap-record -q -e soft_pt -- ./recursion 30000 | pt-decode --stacks | symbolize >deep.pp
	python3 - <<-'END'
		import resource, signal, subprocess
		def prepare():
		    signal.signal(signal.SIGINT, signal.SIG_DFL)
		    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
		tool = subprocess.Popen("rec-export --format pprof deep.pp".split(), stdout=subprocess.PIPE, preexec_fn=prepare)
		tool.stdout.read(1)
		tool.send_signal(signal.SIGINT)
		tool.stdout.read()
		assert tool.wait() == -signal.SIGINT, tool.returncode
	END
}

@test "a signal ends histo-diff and the pipeline that it waits for" {
	python3 - <<-'END'
		import os, signal, subprocess
		os.mkfifo("held")
		for number, status in (signal.SIGINT, 1), (signal.SIGTERM, -signal.SIGTERM):
		    command = "python3 -c 'f = open(\"held\", \"w\"); import time; time.sleep(20); f.write(\"left\"); f.close()' | cat"
		    tool = subprocess.Popen(["histo-diff", "--base-from", command, "--new-from", "true"],
		                            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
		    with open("held") as held:
		        tool.send_signal(number)
		        assert held.read() == ""
		    assert tool.wait() == status, tool.returncode
	END
}

@test "a merge of hundreds of files needs few descriptors, and is in time order" {
	python3 -c 'from perfdata import *
for n in range(400):
    d = PerfData(); d.event()
    for i in range(5): d.sample(1, 0x10, 1 + 400 * i + n * 7 % 400, period=1 + 400 * i + n * 7 % 400)
    d.save(f"{n}.data")'
	(ulimit -n 32 && within 40 rec-cat --merge -F period ./*.data)
	same -w out <(seq 2000)
}
