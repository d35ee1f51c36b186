#!/usr/bin/env bats
# Following Intel PT through the code: random runs against libipt, errata, and whole systems.

load ../common

# The flow's addresses; with FIELDS=..., those fields.
flow() {
	pt-decode "$@" 2>stderr | rec-cat -F "event,${FIELDS:-ip}" 2>/dev/null | sed -n 's/^instructions //p'
}

errors() {
	pt-decode --itrace=e "$@" 2>/dev/null | rec-cat -F offset,reason 2>/dev/null
}

scenario() {
	python3 -c "from pttrace import *
$(cat)"
}

@test "random programs and packet schedules give libipt's flow" {
	need_program pt-random
	seed=0
	for features in "" d l dl o x m i n c dlox dlxmi dloxmiwptc dloxmiwptcn; do
		for _ in 1 2; do
			pt-random $((++seed)) 30000 "$features"
			echo "seed $seed, features $features"
			same libipt ran
			flow --elf program trace | same - libipt
			[[ $features == *o* ]] || empty "$(cat stderr)"
		done
	done
}

@test "random damage costs a bounded stretch, and the end is exact again" {
	need_program pt-random
	pt-random 2 100000 dlxiwptc
	for seed in {1..8}; do
		python3 -c 'import random, sys
random.seed(sys.argv[1])
data = bytearray(open("trace", "rb").read())
at = random.randrange(len(data) // 2)
data[at:at + random.randrange(40)] = random.randbytes(random.randrange(1, 40))
open("damaged", "wb").write(data)' "$seed"
		flow --elf program damaged >ours
		between "$(wc -l <ours)" 80000 110000
		same <(tail -30000 ours) <(tail -30000 ran)
	done
}

@test "the errata are worked around" {
	scenario <<-'END'
		s = assemble("program", """a: nop; a1: jmp *%rax; b: nop; b1: jz c; b2: nop; c: nop; c1: jmp out; c2: nop; c3: syscall
		                           trap: int $4; trapped: hlt
		                           .org 0x100; out: nop; syscall""")
		start = psb(1000) + mode() + pge(s["a"])
		cases = {
		    "bdm70": (psb(1000, s["a"]) + pge(s["c2"]) + pgd(), "c2 c3"),
		    "bdm64": (start + tip(s["b"]) + tsx(False, True) + fup(s["c"]) + tip(s["c2"]) + pgd(), "a a1 c2 c3"),
		    "skd007": (start + tip(s["b"]) + b"\x0f" + OVF + fup(s["c2"]) + pgd(), "a a1 c2 c3"),
		    "skd010": (start + OVF + tip(s["c2"]) + pgd(), "c2 c3"),
		    "skd022": (start + fup(s["a1"]) + pgd() + pge(s["c3"]) + pgd(), "a c3"),
		    "skl168": (start + tip(s["b"]) + cyc(9) + psb(1020, s["b1"]) + tnt("N") + pgd(), "a a1 b b1 b2 c c1"),
		    "apl12-psb": (start + OVF + fup(s["b"]) + psb(2000) + pge(s["c2"]) + pgd(), "c2 c3"),
		    "apl11": (start + OVF + pgd() + pge(s["c2"]) + pgd(), "c2 c3"),
		    "apl12": (start + OVF + fup(s["b"]) + pge(s["c2"]) + pgd(), "c2 c3"),
		    "skz84": (start + tip(s["c"]) + tsc(2000) + tma(0x1234, 0xFE56) + b"\x05" + pgd(), "a a1 c c1"),
		    "goldmont": (start + tip(s["trap"]) + fup(s["trapped"]) + tip(s["c2"]) + pgd(), "a a1 trap c2 c3"),
		    "skl014": (start + tip(s["c"]) + pgd(), "a a1 c c1"),
		    "filter": (start + tip(s["b"]) + tnt("T") + pgd(s["out"]) + STOP, "a a1 b b1 c c1"),
		}
		for name, (trace, labels) in cases.items():
		    r = Recording(filters="filter 0x1000/0x80@/program")
		    r.start(7, "program")
		    r.trace(trace)
		    r.save(name + ".data")
		    expect(s[label] for label in labels.split())
		    os.rename("expected", name + ".flow")
	END
	for file in *.data; do
		echo "$file"
		flow "$file" | same - "${file%.data}.flow"
		empty "$(errors "$file" | grep -v overflowed || :)"
	done
}

@test "16-bit code, a jump to itself, and PTWRITE without a FUP" {
	scenario <<-'END'
		s = assemble("program", ".code16; a: mov $1, %ax; a1: ljmp *(%bx); .code64; b: ptwrite %rax; b1: ptwrite %rax; b2: jmp *%rax; spin: jmp spin")
		open("trace", "wb").write(psb(1000) + mode(16) + pge(s["a"]) + mode(64) + tip(s["b"]) + ptw(5, False) + ptw(6, False) +
		                          tip(s["spin"]) + tnt("T") + tip(s["b2"]) + tip(s["spin"]) + pgd())
		expect(s[label] for label in "a a1 b b1 b2 b2".split())
	END
	flow --elf program trace | same - expected
	contains "$(cat stderr)" "2 gaps in the decoded trace: a loop that never ends"
	equal "$(pt-decode --itrace=w --elf program trace 2>/dev/null | rec-cat -F ip,payload 2>/dev/null | xargs)" "401005 5 40100a 6"
}

@test "chunks are joined across padding, overlapping snapshots and losses" {
	need_program pt-random
	pt-random 3 300000 dlit
	scenario <<-'END'
		data = open("trace", "rb").read()
		def save(name, spans, **options):
		    r = Recording(**options)
		    r.start(7, "program")
		    if name == "lost":
		        r.lose(20001, 2)
		    for start, end in spans:
		        r.trace(data[start:end], 0 if options else start)
		    r.save(name)
		cuts = [*range(0, len(data), 1003), len(data)]
		save("padded", zip(cuts, cuts[1:]))
		save("overlapping", [(max(0, end - 9001), end) for end in (*range(5003, len(data), 5003), len(data), len(data))], snapshots=True)
		save("short", [(0, 10000), (10100, 10110), (5000, len(data))], snapshots=True)
		save("apart", [(0, 10000), (20001, len(data))], snapshots=True)
		save("missing", [(0, 10000), (20001, len(data))])
		save("lost", [(0, len(data))])
	END
	for file in padded overlapping short; do
		flow $file | same - ran
		empty "$(cat stderr)"
	done
	for file in apart missing lost; do
		flow $file >$file.flow
		same <(head -10000 $file.flow) <(head -10000 ran)
		same <(tail -20000 $file.flow) <(tail -20000 ran)
		between "$(wc -l <$file.flow)" 100000 299999
	done
	empty "$(errors apart)"
	equal "$(errors missing)" "10000 trace bytes were lost"
	equal "$(errors lost)" "20001 trace bytes were lost"
}

@test "buffers are merged in time order, also when they must wait on disk; --time takes a part" {
	need_ptref
	data=(--symfs "$PTREF/threads/symfs" "$(ptref threads perf.data)")
	pt-decode --itrace=i50i "${data[@]}" | rec-cat -F time,cpu >merged
	sort -cs -k1,1 merged
	between "$(cut -d' ' -f2 merged | uniq | wc -l)" 1000 1e9
	pt-decode "${data[@]}" | rec-filter --time 1000.002,1000.003 | total_samples >expected
	between "$(cat expected)" 1e6 2e7
	equal "$(pt-decode --time 1000.002,1000.003 "${data[@]}" | total_samples)" "$(cat expected)"
	ln -s "$(ptref lua trace.pt)" trace
	scenario <<-END
		r = Recording()
		for cpu in 0, 1:
		    r.start(7 + cpu, "$PTREF/lua/symfs/opt/ptref/lua", cpu=cpu)
		    r.trace(open("trace", "rb").read(), cpu=cpu)
		r.save("perf.data")
	END
	pt-decode --itrace=i100000i perf.data | rec-cat -F time,pid >merged
	sort -cs -k1,1 merged
	equal "$(wc -l <merged)" $((2 * ($(jq .instructions "$PTREF/lua/truth.json") / 100000)))
}

@test "exec, code mapped over other code, and a thread that was never announced" {
	scenario <<-'END'
		s = assemble("one", "a: nop; a1: jmp b; .org 0x1000; b: nop; b1: syscall")
		t = assemble("two", "a: xchg %ax, %ax; a1: syscall")
		r = Recording()
		r.start(7, "one")
		r.mmap(7, s["b"], 0x1000, os.path.abspath("two"), 2000, 0x1000)
		r.start(7, "two", 3000)
		r.sideband(15, r.pack("ii", 0, 0), 7, 4000)
		r.records[-1] = r.records[-1].replace(r.pack("ii", 7, 7), r.pack("ii", 7, 9))
		r.trace(psb(1000) + mode() + b"".join(tsc(time) + pge(s["a"]) + pgd() for time in (1500, 2500, 3500, 4500)))
		r.save("perf.data")
	END
	equal "$(FIELDS=comm,tid,dso,ip flow perf.data | xargs)" "$(
		echo one 7 one 40{1000,1001,2000,2001} | awk '{ for (i = 4; i <= NF; i++) printf "%s %s %s %s ", $1, $2, $3, $i }'
	)one 7 one 401000 one 7 one 401001 one 7 two 402000 one 7 two 402002 two 7 two 401000 two 7 two 401002 :9 9 two 401000 :9 9 two 401002"
}

