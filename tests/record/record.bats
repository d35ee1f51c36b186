#!/usr/bin/env bats
# pcap-record on a command, and the pipeline behind it.
# Runs alone, since it watches the whole machine.

load ../common

samples_in() {
	jq -s --arg sym "$1" 'map(select(.sym == $sym).samples) | add // 0' report
}

@test "threads and children are sampled, named and counted" {
	need_sampling
	program spin
	pcap-record -e cpu-clock -F 1000 -g -- sh -c './spin 200' 2>stderr | pt-decode | symbolize >out
	histo --sort dso,sym --format ndjson out >report
	for function in in_main in_thread in_child; do
		between "$(samples_in $function)" 100 400
	done
	contains "$(tail -1 stderr)" "pcap-record: $(total_samples <out) samples"
	contains "$(rec-cat -F sym,stack out | sed -n '/^in_child/p')" "in_child main;"
	equal "$(rec-cat -F dso,build_id out | sed -n 's/^spin //p' | sort -u)" "$(readelf -n spin | sed -n 's/.*Build ID: //p')"
	rec-cat -F time out | sort -nc
}

@test "-c sets the period" {
	need_sampling
	program spin
	equal "$(pcap-record -e cpu-clock -c 2000000 -- ./spin 20 | rec-cat -F period | sort -u)" 2000000
}

@test "the default event is cycles, or cpu-clock with a note" {
	need_sampling
	program spin
	pcap-record -- ./spin 20 | histo -s dso >report
	grep -q "event 'cycles'" report || contains "$(cat report)" "so the event is cpu-clock"
}

@test "the workload's output stays out of the stream, and its leftovers do not hold the pipe" {
	need_sampling
	pcap-record -- sh -c 'echo hello; sleep 30 & echo $! >pid' 2>stderr 3>&- | timeout 10 histo >report
	kill "$(cat pid)"
	contains "$(cat stderr)" hello
	equal "$(pcap-record -o out -- echo hello 2>/dev/null)" hello
}

@test "the exit status is the workload's, and a failure is noted" {
	need_sampling
	run -7 pcap-record -o out -- sh -c 'exit 7'
	contains "$(histo out)" "sh exited with status 7"
	run -137 pcap-record -o out -- sh -c 'kill -9 $$'
	cp out before
	run -127 pcap-record -o out -- ./absent
	equal "$output" "pcap-record: cannot run ./absent: No such file or directory"
	same out before
}

