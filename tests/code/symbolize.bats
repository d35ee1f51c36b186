#!/usr/bin/env bats
# Names from symbol tables, the kernel and JIT compilers.

load ../common
load ../support/symbolize

teardown() {
	[[ -z ${jit_map:-} ]] || rm -f "$jit_map"
}

# Checks the name of each stub that a disassembler labels: check_stubs OBJDUMP FILE AT_LEAST
check_stubs() {
	"$1" -d "$2" | sed -n 's/^0*\([0-9a-f]*\) <\([a-zA-Z_0-9]*@plt\)>:$/0x\1 \2/p' >stubs
	between "$(wc -l <stubs)" "$3" 100
	mapfile -t places < <(cut -d' ' -f1 stubs)
	same <(at "$2" "${places[@]}" | names symoff) <(awk '{ print $2 "+0x0" }' stubs)
}

# A recording of a kernel whose _text was at 0xffffffff9a000000: kernel BUILD_ID MODULES ADDRESS...
kernel() {
	python3 -c 'import sys, addresses
sys.stdout.buffer.write(addresses.in_kernel(0xffffffff9a000000, bytes.fromhex(sys.argv[1]), eval(sys.argv[2]), [int(a, 16) for a in sys.argv[3:]]))' "$@"
}

@test "C++ overloads are told apart by their parameters" {
	echo 'namespace n { template <class T> struct S { T get(int) { return 0; } T get(char) { return 1; } }; }
		int main() { return n::S<int>().get(1) + n::S<int>().get((char)1); }' >a.cc
	c++ -o a a.cc
	at a _ZN1n1SIiE3getEi _ZN1n1SIiE3getEi _ZN1n1SIiE3getEc >data
	equal "$(symbolize data | histo --sort sym --format ndjson | jq -r '"\(.samples) \(.sym)"' | xargs)" "2 n::S<int>::get(int) 1 n::S<int>::get(char)"
	equal "$(names sym --no-demangle <data | tail -1)" _ZN1n1SIiE3getEc
}

@test "statics of one name stay separate rows" {
	echo 'static void same(void) {} void (*one)(void) = same;' >one.c
	sed s/one/two/ one.c >two.c
	cc -shared -fPIC -o lib one.c two.c
	mapfile -t places < <(nm lib | awk '$3 == "same" { print "0x" $1 }')
	equal "$(at lib "${places[@]}" | symbolize | histo --sort sym --format ndjson | jq -r .sym | xargs)" "same same"
}

@test "Rust's two manglings" {
	legacy=_ZN4core3fmt5write17h0123456789abcdefE v0=_RNvNtCs1234_7mycrate3foo3bar
	printf '.text; %s: nop; %s: nop\n' $legacy $v0 | assemble
	equal "$(at lib $legacy $v0 | names sym | xargs)" "core::fmt::write mycrate::foo::bar"
}

@test "of aliases, the public one is chosen whatever their order" {
	for order in '__libc_get get get_local' 'get_local get __libc_get'; do
		{
			echo '.text; .globl __libc_get; .weak get'
			for name in $order; do echo ".type $name, @function; .size $name, 1; $name:"; done
			echo nop
		} | assemble
		equal "$(at lib get | names sym)" get
	done
}

@test "untyped and zero-size symbols reach to the next; labels and padding get no name" {
	echo '.text; untyped: nop; nop; .type unsized, @function; unsized: nop; nop
		.type sized, @function; sized: nop; label: nop; .size sized, 2; nop; last: nop' | assemble
	start=0x$(nm lib | awk '$3 == "untyped" { print $1 }')
	mapfile -t places < <(printf '%#x\n' $((start + 1)) $((start + 3)) $((start + 5)) $((start + 6)))
	equal "$(at lib "${places[@]}" | names sym | xargs)" "untyped unsized sized [unknown]"
}

@test "a cold part has its own name, and its lines" {
	printf '%s\n' '#include <cstdlib>' 'int check(int n) { if (n < 0)' 'abort(); return n; }' >a.cc
	g++ -O2 -g -shared -fPIC -o lib a.cc
	equal "$(at lib _Z5checki.cold | names sym,srcfile)" "check.cold a.cc"
}

