#!/usr/bin/env bats
# A record on a line of its own takes a shortcut past the JSON parser, and must read the same.

load ../common

# A tab after the brace keeps a line from the shortcut.
reads_alike() {
	mkdir -p usual
	sed 's/^{/{\t/' in >usual/in
	rec-cat --ndjson in >quick.out 2>&1 || echo failed >>quick.out
	(cd usual && rec-cat --ndjson in 2>&1 || echo failed) | same - quick.out
}

@test "samples with stacks, branches, tracepoints and instructions" {
	need_corpus
	for name in callgraph-3.8 weight_struct group_desc-4.14; do
		symbolize --ndjson "$CORPUS/perf-data/$name.data" 2>/dev/null | sed -n 1,600p >in
		reads_alike
	done
	own_trace 1 2000
	pt-decode --stacks --ndjson perf.data >in
	reads_alike
}

@test "values of every type and spelling, good and bad, in every key" {
	python3 - >in <<-'END'
		import random
		rng = random.Random(1)
		values = ['1', '0', '-0', '-7', '007', '1.0', '1.5', '1e3', '99999999999999999999', '999999999999999999', 'true', 'null', 'nul',
		          '"12"', '"-3"', '"0x1f"', '"0X1F"', '"1f"', '"text"', '""', '"a\\"b"', '"\\u00e9"', '"é"', '"a\tb"', '"18446744073709551615"',
		          '[]', '[1, 2]', '["0x1",]', '[{"ip":"0x1"}, {"sym":"f"}]', '{}', '{"a":"}"}', '{"a":1]', '"open']
		keys = ['event', 'comm', 'pid', 'ip', 'sym', 'dso', 'stack', 'time', 'period', 'samples', 'count', 'addr', 'addr_at', 'data_src',
		        'raw', 'path', 'insn_len', 'number', 'word', 'other', 'percent', 'a b', 'w\\u006frd']
		usual = {'time': '5', 'period': '2', 'number': '3', 'word': '"w"', 'data_src': '"0x5"', 'stack': '[]', 'count': '1'}
		for n in range(6000):
		    odd = [(rng.choice(keys), rng.choice(values)) for _ in range(rng.randrange(3))]
		    members = [pair for pair in usual.items() if n < 2 or rng.random() < 0.5] + odd * (n > 1)
		    print("{" + rng.choice([",", ", "]).join(f'"{key}":{value}' for key, value in members) + "}", end=rng.choice(["\n", "\r\n"]))
	END
	reads_alike
	between "$(wc -l <quick.out)" 3000 6000
}
