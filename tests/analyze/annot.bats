#!/usr/bin/env bats
# annot against perf annotate, objdump, addr2line and the truth of a reference trace.

load ../common

SOURCE=$TESTS/programs/branches.c

# Builds branches.c as ./prog: build TARGET [FLAG...]
build() {
	need_program clang
	need_program ld.lld
	need_program llvm-objdump
	clang --target="$1" -O2 -g -w -nostdlib -static -fuse-ld=lld -Wl,-e,entry -Wl,--build-id=md5 \
		-o prog "$SOURCE" "${@:2}"
}

# The addresses and branch targets of a function of ./prog, by $OBJDUMP or else LLVM's.
flow() {
	local start size
	read -r start size < <(llvm-nm -S prog | awk -v name="$1" '$4 == name { print "0x" $1, "0x" $2 }')
	"${OBJDUMP:-llvm-objdump}" -dz --no-show-raw-insn --start-address=$((start)) --stop-address=$((start + size)) prog |
		awk -f "$TESTS/support/objdump-flow.awk"
}

address() { flow "$1" | awk -v n="${2:-1}" 'NR == n { print "0x" $1 }'; }

# sample FUNCTION NTH_INSTRUCTION [MORE_JSON]
sample() { echo "{\"ip\":\"$(address "$1" "$2")\",\"dso\":\"$PWD/prog\"${3:+,$3}}"; }
every_instruction() { flow "$1" | awk -v dso="$PWD/prog" '{ printf "{\"ip\":\"0x%s\",\"dso\":\"%s\",\"count\":%d}\n", $1, dso, NR }'; }
line_of() { grep -n "$1" "$SOURCE" | cut -d: -f1; }

sort_trace() {
	need_ptref
	SYMFS=$PTREF/sort/symfs
	pt-decode --symfs "$SYMFS" "$@" "$(ptref sort perf.data)" | symbolize --symfs "$SYMFS" >sort.pp 2>/dev/null
}

@test "counts per instruction equal perf annotate's" {
	need_perf
	program branches -nostdlib -static -Wl,-e,entry && mv branches prog
	need_program llvm-objdump
	flow work | python3 -c '
import random, sys
from perfdata import PerfData
random.seed(1)
addresses = [int(line.split()[0], 16) for line in sys.stdin]
data = PerfData()
data.event()

for pid in 1, 2:
    data.comm(pid, "prog")
    data.mmap(pid, 0x401000, 0x1000, sys.argv[1], pgoff=0x1000)
for time in range(1, 2000):
    data.sample(1 + time % 2, random.choice(addresses[::2]), time, period=random.randrange(1, 99))
data.save("perf.data")' "$PWD/prog"
	run perf annotate --stdio -f -s work </dev/null
	((status != 139)) || missing "this perf crashes on the program, as 6.12 does"
	local option
	for option in --show-nr-samples --show-total-period; do
		perf annotate --stdio -f "$option" -s work </dev/null | awk '$1 ~ /^[1-9]/ && $3 ~ /^[0-9a-f]+:$/ { print $1, $3 }' >expected
		symbolize perf.data | annot "$option" --no-source work | awk '$1 ~ /^[0-9]+$/ && $2 ~ /:$/ { print $1, $2 }' >got
		between "$(wc -l <expected)" 10 100
		same expected got
	done
}

@test "an exact trace adds up to the truth in every function" {
	sort_trace
	annot --symfs "$SYMFS" --top 0 --ndjson sort.pp >rows
	jq -r '.symbols[] | select(.instructions > 0) | "\(.start) \(.instructions)"' "$PTREF/sort/truth.json" | sort >expected
	jq -r '"\(.ip) \(.sym_offset) \(.samples) \(.sym)"' rows |
		awk '$2 == 0 { start = substr($1, 3) } $4 !~ /@plt/ { sum[start] += $3 } END { for (s in sum) print s, sum[s] }' | sort | same expected -
	# The truth counts the jumps in PLT stubs, which have no function unless they have a name.
	local taken
	taken=$(jq .taken_branches "$PTREF/sort/truth.json")
	between "$(jq -s 'map(.taken) | add' rows)" $((taken - $(jq .outside_any_symbol "$PTREF/sort/truth.json"))) "$taken"
	equal "$(jq -s 'all(.executed == .samples)' rows)" true
}

