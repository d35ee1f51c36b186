#!/usr/bin/env bats
# Intel BTS, against perf on a generated recording of a program with each kind of branch.

load ../common

build() { python3 -c "from auxtrace import *; $1"; }

# With perf's names for the combinations of PERF_IP_FLAG_* bits.
ours() {
	pt-decode --ndjson "$@" | jq -r 'select(.perfpipe == null) | [.tid, .ip[2:], .addr[2:], {"0x1": "jmp", "0x3": "call", "0x5": "return",
		"0x9": "jcc", "0x13": "syscall", "0x15": "sysret", "0x43": "int", "0x45": "iret", "0x63": "hw int", "0x101": "tr strt", "0x201": "tr end"}[.flags]] | join(" ")'
}

# perf prints: tid flags... ip => addr
theirs() {
	perf script -i perf.data -F tid,ip,addr,flags "$@" |
		awk '{ flags = $2; for (i = 3; i < NF - 2; i++) flags = flags " " $i; print $1, $(NF - 2), $NF, flags }'
}

# Writes ./program, ./raw and ./perf.data, with 300 branches.
generate() {
	[[ $(uname -m) == x86_64 ]] || missing "needs an x86 assembler"
	printf '%s\n' '.globl _start; _start:' 'jne _start' 'jmp _start' 'call _start' 'call *%rax' 'jmp *%rax' ret syscall iretq "int \$4" sysretq |
		sed 's/$/; .balign 8/' | cc -x assembler -nostdlib -static -o program -
	build "rng = random.Random(1); start = 0x$(nm program | awk '$3 == "_start" { print $1 }')
at = lambda: start + 8 * rng.randrange(10)
raw = bts_entries([(0, start)] + [(at(), 0xffffffff81000000 if rng.random() < 0.2 else at()) for _ in range(298)] + [(start, 0)])
open('raw', 'wb').write(raw)
# perf never reads a chunk's last entry, so each ends with an empty one.
bts_recording('$PWD/program', [raw[:2400] + bytes(24), raw[2400:] + bytes(24)]).save('perf.data')
bts_recording('$PWD/program', [raw[:2400], raw[1200:4800], raw[4800:], raw[4800:]], snapshot=True).save('snapshots.data')"
}

@test "branches, their flags and the filters equal perf's" {
	need_perf
	generate
	for letters in b c r cr; do
		theirs --itrace=$letters >expected
		between "$(wc -l <expected)" 40 300
		ours --itrace=$letters perf.data | same - expected
	done
	ours perf.data | same - <(theirs --itrace=b)
	equal "$(pt-decode perf.data | histo --sort event --format ndjson | jq -r '"\(.event) \(.samples)"')" "branches 300"
}

@test "--skip and s drop exactly so many of the records that are asked for" {
	generate
	ours --skip 25 perf.data | same - <(ours perf.data | tail -n +26)
	ours --itrace=cs25 perf.data | same - <(ours --itrace=c perf.data | tail -n +26)
	equal "$(ours --skip 25 perf.data | wc -l)" 275
}

@test "the dump equals perf's" {
	need_perf
	generate
	perf report -D -i perf.data 2>/dev/null | grep ' -> ' >expected
	equal "$(wc -l <expected)" 302
	pt-decode --dump perf.data | grep ' -> ' | same - expected
}

@test "bare bytes decode with --elf, and without it lack only the kind of branch" {
	generate
	pt-decode --raw bts --elf program raw | rec-cat -F ip,addr,flags | same - <(pt-decode perf.data | rec-cat -F ip,addr,flags)
	pt-decode --raw bts raw 2>stderr | rec-cat -F ip,addr | same - <(pt-decode perf.data | rec-cat -F ip,addr)
	contains "$(cat stderr)" "give the binary with --elf"
	equal "$(head -c 100 raw | pt-decode --raw bts --elf program 2>stderr | total_samples)" 4
	contains "$(cat stderr)" "the first is at offset 0x60"
}

@test "what snapshots repeat is given once" {
	generate
	ours snapshots.data | same - <(ours perf.data)
	equal "$(ours snapshots.data | wc -l)" 300
}

@test "options that BTS cannot honour are pointed out" {
	generate
	pt-decode --time 1,2 --itrace=bl perf.data 2>stderr >/dev/null
	contains "$(cat stderr)" "--time leaves none out"
	contains "$(cat stderr)" "l, G and L do not apply to Intel BTS"
}

@test "stacks and calls are those of an Intel PT trace of the same run" {
	need_ptref
	program=$PTREF/sort/symfs/opt/ptref/sort
	pt=(--elf "$program" "$(ptref sort trace.pt)")
	# Without the kernel, BTS has nothing for an interrupt, and only the way back from a system call.
	pt-decode --itrace=b --stacks "${pt[@]}" | rec-cat -F ip,addr,stack >branches
	build "pairs = ([int(word, 16) for word in line.split()[:2]] for line in open('branches'))
open('raw', 'wb').write(bts_entries(pair for number, pair in enumerate(pairs) if all(pair) or not number))"
	pt-decode --raw bts --elf "$program" --stacks raw | rec-cat -F ip,addr,stack | tail -n +2 | same - <(awk '$1 != "0" && $2 != "0"' branches)
	between "$(cut -d' ' -f3 branches | sort -u | wc -l)" 50 1e6
	pt-decode --calls "${pt[@]}" | rec-cat -F ip,stack,insn_cnt,flags | grep -v 'tr end' >expected
	between "$(wc -l <expected)" 100 1e6
	pt-decode --raw bts --elf "$program" --calls raw | rec-cat -F ip,stack,insn_cnt,flags | grep -v 'tr end' | same - expected
}

@test "the kernel's branches need its code; interrupts and missing entries show in the stack" {
	python3 - <<-'END'
		from auxtrace import bts_entries
		from pttrace import assemble
		u = assemble("program", "a: call f; a1: jmp a; f: nop; f1: jz f2; f2: ret")
		k = assemble("vmlinux", "irq: call work; i1: iretq; work: ret", 0xFFFFFFFF81000000)
		pairs = "a f", "f1 irq", "irq work", "work i1", "i1 f1", "f2 a1", "f2 a1"
		open("raw", "wb").write(bts_entries([(u | k)[label] for label in pair.split()] for pair in pairs))
	END
	for option in --vmlinux --kcore; do
		pt-decode --raw bts --elf program $option vmlinux --itrace=bg raw | rec-cat -F flags,stack | xargs -L1 >ours.txt
		same ours.txt - <<-'END'
			call -
			hw int 401005
			call 401008;401005
			return ffffffff81000005;401008;401005
			iret 401008;401005
			return 401005
			return [truncated]
		END
	done
}
