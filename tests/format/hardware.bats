#!/usr/bin/env bats
# Input from hardware and from versions of perf that are not at hand.

load ../common

scenario() {
	python3 -c "from pttrace import *
from perfdata import *
$(cat)"
}

hybrid() {
	printf '{"event":"%s","sym":"%s","ip":"0x%x","period":%d}\n' cpu_atom/cycles/P slow 1 10 cpu_core/cycles/P slow 1 30 \
		cpu_core/cycles/P fast 2 60 cpu_core/event=1/ other 3 1 cpu_atom/event=1/ other 3 2 >in
}

sums() { histo --format ndjson "$@" | jq -r '"\(.event),\(.period)"' | xargs; }

@test "a hybrid CPU's event is one profile, and can be chosen and split by kind of core" {
	hybrid
	equal "$(rec-filter --event cycles in | sums --sort sym)" "cycles:P,60 cycles:P,40"
	equal "$(rec-filter --event cycles in | sums --sort event)" "cpu_atom/cycles/P,10 cpu_core/cycles/P,90"
	contains "$(rec-filter --event cpu_atom/cycles/ in | sums --sort sym)" "cpu_atom/cycles/P,10"
	contains "$(sums --sort sym in)" "cpu_atom/event=1/,2"
	equal "$(rec-export --format folded -e cycles in | xargs)" "fast 60 slow 40"
	equal "$(rec-export --format folded -e cpu_core/cycles/P in | xargs)" "fast 60 slow 30"
}

@test "the gate judges a hybrid CPU's event as one, and follows a renamed function in it" {
	printf '{"perfpipe":"event","name":"%s","flags":1}\n' cpu_{atom,core}/cycles/P | tee old >new
	row='{"event":"cpu_%s/cycles/P","dso":"app","sym":"%s","ip":"0x1","period":%d}\n'
	# shellcheck disable=SC2059
	printf "$row" atom parse 1000 core parse 3000 core rest 6000 >>old
	# shellcheck disable=SC2059
	printf "$row" atom scan 3000 core scan 1000 atom rest 6000 >>new
	contains "$(histo-diff --base old --new new)" "is compared with the new function scan"
	run -3 histo-diff --base old --new new --sort event,sym
}

@test "deferred user frames join their samples, in whichever round they come" {
	scenario <<-'END'
		d = PerfData()
		d.event(extra=CALLCHAIN, flags=(38,))
		def sample(time, cookie): d.sample(7, 2**64 - 2**20, time, mode=KERNEL, tail=d.words(4, CONTEXT_KERNEL, 2**64 - 2**20, 2**64 - 640, cookie))
		d.sideband(22, d.words(1, 1, 0xa0), 7, 15)
		sample(10, 1), sample(20, 2), sample(30, 2)
		for time in 40, 50, 60, 70:
		    d.sample(8, 5, time, tail=d.words(0))
		    d.round()
		d.sideband(22, d.words(2, 2, 0xb0, 0xb1), 7, 80)
		sample(90, 3)
		d.save("perf.data")
	END
	equal "$(rec-cat -F tid,stack perf.data 2>stderr | awk '$1 == 7 { print $2 }' | xargs)" "a0 b0;b1 b0;b1 [truncated]"
	contains "$(cat stderr)" "never came"
}

@test "a wait in raw data is its own thread's, whichever id comes first" {
	scenario <<-'END'
		d = Recording.__base__()
		d.event(config=10, extra=RAW)
		d.features[12] = d.pack("II", 1, 128) + d.attrs[0] + d.pack("II", 1, 16) + d.text("offcpu-time") + d.words(1)
		d.comm(9, "waiter")
		Recording.thread(d, 9, 5, 1)
		for ids in (9, 5), (5, 9):
		    d.sample(3, 1, 10, mode=KERNEL, tail=d.pack("III", 60, *ids) + d.words(700, 3, CONTEXT_USER, 0xa0, 0xb0, 1) + bytes(4))
		d.save("perf.data")
	END
	equal "$(rec-cat -F pid,tid,period,ip,stack perf.data | xargs)" "9 5 700 a0 b0 9 5 700 a0 b0"
}