@test "summed, sliced, concatenated and NDJSON traces count alike" {
	sort_trace
	total() { annot --symfs "$SYMFS" --ndjson "$@" | jq -sc '[(map(.samples) | add), (map(.taken) | add)]'; }
	equal "$(total swap sort.pp)" '[485765,97153]'
	equal "$(cat sort.pp sort.pp | total swap)" '[971530,194306]'
	sort_trace --counts
	equal "$(total swap sort.pp)" '[485765,97153]'
	sort_trace --skip 2120001
	equal "$(total --top 0 sort.pp)" "$(rec-cat --ndjson sort.pp | total --top 0)"
	between "$(total --top 0 sort.pp | jq '.[0]')" $((12223 - 17)) 12223
}

@test "the lines of ptref/sort are those of addr2line and of its source" {
	sort_trace
	annot --symfs "$SYMFS" --ndjson bubble_sort swap fill sort.pp >rows
	jq -r .ip rows | addr2line -e "$SYMFS/opt/ptref/sort" | sed 's/ (disc.*//' | same - <(jq -r '"\(.file):\(.line)"' rows)
	local file line text
	while IFS=: read -r file line text; do
		equal "$text" "$(sed -n "${line}p" "$SYMFS$file")"
	done < <(jq -r '"\(.file):\(.line):\(.source)"' rows | sort -u)
	equal "$(annot --symfs "$SYMFS" --source --ndjson bubble_sort sort.pp | jq -s 'map(.samples) | add')" \
		"$(jq '.symbols[] | select(.name == "bubble_sort.constprop.0").instructions' "$PTREF/sort/truth.json")"
}

@test "boundaries and targets agree with objdump over all of libc" {
	local libc
	libc=$(realpath "$(cc -print-file-name=libc.so.6)")
	objdump -dz -j .text --no-show-raw-insn "$libc" | awk -f "$TESTS/support/objdump-flow.awk" >expected
	between "$(wc -l <expected)" 100000 9000000
	list-instructions "$libc" | cut -d' ' -f1,2 | same expected -
}

@test "other architectures agree with objdump, from NDJSON samples" {
	need_program mips-linux-gnu-objdump
	local target
	for target in aarch64{,_be}-linux-gnu {arm,thumb}v7-linux-gnueabihf mips{,el}-linux-gnu \
		mips64{,el}-linux-gnuabi64 mipsisa32r6-linux-gnu powerpc{,64le}-linux-gnu i686-linux-gnu; do
		echo "$target"
		OBJDUMP=$([[ $target != mips* ]] || echo mips-linux-gnu-objdump)
		build "$target" -fno-pie
		every_instruction work | annot --ndjson work >rows
		jq -r '"\(.ip[2:]) \(.target // "0x-" | .[2:])"' rows | same <(flow work) -
		equal "$(jq -sc '[map(.samples) == [range(1; length + 1)], any(.branch == "up"), any(.branch == "down"),
			any(.branch == "return"), any(.kind == "indirect-call")]' rows)" '[true,true,true,true,true]'
		# 64-bit MIPS calls through a register, and 64-bit PowerPC enters past the first instructions.
		[[ $target == mips64* ]] || equal "$(jq -r 'select(.kind == "call").target_sym' rows | cut -d+ -f1 | sort -u)" leaf
	done
}

# Makes ./prog of assembly on stdin, as the function f: assemble TARGET [FLAG...]
assemble() {
	{ echo '.text; .globl entry; .type f, %function; entry: f:' && cat && echo '.size f, . - f'; } >f.s
	SOURCE=f.s build "$@"
}

