#!/usr/bin/env bats
# Decoding Intel PT with several threads.

load ../common

@test "the records are the same for any number of threads, and right across segments" {
	need_program pt-random
	pt-random 1 600000 dloxmiwptc
	python3 -m pttrace trace program cyc
	between "$(stat -c %s trace)" 130000 1e9
	pt-decode --threads 3 perf.data 2>/dev/null | rec-cat -F event,ip 2>/dev/null | sed -n 's/^instructions //p' | same - libipt
	for mode in --counts --itrace=i1000iyxwpecgl "--stacks --skip 590000"; do
		read -ra options <<<"$mode"
		same <(pt-decode "${options[@]}" --threads 5 perf.data 2>/dev/null | rec-cat) \
			<(pt-decode "${options[@]}" --threads 1 perf.data 2>/dev/null | rec-cat)
	done
}

@test "the flow is right whatever the sizes of the chunks, and the stream the same for any threads" {
	need_program pt-random
	pt-random 2 1000000 dlxmi
	python3 -c 'import random, pttrace as pt
random.seed(1)
trace, at = open("trace", "rb").read(), 0
recording = pt.Recording(pt.TSC | pt.MTC)
recording.start(7, "program")
for size in [8, 32760, 8, 40, 70000] + [8 * random.randrange(1, 900) for _ in range(20)] + [len(trace)]:
    recording.trace(trace[at:at + size], at)
    recording.record(68, b"")
    at += size
assert at - len(trace) < len(trace) - 100000
recording.save("perf.data")'
	pt-decode --threads 2 perf.data | rec-cat -F ip | same - libipt
	same <(pt-decode --itrace=i100i --ndjson --threads 4 perf.data) \
		<(pt-decode --itrace=i100i --ndjson --threads 1 perf.data)
}
