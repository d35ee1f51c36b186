#!/usr/bin/env bats
# rec-spans, and the recording of waits by both routes.
# Runs alone, since it watches the whole machine.

load ../common

# Sums the nanoseconds of the rows on stdin (histo's NDJSON) that a jq condition selects.
nanoseconds() {
	jq -s "map(select($1).period) | add // 0"
}

# within PERCENT VALUE EXPECTED
within() {
	between "$2" $(($3 * (100 - $1) / 100)) $(($3 * (100 + $1) / 100))
}

need_tracepoints() {
	need_root
	need_perf
	perf list tracepoint 2>/dev/null | grep -c "$1" >/dev/null || missing "the kernel has no tracepoint $1"
}

event() {
	printf '{"event":"%s","time":%s,"tid":%s%s}\n' "$1" "$2" "$3" "${4:+,$4}"
}

@test "any two events pair by a key, nest, and are never invented" {
	{
		event end 5 1
		event in 10 1 '"depth":1'
		event in 20 2 '"depth":7'
		event in 30 1 '"depth":2'
		event other 35 1
		event end 40 1 '"result":9'
		event end 70 1 '"result":8'
	} | rec-spans --begin in --end end --name call --ndjson >out 2>stderr
	equal "$(jq -c 'select(.event) | [.event, .time, .duration, .depth, .result]' out | xargs)" \
		"[other,35,null,null,null] [call,30,10,2,9] [call,10,60,1,8]"
	contains "$(cat stderr)" "1 span began and was not seen to end"
	contains "$(cat stderr)" "1 span ended and was not seen to begin"
}

@test "a key may go by two names, and must exist" {
	{ event send 1 1 '"id":5' && event reply 9 2 '"answers":5'; } >in
	equal "$(rec-spans --begin send --end reply --key id=answers in | rec-cat -F duration)" 0.000000008
	fails_with 1 "event reply has no field 'id'" rec-spans --begin send --end reply --key id in
}

@test "open spans are bounded, and those dropped are counted" {
	seq 140000 | sed 's/.*/{"event":"in","time":&,"tid":&}/' | rec-spans --begin in --end end --ndjson >out
	equal "$(jq -s 'map(select(.kind == "dropped-spans" or .kind == "unmatched-begins").count) | [length, add]' -c out)" "[2,140000]"
}

@test "an interrupt within a softirq leaves both whole" {
	{
		event irq:softirq_raise 5 0 '"cpu":1,"trace.vec":3'
		event irq:softirq_entry 10 0 '"cpu":1,"trace.vec":3'
		event irq:irq_handler_entry 20 0 '"cpu":1,"trace.irq":3,"trace.name":"eth0"'
		event irq:irq_handler_exit 24 0 '"cpu":1,"trace.irq":3'
		echo '{"perfpipe":"reset"}'
		event irq:softirq_exit 40 0 '"cpu":1,"trace.vec":3'
	} | rec-spans | rec-cat -F event,kwork_name,period >out
	equal "$(xargs <out)" "kwork-latency (s)NET_RX:3 5 kwork-runtime eth0:3 4 kwork-runtime (s)NET_RX:3 30"
}

@test "a wait that the recording cuts off counts, and is marked" {
	{
		event sched:sched_switch 10 1 '"trace.prev_pid":1,"trace.prev_state":1,"trace.next_pid":2'
		event sched:sched_switch 20 2 '"trace.prev_pid":2,"trace.prev_state":1,"trace.next_pid":3'
		event sched:sched_waking 30 3 '"trace.pid":1'
		event sched:sched_switch 35 3 '"trace.prev_pid":3,"trace.prev_state":16,"trace.next_pid":1'
		event sched:sched_waking 100 1 '"trace.pid":9'
	} | rec-spans | rec-cat -F tid,state,period,open >out
	equal "$(xargs <out)" "1 blocked 20 - 1 runnable 5 - 2 blocked 80 end"
}

# Where a recording lacks a record, perf pairs its partner with a stale one, and we do not. So a
# comparison gets up to three recordings.
on_a_whole_recording() {
	"$1" || "$1" || "$1"
}

compare_locks() {
	perf lock record -q -N -o lock.data -- perf bench sched messaging -g 4 -l 100 >/dev/null
	# Later perfs skip four frames unless told; 6.1 has no such option.
	perf lock contention --stack-skip 3 -i lock.data 2>theirs || perf lock contention -i lock.data 2>theirs
	rec-spans lock.data | symbolize | histo --sort perf_caller,lock_type --format ndjson >ours
	python3 - <<-'END'
		import collections, json, re
		scale = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
		def table(rows):
		    sums = collections.defaultdict(lambda: [0, 0, 0])
		    for caller, count, total, most in rows:
		        row = sums[caller]
		        row[:] = row[0] + count, row[1] + total, max(row[2], most)
		    return sums
		line = re.compile(r" *(\d+) +([\d.]+) (\w+) +([\d.]+) (\w+) .* (\S+)$")
		theirs = table((m[6], int(m[1]), float(m[2]) * scale[m[3]], float(m[4]) * scale[m[5]]) for m in map(line.match, open("theirs")) if m)
		ours = table((r["perf_caller"], r["samples"], r["total"], r["max"]) for r in map(json.loads, open("ours")))
		theirs.pop("Unknown", None), ours.pop("[unknown]", None)
		assert theirs and theirs.keys() == ours.keys(), (theirs, ours)
		for caller, (count, total, most) in theirs.items():
		    # perf also counts a wait that the recording cut off.
		    assert 0 <= count - ours[caller][0] <= 2, (caller, count, ours[caller])
		    assert abs(total - ours[caller][1]) <= total / 100 and abs(most - ours[caller][2]) <= most / 100, (caller, total, ours[caller])
	END
}

