#!/usr/bin/env bats
# --time, in every tool that reads a stream.

load ../common

# Eleven samples, a second apart from 100 s on, each in a function of its own: f0 to f10.
samples() {
	seq 0 10 | jq -c '{event: "e", comm: "app", ip: "0x\(.)", dso: "app", sym: "f\(.)", time: ((100 + .) * 1e9)}' >in
}

kept() { rec-cat --time "$1" -F sym "${@:2}" | xargs; }

@test "each form of a bound chooses the same from a file, a redirection and a pipe" {
	samples
	while read -r range expected; do
		equal "$range: $(kept "$range" in)" "$range: $expected"
		equal "$range: $(kept "$range" <in)" "$range: $expected"
		equal "$range: $(kept "$range" <(rec-cat --binary in))" "$range: $expected"
		equal "$range: $(rec-cat --binary in | kept "$range")" "$range: $expected"
	done <<-END
		102,103 f2 f3
		+2,+3500ms f2 f3
		+9, f9 f10
		,+1500ms f0 f1
		+8,-1500ms f8
		,+1 f0 f1
		-1s, f9 f10
		+7,-2 f7 f8
		20%,40% f2 f3
		80%,100% f8 f9 f10
		20%-40% f2 f3
		20%/2 f2 f3
		20% f0 f1
		108,95% f8 f9
	END
}

@test "slices in percent have every record once, and are perf's" {
	need_perf
	python3 -m big_profile 1000 100
	perf inject -b -i perf.data -o timed.data 2>/dev/null
	for slice in 1 2 3 4; do rec-cat --time 25%/$slice -F time perf.data; done >sliced
	rec-cat -F time perf.data | same - sliced
	pcap-record -e cpu-clock:u -o /dev/null -- true 2>/dev/null || return 0
	program spin
	perf_record --timestamp-boundary -e cpu-clock:u -o real.data -- ./spin >/dev/null
	perf script -i real.data --time 30%-60% --ns -F time | tr -d ' :' | same - <(rec-cat --time 30%-60% -F time real.data)
}

@test "every tool takes it" {
	samples
	for range in +2,+3 20%,40%; do
		for tool in symbolize rec-filter rec-cat; do
			equal "$tool: $($tool --time $range --binary in 2>/dev/null | rec-cat -F sym | xargs)" "$tool: f2 f3"
		done
		equal "$(histo --time $range -F sym --format csv in | xargs)" "sym f2 f3"
		equal "$(histo-diff --time $range --format ndjson in in | jq -r .sym | xargs)" "f2 f3"
		equal "$(rec-export --time $range --format folded in 2>/dev/null | xargs)" "app;f2 1 app;f3 1"
		equal "$(perfpipe report --time $range -F sym --format csv in 2>/dev/null | xargs)" "sym f2 f3"
	done
	python3 -m big_profile 1000 100
	equal "$(annot --time 50%, --top 0 --no-source --ndjson perf.data | jq -s 'map(select(.ip).samples) | add')" 500
}

@test "rec-spans pairs everything, and keeps the spans that begin in the stretch" {
	seq 0 7 | jq -c '{event: (if . % 2 == 0 then "in" else "out" end), tid: 1, time: ((100 + .) * 1e9)}' >in
	rec-spans --begin in --end out --time +1,+4 in 2>stderr | rec-cat -F time >kept
	equal "$(xargs <kept)" "102.000000000 104.000000000"
	empty "$(cat stderr)"
}

@test "pt-decode cuts a trace into slices that add up" {
	need_soft_pt
	program wordsort
	pcap-record -e soft_pt//u -o trace.pp -- ./wordsort 300 >/dev/null 2>&1
	count() { pt-decode --counts "$@" 2>/dev/null | total_samples 2>/dev/null; }
	whole=$(count trace.pp)
	half=$(count --time 0%,50% trace.pp)
	equal $((half + $(count --time 50%, < <(cat trace.pp)))) "$whole"
	between $((100 * half / whole)) 40 60
	equal "$(count --time +0, trace.pp)" "$whole"
}

@test "what it cannot do is said" {
	samples
	fails_with 2 "+OFFSET from the start" histo --time soon in
	fails_with 2 "+OFFSET from the start" histo --time 10%/11 in
	fails_with 2 "ends before it starts" histo --time 60%,50% in
	fails_with 2 "ends before it starts" histo --time -1,-2 in
	jq -c 'del(.time)' in >untimed
	fails_with 1 "--time needs records with a time" histo --time +1, untimed
	{ rec-cat --binary <(tail -n 5 in) && rec-cat --binary <(head -n 5 in); } >unordered
	contains "$(kept +1,+2 unordered 2>&1)" "not in time order"
}