@test "MIPS has delay slots and branch-likely forms" {
	# shellcheck disable=SC2016
	printf '%s\n' '.set noreorder' '1: '{'beql $4, $5','bnel $4, $5','bgtzl $4','bltzl $4','bgezl $4','blezl $4'}', 1b; nop' \
		'.word 0xffffffff' 'jr $31; nop' >likely
	local target
	for target in mips-linux-gnu mips64el-linux-gnuabi64; do
		assemble "$target" <likely
		sample f 1 | annot --ndjson >rows
		equal "$(jq -r 'select(.branch == "up" and .target == .ip).insn | split(" ")[0]' rows | xargs)" "beql bnel bgtzl bltzl bgezl blezl"
		equal "$(jq -sc '[map(select(.delay_slot).insn) | length, unique]' rows)" '[7,["nop"]]'
		equal "$(tail -2 rows | jq -r .kind | xargs)" "return plain"
	done
}

@test "an unknown instruction shows as bytes, and data in Thumb code is not decoded" {
	assemble x86_64-linux-gnu <<<'.byte 0x06; vpaddd %zmm1, %zmm2, %zmm3; movzbl (%rdi), %eax; incl (%rdi); call *%rax; ret'
	equal "$(sample f 1 | annot --ndjson | jq -r .insn | paste -sd'|')" \
		'.byte 0x06|vpaddd %zmm1, %zmm2, %zmm3|movzbl (%rdi), %eax|incl (%rdi)|call *%rax|ret'
	assemble thumbv7-linux-gnueabihf <<<'b 1f; nop; .word 0x47704770; 1: bx lr'
	equal "$(sample f 1 | annot --ndjson | jq -r .kind | xargs)" "jump plain unknown return"
}

# A sample in code that the stream holds: generated KIND ARCH HEX
generated() {
	jq -nc --arg kind "$1" --arg arch "$2" --arg image "$3" '{ip: "0x7000", mapping: {start: "0x7000", end: "0x8000",
		module: {name: "jit", path: "f", kind: $kind, arch: $arch, image: $image}},
		frame: {symbol: {name: "f", size: ($image | length / 2)}}}'
}

@test "JIT and BPF code comes from the stream, in any architecture" {
	equal "$(generated bpf x86_64 31c0ebfcc3 | annot --ndjson | jq -r .insn | paste -sd'|')" 'xor %eax, %eax|jmp 0x7000|ret'
	# ahi %r1,-1; jne .-4; brasl %r14,.+0x100; br %r14
	equal "$(generated code s390x a71affffa774fffec0e50000008007fe | annot --ndjson | jq -r '"\(.branch):\(.target)"' | xargs)" \
		"null:null up:0x7000 call:0x7108 return:null"
}

@test "--objdump covers RISC-V, and is run without a shell" {
	build riscv64-linux-gnu -mno-relax
	every_instruction work >in.ndjson
	fails_with 1 "--objdump PATH" annot work in.ndjson
	ln -s "$(command -v llvm-objdump)" 'my; objdump'
	annot --objdump './my; objdump' --ndjson work in.ndjson >rows
	jq -r '"\(.ip[2:]) \(.target // "0x-" | .[2:])"' rows | same <(flow work) -
	equal "$(jq -sc '[map(.samples) == [range(1; length + 1)], any(.branch == "up"), any(.branch == "return")]' rows)" '[true,true,true]'
	fails_with 1 "cannot run ./absent" annot --objdump ./absent work in.ndjson
	fails_with 1 "false failed" annot --objdump false work in.ndjson
}

@test "calls, PLT stubs and data get names, with or without objdump" {
	program spin
	mv spin prog
	need_program llvm-objdump
	sample main 1 >in.ndjson
	objdump -d --disassemble=main prog | sed -n 's/.*call .*<\(.*@plt\)>/\1/p' >expected
	[[ -s expected ]]
	annot --ndjson in.ndjson | jq -r '.target_sym // empty' | grep @plt | same expected -
	program branches -nostdlib -static -Wl,-e,entry && mv branches prog
	sample leaf 1 >in.ndjson
	equal "$(annot --ndjson in.ndjson | jq -r '.data_sym // empty' | sort | xargs)" "table+0x4 table+0x8"
	same <(annot --ndjson in.ndjson | jq 'del(.insn)') <(annot --objdump objdump --ndjson in.ndjson | jq 'del(.insn)')
}