@test "lock tables equal perf's" {
	need_tracepoints contention_begin
	(($(nproc) > 1)) || missing "locks are contended only with several CPUs"
	on_a_whole_recording compare_locks
}

compare_kernel_work() {
	perf kwork -k irq,softirq record -q -N -o work.data -- sh -c 'dd if=/dev/zero of=file bs=4k count=50 oflag=dsync status=none; sleep 0.3'
	rec-spans work.data | histo --sort kwork_name,cpu --format ndjson >ours
	perf kwork -k irq,softirq report -i work.data >runtime.txt
	perf kwork -k softirq latency -i work.data >latency.txt
	perf script -i work.data -F cpu,event,trace >events.txt 2>/dev/null
	python3 - <<-'END'
		import json, re
		# Latency is comparable where every start has a raising of its own.
		raised, unraised = set(), set()
		for cpu, event, vector, name in re.findall(r"\[(\d+)\].*softirq_(raise|entry): vec=(\d+) \[action=(\w+)", open("events.txt").read()):
		    key = f"(s){name}:{vector}", int(cpu)
		    if event == "entry" and key not in raised:
		        unraised.add(key)
		    (raised.add if event == "raise" else raised.discard)(key)
		ours = {(r["event"], r["kwork_name"], r["cpu"]): r for r in map(json.loads, open("ours"))}
		for kind, figure in ("runtime", "total"), ("latency", "avg"):
		    rows = [[cell.split()[0] for cell in line.split("|")[:5]] for line in open(kind + ".txt") if " ms |" in line]
		    left_out = unraised if kind == "latency" else set()
		    rows = [row for row in rows if int(row[3]) and (row[0], int(row[1])) not in left_out]
		    assert rows and len(rows) == sum(key[0] == "kwork-" + kind and key[1:] not in left_out for key in ours), (rows, ours)
		    for name, cpu, value, count, most in rows:
		        row = ours["kwork-" + kind, name, int(cpu)]
		        assert row["samples"] == int(count), (name, cpu, count, row)
		        assert abs(row[figure] / 1e6 - float(value)) < 0.0011 and abs(row["max"] / 1e6 - float(most)) < 0.0011, (name, value, most, row)
	END
}

@test "kernel work tables equal perf's" {
	need_tracepoints softirq_entry
	on_a_whole_recording compare_kernel_work
}

@test "perf sched record gives off-CPU time" {
	need_tracepoints sched_switch
	perf sched record -q -N -o sched.data -- sh -c 'for _ in 1 2 3 4 5 6; do sleep 0.05; done'
	between "$(rec-spans sched.data | histo --sort comm,state --format ndjson |
		nanoseconds '.event == "offcpu-time" and .comm == "sleep" and .state == "blocked"')" 145000000 3000000000
}

# check_route --bpf|--no-bpf
check_route() {
	program waiter
	pcap-record --off-cpu "$@" -e cpu-clock -g -o off.pp -- ./waiter >measured
	read -r napped waited life <measured
	rec-spans off.pp | symbolize >named
	under() { rec-filter --stack-contains "$1" named | histo --sort event --format ndjson | nanoseconds '.event == "offcpu-time"'; }
	within 10 "$(under nap)" "$napped"
	within 10 "$(under contend)" "$waited"
	histo --sort pid,tid --format ndjson named | nanoseconds '.pid == .tid' >total
	# The slack is for the time before main(), and for what a hypervisor takes unseen.
	within 15 "$(cat total)" "$life"

	pcap-record --lock "$@" -o lock.pp -- ./waiter >measured
	read -r napped waited life <measured
	rec-spans lock.pp | symbolize | histo --sort caller,lock_type,lock_name --format ndjson >table
	within 10 "$(nanoseconds '(.caller | startswith("contend+")) and .lock_type == "futex" and .lock_name == "the_mutex"' <table)" "$waited"

	pcap-record --kwork "$@" -a --duration 0.3 | rec-spans | symbolize | histo --format ndjson >table
	equal "$(jq -sc 'map(select(.kwork_name | startswith("(s)")).event) | unique' table)" '["kwork-latency","kwork-runtime"]'
}

@test "known waits are attributed through rec-spans" {
	need_tracepoints contention_begin
	check_route --no-bpf
	contains "$(symbolize lock.pp | histo 2>&1)" rec-spans
}

@test "known waits are attributed through BPF" {
	need_bpf
	check_route --bpf
}

@test "BPF leaves nothing loaded after kill -9" {
	need_bpf
	pcap-record --lock --bpf -a -o out 3>&- &
	recorder=$!
	for _ in $(seq 100); do [[ -s out ]] && break || sleep 0.1; done
	programs=$({ cat /proc/$recorder/fdinfo/* 2>/dev/null || true; } | awk '$1 == "prog_id:" { print $2 }' | sort -u)
	kill -9 $recorder
	wait $recorder || true
	[[ -n $programs ]]
	for id in $programs; do
		for _ in $(seq 100); do bpf-program-exists "$id" && sleep 0.1 || continue 2; done
		false
	done
}

@test "without privilege, context switches give totals, and BPF names the other route" {
	need_root
	place=$(mktemp -d)
	cp "$BUILD/bin/pcap-record" "$place"
	chmod 755 "$place"
	as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups "$place/pcap-record")
	"${as_user[@]}" --off-cpu -- sleep 0.3 2>notes | rec-spans | histo --sort comm --format ndjson >table
	run -1 "${as_user[@]}" --off-cpu --bpf -o /dev/null -- true
	rm -r "$place"
	contains "$output" rec-spans
	between "$(nanoseconds '.event == "offcpu-time"' <table)" 295000000 2000000000
	contains "$(cat notes)" "it has no stacks"
}
