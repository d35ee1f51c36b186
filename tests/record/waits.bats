#!/usr/bin/env bats
# Every moment of every thread, and system calls, by each route.

load ../common

ROUTES=(--bpf --no-bpf)

setup_file() {
	cd "$BATS_FILE_TMPDIR" && program stalls -O0
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	set -o pipefail
	exec </dev/null
	need_bpf
	cp "$BATS_FILE_TMPDIR/stalls" .
}

teardown() {
	[[ -z ${started:-} ]] || { kill -9 "$started" && wait "$started"; } || true
	[[ -z ${cgroup:-} ]] || rmdir "$cgroup"
}

# eventually COMMAND...
eventually() {
	for _ in $(seq 300); do if "$@"; then return; else sleep 0.1; fi; done
	false
}

# The commonest values of some fields, by time, among the blocked under a function: under FUNCTION FIELDS FILE
under() {
	rec-filter --stack-contains "$1" 'state == "blocked"' "$3" | histo --sort "$2" -F "$2" --format tsv |
		sed -n '2{s/+0x[0-9a-f]*//g; p}' | xargs
}

is_deadlocked() {
	[[ $(cat "/proc/$started"/task/*/comm | sort | xargs) == "credit debit stalls worker" &&
		$(cut -d' ' -f3 "/proc/$started"/task/*/stat | xargs) == "S S S S" ]] && sleep 0.1
}

@test "each wait has its kind, its kernel frames, and its waker's stack" {
	for route in "${ROUTES[@]}"; do
		pcap-record -e offcpu-time "$route" -- ./stalls kinds | rec-spans | symbolize >named
		equal "$(under await_pipe wait_kind,waker_comm,waker_caller named)" "pipe stalls end_pipe"
		equal "$(under await_socket wait_kind,waker_caller named)" "network end_socket"
		equal "$(under await_lock wait_kind,waker_caller named)" "lock end_lock"
		equal "$(under await_page wait_kind,waker_caller named)" "page-fault end_page"
		equal "$(under await_sleep wait_kind,waker_comm,waker_tid named)" "sleep [interrupt] 0"
		equal "$(rec-filter --stack-contains wait4 'state == "blocked"' named | rec-cat -F wait_kind)" child
		[[ $(stat -f -c %T .) == tmpfs ]] || equal "$(under await_disk wait_kind named)" disk
		contains "$(under await_pipe kernel_stack named)" "pipe_read;"
		contains "$(under await_lock waker_stack named)" ";end_lock;kinds;main;"
		rec-spans --stack kernel named | rec-export --format folded | grep -E ';await_pipe;.*pipe_read;.*schedule [0-9]+$'
		rec-spans --stack waker named | rec-export --format folded | grep -E ';main;kinds;end_lock;.*try_to_wake_up [0-9]+$'
	done
	rec-cat --ndjson named >named.json
	equal "$(under await_lock wait_kind,waker_caller named.json)" "lock end_lock"
}

@test "a deadlock that we attach to shows where each thread is stuck, for the whole time" {
	./stalls deadlock 3>&- &
	started=$!
	eventually is_deadlocked
	for route in "${ROUTES[@]}"; do
		pcap-record --off-cpu "$route" -p $started --duration 0.5 | symbolize >named
		equal "$(under credit comm,wait_kind,open,caller named)" "credit lock both take_both"
		equal "$(under debit comm,wait_kind,open,caller named)" "debit lock both take_both"
		equal "$(under await_work comm,open named)" "worker both"
		between "$(histo --wall --strict --sort event --format ndjson named | jq .period)" 2000000000 4000000000
		equal "$(histo --wall --sort tid --format ndjson named | jq .period | uniq -c | awk '{ print $1 }')" 4
		equal "$(rec-spans --no-idle named | rec-cat -F comm | sort | xargs)" "credit debit"
	done
	equal "$(pcap-record --syscalls -p $started --duration 1us | rec-cat -F syscall,open | uniq -c | xargs)" "4 futex both"
}

@test "a wait for a read-write lock is not idle, though it looks like one for a condition" {
	pcap-record -q -e offcpu-time -- ./stalls reader | rec-spans --no-idle | symbolize >named
	equal "$(under await_writer wait_kind,waker_caller named)" "lock reader"
	empty "$(rec-filter --stack-contains pthread_cond_wait 'state == "blocked"' named | rec-cat -F comm)"
}

@test "a page fault within poll is not idle" {
	pcap-record -e offcpu-time -- ./stalls fault | symbolize >named
	equal "$(rec-filter --stack-contains poll_page 'duration > 40ms && state == "blocked"' named | rec-cat -F wait_kind,idle)" "page-fault -"
}