@test "percentages are local or global, of period or samples, with events side by side" {
	build x86_64-linux-gnu
	{
		sample work 1 '"event":"a","period":10'
		sample work 2 '"event":"a","period":30,"weight":100'
		sample work 2 '"event":"a","period":60,"weight":51'
		sample leaf 1 '"event":"a","period":100'
		sample work 1 '"event":"b"'
	} >in.ndjson
	first() { annot --ndjson -e a --percent-type "$1" work in.ndjson | jq -s '.[0].percent | round'; }
	equal "$(first local-period) $(first global-period) $(first local-hits) $(first global-hits)" "10 5 33 25"
	annot --no-source work in.ndjson >text
	grep -E '^ +a +Latency +b ' text
	grep -E "^ +10.00 +100.00 +$(address work 1 | cut -c3-):" text
	grep -E "^ +90.00 +75.5 +$(address work 2 | cut -c3-):" text
	fails_with 1 "no samples of the event 'c'" annot -e c in.ndjson
	equal "$(annot --percent-limit 60 --ndjson in.ndjson | jq -r .sym | uniq)" work
}

@test "branch stacks give counts, and how often a branch was taken" {
	assemble x86_64-linux-gnu <<<'1: dec %eax; je 2f; nop; 2: jmp 1b; ret'
	at() { for n; do sample f "$n"; done | paste -sd,; }
	# Oldest first: jmp, je, jmp, jmp, jmp.
	sample f 1 "\"branch_from\":[$(at 4 4 4 2 4)],\"branch_to\":[$(at 1 1 1 4 1)]" >in.ndjson
	equal "$(annot --ndjson in.ndjson | jq -r '"\(.executed)/\(.taken)"' | xargs)" "3/null 3/1 2/null 3/3 0/0"
	annot in.ndjson | grep -E ' 3 +33.3% .* ↓ je .* <L2>'
}

@test "source and inlining are interleaved, and moved sources are found" {
	mkdir -p old/src && cp "$SOURCE" old/src
	SOURCE=$PWD/old/src/branches.c build x86_64-linux-gnu
	every_instruction work >in.ndjson
	annot in.ndjson >text
	grep "branches.c:$(line_of 'the call') .*the call" text
	grep -A1 "branches.c:$(line_of 'the inlining line') inlines scramble" text | grep "branches.c:$(line_of 'the inlined line') .*the inlined line"
	run -1 grep branches.c <(annot --no-source in.ndjson)
	annot --source in.ndjson >text
	grep -E "[0-9]\.[0-9]+ +$(line_of 'the inlined line') .*the inlined line" text
	run -1 grep '%e' text
	mv old new
	sed -i 's/$/\r/' new/src/branches.c
	fails_with 0 "--source-dir" annot --source in.ndjson
	annot --source --source-dir new in.ndjson | same text -
	annot --source --prefix-map "$PWD/old=new" in.ndjson | same text -
}

@test "long cold stretches fold" {
	assemble x86_64-linux-gnu <<<'.fill 100, 1, 0x90; ret'
	{ sample f 1 && sample f 101; } >in.ndjson
	annot --no-source in.ndjson >text
	contains "$(cat text)" "89 instructions without samples"
	equal "$(grep -c nop text) $(annot --no-source --no-fold in.ndjson | grep -c nop)" "11 100"
}

