#!/usr/bin/env bats
# Intel PT as whole systems write it: context switches, kernels, guests and PEBS.

load ../common

scenario() {
	python3 -c "from pttrace import *
$(cat)"
}

ours() {
	pt-decode --itrace="$1" "${@:3}" 2>stderr | rec-cat -F "$2" 2>/dev/null | xargs -L1
}

theirs() {
	perf script --ns --itrace="$1" -F "$2" "${@:3}" | sed -E 's/=>//; s/: / /g' | xargs -L1
}

# Threads 7 and 8 take turns. The clock is late for the first switch, and early for the second.
switching_kernel() {
	scenario <<-'END'
		u = assemble("program", "a: syscall; a1: jmp a")
		r, k = kernel("""jz k1; k1: call __perf_event_task_sched_out; sysretq
		                 .type __perf_event_task_sched_out, @function; __perf_event_task_sched_out: jz s1; s1: jmp __switch_to
		                 .type __switch_to, @function; __switch_to: jz w1; w1: jmp *%rax; w2: ret""")
		r.start(7, "program")
		r.thread(7, 8, 2)
		r.switch_threads(7, 7, 8, 2000, 2500)
		r.switch_threads(7, 8, 7, 3000, 3500)
		def turn(time):
		    return tip(k["_text"]) + tsc(time) + tnt("TT") + tnt("T") + tip(k["w2"]) + tnt("T") + tip(u["a1"])
		r.trace(psb(1000) + mode() + pge(u["a"]) + turn(1500) + turn(3100) + tsc(4000) + fup(u["a"]) + pgd())
		r.save("perf.data")
	END
}

@test "threads of one process change at __switch_to, as in perf" {
	need_perf
	switching_kernel
	ours b tid,ip,addr --vmlinux vmlinux perf.data >ours.txt
	theirs b tid,ip,addr --vmlinux vmlinux | same - ours.txt
	equal "$(grep -A1 " $(nm vmlinux | awk '/__switch_to/ { print $1 }')$" ours.txt | cut -d' ' -f1 | xargs)" "7 8 -- 8 7"
}

@test "the kernel's copy in a perf.data directory is used unasked, unless it is from another boot" {
	switching_kernel
	mkdir -p directory/kcore_dir
	cp perf.data directory/data
	cp vmlinux directory/kcore_dir/kcore
	nm -n vmlinux >directory/kcore_dir/kallsyms
	same <(ours b tid,ip,addr directory) <(ours b tid,ip,addr --vmlinux vmlinux perf.data)
	sed -i 's/^ffffffff81/ffffffff83/' directory/kcore_dir/kallsyms
	contains "$(ours e reason directory)" "not from the boot that was recorded"
}

@test "kernel code without a mapping is read from --kcore, also for bare bytes" {
	scenario <<-'END'
		r, k = kernel("jmp far; back: sysretq; .org 0x2000; far: nop; jmp back; __switch_to:")
		trace = psb(1000) + mode() + pge(k["_text"]) + pgd()
		open("trace", "wb").write(trace)
		r.start(7, "vmlinux")
		r.trace(trace)
		r.save("perf.data")
	END
	flow="ffffffff81000000 ffffffff81002000 ffffffff81002001 ffffffff81000005"
	equal "$(pt-decode --kcore vmlinux perf.data | rec-cat -F ip | xargs)" "$flow"
	for option in --kcore --vmlinux; do
		equal "$(pt-decode $option vmlinux trace | rec-cat -F ip | xargs)" "$flow"
	done
}

@test "a thread's trace may begin before its switch is logged" {
	scenario <<-'END'
		s = assemble("one", "a: nop; syscall")
		assemble("two", "xchg %ax, %ax; syscall")
		r = Recording(TSC)
		r.start(8, "two")
		r.start(7, "one", 2)
		r.own_switch(7, 2000, out=True)
		r.own_switch(8, 5100)
		r.trace(psb(1000) + mode() + pge(s["a"]) + pgd() + tsc(5000) + pge(s["a"]) + pgd())
		r.save("perf.data")
	END
	equal "$(ours i1i tid,ip perf.data | xargs)" "7 401000 7 401001 8 401000 8 401002"
}

# The guest's kernel lies where the host's does, and its clock is far behind.
virtual_machine() {
	scenario <<-'END'
		r, k = kernel("nop; enter: vmresume; exit: nop; done: hlt; __switch_to:")
		g = assemble("guest", ".type entry, @function; entry: xchg %ax, %ax; g1: jmp *%rax; g2: nop; g3: hlt; .size entry, . - entry", k["_text"])
		r.start(7, "vmlinux", 5 * 10**9)
		r.trace(psb(6 * 10**9, status=pip(0x10000)) + mode() + pge(k["_text"]) + vmcs(0x5000) + pip(0x30000, True) + tip(g["entry"]) +
		        psb(1000, g["g1"], pip(0x30000, True)) + tsc(2000) + tip(g["g2"]) + fup(g["g3"]) + pip(0x10000) + tip(k["exit"]) + fup(k["done"]) + pgd())
		r.save("perf.data")
	END
}