@test "a kernel lock's stack begins in its slow path, however many frames the tracer has" {
	pcap-record -q --lock --bpf -o alone -- ./stalls contend
	pcap-record -q --lock --bpf -o /dev/null -- pcap-record -q --lock --bpf -o beside -- ./stalls contend
	for file in alone beside; do
		symbolize $file | rec-filter 'lock_type == "rwsem:W"' | rec-cat -F sym
	done >functions
	[[ -s functions ]] || skip "no lock was contended"
	empty "$(grep -v rwsem_down_write functions)"
}

@test "a hang counts, and is marked, however the recording ends" {
	hangs() {
		symbolize out >named
		equal "$(under credit wait_kind,open,caller named)" "lock end take_both"
		equal "$(under debit wait_kind,open,caller named)" "lock end take_both"
	}
	has_hung() { started=$(pgrep -P "$recorder" stalls) && is_deadlocked; }
	for route in "${ROUTES[@]}"; do
		for victim in recorder group; do
			setsid pcap-record --off-cpu "$route" -o out -- ./stalls deadlock 3>&- &
			recorder=$!
			eventually has_hung
			[[ $victim == group ]] && kill -- -$recorder || kill $recorder
			wait $recorder || true
			started=
			hangs
		done
	done
	pcap-record --off-cpu --duration 1 -o out -- ./stalls deadlock
	hangs
}

@test "the times add up to each thread's life" {
	# life: from the first thread's exec to its exit, by the kernel's own records
	life() { rec-cat --ndjson out | grep '"history"' | jq -s '(map(select(.change == "exec"))[0]) as $first | map(select(.change == "exit" and .tid == $first.tid))[0].time - $first.time'; }
	first_thread() { histo --wall --sort tid,cmdline --format ndjson out | jq -s 'min_by(.tid).period'; }
	for route in "${ROUTES[@]}"; do
		# No sample is ever taken, so all running time is the remainder.
		pcap-record --off-cpu -e cpu-clock -c 100000000000 "$route" -o out -- ./stalls ping 500
		equal "$(first_thread)" "$(life)"
		equal "$(rec-filter 'state == "running"' out | rec-cat -F sym | sort -u)" "[unsampled]"
		pcap-record --off-cpu "$route" -o out -- ./stalls kinds
		between "$(first_thread)" "$(life)" $(($(life) * 102 / 100))
		rec-cat --ndjson out | jq -s -e 'reduce .[] as $row ({ ok: true, mark: 0 }; if $row.perfpipe == "watermark" then .mark = $row.time
			elif $row.event then .ok = (.ok and $row.time >= .mark) else . end) | .ok and .mark > 0'
	done
}

@test "a quota is told from a run queue, and agrees with cpu.stat" {
	root=$(awk '$3 == "cgroup" && $4 ~ /(^|,)cpu(,|$)/ { print $2 }' /proc/mounts)
	mkdir "${root:=/sys/fs/cgroup}/perfpipe-test-$$" && cgroup=$root/perfpipe-test-$$ || missing "cannot make a cgroup"
	quota=cpu.max members=cgroup.procs
	[[ -e $cgroup/$quota ]] || quota=cpu.cfs_quota_us
	echo 5000 >"$cgroup/$quota" || missing "the cgroup has no cpu controller"
	throttled() { awk '/^throttled_time/ { print $2 } /^throttled_usec/ { print $2 "000" }' "$cgroup/cpu.stat"; }
	for route in "${ROUTES[@]}"; do
		before=$(throttled)
		pcap-record -e offcpu-time "$route" --duration 1 -o out -- sh -c "echo \$\$ >$cgroup/$members; exec ./stalls spin"
		gained=$(($(throttled) - before))
		between "$(histo --sort wait_kind --format ndjson out | jq 'select(.wait_kind == "cgroup-throttling").period')" $((gained * 6 / 10)) $((gained * 11 / 10))
	done
	pcap-record -e offcpu-time --duration 0.5 -o out -- taskset 1 sh -c './stalls spin & trap "kill $!" TERM; timeout 1 ./stalls spin & wait'
	equal "$(rec-filter 'comm == "stalls"' out | histo --sort wait_kind -F wait_kind --top 1 --format tsv | sed 1d)" run-queue
}

@test "a recording is small, loses no switch, and knows of no bystander" {
	cp /bin/sleep bystander
	./bystander 60 3>&- &
	started=$!
	for route in "" --no-bpf; do
		pcap-record --off-cpu $route -o out -- ./stalls ping 5000 >switches
		read -r blocked preempted <switches
		between "$(wc -c <out)" 1 $((64 * (blocked + preempted)))
		between "$(histo --strict --sort state --format ndjson out | jq 'select(.state == "blocked").samples')" $((blocked * 9 / 10)) $((blocked + 5))
		equal "$(rec-cat --ndjson out | grep -c 'bystander\|user_stack')" 0
	done
}

