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
	# Without its cached copy perf cannot unwind the vdso, where a busy machine's samples gather.
	perf_record --buildid-cache -e cpu-clock -F 2000 --call-graph dwarf -o data -- ./workload 400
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

@test "by .debug_frame, and without it by the code, with a frame pointer or without" {
	program stacks -fno-asynchronous-unwind-tables -fomit-frame-pointer
	record plain
	[[ $(usual_stack data) == "spin main "*" _start" ]]
	program stacks -fno-asynchronous-unwind-tables -g0
	record plain
	[[ $(usual_stack data) == "spin main "*" _start" ]]
	program stacks -fno-asynchronous-unwind-tables -g0 -fomit-frame-pointer
	record plain
	[[ $(usual_stack data) == "spin main "*" _start" ]]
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

# Builds ./stacks from C on stdin, after a `spin` that takes 50 ms: build COMPILER [FLAG...]
build() {
	{ echo '#include <time.h>
		#define KEEP __attribute__((noinline))
		volatile int sink;
		KEEP void spin(void) { while (clock() < 50000) for (int i = 0; i < 300000; i++) sink = i; }' && cat; } >a.c
	"$1" -O1 -g -fomit-frame-pointer -o stacks a.c "${@:2}"
}

sample() {
	need_sampling
	pcap-record -e cpu-clock:u -o data "$@" ./stacks
}

# The functions that gdb sees from the start of one, as far as main.
gdb_stack() {
	gdb -q -nx -batch -ex 'break main' -ex run -ex "break *$1" -ex continue -ex bt ./stacks 2>/dev/null |
		sed -En 's/^#[0-9]+ +(0x[0-9a-f]+ in )?([^ ]+) .*/\2/p' | xargs
}

CHAIN='KEEP void middle(void) { volatile char room[100]; room[0] = 0; spin(); sink = 0; } int main(void) { middle(); sink = 0; }'

@test "the FDE of a discarded function does not hide those of the code in its place" {
	build cc -fno-asynchronous-unwind-tables -ffunction-sections -fPIE -pie -Wl,--gc-sections \
		<<<"void unused(void) { __asm__(\".skip 20000\"); } $CHAIN"
	sample --call-graph dwarf
	[[ $(usual_stack data) == "spin middle main "*" _start" ]]
}

@test "an empty FDE that lld indexes does not hide the next function's" {
	need_program ld.lld
	build cc -fno-toplevel-reorder -fcf-protection=none -fuse-ld=lld <<<"void never(void) { __builtin_unreachable(); } $CHAIN"
	equal "$(nm stacks | awk '/ (never|middle)$/ { print $1 }' | uniq | wc -l)" 1
	need_program gdb
	sample --call-graph dwarf
	[[ $(usual_stack data) == "$(gdb_stack spin | sed 's/never/middle/') __libc_start"*" _start" ]]
}

@test "through musl, which has no tables, in the main thread and another" {
	need_program musl-gcc
	for link in -static -pie; do
		build musl-gcc $link <<-'END'
			#include <pthread.h>
			#include <stdlib.h>
			static int compare(const void *a, const void *b) { spin(); return a < b; }
			KEEP void *sort(void *unused) { int list[2]; qsort(list, 2, sizeof(int), compare); return unused; }
			int main(void) { pthread_t t; if (!getenv("THREAD")) sort(0); else if (!pthread_create(&t, 0, sort, 0)) pthread_join(t, 0); return 0; }
		END
		sample --call-graph dwarf
		[[ $(usual_stack data) == "spin compare "*" sort main "*" _start" ]]
		THREAD=1 sample --call-graph dwarf
		[[ $(usual_stack data) == "spin compare "*" sort "* && $(usual_stack data) != *truncated* ]]
	done
}

@test "through the vDSO of a 32-bit process" {
	echo 'static long entry;
		__attribute__((noinline)) void ask(void) { long call = 20; __asm__ volatile("call *%1" : "+a"(call) : "m"(entry) : "memory"); }
		void run(long *stack) {
			long *word = stack + stack[0] + 2;
			while (*word++);
			while (*word != 32) word += 2;
			entry = word[1];
			for (int i = 0; i < 500000; i++) ask();
			__asm__ volatile("int %0" : : "i"(0x80), "a"(1), "b"(0));
		}
		__asm__(".globl _start; _start: .cfi_startproc; .cfi_undefined eip; push %esp; call run; hlt; .cfi_endproc");' >a.c
	cc -m32 -O1 -fomit-frame-pointer -fno-pie -fasynchronous-unwind-tables -nostdlib -static -o stacks a.c
	./stacks || missing "32-bit programs do not run here"
	sample --call-graph dwarf
	equal "$(stacks data | grep -v '^ask\|^run\|^_start' | sort -u)" "__kernel_vsyscall ask run _start"
}

@test "a fiber's stack is whole" {
	build cc <<-'END'
		#include <ucontext.h>
		static ucontext_t home, fiber;
		static char stack[1 << 16];
		KEEP void entry(void) { spin(); sink = 0; }
		int main(void) { getcontext(&fiber); fiber.uc_stack = (stack_t){ stack, 0, sizeof(stack) }; fiber.uc_link = &home;
			makecontext(&fiber, entry, 0); return swapcontext(&home, &fiber); }
	END
	sample --call-graph dwarf
	[[ $(usual_stack data) =~ ^spin\ entry\ [^\ ]+$ ]]
	[[ $(usual_stack data) != *truncated* ]]
}

@test "a function without tables that never returns is left by its frame pointer, or else is marked" {
	[[ $(uname -m) == x86_64 ]] || missing "needs x86-64"
	cat >stuck.c <<-'END'
		__asm__(".globl stuck; stuck: push %rbp;" FRAME "; sub $4000, %rsp; call spin; mov $60, %eax; xor %edi, %edi; syscall; hlt");
		void stuck(void);
		int main(void) { stuck(); }
	END
	build cc '-DFRAME="mov %rsp, %rbp"' <stuck.c
	sample --call-graph dwarf
	[[ $(usual_stack data) == "spin stuck main "*" _start" ]]
	symbolize --ndjson data | grep '"frame-pointer-steps"'
	build cc '-DFRAME="xor %ebp, %ebp"' <stuck.c
	sample --call-graph dwarf
	equal "$(usual_stack data 2>stderr)" "spin stuck [truncated]"
	contains "$(cat stderr)" "neither unwinding tables nor a frame pointer"
}

@test "chains that the kernel cut are marked, and --strict fails on a report of their callers" {
	depth=$(($(cat /proc/sys/kernel/perf_event_max_stack) + 9))
	for levels in 3 $depth; do
		build cc -O0 -fno-omit-frame-pointer <<<"void descend(int n) { n ? descend(n - 1) : spin(); } int main(void) { descend($levels); }"
		sample --call-graph fp
		symbolize -o "named$levels" data
	done
	[[ $(usual_stack named3) == *"descend main "* && $(usual_stack named3) != *truncated* ]]
	[[ $(usual_stack "named$depth") == *"descend [truncated]" ]]
	histo --strict --children --sort sym named3
	histo --strict --sort sym "named$depth"
	run -3 histo --strict --children --sort sym "named$depth"
}

@test "a return probe is blamed for the stacks that it cuts" {
	need_root
	[[ -d /sys/bus/event_source/devices/uprobe ]] || missing "the kernel has no uprobes"
	build cc <<<"$CHAIN"
	pcap-record -e cpu-clock:u -e 'probe:./stacks:middle%return' --call-graph dwarf -o data ./stacks
	equal "$(usual_stack data 2>stderr)" "spin middle [truncated]"
	contains "$(cat stderr)" "a return probe had replaced"
}

@test "a precise sample in user code has no callers in the kernel" {
	small
	python3 - >data <<-'END'
		import sys, addresses, perfdata
		data = perfdata.PerfData()
		data.event(extra=perfdata.CALLCHAIN)
		addresses.load(data, "small")
		hidden, main = (addresses.BASE + addresses.symbol("small", name) for name in ("hidden", "main"))
		data.sample(1, hidden, 1, tail=data.words(6, 2**64 - 128, 2**64 - 2**31, 2**64 - 2**30, perfdata.CONTEXT_USER, hidden, main + 1))
		sys.stdout.buffer.write(data.file())
	END
	equal "$(stacks data)" "hidden main"
}

@test "an io_uring worker, whose user registers are zero, has no user frames" {
	python3 - <<-'END'
		from perfdata import *
		data = PerfData()
		data.event(extra=1 << 12 | 1 << 13)
		data.attrs[0] = data.attrs[0][:80] + data.words(0x1C0, 32) + data.attrs[0][96:]
		data.features[6] = data.pack("I", 8) + data.text("x86_64")
		data.sample(1, 2**64 - 2**30, 1, mode=1, tail=data.words(2, 0x7008, 0, 0, 0))
		data.save("data")
	END
	equal "$(symbolize data 2>stderr | rec-cat -F stack 2>/dev/null)" -
	empty "$(grep 'end early' stderr)"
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