@test "a guest's addresses are never looked up in the host, and its clock is not the host's" {
	virtual_machine
	ours i1ipe event,time,cpumode,ip --vmlinux vmlinux perf.data | grep -v ^cbr >ours.txt
	equal "$(cut -d' ' -f2 ours.txt | sort -u)" 6.000000000
	equal "$(awk '$1 == "instructions" { print $3, substr($4, 16) }' ours.txt | xargs)" "kernel 0 kernel 1 kernel 4"
	equal "$(awk '$1 != "instructions" && $4 != 0 { print $3 }' ours.txt | sort -u)" guest-kernel
	contains "$(cat stderr)" "give its kernel with --guestvmlinux"
	equal "$(ours iq cpumode perf.data | uniq | xargs)" "kernel guest-kernel kernel"
}

@test "--guestvmlinux gives a guest's kernel its code and its names" {
	virtual_machine
	pt-decode --vmlinux vmlinux --guestvmlinux guest perf.data >flow 2>stderr
	empty "$(cat stderr)"
	equal "$(rec-cat -F cpumode,ip flow | sed 's/ffffffff8100000//' | xargs)" \
		"kernel 0 kernel 1 guest-kernel 0 guest-kernel 2 guest-kernel 4 kernel 4"
	equal "$(symbolize --vmlinux vmlinux flow | rec-cat -F dso,sym | grep guest | uniq -c | xargs)" "3 [guest.kernel.kallsyms] entry"
	equal "$(ours b flags --vmlinux vmlinux --guestvmlinux guest perf.data | xargs)" "tr strt vmentry jmp bcyh tr end async"
	fails_with 1 "--guestvmlinux perf.data: " pt-decode --guestvmlinux perf.data perf.data
}

@test "--guest-code finds a guest's code in its hypervisor, as perf does" {
	need_perf
	scenario <<-'END'
		u = assemble("program", "a: nop; a1: nop; a2: hlt")
		r, k = kernel("vmresume; exit: nop; done: hlt; __switch_to:")
		r.start(7, "program")
		r.trace(psb(1000, status=pip(0x10000)) + mode() + pge(k["_text"]) + pip(0x30000, True) + tip(u["a"]) + fup(u["a2"]) +
		        pip(0x10000) + tip(k["exit"]) + fup(k["done"]) + pgd())
		r.save("perf.data")
	END
	equal "$(ours i1i ip --guest-code --vmlinux vmlinux perf.data)" "$(theirs i1i ip --guest-code --vmlinux vmlinux)"
	equal "$(ours i1i cpumode --guest-code --vmlinux vmlinux perf.data | xargs)" "kernel guest-user guest-user kernel"
	equal "$(ours i1i cpumode --vmlinux vmlinux perf.data | xargs)" "kernel kernel"
}

