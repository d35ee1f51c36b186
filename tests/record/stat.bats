#!/usr/bin/env bats
# pcap-stat.

load ../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" && program stalls
}

# count EVENT FILE
count() {
	jq --arg event "$1" 'select(.event == $event).count' "$2"
}

@test "counts agree with perf stat" {
	need_root
	need_perf
	cp "$BATS_FILE_TMPDIR/stalls" .
	events=page-faults,syscalls:sys_enter_madvise,syscalls:sys_enter_prctl
	perf stat -x, -e $events -o theirs -- ./stalls touch 3
	pcap-stat -e "{$events}" --format ndjson -o ours -- ./stalls touch 3
	same <(jq -r 'select(.event | startswith("sys")) | "\(.count),,\(.event)"' ours) <(grep syscalls: theirs | cut -d, -f1-3)
	faults=$(grep page-faults theirs | cut -d, -f1)
	between "$(count page-faults ours)" $((faults - 20)) $((faults + 20))
}

@test "by default it gives what there is, with times and peak memory" {
	need_sampling
	cp "$BATS_FILE_TMPDIR/stalls" .
	pcap-stat --format ndjson -o out -- ./stalls touch 10
	between "$(count peak-memory out)" $((10000 * $(getconf PAGESIZE))) $((12000 * $(getconf PAGESIZE)))
	between "$(jq 'select(.event | startswith("page-faults")).count' out)" 10000 10500
	equal "$(jq -r 'select(.event | startswith("task-clock")) | .unit + " " + .ratio_unit' out)" "ns CPUs busy"
	pcap-stat -- echo hello >stdout 2>stderr
	equal "$(cat stdout)" hello
	grep -E '^ +[0-9.]+ +ms +duration_time$' stderr
}

@test "repeated runs give the mean and the spread" {
	need_sampling
	cp "$BATS_FILE_TMPDIR/stalls" .
	echo 1 >turn
	# shellcheck disable=SC2016
	pcap-stat -r 3 -e page-faults --format ndjson -o out -- sh -c 'read -r n <turn; echo $((n + 1)) >turn; exec ./stalls touch $n'
	equal "$(jq .runs out)" 3
	between "$(jq '.count - .min' out)" 980 1020
	between "$(jq .stddev out)" 980 1020
	between "$(jq '.spread * .count / 100' out)" 565 590
}

@test "CPUs and intervals each add up to the whole" {
	need_sampling
	cp "$BATS_FILE_TMPDIR/stalls" .
	pcap-stat -A -e page-faults --format csv -o cpus -- ./stalls touch 3
	equal "$(head -1 cpus)" cpu,event,count,unit,counted,ratio,ratio_unit
	between "$(awk -F, '{ sum += $3 } END { print sum }' cpus)" 3000 3200
	pcap-stat -I 50 -e page-faults --format ndjson -o intervals -- sh -c 'sleep 0.3; exec ./stalls touch 3'
	between "$(jq -s 'map(.count) | add' intervals)" 3000 3400
	between "$(jq -s 'map(.time) | unique | length' intervals)" 2 1000
}

@test "each thread has its own count, and one that has not reported is not taken for the first" {
	need_sampling
	cp "$BATS_FILE_TMPDIR/stalls" .
	pcap-stat --per-thread -e page-faults --duration 0.5 --format ndjson -o hung -- ./stalls deadlock
	equal "$(jq -r '.comm // .kind' hung | xargs)" "[rest] unreported-threads"
	pcap-stat --per-thread -e page-faults --format ndjson -o threads -- ./stalls touch 3
	between "$(jq -s 'map(select(.event).count) | add' threads)" 3000 3200
	! grep -q unreported-threads threads || skip "this kernel does not report the counts of threads that end"
	equal "$(jq -r '"\(.comm) \(.count / 100 | round >= 10)"' threads | sort | xargs)" "stalls false toucher true toucher true toucher true"
}

@test "-p counts from then on, and -a every CPU" {
	need_root
	cp "$BATS_FILE_TMPDIR/stalls" .
	mkfifo go
	sh -c 'read -r _ <go; exec ./stalls touch 2' 3>&- &
	pcap-stat -p $! -e page-faults --format ndjson -o out -- sh -c "echo >go; while grep -qs 'State:.[^Z]' /proc/$!/status; do sleep 0.05; done"
	between "$(count page-faults out)" 2000 2200
	pcap-stat -a -A -e cpu-clock --duration 0.2 --format ndjson -o out
	equal "$(jq -s 'map(select(.count >= 190000000)) | length' out)" "$(getconf _NPROCESSORS_ONLN)"
}

@test "histo-diff gates on its streams" {
	need_sampling
	cp "$BATS_FILE_TMPDIR/stalls" .
	pcap-stat -r 3 -e page-faults --format stream -o old%d.pp -- ./stalls touch 2
	pcap-stat -r 3 -e page-faults --format stream -o new%d.pp -- ./stalls touch 3
	run -3 histo-diff --base old?.pp --new new?.pp
	run -0 histo-diff --base new?.pp --new old?.pp
	run -3 histo-diff --base old1.pp --new new1.pp
	pcap-stat -r 3 -e page-faults --format ndjson -o old%d.json -- ./stalls touch 2
	pcap-stat -r 3 -e page-faults --format ndjson -o new%d.json -- ./stalls touch 3
	run -3 histo-diff --base old?.json --new new?.json
	run -0 histo-diff --base old?.json --new old?.json
	# Runs that agree to the last digit are not taken for a single coarse sample.
	run -0 histo-diff --base old1.json old1.json --new old1.json old1.json
	pcap-stat -e task-clock --format stream -o time.pp -- true
	run -0 histo-diff --base time.pp time.pp --new time.pp time.pp
	# One run says nothing of a count that depends on the machine.
	pcap-stat -e peak-memory --format stream -o small.pp -- true
	pcap-stat -e peak-memory --format stream -o large.pp -- ./stalls touch 2
	run -4 histo-diff --base small.pp --new large.pp
	pcap-stat -e page-faults --format stream -- false >failed.pp || true
	run -4 histo-diff --base old?.pp --new failed.pp
}

@test "soft_pt counts instructions exactly" {
	need_soft_pt
	# One, then three for each of 1000 turns, and then three.
	# shellcheck disable=SC2016
	printf '%s\n' '.globl _start' '_start: mov $1000, %ecx' '1: nop; dec %ecx; jnz 1b' 'mov $60, %eax; mov $7, %edi; syscall' |
		cc -nostdlib -static -x assembler -o loop -
	run -7 pcap-stat -e soft_pt --format ndjson -o out -- ./loop
	equal "$(count instructions out)" 3004
}

@test "the status is the command's, and mistakes are named" {
	need_sampling
	run -7 pcap-stat -r 5 -o out -- sh -c 'echo >>runs; exit 7'
	equal "$(wc -l <runs)" 1
	contains "$output" "sh exited with status 7"
	fails_with 127 "cannot run ./absent" pcap-stat -- ./absent
	fails_with 2 "page-faults" pcap-stat -e page-fault -- true
	fails_with 1 "there is no process" pcap-stat -p 4194304
	fails_with 2 "no other event" pcap-stat -e page-faults,soft_pt -- true
	fails_with 2 "-I or -r" pcap-stat -I 100 -r 2 -- true
	fails_with 1 "cannot count" pcap-stat -e software/config=999/ -- true
	run -1 pcap-stat -e page-faults -o /dev/full -- true
	pcap-stat -e page-faults,software/config=999/ --format ndjson -o out -- true
	equal "$(jq -r '.kind // empty' out | grep -v kernel)" not-supported
}