@test "a waker from outside gives its name, and nothing else of its own" {
	mkfifo fifo
	cp /bin/dd outsider
	for route in "${ROUTES[@]}"; do
		rm -f pid
		pcap-record -e offcpu-time "$route" -o out -- sh -c 'echo $$ >pid; exec cat fifo' 3>&- &
		recorder=$!
		opens_fifo() { [[ -s pid && $(cat "/proc/$(<pid)/wchan") == @(fifo_open|wait_for_partner) ]]; }
		eventually opens_fifo
		./outsider if=/dev/null of=fifo status=none
		wait $recorder
		equal "$(symbolize out | rec-filter 'wait_kind == "pipe"' | rec-cat -F waker_comm | sort -u)" outsider
		equal "$(rec-cat --ndjson out | grep -c '/outsider\|of=fifo')" 0
	done
}

@test "waits have their wakers inside a PID namespace" {
	unshare -pf --mount-proc pcap-record -e offcpu-time -o out -- ./stalls kinds
	symbolize out >named
	equal "$(under await_lock wait_kind,waker_pid,waker_caller named)" "lock $(under await_lock pid named) end_lock"
}

@test "a time namespace changes no wait" {
	unshare --time --fork true || skip "there are no time namespaces"
	for offset in -5 500; do
		unshare --time --fork --monotonic $offset pcap-record -q --off-cpu -o out -- sleep 0.1
		between "$(rec-filter 'wait_kind == "sleep"' out | rec-cat --ndjson | jq -s 'map(.duration // 0) | add / 1e6')" 90 2000
	done
}

@test "a command that never waited gives no advice" {
	pcap-record -q --off-cpu -e cpu-clock -o out -- true
	rec-filter 'state == "running"' out | rec-spans | symbolize | histo --wall --sort wait_kind,waker_comm >table 2>stderr
	pcap-record -q --lock -o out -- true
	rec-spans out 2>>stderr | histo >/dev/null
	empty "$(grep -h 'rec-spans\|record ' table stderr)"
}

@test "system calls agree with strace -c" {
	need_program strace
	job=(sh -c "tar -c -f /dev/null -C '$TESTS' programs; exec ls absent")
	strace -f -c -U name,calls,errors -o counted "${job[@]}" >/dev/null 2>&1 || true
	awk 'NR > 2 && /^[a-z]/ && $1 != "total" { print $1, $2, $3 + 0 }' counted | sort >theirs
	for route in "" --no-bpf; do
		pcap-record -q --syscalls $route -o out -- "${job[@]}" >/dev/null 2>&1 || true
		rec-spans out | rec-cat -F syscall,errno |
			awk '{ calls[$1]++; errors[$1] += $2 != "-" } END { for (name in calls) print name, calls[name], errors[name] }' | sort >ours
		# The shell's handler for SIGCHLD returns whatever the call that it interrupted would have.
		same <(grep -v '^rt_sigreturn\|^wait4' ours) <(grep -v '^rt_sigreturn\|^wait4' theirs)
	done
}

@test "a system call has its file or socket, and is listed as strace lists it" {
	mkdir folder
	pcap-record -q --syscalls -o out -- sh -c 'echo hello >folder/file; cat absent 2>/dev/null; exec ./stalls sockets' >ports
	read -r server client <ports
	symbolize out | rec-spans --listing | sed -E 's/^[0-9]+ +//; s/0x[0-9a-f]{6,}/PTR/g; s/ <[0-9.]+>//; s/\+0x[0-9a-f]+$//' >listing
	grep -F "sh write(1<$(pwd -P)/folder/file>, PTR, 6) = 6" listing
	grep -F 'cat openat(-100, "absent", 0, 0) = -1 ENOENT' listing
	grep -F 'sh execve("./stalls", PTR, PTR) = 0' listing
	grep -E "connect\([0-9]+<tcp:127.0.0.1:$client->127.0.0.1:$server>, PTR, 16\) = 0 in sockets" listing
	grep -E "accept\(.*\) = [0-9]+<tcp:127.0.0.1:$server->127.0.0.1:$client>" listing
	contains "$(histo out | grep ENOENT)" openat
}

@test "a 32-bit system call has its own arguments, and no 64-bit call's name" {
	[[ $(uname -m) == x86_64 ]] || skip "the programs are for x86"
	# 20 is getpid, and would be writev; 29 is pause, and would be shmget.
	assemble() { cc "-m$1" -nostdlib -static -xassembler - -o old <<<".globl _start; _start: mov \$$2, %eax; mov \$11, %ebx; mov \$22, %ecx; int \$0x80; mov \$1, %eax; mov \$0, %ebx; int \$0x80"; }
	for bits in 64 32; do
		assemble $bits 20
		./old || skip "this kernel has no 32-bit calls"
		for route in "" --no-bpf; do
			contains "$(pcap-record -q --syscalls $route -- ./old | rec-spans --listing)" " syscall32_20(11, 22, 0, "
		done
	done
	assemble 32 29
	./old 3>&- &
	started=$!
	eventually grep -q '^29 ' "/proc/$started/syscall"
	equal "$(pcap-record -q --syscalls -p $started --duration 0.01 | rec-cat -F syscall)" syscall32_29
}