@test "PEBS records have perf's events, times, periods, registers, weights and branches" {
	need_perf
	scenario <<-'END'
		s = assemble("program", "a: nop; a1: nop; a2: nop; a3: syscall")
		fields = ADDR | WEIGHT | BRANCH_STACK
		r = Recording(extra=fields | REGS_INTR)
		loads, stores = r.pebs_event(0x81D0, 1000, fields, 0xFF03FF | 15 << 32), r.pebs_event(0x82D0, 3000, fields, 0x81)
		r.start(7, "program")
		for event, counter, time in (loads, 0, 100), (stores, 2, 100), (stores, 0, 3000):
		    r.counter(event, counter, 7, time)
		def record(label, counters, time):
		    return (block(4, {0: s[label], 1: counters, 2: time}) + block(1, {n: time + n for n in range(18)}) + block(16, {n: 70 + n for n in range(32)}) +
		            block(5, {0: 0xBEEF0 + time, 1: 1, 2: time // 10}) + block(8, {0: s["a"], 1: s["a1"], 2: 1 << 63 | 5, 3: s["a2"], 4: s["a3"], 5: 1 << 62 | 9}) +
		            bep(True) + fup(s[label]))
		r.trace(psb(1000) + mode() + pge(s["a"]) + record("a1", 1, 1100) + record("a2", 5, 1200) + tsc(4000) + record("a3", 1, 4100) + pgd())
		r.save("perf.data")
	END
	theirs o time,period,event,addr,weight,ip >perf.txt
	equal "$(wc -l <perf.txt)" 4
	ours o time,period,event,addr,weight,ip perf.data | same - perf.txt
	pt-decode --itrace=o --ndjson perf.data | jq -c 'select(.intr_regs)' >records
	equal "$(jq -r '.intr_regs[]' records)" "$(theirs o iregs | grep -oE '0x\w+')"
	contains "$(theirs o brstack | sed -n '1s,//-,/,g; 1p')" "0x401000/0x401001/M/-/-/5/ 0x401002/0x401003/P/X/-/9/"
	equal "$(jq -r '[.branch_from, .branch_to, .branch_info] | transpose[][] | .ip? // .' records | head -6 | xargs)" \
		"0x401000 0x401001 0x51 0x401002 0x401003 0x96"
}

@test "PEBS records tell where the data came from, and why a transaction aborted" {
	scenario <<-'END'
		s = assemble("program", "a: syscall")
		for name, model, info in ("gracemont", 190, 0x23), ("crestmont", 175, 0x28), ("other", 122, 3):
		    r = Recording()
		    r.features[9] = r.pack("I", 24) + r.text(f"GenuineIntel,6,{model},0")
		    r.pebs_event(0x5D0, 1, DATA_SRC | TRANSACTION)
		    r.start(7, "program")
		    r.trace(psb(1000) + block(4, {0: s["a"]}) + block(1, {2: 0x7F000001}) + block(5, {1: info, 3: 6 << 32 | 44}) + bep())
		    r.save(name)
	END
	equal "$(ours o mem,tlb,weight gracemont)" "L2 hit L2 miss 44"
	equal "$(ours o mem,snoop,locked crestmont)" "L3 hit HitM Yes"
	equal "$(ours o mem other)" N/A
	equal "$(pt-decode --itrace=o --ndjson other | jq -r '.transaction // empty')" 0x7f00000006
}

@test "cycles spent while tracing was off are no instruction's" {
	need_perf
	scenario <<-'END'
		s = assemble("program", "a: nop; syscall; b: nop; jmp *%rax")
		r = Recording(TSC | MTC | CYC)
		r.start(7, "program")
		r.trace(psb(1000) + mode() + pge(s["a"]) + cyc(4) + pgd() + cyc(31) + mtc(1) + cyc(30) + pge(s["b"]) + cyc(8) + tip(s["a"]) + cyc(2) + pgd())
		r.save("perf.data")
	END
	equal "$(ours b insn_cnt,cyc_cnt perf.data | grep -v - | tr ' ' / | xargs)" "$(theirs b ip,ipc | grep -oE '[0-9]+/[0-9]+' | xargs)"
	equal "$(ours y1i period perf.data | xargs)" "4 8 2"
}

@test "address filters, of several files or that stop the trace, end it where perf does" {
	need_perf
	scenario <<-'END'
		s = assemble("program", "a: call out; a1: jz a2; a2: call *%rax; a3: nop; a4: ret; a5: jmp out; .org 0x100; out: nop; ret")
		here = os.path.abspath("program")
		exits = (pge(s["a"]) + pgd(s["out"]) + pge(s["a1"]) + tnt("N") + pgd(s["out"]) + pge(s["a3"]) + pgd(s["out"]) + pge(s["a5"]) + pgd() +
		         pge(s["a3"]) + fup(s["a4"]) + pgd(s["out"]) + pge(s["a"]) + pgd())
		for name, filters, end in (("one", f"filter 0x1000/0x80@{here}", b""), ("two", f"filter 0x1100/0x80@/bin/true,filter 0x1000/0x80@{here}", b""),
		                           ("stop", f"stop 0x1100/0x80@{here}", STOP)):
		    r = Recording(filters=filters)
		    r.start(7, "program")
		    r.trace(psb(1000) + mode() + exits + end)
		    r.save(name)
	END
	for file in one two stop; do
		theirs b flags,ip,addr -i $file >perf.txt
		equal "$(wc -l <perf.txt)" 12
		ours b flags,ip,addr $file | same - perf.txt
	done
}

@test "a CPU's trace without time cannot tell threads apart, and says so" {
	scenario <<-'END'
		s = assemble("program", "a: syscall")
		for count in 1, 2:
		    r = Recording(0)
		    for pid in range(7, 7 + count):
		        r.start(pid, "program")
		    r.trace(PSB + PSBEND + mode() + pge(s["a"]) + pgd())
		    r.save(str(count))
	END
	equal "$(ours i1i tid,ip 1) $(cat stderr)" "7 401000 "
	ours i1i tid 2
	contains "$(cat stderr)" "record with --per-thread"
}

@test "a CPU's threads cannot be told apart without switches, and a note says so" {
	scenario <<-'END'
		s = assemble("program", "a: nop; syscall")
		for name, switches in ("with", True), ("without", False):
		    r = Recording(switches=switches)
		    r.start(7, "program")
		    r.start(8, "program", time=2)
		    r.trace(psb(100) + mode() + pge(s["a"]) + pgd())
		    r.save(name)
	END
	pt-decode with | histo --strict --sort tid >/dev/null
	run -3 bash -c 'pt-decode without | histo --strict --sort tid'
	[[ $output == *"the recording has no context switches"* ]]
}

@test "the FUP of a TRIG packet, with or without a count, is no interrupt" {
	scenario <<-'END'
		s = assemble("program", "a: nop; b: jmp *%rax; c: nop; d: jmp *%rax; e: syscall")
		r = Recording()
		r.start(7, "program")
		r.trace(psb(100, s["a"]) + b"\xd9\x80\x01" + fup(s["b"]) + tip(s["c"]) + b"\xd9\xc0\x01\x02\x00" + fup(s["d"]) + tip(s["e"]) + pgd())
		r.save("perf.data")
		expect(s[name] for name in "abcde")
	END
	pt-decode perf.data 2>stderr | rec-cat -F ip | same - expected
	empty "$(cat stderr)"
}
