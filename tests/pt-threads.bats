#!/usr/bin/env bats
# Decoding Intel PT with several threads.

load common

@test "the records are the same for any number of threads, and right across segments" {
	need_program pt-random
	pt-random 1 600000 dloxmiwptc
	python3 -m pttrace trace program cyc
	between "$(stat -c %s trace)" 130000 1e9
	pt-decode --threads 3 perf.data 2>/dev/null | rec-cat -F event,ip 2>/dev/null | sed -n 's/^instructions //p' | cmp - libipt
	for mode in --counts --itrace=i1000iyxwpecgl "--stacks --skip 590000"; do
		read -ra options <<<"$mode"
		equal "$(pt-decode "${options[@]}" --threads 5 perf.data 2>/dev/null | rec-cat | cksum)" \
			"$(pt-decode "${options[@]}" --threads 1 perf.data 2>/dev/null | rec-cat | cksum)"
	done
}
