#!/usr/bin/env bats
# soft_pt. The expected flow is QEMU's own log of the same run; libipt checks the packets.
# shellcheck disable=SC2016

load ../common

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the test programs are for x86-64"
	need_soft_pt
	cd "$BATS_FILE_TMPDIR" || return
	program soft_flow -static -w 2>/dev/null
	mv soft_flow static
	program soft_flow -fPIE -pie -ldl
	export STATIC=$PWD/static DYNAMIC=$PWD/soft_flow
}

digest() { python3 -m qemu_log; }
trace() { pcap-record -e soft_pt//u "$@"; }
count() { pt-decode --counts "$@" | total_samples; }
notes() { rec-cat --ndjson "$1" | jq -r 'select(.perfpipe == "note") | "\(.level) \(.kind) \(.message)"'; }
trace_hex() { rec-cat --ndjson "$1" | jq -j 'select(.perfpipe == "trace") | .bytes'; }

# by KEY FILE prints "VALUE COUNT" lines.
by() {
	pt-decode --counts "$2" | histo --sort "$1" --format ndjson | jq -r ".$1 + \" \" + (.samples | tostring)" | sort
}

# Records to ./out, and compares three accounts of the run: flow_is_exact STATUS THREADS COMMAND...
flow_is_exact() {
	local status=0
	ulimit -c 0
	python3 -m qemu_log "${EVENT:-soft_pt//u}" out "${@:3}" >logged || status=$?
	equal "status $status, $(wc -l <logged) threads" "status $1, $2 threads"
	pt-decode out >decoded
	equal "$(rec-cat -F pid,tid,ip decoded | digest)" "$(cat logged)"
	equal "$(libipt-threads <out | digest)" "$(cat logged)"
	empty "$(notes decoded | grep '^loss' | grep -v workload-failed)"
}

# A fault's place is in the log only if each instruction is a block. Whole blocks must then agree.
faults_are_exact() {
	QEMU_SINGLESTEP=1 flow_is_exact "$1" 1 "${@:2}"
	rec-cat -F ip decoded >stepped
	python3 -m qemu_log soft_pt//u out "${@:2}" >/dev/null || equal $? "$1"
	pt-decode out | rec-cat -F ip | same - stepped
	equal "$(libipt-threads <out | wc -l)" "$(count out)"
}

@test "deep calls and longjmp, with a PSB every 2 KB" {
	EVENT=soft_pt/psb_period=0/u flow_is_exact 0 1 "$STATIC" calls
}

@test "noretcomp gives the same flow" {
	EVENT=soft_pt/noretcomp/u flow_is_exact 0 1 "$STATIC" calls
}

@test "a PIE loads and unloads two libraries at one address" {
	echo 'int entry(int n) { int s = 0; while (n--) s += n * n; return s; }' | cc -shared -fPIC -xc - -o first.so
	echo 'int entry(int n) { return n ? n + entry(n - 1) : 0; }' | cc -shared -fPIC -xc - -o second.so
	flow_is_exact 0 1 "$DYNAMIC" libraries
	equal "$(by dso out | grep -c '^first.so\|^second.so')" 2
}

@test "threads have their own traces and names" {
	flow_is_exact 0 4 "$STATIC" threads
	contains "$(by comm out)" worker
}

@test "fork and exec" {
	flow_is_exact 0 3 "$STATIC" forks exec forks
}

@test "a shell's pipeline" {
	flow_is_exact 0 4 sh -c "$STATIC | $STATIC forks"
	equal "$(by comm out | cut -d' ' -f1 | xargs)" "sh static"
}

@test "signals that arrive anywhere" {
	flow_is_exact 0 1 "$STATIC" signals
}

@test "faults in the middle and at the end of blocks, and in loops that make no packets" {
	faults_are_exact 0 "$STATIC" faults
}

@test "faults are exact too where QEMU offers only its plugin interface" {
	PERFPIPE_QEMU_PLAIN=1 faults_are_exact 0 "$STATIC" faults
}

@test "a crash in the middle of a block" {
	faults_are_exact 139 "$STATIC" crash
	contains "$(notes out)" "was killed by signal 11"
}

@test "SIGKILL, after closing every descriptor, loses nothing" {
	run -137 trace -o out -- "$STATIC" killed
	equal "$(pt-decode out | symbolize | rec-cat -F sym | tail -1 | grep -c kill)" 1
}

@test "an exec from a thread that is not the leader" {
	cc -pthread -xc - -o late <<<'#include <pthread.h>
		#include <unistd.h>
		void *run(void *argv) { execv(*(char **)argv, argv); return argv; }
		int main(int argc, char **argv) { pthread_create(&(pthread_t){ 0 }, 0, run, argv + 1); return pause(); }'
	trace -o out -- ./late "$STATIC" calls
	empty "$(notes out | grep '^loss')"
	contains "$(by comm out)" static
}

@test "a signal that races with exec is not lost" {
	trace -o out -- "$STATIC" races
}

@test "a stopped child does not hold up its parent" {
	timeout -s KILL 100 pcap-record -e soft_pt -o out -- "$STATIC" stops
}

@test "a slow reader holds the program up, and loses nothing" {
	local rounds
	fibonacci() { pt-decode --counts | symbolize | histo --sort sym --format ndjson | jq 'select(.sym == "fibonacci").samples'; }
	mapfile -t rounds < <(yes calls | head -400)
	equal "$(trace -- "$STATIC" "${rounds[@]}" | { sleep 0.5 && fibonacci; })" $((400 * $(trace -- "$STATIC" calls | fibonacci)))
}

@test "a program that ignores SIGTERM survives the recorder, and runs on untraced" {
	mkfifo over
	run -137 trace -o out -- sh -c 'exec >over 2>&1; trap "" TERM; kill -KILL $PPID; i=0; while [ $i -lt 999 ]; do i=$((i + 1)); done; /bin/echo $i' 3>&- &
	equal "$(timeout 100 cat over)" 999
	wait $!
}

@test "C++ exceptions" {
	c++ -static-pie -o throw "$TESTS/programs/soft_throw.cc"
	# QEMU's log cannot disassemble the unwinder's RDSSP, so it must give each address itself.
	QEMU_SINGLESTEP=1 flow_is_exact 11 1 ./throw
}

@test "generated and patched code travels in the stream" {
	flow_is_exact 0 1 "$STATIC" generated
	equal "$(by dso out | awk '/JIT/ { print $NF }')" 21
	echo 'void tick(void) { __asm__("nop"); }' | cc -x c -O1 -fcf-protection=none -shared -nostdlib -s -o vdso.so \
		-Wl,-soname,linux-vdso.so.1,-e,tick,-z,noseparate-code,-z,norelro -
	trace -o out -- "$STATIC" overwrites vdso
	rm vdso.so
	contains "$(by dso out)" "[vdso] 2"
	equal "$(pt-decode out | symbolize | rec-filter --sym tick | total_samples)" 2
	equal "$(by dso out | awk '/JIT/ { print $NF }')" 4
}

@test "a generated function is one mapping, and one row even when it is patched" {
	rows() { pt-decode out | symbolize | histo --sort sym --format ndjson | jq 'select(.sym == "generated").samples'; }
	program soft_jit -static
	trace -o out -- ./soft_jit >maps
	equal "$(rows)" 550002
	equal "$(rec-cat --ndjson out | grep -c '"change":"map".*JIT')" 1
	trace -o out -- ./soft_jit patch >>maps
	equal "$(rows)" 1100004
	xargs rm <maps
}

@test "a call takes a nanosecond for each of its instructions" {
	pcap-record -e soft_pt//u -- "$STATIC" calls | pt-decode --calls | symbolize | rec-filter --sym fibonacci |
		rec-cat --ndjson >rows
	equal "$(jq -c 'select(.insn_cnt) | [.duration == .insn_cnt, .duration > 0]' rows | sort -u)" "[true,true]"
}

@test "perf reads the same times from the timing packets" {
	need_perf
	trace -o out -- "$STATIC" calls
	rec-export --format perf -o perf.data out
	perf script -i perf.data --itrace=cre --ns -F time | tr -d ' :' | uniq >expected
	(($(wc -l <expected) > 40))
	pt-decode --itrace=cre out | rec-cat -F time | tr -d ' ' | uniq | same - expected
}

@test "arguments, environment, stdin and status pass through" {
	local command=(sh -c 'printf "[%s]" "$0" "$@"; cat; exec env' zero '' 'a b' '-x,y')
	local variables=(env -i "PATH=$PATH" B=1 'A=x,y z' C=)
	equal "$(echo in | "${variables[@]}" pcap-record -e soft_pt -o out -- "${command[@]}")" \
		"$(echo in | "${variables[@]}" "${command[@]}")"
	equal "$(by comm out | cut -d' ' -f1 | xargs)" "cat env sh"
	run -42 trace -o out -- sh -c 'exit 42'
}

@test "LD_PRELOAD reaches the program, and not the emulator" {
	echo 'int write(); __attribute__((constructor)) void f(void) { write(1, "x", 1); }' | cc -w -shared -fPIC -xc - -o p.so
	equal "$(trace -o out -- env LD_PRELOAD=./p.so "$DYNAMIC")" x
}

@test "scripts run as the kernel and execvp would run them" {
	printf '#! /bin/echo  one two \n' >inner
	printf '#!./inner\n' >outer
	echo 'echo bare' >bare
	chmod +x inner outer bare
	equal "$(trace -o out -- ./outer three)" "$(./outer three)"
	equal "$(by comm out | cut -d' ' -f1)" outer
	equal "$(trace -o out -- ./bare)" bare
	equal "$(trace -o out -- sh -c './outer; ./bare; ./absent; echo $?' 2>/dev/null)" $'one two ./inner ./outer\nbare\n127'
	equal "$(notes out | grep -c '^loss')" 0
}

@test "a run gives the same counts every time, and time counts instructions" {
	trace -o first -- "$DYNAMIC" calls 2>stderr
	trace -o second -- "$DYNAMIC" calls
	equal "$(by dso first)" "$(by dso second)"
	contains "$(cat stderr)" " $(count first) instructions"
	equal "$(rec-cat --ndjson first | jq -s 'map(select(.change).time) | last - first')" "$(count first)"
	contains "$(pt-decode first | histo --sort dso)" "Haswell emulated by QEMU"
	contains "$(pt-decode first | histo --sort dso)" "time is derived from the instruction count"
}

@test "psb_period spaces the PSBs, and noretcomp makes a TIP of each return" {
	local period size
	for period in 0 2; do
		pcap-record -e "soft_pt/noretcomp=1,psb_period=$period/" -o out -- "$STATIC" calls calls calls
		size=$(($(trace_hex out | wc -c) / 2))
		between $((size / $(trace_hex out | grep -o '\(0282\)\{8\}' | wc -l))) $((1800 << period)) $((2100 << period))
	done
	trace -o out -- "$STATIC" calls calls calls
	((size > $(trace_hex out | wc -c)))
}

@test "what cannot be traced runs natively, with a note" {
	cc -m32 -nostdlib -static -xassembler - -o old <<<'.globl _start; _start: mov $1, %eax; mov $5, %ebx; int $0x80'
	fails_with 126 "not an x86-64 program" trace -o out -- ./old
	trace -o out -- sh -c './old; true'
	contains "$(notes out)" "loss untraced runs of ./old are not in the trace"
}

@test "a process that outlives the recording goes on, with a note" {
	mkfifo go over
	trace -o out -- sh -c '{ read -r _ <go; /bin/echo alive >over; } &' 3>&-
	echo >go
	equal "$(timeout 60 cat over)" alive
	contains "$(notes out)" "still running when the recording ended"
}

@test "a signal ends the stream cleanly, and so does a closed pipe" {
	run -143 trace -o out -- sh -c 'kill $PPID; while :; do :; done'
	(($(count out) > 0))
	{ timeout 60 pcap-record -e soft_pt -- sh -c 'while :; do :; done' && echo $? >status; } | head -c 100 >/dev/null
	equal "$(cat status)" 0
}

fake_qemu() {
	printf '#!/bin/sh\ncase $1 in -version) echo "qemu-x86_64 version %s" ;; -h) printf "\\n%s" ;; *) exit 1 ;; esac\n' "$1" "$2" >qemu
	chmod +x qemu
}

@test "a missing or unsuitable QEMU gets one clear line" {
	export PERFPIPE_QEMU=./qemu
	fails_with 1 "install the package qemu-user" trace -o out -- true
	fake_qemu 6.2.0 -plugin
	fails_with 1 "QEMU 7.2 to 10" trace -o out -- true
	fake_qemu 11.0.0 -plugin
	fails_with 1 "is 11.0" trace -o out -- true
	fake_qemu 10.0.2 -trace
	fails_with 1 "built without plugins" trace -o out -- true
	[[ ! -e out ]]
	fake_qemu 10.0.2 -plugin
	run -1 trace -o out -- true
	contains "$output" "could not start true"
}

@test "bad terms and commands get one clear line" {
	fails_with 2 "no term 'cyc'" pcap-record -e soft_pt/cyc/u -o out -- true
	fails_with 2 "0 to 15" pcap-record -e soft_pt/psb_period=16/u -o out -- true
	fails_with 2 "user code alone" pcap-record -e soft_pt//k -o out -- true
	fails_with 2 "second '/'" pcap-record -e soft_pt/noretcomp -o out -- true
	fails_with 127 "cannot run absent" trace -o out -- absent
	fails_with 126 "Permission denied" trace -o out -- "$TESTS/common.bash"
	[[ -e /sys/bus/event_source/devices/intel_pt ]] || fails_with 1 soft_pt pcap-record -e intel_pt// -o out -- true
}

@test "the plugin is found beside the program, wherever that is installed" {
	mkdir -p 'a, b/bin'
	cp "$BUILD/bin/pcap-record" 'a, b/bin'
	fails_with 1 "cannot read its QEMU plugin" 'a, b/bin/pcap-record' -e soft_pt -o out -- true
	cp -r "$BUILD/lib" 'a, b'
	'a, b/bin/pcap-record' -e soft_pt -o out -- "$STATIC"
	(($(count out) > 0))
}