@test "a system call that seccomp refuses is counted" {
	for route in "" --no-bpf; do
		pcap-record -q --syscalls $route -- ./stalls refused | rec-cat -F syscall,errno >calls
		equal "$(grep -E '^(getppid|clone)' calls | sort | uniq -c | xargs)" "1 clone - 6 getppid EPERM"
	done
}

@test "callers that share a place and a stack pointer are told apart" {
	for route in "" --no-bpf; do
		pcap-record -q --syscalls $route -- ./stalls twins | symbolize | rec-filter 'syscall == "getppid"' | rec-cat -F stack >stacks
		equal "$(cut -d';' -f1-3 stacks | sort | uniq -c | xargs)" "20000 deep;castor;twins 10000 deep;pollux;twins"
	done
}

@test "a library that takes another's place has its own name" {
	echo 'int usleep(unsigned); void nap(void) { for (int i = 0; i < 20; i++) usleep(10000); }' >nap.c
	for name in one two; do cc -shared -fPIC -Wl,-soname,$name -o $name.so nap.c; done
	for route in "" --no-bpf; do
		pcap-record -q --syscalls $route -o out -- ./stalls plugins >addresses
		equal "$(uniq addresses | wc -l)" 1
		equal "$(rec-cat --ndjson out | jq -r 'select(.syscall == "clock_nanosleep") | .stack[].dso' | grep '^...\.so' | uniq -c | xargs)" "20 one.so 20 two.so"
	done
}

@test "an event of the whole machine does not bring others' command lines" {
	(while sleep 0.0123; do :; done) 3>&- &
	started=$!
	pcap-record -q --kwork -e page-faults -c 1 -o out -- sh -c './stalls ping 3000; exec sleep 0.3' >/dev/null
	equal "$(rec-cat --ndjson out | jq -r '.cmdline // empty' | grep -v '^sh -c' | sort -u | xargs)" "./stalls ping 3000 sleep 0.3"
}

@test "a reader that cannot take the further stacks is told so before they come" {
	pcap-record -q --off-cpu -o out -- sleep 0.01
	symbolize out | rec-cat --binary | rec-spans >passed
	rec-cat --ndjson out | rec-cat --binary >converted
	for file in out passed converted; do
		python3 - $file <<-'END'
			import struct, sys
			data, at, seen = open(sys.argv[1], "rb").read(), 8, []
			while at < len(data):
			    size, kind, flags = struct.unpack_from("<IHH", data, at)
			    if kind == 8 or kind == 3 and b"kernel_stack" in data[at:at + 16 + size]:
			        seen.append((kind, flags))
			    at += 16 + (size + 7) // 8 * 8
			assert seen[0] == (8, 1) and set(seen[1:]) == {(3, 0)}, seen
		END
	done
}

@test "-p says that it leaves out existing children, and --children takes them" {
	sh -c 'sleep 60 & echo $! >child; trap "kill $!" TERM; wait' 3>&- &
	parent=$!
	eventually test -s child
	pcap-record -e offcpu-time -p $parent --duration 0.1 -o out 2>stderr
	pcap-record -e offcpu-time -p $parent --children --duration 0.1 -o all
	kill $parent
	contains "$(cat stderr)" "such as $(cat child), is left out"
	equal "$(rec-cat -F pid out | sort -u)" $parent
	equal "$(rec-filter 'comm == "sleep"' all | rec-cat -F pid,ppid,cmdline | sort -u)" "$(cat child) $parent sleep 60"
}

@test "processes of one name are told apart by their command lines" {
	# shellcheck disable=SC2016
	pcap-record -e page-faults -c 1 -o out -- sh -c 'echo $$; for i in 1 2 3; do sleep 0.2$i & done; wait' >parent
	rec-filter 'comm == "sleep"' out | histo --sort ppid,cmdline -F ppid,cmdline --format tsv | sed 1d | sort | xargs >lines
	equal "$(cat lines)" "$(<parent) sleep 0.21 $(<parent) sleep 0.22 $(<parent) sleep 0.23"
	equal "$(rec-cat --text out | grep -c cmdline)" 0
	# They are no reason to wait for the end before a mistyped field is refused.
	fails_with 2 "did you mean 'cmdline'" histo --sort cmdlin out
}
