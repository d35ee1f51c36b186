#!/usr/bin/env bats
# pt-decode --stacks and --calls.

load ../common

# Traces detours.cc, built with the given flags, into ./trace.pp.
trace_detours() {
	need_soft_pt
	need_program c++
	c++ -O2 -o detours "$TESTS/programs/detours.cc" "$@"
	pcap-record -e soft_pt//u -o trace.pp -- ./detours 2>/dev/null
}

# Each call of a function, as "flags: callers up to main": calls NAME
calls() {
	awk -v name="$1" '$1 == name { sub(/;__libc_start.*/, "", $NF); $1 = ""; print }' calls.txt | sort | uniq -c | xargs
}

check_detours() {
	pt-decode --calls trace.pp | symbolize | rec-cat -F sym,flags,stack | sed 's/main.cold;//' >calls.txt
	equal "$(calls landed)" "6 call main"
	equal "$(calls leaf)" "1 jmp tail_caller;main"
	equal "$(calls pointed_at)" "1 call main"
	equal "$(calls rand)" "3 call main"
	equal "$(grep -c '^descend call' calls.txt)" 8
	[[ $(calls in_handler) == "1 call handler;"*";main" ]]
	equal "$(grep -c '^handler int' calls.txt)" 1
	equal "$(grep -c truncated calls.txt || :)" 0
	pt-decode --stacks --counts trace.pp | symbolize | rec-cat -F sym,stack | grep '^landed' | sed 's/main.cold;//; s/;__libc_start.*//' | sort -u >stacks.txt
	equal "$(cat stacks.txt)" "landed main"
}

@test "stacks survive tail calls, lazy PLT stubs, longjmp, exceptions and signals" {
	trace_detours -Wl,-z,lazy
	check_detours
}

@test "stacks survive retpolines" {
	trace_detours -mindirect-branch=thunk -fno-plt -fcf-protection=none
	check_detours
}

@test "a binary without symbols is unwound by its .eh_frame_hdr" {
	trace_detours -no-pie
	landed=$(nm detours | sed -n 's/^0*\(.*\) T landed/\1/p')
	mkdir -p "root$PWD" && strip -o "root$PWD/detours" detours && ln -s /lib /lib64 /usr root
	equal "$(pt-decode --calls --symfs root trace.pp | rec-cat -F ip,stack | grep "^$landed " | tr -cd ';\n' | uniq -c | xargs)" \
		"2 ;;; 1 ;;;; 3 ;;;" # the catch is in main.cold
}

@test "every instruction is counted once with its stack, and calls agree with the branches" {
	need_ptref
	data=(--symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)")
	equal "$(pt-decode --stacks "${data[@]}" | total_samples)" "$(jq .instructions "$PTREF/sort/truth.json")"
	pt-decode --calls "${data[@]}" | rec-cat -F ip,flags,insn_cnt,duration >calls.txt
	equal "$(grep -c ' call ' calls.txt)" "$(pt-decode --itrace=c "${data[@]}" | rec-cat -F flags | grep -cx call)"
	swap=$(nm "$PTREF/sort/symfs/opt/ptref/sort" | sed -n 's/^0*\(.*\) [tT] swap$/\1/p')
	equal "$(awk -v ip="$swap" '$1 "" == ip { n += $3 } END { print n }' calls.txt)" \
		"$(jq '.symbols[] | select(.name == "swap").instructions' "$PTREF/sort/truth.json")"
}

@test "a gap hides the callers until a return finds them, and a trace may start deep" {
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "deep: ret; a: call b; a1: syscall; b: call c; b1: nop; ret; c: jz 1f; 1: ret")
		r = Recording()
		r.start(7, "program")
		r.trace(psb(1000, s["deep"]) + tip(s["a"]) + tsc(1100) + tnt("T") + OVF + fup(s["c"] + 2) + tip(s["b1"]) + tsc(1500) + tip(s["a1"]) + pgd())
		r.save("perf.data")
	END
	equal "$(pt-decode --stacks perf.data 2>/dev/null | rec-cat -F event,ip,stack 2>/dev/null | sed -n 's/^instructions //p' | xargs)" \
		"401000 - 401001 - 401008 401006 40100f 40100d;401006 401011 [truncated] 40100d 401006 40100e 401006 401006 -"
	equal "$(pt-decode --calls --itrace=e-o perf.data 2>/dev/null | rec-cat -F ip,flags,duration 2>/dev/null | xargs)" \
		"40100f tr end call 0.000000100 401008 call 0.000000500"
}
