#!/usr/bin/env bats
# The limits in formats/stream.md: what is within one is read, and what is beyond it is refused in
# little memory and time.

load ../common

# Runs a tool in 600 MB and 20 s of CPU. A sanitizer reserves terabytes of addresses, so there the
# bound is its own, on the memory in use.
bounded() (
	ulimit -t 20
	if grep -q __asan_init "$(command -v "$1")"; then
		export ASAN_OPTIONS=${ASAN_OPTIONS:-}:hard_rss_limit_mb=1000:quarantine_size_mb=16
	else
		ulimit -v 600000
	fi
	exec "$@"
)

# reads NAME [NUMBER...]: an input of tests/support/excess.py
reads() {
	python3 -m excess "$@" >input
	bounded rec-filter --binary input >output
}

# refuses MESSAGE NAME [NUMBER...]
refuses() {
	python3 -m excess "${@:2}" >input
	fails_with 1 "$1" bounded rec-filter --binary input
}

reads_on() {
	equal "$(rec-cat -F comm stdout 2>/dev/null || true)" next
}

@test "frames and strings" {
	refuses "limit of 64 MiB" frame_size $((64 << 20 | 1))
	refuses "limit of 64 MiB" frame_size $((0xffffffff))
	refuses "cut short" frame_size $((64 << 20))
	refuses "runs past the end" string $((1 << 40))
}

@test "rows, columns, lists and paths" {
	reads row_count 8192
	refuses "1 to 8192 are allowed" row_count 8193
	reads column_count 1024
	refuses "more than 1024 columns" column_count 1025
	reads list_length $((8 << 20))
	refuses "column list" list_length $((8 << 20 | 1))
	reads path 4096
	refuses "too many" path 4097
}

@test "a batch does not keep the memory of every long list that it has held" {
	reads wandering_list 24
}

@test "depth of inlining and of stacks" {
	reads stack 1 1024
	refuses "frame 1025 is nested too deeply" stack 1 1025
	refuses "is nested too deeply" stack 20000 1024
	refuses "stack 1048577 is nested too deeply" stack $((1 << 20 | 1))
}

@test "no tool recurses over a deep stack" {
	python3 -m excess stack 50000 >input
	ulimit -s 1024
	for command in "histo --children -g" "histo --function main" "rec-cat --ndjson" symbolize "rec-export --format "{folded,flamegraph,pprof,perf}; do
		# shellcheck disable=SC2086
		bounded $command input >output
	done
}

@test "a small input cannot fill the memory with definitions or history" {
	refuses "beyond the limit on definitions" empty_definitions 3
	between "$(wc -c <input)" 1 2000
	python3 -m excess history 2000 | zstd >input
	fails_with 1 "history of processes is beyond the limit" bounded pt-decode -o output input
}

@test "zstd's window" {
	reads window 27
	refuses "too much memory" window 28
}

@test "NDJSON: length, nesting and number of values; the next line is read" {
	reads line 1
	refuses "limit of 32 MiB" line 200
	reads_on
	reads nesting 2048
	refuses "depth" nesting 2049
	reads_on
	refuses "limit of 1,048,576 values" values 30
	reads_on
}

@test "NDJSON: lines that never close take linear time" {
	refuses "line 1" unclosed 200000
	reads_on
}

@test "perf.data: events and tracing data" {
	reads perf_events 65536
	refuses "malformed" perf_events 65537
	refuses "limit of 64 MiB" tracing_data $((64 << 20 | 8))
}