@test "Intel PT ends at a load of CR3 that gives no PIP, and runs a VM entry despite SKD022" {
	scenario <<-'END'
		s = assemble("program", "a: mov %rax, %cr3; mov %rbx, %cr3; sysretq; b: nop; enter: vmlaunch; ud2")
		start = PSB + mode() + PSBEND
		open("trace", "wb").write(start + b"".join(pge(s["a"]) + pip(0x1000) * pips + pgd() for pips in range(3)) + pge(s["b"]) + fup(s["enter"]) + pgd())
	END
	equal "$(pt-decode --raw pt --elf program trace | rec-cat -F ip | xargs)" "401000 401000 401003 401000 401003 401006 401009 40100a"
}

@test "HIP12's data sources have perf's levels and snoops" {
	python3 -c "from auxtrace import *
d = Recording(SPE, (2, 4, PMU, 1, 0x1010101010101010, 0, 3, 0x480FD060, PMU, 256))
for source in 18, 17, 2, 8: d.trace(spe_load(TEXT, HEAP, 100, 9, source=source), 0)
d.save('perf.data')"
	equal "$(pt-decode perf.data | rec-cat -F mem,snoop | xargs)" "L1 hit None L2 hit HitM L3 hit Hit RAM hit None"
}

@test "arm64's atomics and pointer authentication are listed as they were assembled" {
	need_program clang
	need_program ld.lld
	printf '%s\n' 'bti jc' pacibsp 'blraa x1, sp' 'brabz x3' 'pacda x1, sp' 'autizb x2' 'xpaci x4' 'pacga x1, x2, sp' 'ldrab x1, [x2, #-4096]!' \
		'casalb w0, wzr, [sp]' 'caspa x0, x1, x2, x3, [x4]' 'ldsminlh w1, w2, [x3]' 'staddl x1, [x2]' 'ldadda x1, xzr, [x2]' 'swpal w0, w1, [x2]' \
		'ldaprb w0, [x1]' 'ldlar x0, [x1]' 'stllrh w0, [x1]' 'ldapur x0, [x1, #-8]' 'stlurb w0, [x1]' 'ldar x0, [x1]' retab >expected
	{ echo '.globl _start; .type _start, %function; _start:' && cat expected && echo '.size _start, . - _start'; } >code.s
	clang --target=aarch64-linux-gnu -march=armv8.5-a -nostdlib -static -fuse-ld=lld -o code code.s
	printf '{"ip":"0x%s","dso":"%s"}\n' "$(nm code | sed -n 's/ T _start//p')" "$PWD/code" | annot --ndjson _start | jq -r '.insn // empty' | same -b - expected
}

# samples GROUP ORDER STEP...: each step is the time that passes, is enabled and is running, in microseconds.
timed_samples() {
	scenario <<-END
		data, times = PerfData("$2"), [1000] * 3
		data.event(0, 0, READ, 7 | 8 * $1), data.event(0, 1, READ, 7 | 8 * $1)
		for n, step in enumerate([tuple(map(int, step.split(","))) for step in "${*:3}".split()] * 10, 1):
		    times = [old + 1000 * new for old, new in zip(times, step)]
		    data.sample(7, 0x1000, times[0], tail=data.words(2, *times[1:], n, 1, n, 2) if $1 else data.words(n, *times[1:], 1))
		data.save("in")
	END
	rec-cat --ndjson in | jq -r 'select(.kind == "multiplexed").message' | grep -oP 'too low: \K[^;]+' || echo whole
}

@test "read values tell of multiplexing, but not of a task that was on another CPU" {
	equal "$(timed_samples 0 '<' 250,250,250 1750,1750,250)" "cycles 24%"
	equal "$(timed_samples 1 '>' 500,500,250)" "cycles 50%, instructions 50%"
	equal "$(timed_samples 1 '<' 250,250,250 1760,1750,250 9000,250,250)" whole
}

@test "perf's own read values of a task that moves show no multiplexing" {
	need_perf
	need_sampling
	perf_record --running-time -e '{cpu-clock,page-faults}:uS' -o moving.data -- python3 -c "
import os
for n in range(1000):
    os.sched_setaffinity(0, [n % 2]), sum(range(3000))"
	between "$(total_samples <moving.data)" 20 1e9
	empty "$(rec-cat --ndjson moving.data | grep multiplexed)"
}
