#!/usr/bin/env bats
# perfpipe VERB: which pipeline it chooses, and that it behaves as that pipeline does.

load ../common

shows() { equal "$(perfpipe --show "${@:2}")" "$1"; }

@test "alone it lists the verbs, and each verb its options" {
	equal "$(perfpipe | awk '/^  [a-z]/ { print $1 }' | xargs)" "report tree flame annotate browse top diff stat trace"
	contains "$(perfpipe flame --help)" "--stack-contains"
	fails_with 2 "did you mean report?" perfpipe reprot
	fails_with 2 "use pcap-record" perfpipe record
}

@test "it asks the early stages for no more than the question needs" {
	python3 -m big_profile 100 10
	shows "symbolize --no-stacks --no-lines perf.data | histo" report perf.data
	shows "symbolize --no-stacks perf.data | histo -s srcline" report -s srcline perf.data
	for option in --children -g '--callers f1' '--sort sym,stack' '--order children' '--fail-if children>5'; do
		# shellcheck disable=SC2086
		contains "$(perfpipe report --show $option perf.data)" "symbolize perf.data | histo "
	done
	shows "symbolize perf.data | rec-filter --stack-contains f1 | histo" report --stack-contains=f1 perf.data
	shows "symbolize perf.data | histo --children --call-graph=callee" tree -g callee perf.data
	symbolize perf.data >named.pp
	shows "histo named.pp" report -i named.pp
	shows "annot f1 named.pp" annotate f1 named.pp
	shows "histo-diff --base named.pp --new <(symbolize perf.data)" diff --base named.pp --new perf.data
	mkdir -p .config/perfpipe
	echo 'histo.children = true' >.config/perfpipe/config
	shows "symbolize perf.data | histo" report perf.data
}

@test "it finds a trace in a file, behind a redirection and in a pipe" {
	own_trace
	shows "pt-decode --counts perf.data | symbolize --no-lines | histo" report perf.data
	shows "pt-decode --stacks --counts | symbolize | rec-export --format flamegraph" flame <perf.data
	shows "pt-decode --stacks --counts | symbolize | rec-export --format callgrind" flame --format callgrind <perf.data
	shows "pt-decode --counts | symbolize --no-lines | rec-export --format lcov --elf x" flame --format lcov --elf x <perf.data
	contains "$(perfpipe flame --show --stack-contains f --format lcov --elf x <perf.data)" "pt-decode --stacks"
	rec-cat --binary perf.data | shows "pt-decode --counts | symbolize --no-lines | histo" report
	shows "pt-decode perf.data | symbolize --no-lines | histo -s time" report -s time perf.data
	shows "pt-decode --counts --symfs / --time +1, perf.data | symbolize --no-lines --symfs / | histo" \
		report --symfs / --time +1, perf.data
	equal "$(rec-cat --binary perf.data | perfpipe report --format ndjson | jq -s 'map(.samples) | add')" \
		"$(pt-decode perf.data | total_samples)"
}

@test "each option goes to the stage that it is meant for" {
	shows "pcap-record -g -F 99 -e cpu-clock -- ./app -F 'a b' | symbolize | histo --children -g -F sym" \
		tree -F99 -e cpu-clock -F sym -- ./app -F 'a b'
	shows "pcap-record --call-graph dwarf -p 7 | symbolize | rec-filter --comm x | rec-export --format flamegraph --title \$'it\\'s\\n'" \
		flame --call-graph dwarf -p 7 --comms x --title $'it\'s\n'
	shows "pcap-record -a | symbolize --no-stacks --no-lines | histo --live -d 2" top -d 2
	shows "pcap-record --pid 7 | symbolize --no-stacks --no-lines | histo --live" top --pid 7
	shows "pcap-record --off-cpu -- app | rec-spans | symbolize | histo --wall" report --wall -- app
	shows "pcap-record --syscalls -- true --show | symbolize | rec-spans --listing" trace true --show
	shows "pcap-record --syscalls -- true | symbolize | histo --sort syscall" trace -s -- true
	shows "pcap-record --syscalls -- true | symbolize | rec-filter --expr 'syscall == \"read\" || syscall == \"write\"' | rec-spans --listing" \
		trace -e read,write true
	shows "pcap-stat -e page-faults -r 3 true" stat -e page-faults -r 3 true
}

@test "the results are right, and are those of the pipeline that is shown" {
	python3 -m big_profile 3000 300
	perfpipe report perf.data --format ndjson | jq -Ss 'map({(.sym): .samples}) | add' | same - <(jq -S .self truth.json)
	perfpipe tree perf.data --format ndjson | jq -Ss 'map({(.sym): .children_samples}) | add' | same - <(jq -S .children truth.json)
	equal "$(perfpipe diff perf.data ./perf.data | grep '^# file')" $'# file 0: perf.data (baseline)\n# file 1: ./perf.data'
	mv -- perf.data "it's here.data"
	for verb in report tree flame annotate stat "diff -" "flame --diff ./other"; do
		cp "it's here.data" other
		# shellcheck disable=SC2086
		same <(perfpipe $verb "it's here.data" <other) <(bash -c "$(perfpipe --show $verb "it's here.data" <other)" <other)
	done
}

@test "the status is that of the pipeline" {
	python3 -m big_profile 3000 300
	head -c 200000 perf.data >cut.data
	set +o pipefail
	run -1 perfpipe report cut.data
	contains "$output" "this result is partial"
	run -3 perfpipe report --fail-if 'percent > 0' perf.data
	run -2 perfpipe report --tid x perf.data
	run -1 perfpipe diff perf.data cut.data
	fails_with 1 "absent: cannot open" perfpipe report absent
	perfpipe flame --format folded perf.data 2>stderr | true
	empty "$(cat stderr)"
	need_sampling
	pipeline=$(perfpipe report --show -- sh -c 'exit 7')
	run bash -o pipefail -c "$pipeline"
	expected=$status
	run perfpipe report -- sh -c 'exit 7'
	equal "$status" "$expected"
	contains "$output" "exited with status 7"
}

@test "mistakes get one line that says what to type" {
	touch perf.data
	fails_with 2 "did you mean --sort?" perfpipe report --srot sym perf.data
	fails_with 2 "perfpipe report -- /bin/true" perfpipe report /bin/true
	fails_with 2 "--off-cpu is for recording" perfpipe report --off-cpu perf.data
	fails_with 2 "needs a recording" perfpipe report
	fails_with 2 "either recordings to read, or something to record" perfpipe report perf.data -- true
	fails_with 2 "--sort needs a value" perfpipe report perf.data --sort
	fails_with 2 "takes no option --binary" perfpipe report --binary perf.data
	fails_with 2 "no command follows" perfpipe report --
}

@test "a signal to perfpipe alone ends the recording, and the result still comes" {
	need_sampling
	# shellcheck disable=SC2016
	perfpipe report -e cpu-clock:u --sort comm -- sh -c 'i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; touch ready; exec sleep 300' >table 2>/dev/null &
	until [[ -e ready ]]; do sleep 0.05; done
	kill -TERM $!
	wait $! || true
	grep -E '% .* sh$' table
}

@test "a flame graph is not poured onto a terminal" {
	python3 -m big_profile 100 10
	contains "$(in_terminal 'perfpipe flame perf.data')" "wrote flame.svg"
	perfpipe flame perf.data | same - flame.svg
}
