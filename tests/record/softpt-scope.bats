#!/usr/bin/env bats
# Tracing a part of a run with soft_pt. A call of leaf(n) is 2n + 1 instructions, by its source.
# shellcheck disable=SC2016

load ../common

setup_file() {
	need_soft_pt
	cd "$BATS_FILE_TMPDIR" || return
	program soft_scope
	export SCOPE=$PWD/soft_scope
}

trace() { pcap-record -e soft_pt//u -o out "$@"; }
table() { pt-decode --counts out | symbolize | histo --sort sym --format ndjson | jq -r '"\(.sym) \(.samples)"'; }
count_of() { table | awk -v name="$1" '$1 == name { sum += $2 } END { print sum + 0 }'; }
notes() { rec-cat --ndjson "$@" | grep '^{"perfpipe":"note"' | jq -r 'select(.perfpipe == "note") | "\(.level) \(.message)"'; }

is_whole() {
	empty "$(pt-decode --counts out | notes | grep '^loss')"
	equal "$(libipt-threads <out | wc -l)" "$(pt-decode --counts out | total_samples)"
}

@test "--inside takes a function with its callees, however it ends" {
	trace -- "$SCOPE" call recurse jump call
	local whole
	whole=$(count_of handle)
	trace --inside handle -- "$SCOPE" call recurse jump call
	equal "$(count_of leaf) $(count_of handle) $(count_of main) $(count_of run)" "$((9 * 201)) $whole 0 0"
	is_whole
}

@test "--inside loses nothing after a long time outside, which writes nothing" {
	trace --inside handle -- "$SCOPE" call long recurse
	equal "$(count_of leaf)" $((5 * 201))
	(($(stat -c %s out) < 5000))
}

@test "--inside follows each thread and process on its own" {
	trace --inside 'h?ndle' -- sh -c "$SCOPE threads fork call"
	equal "$(count_of leaf) $(count_of work)" "$((152 * 201)) 0"
	is_whole
}

@test "--inside takes C++ names, and ends at an exception" {
	c++ -O1 -xc++ - -o throws <<-'C'
		volatile int sink;
		namespace app { __attribute__((noipa)) void serve(int n) { sink = n; if (n % 2) throw n; } }
		__attribute__((noipa)) void other() { sink++; }
		int main() { for (int i = 0; i < 6; i++) { try { app::serve(i); } catch (int) {} other(); } }
	C
	trace --inside app::serve -- ./throws
	equal "$(pt-decode out | symbolize | rec-cat -F symoff | grep -c 'app::serve+0x0$')" 6
	equal "$(count_of other) $(count_of main)" "0 0"
	(($(count_of __cxa_throw) > 0))
	local qualified
	qualified=$(table | grep -v _dl_find_object) # which depends on where the libraries lie
	trace --inside 'serve(int)' -- ./throws
	equal "$(table | grep -v _dl_find_object)" "$qualified"
	run -1 trace --inside sevre -- ./throws
	contains "$output" "near names: app::serve"
}

@test "a function that is missing, or never runs, is said" {
	run -1 trace --inside handel -- "$SCOPE" call
	contains "$output" "no file that ran has a function handel; near names: handle"
	trace --inside last -- "$SCOPE" call
	contains "$(notes out)" "loss nothing was traced: last never ran"
	run -1 trace --inside strcasecmp_l -- "$SCOPE"
	contains "$output" IFUNC
	PERFPIPE_QEMU_PLAIN=1 run -1 trace --inside handle -- "$SCOPE" call
	contains "$output" "make qemu"
	fails_with 2 "pt-decode --inside" pcap-record --inside handle -o out -- true
}

@test "--filter keeps the code in its ranges, and perf agrees" {
	local whole
	trace -- "$SCOPE" call recurse last
	whole=$(table | grep -E '^(handle|last) ')
	trace --filter "filter handle @ $SCOPE, filter last @ $SCOPE" -- "$SCOPE" call recurse last
	equal "$(table)" "$whole"
	is_whole
	need_perf
	rec-export --format perf -o perf.data out
	perf script -i perf.data --itrace=i1ie -F ip | tr -d ' ' | same - <(pt-decode out | rec-cat -F ip | tr -d ' ')
	PERFPIPE_QEMU_PLAIN=1 trace --filter "filter handle @ $SCOPE" --filter "filter last @ $SCOPE" -- "$SCOPE" call recurse last
	equal "$(table)" "$whole"
}

@test "--filter starts and stops" {
	trace --filter "start handle @ $SCOPE, stop last @ $SCOPE" -- "$SCOPE" none call none last none
	equal "$(count_of leaf) $(count_of last)" "$((201 + 2 * 2001)) 0"
	is_whole
	trace --filter "tracestop handle @ $SCOPE" -- "$SCOPE" none call none
	equal "$(count_of leaf)" $((2 * 2001))
	fails_with 2 "needs @ FILE" trace --filter 'filter 0x1000 / 16' -- true
	fails_with 2 "no symbol absent" trace --filter "filter absent @ $SCOPE" -- true
}

@test "-D waits, even in a loop that makes no system call" {
	cc -xc - -o spin <<<'int main(void) { for (volatile long i = 0;; i++) continue; }'
	pcap-record -e soft_pt//u -D 100ms -- ./spin | head -c 2000000 >out || true
	(($(count_of main 2>/dev/null) > 10000))
	trace -D 1000s -- "$SCOPE" call
	contains "$(notes out)" "the command ended before the delay did"
}

@test "--snapshot keeps the end of the trace" {
	trace --snapshot=e -m ,64K -- "$SCOPE" long last
	(($(stat -c %s out) < 80000))
	between "$(count_of leaf)" 400000 800000
	(($(count_of last) > 0))
	empty "$(pt-decode --counts out | notes | grep '^loss')"
	trace --snapshot -- "$SCOPE" last snapshot
	(($(count_of last) > 0))
	trace --snapshot -- "$SCOPE" last
	contains "$(notes out)" "no snapshot was taken"
}
