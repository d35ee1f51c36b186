#!/usr/bin/env bats
# Capture on arm64, where the emulated PMU really counts.

load ../common
load capture

setup_file() { boot arm64-6.1-perf capture.sh perf.sh pmu.sh; }

@test "arm64: a module that is loaded meanwhile has its path, build-id, names and code" { judge_modules; }
@test "arm64: tracepoints, and probes from BTF and kallsyms, give what the program did" { judge_probes; }
@test "arm64: BPF sees every system call" { judge_bpf; }
@test "arm64: an ordinary user gets advice that works" { judge_user; }
@test "arm64: perf reads an export, and kcore, hidden addresses and --check work" { judge_with_perf; }

perf_count() { awk -F, -v event="$2" '$3 == event { print $1 }' "$1.err"; }
our_count() { jq --arg event "$2" 'select(.event == $event).count' "$1.json"; }
sampled() { histo --sort event --format ndjson "$1.rec" 2>/dev/null | jq --arg event "$2" 'select(.event | startswith($event)).period'; }
near() { between "$1" "$(($2 * (100 - $3) / 100))" "$(($2 * (100 + $3) / 100))"; }

@test "arm64: pcap-stat counts what perf stat counts, also when events take turns" {
	for event in cycles:u instructions:u; do
		near "$(our_count stat $event)" "$(perf_count perf-stat $event)" 1
	done
	near "$(our_count shares c3)" "$(perf_count perf-shares c3)" 15
}

@test "arm64: samples and group reads add up to perf stat's counts" {
	near "$(sampled one cycles)" "$(perf_count perf-stat cycles:u)" 5
	near "$(sampled group instructions)" "$(perf_count perf-stat instructions:u)" 5
	contains "$(cat list.out)" cycles
	grep -E '^hardware +yes' check.out
}

@test "arm64: multiplexing is noted, and a group that is too large is refused or split" {
	empty "$(grep counter one.err)"
	between "$(grep -oP ' c3 \K[0-9]+(?=%)' many.err)" 35 65
	refused too-large "does not fit in its group"
	between "$(sampled weak c14)" 1 1e18
}

@test "arm64: a leaf keeps its caller" {
	for step in leaf fp-leaf perf-leaf; do
		succeeded $step
		equal "$(rec-export --format folded $step.rec | grep -oE '[^;]*;[^;]*;leaf ' | sort -u)" "main;caller;leaf "
	done
}
