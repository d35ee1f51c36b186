#!/usr/bin/env bats
# soft_pt's cost model, against cachegrind with the same geometry.

load ../common

setup_file() {
	need_soft_pt
	cd "$BATS_FILE_TMPDIR" || return
	program soft_model -static -nostdlib -Wl,-e,begin
	export MODEL=$PWD/soft_model RECORDED=$PWD/recorded
	env -i "$BUILD/bin/pcap-record" -e soft_pt/model/u -- "$MODEL" | pt-decode --counts --stacks | symbolize >recorded
}

# cost EVENT [FUNCTION]
cost() {
	rec-filter --event "$1" "$RECORDED" | histo --sort sym --format ndjson |
		jq -s --arg name "${2:-}" 'map(select($name == "" or .sym == $name).samples) | add // 0'
}

is_near() { between "$1" $(($2 - $2 / 500)) $(($2 + $2 / 500)); }

@test "misses agree with cachegrind's" {
	need_program valgrind
	valgrind -q --tool=cachegrind --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64 \
		--cachegrind-out-file=expected "$MODEL" 2>/dev/null
	read -r _ _ l1i lli _ l1r llr _ l1w llw < <(grep ^summary: expected)
	is_near "$(cost l1i-misses)" "$l1i"
	is_near "$(cost l1d-misses)" $((l1r + l1w))
	is_near "$(cost ll-misses)" $((lli + llr + llw))
}

@test "a walk by columns misses at each element, and one by rows at each line" {
	is_near "$(cost instructions by_columns)" "$(cost instructions by_rows)"
	is_near "$(cost l1d-misses by_rows)" $((1536 * 1024 / 8))
	is_near "$(cost l1d-misses by_columns)" $((1536 * 1024))
	(($(cost estimated-cycles by_columns) > 3 * $(cost estimated-cycles by_rows)))
}

@test "a random branch misses half the time, under its own caller" {
	rec-export --format folded --no-comm --event branch-misses "$RECORDED" >stacks.txt
	between "$(awk '$1 == "begin;erratic;branch" { print $2 }' stacks.txt)" 48000 52000
	between "$(awk '$1 == "begin;steady;branch" { print $2 }' stacks.txt)" 1 50
}

@test "estimated-cycles follows the stated formula" {
	local name
	for name in by_columns sprawl branch; do
		equal "$(cost estimated-cycles $name)" $(($(cost instructions $name) + 100 * $(cost ll-misses $name) +
			10 * ($(cost l1i-misses $name) + $(cost l1d-misses $name) + $(cost branch-misses $name))))
	done
}

@test "the model repeats itself, and says that it is one" {
	contains "$(histo --sort sym "$RECORDED")" "modelled, not measured"
	contains "$(rec-export --format flamegraph --event ll-misses "$RECORDED" 2>/dev/null)" "modelled, not measured"
	env -i "$BUILD/bin/pcap-record" -e soft_pt/model/u -- "$MODEL" | pt-decode --counts --stacks | symbolize |
		histo --sort symoff | same - <(histo --sort symoff "$RECORDED")
}

@test "with the model the flow is the same, through signals, threads and generated code" {
	program soft_flow -static -w 2>/dev/null
	python3 -m qemu_log soft_pt/model/u out ./soft_flow threads signals generated >logged
	equal "$(pt-decode out | rec-filter --event instructions | rec-cat -F pid,tid,ip | python3 -m qemu_log)" "$(cat logged)"
}

@test "the model keeps to --inside" {
	RECORDED=inside
	pcap-record -e soft_pt/model/u --inside by_rows -- "$MODEL" | pt-decode | symbolize >inside
	is_near "$(cost l1d-misses)" $((1536 * 1024 / 8))
	equal "$(cost estimated-cycles)" "$(cost estimated-cycles by_rows)"
}

@test "any recording tells the iterations of REP, but only when asked" {
	equal "$(cost rep-iterations repeat)" 3000540
	RECORDED=plain
	pcap-record -e soft_pt//u -o out -- "$MODEL"
	pt-decode --counts --repeats out | symbolize >plain
	equal "$(cost rep-iterations) $(cost instructions repeat)" "3000540 13"
	equal "$(pt-decode --counts out | histo --sort event --format ndjson | jq -r .event)" instructions
}
