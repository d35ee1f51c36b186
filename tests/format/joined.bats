#!/usr/bin/env bats
# Inputs that could be misread in silence: joined files, rows that overlap, sums that wrap.

load ../common

recordings() {
	python3 -c 'from perfdata import *
for name, count in ("a", 7), ("b", 13):
    d = PerfData(); d.event(); d.comm(1, name); d.mmap(1, 0, 99, "/" + name)
    for i in range(count): d.sample(1, 0x10, 1 + i)
    d.save(name + ".data"); d.save(name + ".pipe", "pipe")'
}

@test "any recording may follow a perf.data in file form" {
	recordings
	rec-cat --binary b.data >b.pp
	rec-cat -z b.data >b.zst
	rec-cat --ndjson b.data >b.json
	for second in b.*; do
		cat a.data a.data "$second" >joined
		equal "$second $(total_samples <joined) $(total_samples < <(cat joined))" "$second 27 27"
	done
	equal "$(cat a.data b.data | zstd | total_samples)" 20
}

@test "other bytes after a perf.data are said to be unread" {
	recordings
	printf 'twenty bytes of text' >>a.data
	equal "$(total_samples <a.data 2>stderr)" 7
	contains "$(cat stderr)" "20 bytes follow the end of the perf.data"
}

@test "a hierarchy is not read back as if its levels were separate samples, but one level is" {
	recordings
	histo --sort comm,dso --hierarchy --format ndjson a.data b.data >rows
	fails_with 1 "line 2: these rows of histo --hierarchy count the same samples more than once" histo rows
	for depth in 0 1; do equal "$(jq -c "select(.depth == $depth)" rows | total_samples)" 20; done
	printf '{"event":"e","depth":%d}\n' 0 0 1 | histo --sort depth --format ndjson >by-depth
	equal "$(total_samples <by-depth)" 3
}

@test "callers are not read back as if they were separate samples" {
	python3 -m big_profile 100 50
	symbolize perf.data >profile.pp
	name=$(histo --sort sym --format ndjson profile.pp | jq -rs '.[0].sym')
	histo --callers "$name" --format ndjson profile.pp >rows
	fails_with 1 "choose one relation" histo --sort event rows
}

@test "a sum beyond 64 bits fails each tool that adds up, and no other" {
	printf '{"event":"e","sym":"%s","period":"9223372036854775808"}\n' f g >rows
	for tool in histo "rec-export --format folded" "histo-diff rows"; do
		read -ra command <<<"$tool"
		run -1 "${command[@]}" rows
		contains "$output" "the sum of 'period' does not fit in 64 bits"
	done
	rec-cat --binary rows | rec-cat >/dev/null
	head -1 rows | histo >/dev/null
}

@test "a merged header is the same in any order, and has what no input contradicts" {
	stream() { printf '{"perfpipe":"header","version":1,"meta":{%s}}\n{"event":"e","time":1}\n{"perfpipe":"end"}\n' "$1"; }
	stream '"arch":"x86_64","hostname":"h","spans":"rec-spans"' >a
	stream '"arch":"aarch64","hostname":"h"' >b
	for order in "a b" "b a"; do
		read -ra files <<<"$order"
		equal "$(rec-cat --merge --ndjson "${files[@]}" | jq -sc '.[0].meta | [.arch // "", .hostname, .spans]')" '["","h","rec-spans"]'
	done
}