@test "missing code is named once, and a binary with another build-id is not walked" {
	scenario <<-'END'
		s = assemble("program", "a: call *%rax; a1: jmp a")
		assemble("library", "ret")
		for name in "missing", "library":
		    r = Recording()
		    r.start(7, "program")
		    r.mmap(7, 0x7000000, 0x1000, os.path.abspath(name), 1, 0x1000)
		    r.build_id(os.path.abspath("library"), b"x" * 20)
		    r.trace(psb(1000) + mode() + pge(s["a"]) + (tip(0x7000000) + tip(s["a1"])) * 3)
		    r.save(name + ".data")
	END
	equal "$(flow missing.data | xargs)" "401000 401002 401000 401002 401000"
	equal "$(grep -c "3 gaps.*$PWD/missing" stderr) $(wc -l <stderr)" "1 1"
	equal "$(flow library.data | xargs)" "401000 401002 401000 401002 401000"
	contains "$(cat stderr)" "build-id"
}

@test "kernel code comes from --vmlinux or --kcore, with text pokes and context switches" {
	scenario <<-'END'
		code = "_text: nop; site: .byte 0x66, 0x90; k1: nop; k2: jz k3; k3: sysretq"
		u = assemble("program", "a: syscall; a1: jmp a")
		assemble("vmlinux", code, 0xFFFFFFFF81000000)
		k = assemble("kcore", code, 0xFFFFFFFF85000000)
		r = Recording(kernel=True)
		r.mmap(-1, k["_text"], 0x1000, "[kernel.kallsyms]_text", pgoff=k["_text"])
		r.start(8, "program")
		r.start(7, "program", 2)
		r.poke(k["site"], b"\x66\x90", b"\xeb\x01", 2000)
		r.switch(7, 8, 3000)
		r.trace(psb(1000, status=pip(0x10000)) + mode() + pge(u["a"]) + tip(k["_text"]) + tnt("T") + tip(u["a1"]) + tsc(2500) +
		        tip(k["_text"]) + tnt("T") + pip(0x20000) + tip(u["a1"]) + fup(u["a"]) + pgd())
		r.save("perf.data")
		with open("expected", "w") as file:
		    for tid, labels in (7, "a _text site k1 k2 k3 a1 a _text site k2"), (8, "k3 a1"):
		        file.writelines(f"{tid} {'user' if n in u else 'kernel'} {u.get(n) or k[n]:x}\n" for n in labels.split())
	END
	for option in vmlinux kcore; do
		FIELDS=tid,cpumode,ip flow --$option $option perf.data | same - expected
	done
	flow perf.data >/dev/null
	contains "$(cat stderr)" "give it with --kcore"
	fails_with 1 "--kcore expected: not the ELF image" pt-decode --kcore expected perf.data
}