@test "stubs in .plt, .plt.sec and .plt.got have objdump's names" {
	echo 'int one(void), two(void), taken(void); void *get(void) { one(); two(); taken(); return taken; }' >a.c
	for flags in '' '-fcf-protection -Wl,-z,ibtplt' -Wl,-z,now -m32 '-m32 -Wl,-z,ibtplt' -fuse-ld=gold -fuse-ld=lld; do
		# shellcheck disable=SC2086
		cc -shared -nostdlib -fPIC $flags -o lib a.c
		check_stubs objdump lib 3
	done
	plt=0x$(readelf -SW lib | sed -n 's/.* \.plt  *PROGBITS *\([0-9a-f]*\).*/\1/p')
	equal "$(at lib "$plt" | names sym)" "[plt]"
}

@test "stubs on aarch64" {
	need_program clang
	echo 'int one(void), two(void); int get(void) { return one() + two(); }' >a.c
	clang --target=aarch64-linux-gnu -shared -nostdlib -fPIC -fuse-ld=lld -o lib a.c
	check_stubs llvm-objdump lib 2
}

@test "stubs on Arm and RISC-V" {
	need_program clang
	echo 'int one(void), two(void); int get(void) { return one() + two(); }' >a.c
	for target in armv7-linux-gnueabihf 'riscv64-linux-gnu -mno-relax'; do
		# shellcheck disable=SC2086
		clang --target=$target -shared -nostdlib -fPIC -fuse-ld=lld -o lib a.c
		plt=0x$(readelf -SW lib | sed -n 's/.* \.plt  *PROGBITS *\([0-9a-f]*\).*/\1/p')
		# lld's header has 32 bytes, and its stubs 16.
		equal "$(at lib "$(printf %#x $((plt + 32)))" "$(printf %#x $((plt + 52)))" | names sym | xargs)" "one@plt two@plt"
	done
}

@test "the stub of an IFUNC bears its name, in static programs too" {
	echo 'static int real(void) { return 0; } static void *pick(void) { return real; }
		int chosen(void) __attribute__((ifunc("pick"))); int main(void) { return chosen(); }' >a.c
	for flag in -pie -static; do
		cc -fPIE $flag -o a a.c
		stub=$(objdump -d --disassemble=main a | awk '/call/ { print "0x" $(NF - 1) }')
		equal "$(at a "$stub" | names sym)" chosen@plt
	done
}

@test "stripped code is grouped by function" {
	small
	read -r hidden main < <(nm small | awk '$3 == "hidden" || $3 == "main" { printf "%s ", $1 } END { print "" }')
	at small "0x$hidden" "$(printf %#x $((0x$hidden + 3)))" main >data
	strip small
	equal "$(names sym <data)" "$(printf '[unknown %#x]\n' "0x$hidden" "0x$hidden" "0x$main")"
}

@test "the vDSO, from pcap-record and from perf's pipe" {
	need_sampling
	need_perf
	program stacks
	pcap-record -e cpu-clock -o ours -- ./stacks vdso
	perf record -N -q -e cpu-clock:u -o - -- ./stacks vdso >perfs
	for data in ours perfs; do
		names dso,sym <$data | sed -n 's/^\[vdso\] //p' >found
		between "$(grep -cE 'clock_gettime|^\[unknown 0x' found)" 10 100000
		equal "$(grep -cxF '[unknown]' found)" 0
	done
}

@test "variables in .data, and in .bss on either side of the file's last page" {
	echo 'int initial = 1, near, far[1 << 18]; int main(void) { return 0; }' >a.c
	for linker in bfd lld; do
		cc -fno-toplevel-reorder -pie -fPIE -fuse-ld=$linker -o a a.c
		python3 - <<-'END'
			from addresses import *
			from perfdata import ADDR
			data = PerfData()
			data.event(extra=ADDR)
			row = [line.split() for line in output("readelf", "-lW", "a").splitlines() if "LOAD" in line][-1]
			offset, vaddr, size = int(row[1], 16), int(row[2], 16), int(row[4], 16)
			start, end = BASE + (vaddr & ~4095), BASE + (vaddr + size + 4095 & ~4095)
			for begin, length, pgoff, path in (start, end - start, offset & ~4095, os.path.abspath("a")), (end, 1 << 21, 0, "//anon"):
			    data.sideband(1, data.pack("iiQQQ", 1, 1, begin, length, pgoff) + data.text(path), 1, 0, USER | 1 << 13)
			for time, (name, more) in enumerate((("initial", 0), ("near", 0), ("far", 1 << 19), ("far", 1 << 20)), 1):
			    data.record(9, data.pack("QQiiQQQQ", 1, 0, 1, 1, time, BASE + symbol("a", name) + more, 0, 1), USER)
			data.save("data")
		END
		equal "$(symbolize --ndjson data | jq -r '.addr_at.sym // empty' | xargs)" "initial near far [unknown]"
	done
}

@test "kernel functions are named from kallsyms, with a build-id or without" {
	need_root
	need_perf
	load=(dd if=/dev/urandom of=/dev/null bs=1M count=20)
	pcap-record -e cpu-clock -o ours -- "${load[@]}"
	perf record -N -q -e cpu-clock -o - -- "${load[@]}" >perfs
	sort <(cat /proc/kallsyms) >sorted # sort sizes its buffer by the file, which claims to be empty
	for data in ours perfs; do
		read -r _ _ ip name < <(names cpumode,ip,sym <$data | grep ^kernel | sort | uniq -c | sort -rn)
		grep -q "^$(awk -v ip="$ip" '($1 "") <= (ip "") { start = $1 } END { print start }' sorted) . $name" sorted
	done
}

@test "another machine's kernel gets no names from ours" {
	need_corpus
	equal "$(names sym <"$CORPUS/perf-data/sleep-6.16.data" | sort -u)" "[unknown]"
}

@test "a copy of kallsyms names the kernel and its modules, and marks locking functions" {
	printf '%s\n' 'ffffffff9a000000 T _text' 'ffffffff9a000100 T schedule' 'ffffffff9a000100 T __sched_text_start' \
		'ffffffff9a000200 T __sched_text_end' $'ffffffffc0000000 t disk_read\t[my_disk]' >kallsyms
	kernel 0102 '{"/lib/my-disk.ko": 0xffffffffc0000000, "[gone]": 0xffffffffc0001000}' ffffffff9a000104 ffffffffc0000008 ffffffffc0001008 >data
	equal "$(names symoff --kallsyms kallsyms <data | xargs)" "schedule+0x4 disk_read+0x8 [unknown]"
	equal "$(symbolize --ndjson --kallsyms kallsyms data | jq 'select(.sym == "schedule").frame.symbol.flags')" 4
	install -D kallsyms .debug/.build-id/01/02/kallsyms
	equal "$(names sym <data | xargs)" "schedule disk_read [unknown]"
	# From another boot, it is still right for the kernel itself.
	sed -i s/9a000/81000/ kallsyms
	equal "$(names symoff --kallsyms kallsyms <data | xargs)" "schedule+0x4 [unknown] [unknown]"
}

@test "vmlinux gives lines in spite of KASLR, if it is the recorded one" {
	small_source
	echo '.text; .globl _text; _text: nop' >head.s
	link=(cc -g -fcf-protection=none -fno-pie -mcmodel=kernel -nostdlib -static "-Wl,--build-id,-Ttext=0xffffffff81000000,-e,_text" head.s small.c)
	"${link[@]}" -O1 -o vmlinux
	"${link[@]}" -O0 -o other
	kernel "$(build_id vmlinux)" '{}' "$(nm vmlinux | awk '$3 == "hidden" { sub(/81/, "9a", $1); print $1 }')" >data
	has_everything --vmlinux vmlinux
	mv vmlinux "$(by_build_id debug vmlinux).debug"
	has_everything --debug-dir debug
	equal "$(names sym --vmlinux other <data 2>stderr)" "[unknown]"
	contains "$(cat stderr)" "not the kernel that was recorded"
}

@test "a module is named from its file, compressed or not" {
	small_source
	cc -O1 -g -c small.c
	ld -r --build-id -o small.ko small.o
	main=$(nm small.ko | awk '$3 == "main" { print $1 }')
	equal "$(kernel 0102 "{'$PWD/small.ko': 0xffffffffc0000000}" "ffffffffc${main:9}" | names dso,symoff)" "[small] main+0x0"
	mkdir root
	xz <small.ko >root/small.ko.xz
	zstd <small.ko >root/small.ko.zst
	for suffix in xz zst; do
		equal "$(kernel 0102 "{'/small.ko.$suffix': 0xffffffffc0000000}" "ffffffffc${main:9}" | names sym --symfs root)" main
	done
}

@test "a module's lines and inlined frames are those of its .text" {
	small_source
	echo '__attribute__((section(".init.text"))) int init(void) { return sink++ + sink++ + sink++; }' >early.c
	sed -i '1i extern volatile int sink;' early.c
	for flags in -gdwarf-4 '-gdwarf-5 -gz'; do
		read -ra flags <<<"$flags"
		cc -O1 -fcf-protection=none "${flags[@]}" -r -nostdlib -Wl,--build-id -o small.ko early.c small.c
		kernel 0102 "{'$PWD/small.ko': 0xffffffffc0000000}" ffffffffc0000000 >data
		has_everything
	done
}

@test "a BPF program has the name that the kernel announced" {
	python3 - <<-'END'
		from perfdata import *
		data = PerfData()
		data.event()
		data.sideband(17, data.pack("QIHH", 0xffffffffc0000000, 64, 1, 0) + data.text("bpf_prog_1234_count"), 1, 1)
		data.sample(1, 0xffffffffc0000010, 2, mode=KERNEL)
		data.save("data")
	END
	equal "$(names symoff <data)" bpf_prog_1234_count+0x10
}

@test "a jitdump resolves reused and moved addresses by time; a map cannot, and says so" {
	mkdir -p root/tmp
	python3 - <<-'END'
		import struct
		from perfdata import *
		def record(type, time, body):
		    return struct.pack("<IIQ", type, 16 + len(body), time) + body
		def load(time, address, name):
		    return record(0, time, struct.pack("<IIQQQQ", 7, 7, address, address, 16, time) + name + b"\0" + bytes(16))
		move = record(1, 50, struct.pack("<IIQQQQQ", 7, 7, 0x1100, 0x1000, 0x1100, 16, 30))
		header = struct.pack("<IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
		open("root/jit-7.dump", "wb").write(header + load(10, 0x1000, b"old") + load(30, 0x1000, b"new") + move + load(70, 0x1100, b"cut")[:-1])
		data = PerfData()
		data.event(extra=CALLCHAIN, flags=[25])
		data.attrs[0] = data.attrs[0][:92] + struct.pack("<i", 1) + data.attrs[0][96:]
		data.mmap(7, 0x1000, 4096, "//anon")
		data.mmap(7, 0x9000, 4096, "/jit-7.dump")
		for time, ip in (20, 0x1004), (40, 0x1004), (80, 0x1104):
		    data.sample(7, ip, time, tail=data.words(3, CONTEXT_USER, ip, 0x1008))
		data.save("data")
	END
	symbolize --symfs root data >named
	equal "$(rec-cat --ndjson named | jq -r 'select(.sym) | "\(.sym)/\(.stack[0].sym)"' | xargs)" "old/old new/new new/new"
	symbolize --symfs root named | same - named
	rm root/jit-7.dump
	printf '%s\n' '1000 10 old' '0x1000 0x10 new' '1100 10 with spaces' >root/tmp/perf-7.map
	equal "$(names sym --symfs root <data 2>stderr | paste -sd,)" "new or old,new or old,with spaces"
	contains "$(cat stderr)" "held several JIT functions"
}

# A recording in JIT code with lines at 0x4 and 0x8, which the dump moves by SHIFT: jit_lines SHIFT LOADED [FILE]
jit_lines() {
	python3 - "$@" <<-'END'
		import struct, sys
		from perfdata import *
		shift, loaded = map(int, sys.argv[1:3])
		file = bytes.fromhex(sys.argv[3]) if sys.argv[3:] else b"a.js"
		def record(type, body):
		    return struct.pack("<IIQ", type, 16 + len(body), loaded) + body
		lines = struct.pack("<QQQII", 0x1000, 2, 0x1004 + shift, 11, 0) + file + b"\0" + struct.pack("<QII", 0x1008 + shift, 12, 0) + b"\xff\0"
		load = struct.pack("<IIQQQQ", 7, 7, 0x1000, 0x1000, 16, 1) + b"f\0" + bytes(16)
		open("jit-7.dump", "wb").write(struct.pack("<IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0) + record(2, lines) + record(0, load))
		data = PerfData()
		data.event(flags=[25])
		data.attrs[0] = data.attrs[0][:92] + struct.pack("<i", 1) + data.attrs[0][96:]
		data.mmap(7, 0x1000, 4096, "//anon")
		data.mmap(7, 0x9000, 4096, "/jit-7.dump")
		for ip in 0x1000, 0x1007, 0x1008:
		    data.sample(7, ip, 20)
		sys.stdout.buffer.write(data.file())
	END
}

@test "a jitdump gives lines, whether or not it allows for perf's ELF header" {
	for shift in 0 64; do
		jit_lines $shift 10 >data
		equal "$(symbolize --ndjson --symfs . data | jq -r 'select(.sym).frame | "\(.file):\(.line)"' | xargs)" "null:null a.js:11 a.js:12"
	done
}

@test "lines with a garbled file name, as node 20 writes them, are not used" {
	for garbage in 8917 41004141; do
		jit_lines 64 10 $garbage >data
		equal "$(names sym,srcline --symfs . <data | uniq)" "f ??:0"
	done
}

@test "a jitdump that a later process wrote names nothing" {
	jit_lines 0 30 >data
	equal "$(names sym --symfs . <data 2>stderr | uniq)" "[unknown]"
	contains "$(cat stderr)" "3 addresses have no name: they ran before anything in the jitdump"
}

@test "the map of an earlier process with the same pid is refused" {
	need_perf
	need_sampling
	[[ $(uname -m) == x86_64 ]] || missing "the JIT code is x86-64"
	cat >jit.c <<-'END'
		#include <string.h>
		#include <sys/mman.h>
		int main(void) { /* mov $0x8000000,%ecx; 1: dec %ecx; jnz 1b; ret */
			void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			((void (*)(void))memcpy(code, "\xb9\0\0\0\x08\xff\xc9\x75\xfc\xc3", 10))();
		}
	END
	cc -o jit jit.c
	# shellcheck disable=SC2016
	run=(sh -c 'echo "1 7fffffffffff jitted" >/tmp/perf-$$.map; touch -d "$0" /tmp/perf-$$.map; echo /tmp/perf-$$.map >map; exec ./jit')
	for recorder in pcap-record perf_record; do
		for case in '+1 sec/jitted' '-10 sec/[unknown]'; do
			$recorder -e cpu-clock:u -o - -- "${run[@]}" "${case%/*}" >data
			jit_map=$(cat map)
			equal "$(names dso,sym <data 2>stderr | awk '/^.JIT/ { print $NF }' | sort -u)" "${case#*/}"
			rm "$jit_map"
		done
		contains "$(cat stderr)" "that of an earlier process with the same pid"
	done
}

@test "node, through its map and its jitdump" {
	need_program node
	need_sampling
	script='function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s }
		for (let i = 0; i < 300; i++) hot(200000); console.log(process.pid)'
	for flag in --perf-prof --perf-basic-prof; do
		jit_map=/tmp/perf-$(pcap-record -e cpu-clock -o data -- node $flag -e "$script").map
		between "$(names dso,sym --no-lines <data | grep -c '^\[JIT\].*hot')" 10 100000
	done
}