@test "-M comes from the flag, then the config file, then ~/.perfconfig" {
	assemble x86_64-linux-gnu <<<'mov %eax, %ebx'
	sample f 1 >in.ndjson
	insn() { annot --ndjson "$@" in.ndjson | jq -r .insn; }
	equal "$(insn)" 'mov %eax, %ebx'
	printf '[annotate]\r\n\tdisassembler_style = intel' >~/.perfconfig
	equal "$(insn)" 'mov ebx, eax'
	equal "$(insn --objdump objdump)" 'mov ebx,eax'
	mkdir -p .config/perfpipe && echo 'annot.disassembler_style = att' >.config/perfpipe/config
	equal "$(insn)" 'mov %eax, %ebx'
	equal "$(insn -M intel)" 'mov ebx, eax'
}

@test "a 16-byte build-id prints unpadded, and another binary is refused" {
	build x86_64-linux-gnu
	local id
	id=$(readelf -n prog | awk '/Build ID/ { print $3 }')
	sample work 1 "\"mapping\":{\"end\":\"0xffffffff\",\"flags\":1,\"module\":{\"path\":\"$PWD/prog\",\"build_id\":\"$id\"}}" | symbolize >in.pp
	equal "${#id} $(annot in.pp | sed -n '1s/.*build-id //p')" "32 $id"
	build x86_64-linux-gnu -O1
	fails_with 1 "build-id" annot work in.pp
	[[ ! -s stdout ]]
	run -1 annot in.pp
}

@test "an unknown function suggests near names, and empty or cut input has its status" {
	build x86_64-linux-gnu
	sample work 1 | rec-cat --binary >in.pp
	fails_with 1 "no function 'wrok' has samples; did you mean 'work'?" annot wrok in.pp
	echo '{"perfpipe":"header","version":1}{"perfpipe":"end"}' | sed 's/}{/}\n{/' >empty.ndjson
	fails_with 4 "no samples" annot empty.ndjson
	head -c -8 in.pp >cut.pp
	fails_with 1 cut.pp annot cut.pp
	contains "$(cat stdout)" "work in"
}

# kernel_sample START IP
kernel_sample() {
	jq -nc --arg at "$1" --arg ip "$2" '{ip: $ip, cpumode: "kernel", mapping: {start: $at, pgoff: $at, end: "0xffffffffa0000000",
		pid: -1, module: {name: "[kernel.kallsyms]", path: "[kernel.kallsyms]", kind: "kernel", anchor: "_text"}}}'
}

@test "kernel code comes from vmlinux or a copy of kcore" {
	printf '%s\n' '.text; .globl _text, entry, g; _text: .fill 16, 1, 0xcc' '.type entry, %function; entry: call g; ret; .size entry, 6' \
		'.type g, %function; g: ret; .size g, 1' >k.s
	SOURCE=k.s build x86_64-linux-gnu -Wl,-Ttext=0xffffffff81000000
	kernel_sample 0xffffffff92000000 0xffffffff92000015 >moved.ndjson
	rows() { annot --ndjson "$@" | jq -r '"\(.ip) \(.samples) \(.target_sym)"' | head -2 | xargs; }
	equal "$(rows --vmlinux prog moved.ndjson)" "0xffffffff81000010 0 g 0xffffffff81000015 1 null"
	mkdir kcore_dir && nm -n prog >kcore_dir/kallsyms
	{ head -c 16 prog && printf '\4' && tail -c +18 prog; } >kcore_dir/kcore
	kernel_sample 0xffffffff81000000 0xffffffff81000015 >in.ndjson
	equal "$(rows --kcore . in.ndjson)" "0xffffffff81000010 0 g 0xffffffff81000015 1 null"
	fails_with 1 "not from the boot that was recorded" annot --kcore . entry moved.ndjson
	cp kcore_dir/kcore saved.kcore && mv kcore_dir/kallsyms saved.kallsyms
	equal "$(rows --kcore saved.kcore in.ndjson)" "0xffffffff81000010 0 g 0xffffffff81000015 1 null"
	fails_with 1 "not from the boot that was recorded" annot --kcore saved.kcore entry moved.ndjson
	mv saved.kallsyms kcore_dir/kallsyms
}

