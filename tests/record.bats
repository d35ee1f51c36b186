#!/usr/bin/env bats
# pcap-record on a command, and the pipeline behind it.

load common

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
	cmp out before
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