@test "it works without root" {
	need_sampling
	place=$(mktemp -d)
	program spin
	cp spin "$BUILD/bin/pcap-record" "$place"
	chmod 755 "$place"
	as_user=()
	((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	"${as_user[@]}" "$place/pcap-record" -g -- "$place/spin" 50 | symbolize | histo --format ndjson >report
	rm -r "$place"
	between "$(samples_in in_main)" 50 1000
}

@test "Ctrl-C ends the capture cleanly, and the pipeline prints its result" {
	need_sampling
	program spin
	python3 - <<-'END'
		import os, signal, subprocess, time
		pipeline = subprocess.Popen(["bash", "-c", "trap : INT; pcap-record -- ./spin 20000 | symbolize | histo >report"],
		                            start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
		time.sleep(1.5)
		os.killpg(pipeline.pid, signal.SIGINT)
		assert pipeline.wait(20) == 0
	END
	contains "$(cat report)" in_main
}

@test "a full disk is reported, and stops the workload" {
	need_sampling
	fails_with 1 "No space left" timeout 10 pcap-record -o /dev/full -- sleep 30
}

# Waits until a recording in ./out has begun.
await_recording() {
	for _ in {1..600}; do
		[[ ! -s out ]] || return 0
		sleep 0.05
	done
	return 1
}

WRITES=(-e syscalls:sys_enter_write --filter 'fd == 1 && count == 1')
WRITER=(dd if=/dev/zero of=/dev/null bs=1 status=none)

@test "1,000 writes give 1,000 breakpoint samples" {
	need_sampling
	program probed -no-pie
	address=$(nm probed | sed -n 's/^0*\(.*\) B watched/\1/p')
	pcap-record -d -e "mem:0x$address/8:w:u" -- ./probed 1000 alone | symbolize >out
	equal "$(rec-cat -F sym,addr out | uniq -c | xargs)" "1000 work $address"
}

@test "tracepoints take globs and filters, and keep their fields" {
	need_root
	pcap-record -o out -e 'syscalls:sys_enter_writ[e]' --filter 'count == 7' -e syscalls:sys_exit_write -- \
		sh -c 'printf 1234567; printf 123; printf 7654321' >/dev/null
	equal "$(rec-cat --ndjson out | jq -r 'select(.perfpipe == null) | .["trace.count"] // .["trace.ret"]' | xargs)" "7 7 3 7 7"
	fails_with 1 "rejects the filter" pcap-record -e syscalls:sys_enter_write --filter 'absent == 1' true
	fails_with 2 "did you mean sched:sched_switch?" pcap-record -e sched:sched_swich true
	contains "$(pcap-record --list sched:sched_switch)" prev_pid
}

@test "a reader that stalls for 3 s loses nothing" {
	need_root
	pcap-record -m 1M "${WRITES[@]}" -- bash -c "for i in {1..80}; do ${WRITER[*]} count=500; sleep 0.01; done" 2>stderr |
		{ sleep 3 && cat >out; }
	equal "$(total_samples <out)" 40000
	equal "$(wc -l <stderr)" 1
}

@test "what the kernel drops is counted" {
	need_root
	pcap-record -o out -m 1 "${WRITES[@]}" -- sh -c "kill -STOP \$PPID; ${WRITER[*]} count=5000; kill -CONT \$PPID" 2>/dev/null
	lost=$(rec-cat --ndjson out | jq -s 'map(select(.kind == "lost-samples").count) | add')
	between $((lost + $(total_samples <out))) 5000 5030
	between "$lost" 4000 5030
}

@test "10,000 short processes are all attributed" {
	need_root
	program spawn
	pcap-record -e syscalls:sys_enter_getppid -- ./spawn 10000 | rec-cat -F comm,dso | sort >got
	seq -f 'child%g libc.so.6' 0 9999 | sort | same - got
}

@test "samples are written as they come, so kill -9 leaves them readable" {
	need_root
	mkfifo hold
	pcap-record -o out "${WRITES[@]}" -- sh -c "${WRITER[*]} count=50; read x <hold" 3>&- &
	for _ in {1..200}; do
		[[ $(total_samples <out 2>/dev/null) != 50 ]] || break
		sleep 0.05
	done
	kill -9 $!
	equal "$(total_samples <out 2>/dev/null) $(stat -c %a out)" "50 600"
}

@test "-p picks up a process's mappings, follows what it starts, and ends with it" {
	need_root
	program probed
	mkfifo go
	bash -c 'read -r <go; echo; ./probed 10; true' >/dev/null 3>&- &
	pcap-record -o out -p $! "${WRITES[@]}" -e probe:./probed:parse_line 3>&- &
	await_recording
	echo >go
	wait $!
	equal "$(rec-cat -F comm,dso out | uniq -c | xargs)" "1 bash libc.so.6 30 probed probed"
	fails_with 1 "there is no process 2147483646" pcap-record -p 2147483646
}

@test "-t records one thread of a process" {
	need_sampling
	program spin
	setsid ./spin 20000 3>&- &
	pcap-record -t $! --duration 0.5 | rec-cat -F tid | sort -u >got
	kill -- -$!
	equal "$(cat got)" $!
}

@test "recording the whole system's data mappings does not feed on its own" {
	need_root
	echo text >mapped
	pcap-record -a -d --switch-events -e cpu-clock -F 10 -o out -- python3 -c "import mmap, time
file = open('mapped')
mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
time.sleep(0.7)"
	equal "$(rec-cat --ndjson out | grep '"change":"map"' | grep -c "$PWD/mapped")" 1
}

@test "-a, -C and -G choose among all tasks" {
	need_root
	program spawn
	calls() { pcap-record -e syscalls:sys_enter_getppid --filter 'comm ~ "child*"' "$@" | rec-cat -F pid | wc -l; }
	between "$(calls -a -- ./spawn 20)" 20 1000000
	equal "$(pcap-record -C 0 -e syscalls:sys_enter_getppid -- sh -c 'taskset 1 ./spawn 5; ./spawn 20' | rec-cat -F cpu | sort -u)" 0
	hierarchy=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
	group=$(mktemp -d "$hierarchy/perfpipe.XXXXXX") || missing "cannot make a cgroup"
	got=$(calls -G "${group##*/}" -- sh -c "./spawn 7; echo \$\$ >$group/cgroup.procs; ./spawn 5") || true
	rmdir "$group"
	equal "$got" 5
}

@test "--delay skips the start, and --duration ends the command" {
	need_root
	equal "$(pcap-record -D 20s "${WRITES[@]}" -- "${WRITER[@]}" count=5 | total_samples)" 0
	between "$(timeout 20 pcap-record -D 100 --duration 1 "${WRITES[@]}" -- sh -c "while sleep 0.05; do ${WRITER[*]} count=1; done" | total_samples)" 1 25
}

@test "a group is read with its leader's samples, and stacks, registers and switches are kept" {
	need_sampling
	program spin
	pcap-record -o out -e '{cpu-clock,page-faults}:Su' --call-graph dwarf,512 --switch-events -- sh -c 'sleep 0.01; exec ./spin 20'
	rec-cat --ndjson out >lines
	equal "$(jq -r 'select(.perfpipe == null).event' lines | sort -u | xargs)" "cpu-clock page-faults"
	equal "$(jq -s 'map(.user_stack | length) | max' lines)" 1024
	contains "$(jq -r .change lines | sort -u)" switch-out
}

@test "a refusal names the least privilege, and buffers shrink to the limit" {
	need_root
	(($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || missing "kernel.perf_event_paranoid is not 2"
	place=$(mktemp -d)
	cp "$BUILD/bin/pcap-record" "$place"
	chmod 755 "$place"
	as_user=(prlimit --memlock=0 setpriv --reuid 65533 --regid 65533 --clear-groups "$place/pcap-record")
	fails_with 1 "set it to 0, or run with CAP_PERFMON" "${as_user[@]}" -a true
	fails_with 1 "set it to 1" "${as_user[@]}" -e cpu-clock:k true
	fails_with 1 "another user's" "${as_user[@]}" -p $$ true
	"${as_user[@]}" -m 64M true >out 2>stderr
	rm -r "$place"
	contains "$(cat stderr)" "buffers were shrunk"
}

@test "a clock's period is one that the kernel keeps" {
	need_sampling
	pcap-record -o out -e cpu-clock -c 1000 -- seq 100000 >/dev/null 2>stderr
	contains "$(cat stderr)" "so it has 10000"
	equal "$(rec-cat -F period out | sort -u | xargs)" 10000
}

@test "a running program's path may hold a newline" {
	need_sampling
	cp "$(command -v yes)" $'a\nb'
	timeout 20 $'./a\nb' >/dev/null 3>&- &
	until child=$(pgrep -P $!) && [[ $(readlink "/proc/$child/exe") == *b ]]; do sleep 0.01; done
	pcap-record -o out -p "$child" --call-graph dwarf --duration 0.01
	kill $!
	contains "$(rec-cat --ndjson out)" '/a\u000ab"'
}

@test "the function tracer's event and a breakpoint in the kernel are asked for as the kernel wants" {
	need_root
	fails_with 1 "drop the modifier u" pcap-record -e mem:0xffffffff81000000:w:u true
	pcap-record --dry-run -e ftrace:function >attr || skip "this kernel has no function tracer"
	grep exclude_callchain_user attr
}