@test "the page stands alone, its links lead somewhere, and names stay text" {
	build x86_64-linux-gnu
	llvm-objcopy --redefine-sym $'leaf=<script>&\033[2J' prog
	{ sample work 1 && sample $'<script>&\033[2J' 1; } >in.ndjson
	annot --html -o page.html in.ndjson
	python3 - <<-'END'
		from html.parser import HTMLParser
		tags = []
		parser = HTMLParser()
		parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
		parser.feed(open("page.html", encoding="utf-8").read())
		ids = [a["id"] for _, a in tags if "id" in a]
		assert len(ids) == len(set(ids))
		assert all(a["href"][0] == "#" and a["href"][1:] in ids for _, a in tags if "href" in a)
		assert not any(tag == "script" or "src" in a for tag, a in tags)
		assert {"label", "name"} <= {a.get("class") for _, a in tags if "href" in a}
		assert any(tag == "details" for tag, _ in tags) and any(a.get("style") == "--h:1.00" for _, a in tags)
	END
	run -1 grep $'\033' page.html <(annot in.ndjson)
	contains "$(TERM=xterm NO_COLOR='' in_terminal 'annot in.ndjson')" $'\033[1;31m100.00'
}

@test "JIT code comes from a jitdump, or is listed whole if nothing names it" {
	python3 - "$PWD/jit-7.dump" <<-'END'
		import struct, sys
		from perfdata import PerfData
		def load(name, address, code):
		    body = struct.pack("<IIQQQQ", 7, 7, address, address, len(code), 1) + name + b"\0" + code
		    return struct.pack("<IIQ", 0, 16 + len(body), 1) + body
		header = struct.pack("<IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
		open(sys.argv[1], "wb").write(header + load(b"js:g", 0x7100, b"\xc3") + load(b"js:f", 0x7000, bytes.fromhex("e8fb000000c3")))
		data = PerfData()
		data.event()
		data.mmap(7, 0x1000, 0x1000, sys.argv[1])
		data.mmap(7, 0x7000, 0x1000, "//anon")
		data.sample(7, 0x7005, 5)
		data.save("perf.data")
	END
	rows() { annot --ndjson "$@" | jq -r '"\(.sym) \(.samples) \(.insn) \(.target_sym)"' | paste -sd'|'; }
	equal "$(symbolize perf.data | rows)" 'js:f 0 call 0x7100 js:g|js:f 1 ret null'
	equal "$(rows perf.data)" 'js:f 0 call 0x7100 js:g|js:f 1 ret null'
	equal "$(generated code x86_64 90c3 | jq -c 'del(.frame)' | symbolize | rows)" 'jit 1 nop null|jit 0 ret null'
}

@test "a C++ function may be named without its template arguments" {
	echo 'namespace n { template <class T> struct s { static T f(T x) { return x + 1; } }; template struct s<int>; } extern "C" void entry() {}' >t.cc
	SOURCE=t.cc build x86_64-linux-gnu
	sample _ZN1n1sIiE1fEi 1 >in.ndjson
	local name
	for name in f n::s::f 'n::s<int>::f' _ZN1n1sIiE1fEi; do
		equal "$(annot --ndjson "$name" in.ndjson | jq -r .sym | uniq)" 'n::s<int>::f'
	done
	fails_with 1 "did you mean 'n::s<int>::f'?" annot n::s::g in.ndjson
}

@test "BPF code travels in the stream, from pcap-record and from perf.data" {
	need_root
	need_sampling
	need_perf
	program bpf-filter
	[[ $(cat /proc/sys/net/core/bpf_jit_enable 2>/dev/null || echo 1) == 1 ]] || missing "BPF is interpreted here"
	pcap-record -e cpu-clock -o own.pp -- ./bpf-filter
	perf record -q -e cpu-clock -o perf.data ./bpf-filter
	local file name
	for file in own.pp perf.data; do
		name=$(symbolize "$file" | histo --sort sym --format ndjson | jq -rs 'map(.sym | select(startswith("bpf_prog_")))[0]')
		equal "$(symbolize "$file" | annot --ndjson "$name" | grep -c 'mul.*0x12345')" 1997
	done
}
