#!/usr/bin/env bats
# Unwinding.

load ../common
load ../support/symbolize

# Records ./stacks into ./data: record KIND [DUMP_SIZE]
record() {
	need_perf
	need_sampling
	perf_record -e cpu-clock:u -F 1000 --call-graph "dwarf,${2:-8192}" -o data -- ./stacks "$1"
}

# The stacks of a recording, the innermost function first.
stacks() {
	symbolize --ndjson --no-lines "$@" | jq -r 'select(.sym) | [.sym, .stack[]?.sym] | join(" ")'
}

# The commonest stack of the samples in spin.
usual_stack() {
	stacks "$@" | grep '^spin ' | sort | uniq -c | sort -rn | sed -n '1s/^ *[0-9]* //p'
}

@test "99% of a C++ program's stacks reach main and equal perf's; the result stands alone" {
	need_perf
	need_sampling
	c++ -O2 -g -o workload "$TESTS/programs/workload.cc"
	perf_record -e cpu-clock -F 2000 --call-graph dwarf -o data -- ./workload 400
	read -r samples reaching agreeing < <(python3 -m unwinding data)
	between "$samples" 200 100000
	between "$reaching" 99 100
	between "$agreeing" 99 100
	symbolize data >named
	(($(stat -c %s named) * 10 < $(stat -c %s data)))
	symbolize named | same - named
	rec-cat --binary data | symbolize | rec-cat >through-binary
	rm workload
	rec-cat named | same - through-binary
	symbolize named | rec-cat | same - through-binary
}

@test "from pcap-record" {
	need_sampling
	program stacks -fomit-frame-pointer
	pcap-record -e cpu-clock --call-graph dwarf -o data -- ./stacks
	[[ $(usual_stack data) == "spin main "*" _start" ]]
	equal "$(symbolize --ndjson data | grep -c '"user_stack"')" 0
	between "$(symbolize --ndjson --no-unwind data | grep -c '"user_stack"')" 10 100000
}

@test "through a signal handler" {
	program stacks -fomit-frame-pointer
	record signal 16384
	[[ $(usual_stack data) == "spin handler "*" raise interrupted main "*" _start" ]]
}

@test "a frame larger than the dump gives [truncated], and the remedy works" {
	program stacks -fomit-frame-pointer
	record large
	equal "$(usual_stack data 2>stderr)" "spin large [truncated]"
	between "$(sed -n 's/.*warning: \([0-9]*\) stacks end early.*dwarf,65528/\1/p' stderr)" "$(stacks data | grep -c '^spin ')" 100000
	record large 65528
	[[ $(usual_stack data) == "spin large main "*" _start" ]]
}

@test "a page that the kernel cannot copy is not blamed on the size of the dump" {
	program stacks -fomit-frame-pointer -fno-stack-clash-protection
	record unused 32768
	equal "$(usual_stack data 2>stderr)" "spin unused [truncated]"
	contains "$(cat stderr)" "a page that was not in memory"
}

@test "by .debug_frame, by frame pointers without it, and no further without either" {
	program stacks -fno-asynchronous-unwind-tables -fomit-frame-pointer
	record plain
	[[ $(usual_stack data) == "spin main "*" _start" ]]
	program stacks -fno-asynchronous-unwind-tables -g0
	record plain
	[[ $(usual_stack data) == "spin main "*" _start" ]]
	contains "$(symbolize --ndjson data)" '"frame-pointer-steps"'
	program stacks -fno-asynchronous-unwind-tables -g0 -fomit-frame-pointer
	record plain
	equal "$(usual_stack data 2>stderr)" "spin [truncated]"
	contains "$(cat stderr)" "neither unwinding tables nor a frame pointer"
}

@test "a 32-bit process" {
	need_perf
	echo 'volatile int sink; __attribute__((noinline)) void spin(void) { for (int i = 0; i < 50000000; i++) sink = i; }
		__attribute__((noinline)) void outer(void) { spin(); sink = 0; }
		void _start(void) { __asm__(".cfi_undefined eip"); outer(); __asm__("int %0" : : "i"(0x80), "a"(1), "b"(0)); }' >a.c
	cc -m32 -O1 -fno-pie -fasynchronous-unwind-tables -nostdlib -static -o stacks a.c
	./stacks || missing "32-bit programs do not run here"
	record plain
	equal "$(usual_stack data)" "spin outer _start"
}

@test "aarch64: a leaf, a signal frame, and a function without CFI" {
	need_program clang
	need_program qemu-aarch64
	clang --target=aarch64-linux-gnu -O1 -funwind-tables -nostdlib -static -fuse-ld=lld -o program "$TESTS/programs/aarch64-dump.c"
	qemu-aarch64 program >dump
	python3 - <<-'END'
		import struct
		from addresses import *
		dump = open("dump", "rb").read()
		registers, stack = dump[:264], dump[264:]
		data = PerfData()
		data.event(extra=1 << 12 | 1 << 13)
		data.attrs[0] = data.attrs[0][:80] + struct.pack("<QI", (1 << 33) - 1, len(stack)) + data.attrs[0][92:]
		data.features[6] = data.pack("I", 8) + data.text("aarch64")
		load(data, "program", base=0)
		data.sample(1, struct.unpack("<33Q", registers)[32], 1, tail=data.words(2) + registers + data.words(len(stack)) + stack + data.words(len(stack)))
		data.save("data")
	END
	equal "$(stacks data)" "leaf handler trampoline middle bare outer _start"
}

@test "LBR call stacks are those that perf makes" {
	need_perf
	small
	python3 - <<-'END'
		import struct
		from addresses import *
		from perfdata import *
		hidden, main, start = (BASE + symbol("small", name) for name in ("hidden", "main", "_start"))
		data = PerfData()
		data.event(extra=CALLCHAIN | BRANCH_STACK)
		data.attrs[0] = data.attrs[0][:72] + struct.pack("<Q", 1 | 1 << 11) + data.attrs[0][80:]
		load(data, "small")
		data.sample(1, hidden, 1, tail=data.words(2, CONTEXT_USER, hidden, 2, main, hidden, 0, start, main, 0))
		data.sample(1, hidden, 2, tail=data.words(2, CONTEXT_USER, hidden, 32, *(main, hidden, 0) * 32))
		data.save("data")
	END
	equal "$(stacks data | sed -n 1p)" "$(perf script -i data --no-inline -F ip,sym | awk 'NF { print $2 }' | sed -n 1,3p | xargs)"
	equal "$(stacks data | sed -n 1p)" "hidden main _start"
	contains "$(stacks data | sed -n 2p)" "main main [truncated]"
	symbolize data >named
	symbolize named | same - named
}

@test "junk in frame-pointer chains makes one quiet note" {
	small
	python3 - <<-'END'
		from addresses import *
		from perfdata import *
		data = PerfData()
		data.event(extra=CALLCHAIN)
		load(data, "small")
		ip = BASE + symbol("small", "main")
		for time in range(1, 21):
		    data.sample(1, ip, time, tail=data.words(3, CONTEXT_USER, ip, time << 8))
		data.save("data")
	END
	equal "$(symbolize --ndjson data | jq -r 'select(.perfpipe == "note") | "\(.level) \(.kind) \(.count)"')" "info junk-frames 20"
}

@test "--no-stacks keeps the samples and their names" {
	program stacks
	record plain
	symbolize data >named
	for input in data named; do
		equal "$(stacks --no-stacks $input)" "$(rec-cat -F sym named)"
	done
}
