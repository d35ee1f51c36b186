#!/usr/bin/env bats
# pt-decode --call-graph, --inside and --slowest, and the stacks within --time.
# The oracles are the construction of programs/callers.c, and callgrind.

load ../common

trace() {
	need_soft_pt
	cc -O2 -g -Wl,-z,now -o callers "$TESTS/programs/callers.c"
	pcap-record -e soft_pt//u -o trace.pp -- ./callers "$@" 2>/dev/null
}

# table DECODER-OPTIONS HISTO-OPTION...
table() {
	# shellcheck disable=SC2086
	pt-decode $1 trace.pp 2>/dev/null | symbolize 2>/dev/null | histo --format ndjson "${@:2}" 2>/dev/null
}

of() { jq -r --arg name "$1" "select(.sym == \$name) | $2"; }

@test "calls are counted, through recursion, tail calls, a signal and a fork" {
	trace
	table --call-graph --sort sym >rows
	for expected in main=1 even=55 odd=45 request=20 pass_on=20 last=20 handler=1 in_child=1 spin=97; do
		equal "${expected%=*}=$(of "${expected%=*}" .calls <rows)" "$expected"
	done
	equal "$(table --call-graph --callers spin | jq -r 'select(.relation == "caller") | "\(.sym)=\(.calls)"' | sort | xargs)" \
		"even=55 handler=1 in_child=1 last=20 request=20"
	equal "$(table --call-graph --sort sym --fields per_call | of pass_on '.per_call + 0')" 1
	equal "$(perfpipe report --sort sym,calls --format ndjson trace.pp 2>/dev/null | of odd .calls)" 45
}

@test "own and inclusive costs are those of whole stacks, by function, by module and by pair" {
	for mode in plain switch; do
		trace $mode
		for view in "--children --sort dso,sym" "--children --sort dso" "--function even" "--function main"; do
			for decoding in --call-graph "--stacks --counts"; do
				# shellcheck disable=SC2086
				table "$decoding" --no-inline $view | jq -c 'select(.sym != "[unknown]") | del(.calls, .per_call, .children_per_call)' | sort >"${decoding:2:4}"
			done
			same call stac
		done
	done
}

@test "calls and inclusive costs are callgrind's" {
	need_program valgrind
	trace
	valgrind -q --tool=callgrind --separate-recs=1 --callgrind-out-file=theirs.%p ./callers
	theirs=$(find . -name 'theirs.*' | sort -V | head -1)
	pt-decode --call-graph trace.pp | symbolize | rec-export --format callgrind >ours
	for file in "$theirs" ours; do
		callgrind_annotate --auto=no --threshold=100 --inclusive=yes --tree=calling "$file" |
			sed -nE 's/^ *([0-9,]+) .*> .*:(request|pass_on|last) (\([0-9]+x\)).*/\2 \1 \3/p' | sort -u >"$file.calls"
	done
	equal "$(wc -l <ours.calls)" 3
	same "$theirs.calls" ours.calls
}

@test "a forked child has its parent's callers, and a handler those that it interrupted" {
	trace
	pt-decode --stacks --counts trace.pp | symbolize | rec-export --format folded --no-inline >stacks.txt
	grep -E ';main;in_child;spin [0-9]+$' stacks.txt
	grep -E ';main;raise;.*;handler;spin [0-9]+$' stacks.txt
	grep -E ';main;request;pass_on;last;spin [0-9]+$' stacks.txt
	[[ $(<stacks.txt) != *truncated* ]]
}

@test "code on another stack has no false callers, and its share is told" {
	trace switch
	pt-decode --stacks --counts trace.pp | symbolize >named 2>/dev/null
	equal "$(rec-export --format folded named 2>/dev/null | grep -c ';main;.*coroutine' || true)" 0
	equal "$(table --call-graph --callers request | jq -r 'select(.relation == "caller").sym')" main
	run -3 histo --children --strict named
	grep -E '9[0-9]% of the trace has stacks that end early' <<<"$output"
}

@test "--inside gives the calls of a function with all that they call" {
	trace
	expected=$(table "--stacks --counts" --children --sort sym | of request .children_samples)
	for options in "" --counts --call-graph; do
		# shellcheck disable=SC2086
		equal "$(pt-decode --inside 'requ*' $options trace.pp | total_samples)" "$expected"
	done
	equal "$(table "--inside request" --sort sym | jq -r .sym | sort | xargs)" "last pass_on request spin"
	equal "$(table "--inside odd --call-graph" --sort sym | of even .calls)" 45
	run -1 pt-decode --inside reqest -o out trace.pp
	contains "$output" "no file that ran has a function reqest; near names: request"
	run -1 pt-decode --inside unused -o out trace.pp
	contains "$output" "unused never ran"
}

@test "--slowest picks the longest calls, from a file or a pipe, with their callers" {
	trace
	pt-decode --calls trace.pp | symbolize | rec-filter --sym request | rec-cat -F insn_cnt | sort -rn >lengths
	equal "$(pt-decode --inside request --slowest 2 trace.pp | total_samples)" "$(head -2 lengths | jq -s add)"
	equal "$(pt-decode --inside request --slowest 1 < <(cat trace.pp) | total_samples)" "$(head -1 lengths)"
	equal "$(pt-decode --inside request --slowest 99 --counts <trace.pp | total_samples)" "$(jq -s add lengths)"
	pt-decode --inside request --slowest 1 trace.pp | symbolize >named 2>/dev/null
	contains "$(histo named)" "slowest call 1 of 20"
	equal "$(rec-export --format folded named | grep -vc ';main;request' || true)" 0
	fails_with 2 "--inside" pt-decode --slowest 1 trace.pp
}

@test "a window of time keeps the callers and the lengths of calls that began before it" {
	trace
	read -r start length < <(pt-decode --calls trace.pp | symbolize | rec-filter --sym request | rec-cat -F time,insn_cnt | sort -k2rn)
	window=$(awk "BEGIN { printf \"%.9f,%.9f\", $start + 5e-6, $start + 1e-5 }")
	pt-decode --stacks --time "$window" trace.pp | symbolize | rec-export --format folded --no-inline >stacks.txt
	grep -E '^callers;_start;.*;main;request;spin [0-9]+$' stacks.txt
	equal "$(wc -l <stacks.txt)" 1
	equal "$(pt-decode --calls --time "$window" trace.pp | symbolize | rec-filter --sym request | rec-cat -F insn_cnt)" "$length"
}

@test "a count may have a suffix" {
	trace
	equal "$(pt-decode --skip 2K trace.pp | total_samples)" $(($(pt-decode trace.pp | total_samples) - 2000))
}

@test "a sleeping thread does not hold back the others' records" {
	need_soft_pt
	pcap-record -e soft_pt//u -o trace.pp -- bash -c 'bash -c "for ((i = 0; i < 3000; i++)); do :; done"; :' 2>/dev/null
	size=$(wc -c <trace.pp)
	mkfifo input
	pt-decode input >flow 2>/dev/null &
	{
		head -c $((size * 3 / 4)) trace.pp
		for _ in {1..100}; do (($(wc -c <flow) > size)) || sleep 0.1; done
		wc -c <flow >early
		tail -c +$((size * 3 / 4 + 1)) trace.pp
	} >input
	wait $!
	between "$(<early)" "$size" $((100 * size))
	equal "$(total_samples <flow)" "$(pt-decode --counts trace.pp | total_samples)"
}
