#!/usr/bin/env bats
# Plain samples, whose stacks a second thread finds once a recording is large.

load ../common

@test "a large profile has the right stacks with one CPU and with several" {
	python3 -m big_profile 50000 8000 9
	symbolize perf.data >several.pp
	histo --children --sort sym --format ndjson several.pp | jq -Ss 'map({(.sym): .children_samples}) | add' |
		same - <(jq -S .children truth.json)
	cpu=$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')
	same <(taskset -c "$cpu" symbolize perf.data | cksum) <(cksum <several.pp)
}

@test "plain samples among mappings, new threads and other samples read as the parser reads them" {
	python3 - <<-'END'
		import random
		import perfdata
		# Only the little-endian file has plain samples.
		for order, name in ("<", "plain.data"), (">", "parsed.data"):
		    rng, data = random.Random(1), perfdata.PerfData(order)
		    data.event(extra=perfdata.CALLCHAIN)
		    data.event(config=2, extra=perfdata.CALLCHAIN | perfdata.RAW)
		    for n in range(1, 45000):
		        pid, event = 1 + rng.randrange(1 + n // 5000), 1 + (n % 997 == 0)
		        chain = [0x1000 + 16 * rng.randrange(6) for _ in range(1 + n % 4)]
		        if n % 3001 == 1:
		            data.mmap(pid, 0x1000, 0x1000, f"/lib{n}", time=10 * n)
		        data.sample(pid, chain[0], 10 * n + rng.randrange(50), event, period=n, cpu=n % 3,
		                    tail=data.words(len(chain) + 1, perfdata.CONTEXT_USER, *chain) + data.pack("II", 4, 0) * (event - 1))
		        if n % 700 == 0:
		            data.round()
		    data.save(name)
	END
	for fields in event,time,tid,cpu,period,ip,dso,stack time,ip,dso; do
		same <(rec-cat -F $fields plain.data) <(rec-cat -F $fields parsed.data)
	done
}