@test "a file that holds a wrapped ring is read from its oldest bytes to its newest" {
	need_program pt-random
	pt-random 4 300000 dlit
	scenario <<-'END'
		data = open("trace", "rb").read()
		def save(name, data, size):
		    head = len(data) % size
		    open(name, "wb").write(data[len(data) - head:] + data[-size:len(data) - head])
		for number, share in enumerate((0.3, 0.41, 0.6, 0.7)):
		    save(f"ring{number}", data, int(len(data) * share))
		save("running", data[:data.rindex(PSB) + 70], len(data) * 6 // 10)
	END
	for file in ring?; do
		flow --elf program "$file" >ours
		empty "$(cat stderr)"
		between "$(wc -l <ours)" 60000 250000
		tail -n "$(wc -l <ours)" ran | same - ours
	done
	flow --elf program running >ours
	contains "$(cat stderr)" "bytes of a wrapped ring were left out"
	between "$(wc -l <ours)" 100000 250000
	python3 -c 'assert open("ours").read() in open("ran").read()'
}

@test "instructions of FRED, APX and AVX10.2 have the lengths that binutils 2.46 gives them" {
	scenario <<-'END'
		code = {"clac": "0f01ca", "mov_r16": "d5588b448908", "imul_r17": "d5d8afc8", "push2": "62f46418fff5", "add_ndd": "62f4fc1881c078563412",
		        "ctest16": "62f40504f7c03412", "vminmaxps": "62f37d485205000000000f", "erets": "f20f01ca", "eretu": "f30f01ca",
		        "jmp_r16": "d510ffe0", "jmpabs": "d500a10000000000000000"}
		s = assemble("program", "; ".join(f"{name}: .byte {str(list(bytes.fromhex(text)))[1:-1]}" for name, text in code.items()) + "; hlt")
		open("trace", "wb").write(psb(1000) + mode() + pge(s["clac"]) + tip(s["eretu"]) + tip(s["jmp_r16"]) + tip(s["jmpabs"]) + pgd())
		expect(s[name] for name in code)
	END
	flow --elf program trace | same - expected
	empty "$(cat stderr)"
}
