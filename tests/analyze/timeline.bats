#!/usr/bin/env bats
# Samples, waits and spans for Chrome's and Firefox's viewers. tests/interop has those read them.

load ../common

export_as() { python3 -m export_inputs timeline | rec-export --format "$@" >out.json; }

@test "chrome: samples become slices that end where the thread stopped, and sample events" {
	export_as chrome
	edges() { jq -r ".traceEvents[] | select(.cat == \"sampled\" and .tid == $1)"' | "\(.ph):\(.name[:4])@\(.ts / 1000 - 1000 | round)"' out.json | xargs; }
	equal "$(edges 7)" "B:main@0 B:work@0 B:lex@0 E:lex@2 E:work@3 B:</sc@3 E:</sc@4 E:main@4 B:main@9 B:work@9 B:lex@9 E:lex@10 E:work@10 E:main@10"
	equal "$(edges 8)" "B:spin@4 E:spin@5"
	equal "$(jq -r '.stackFrames as $frames | .traceEvents[] | select(.ph == "P") |
		[$frames[.sf] | recurse($frames[.parent // empty]).name[:4]] | join("<")' out.json | xargs)" \
		"lex<work<main lex<work<main work<main </sc<main lex<work<main spin"
	equal "$(jq -c '[.traceEvents[] | select(.cat == "span").tid > 100]' out.json)" "[true,true]"
}

@test "chrome: no time loses a nanosecond to a reader that multiplies and truncates" {
	seq 3000 | jq -c '{event: "e", time: (129000 * . + .), duration: (100000 + .)}' | rec-export --format chrome >out.json
	jq -r '.traceEvents[] | select(.ph == "X") | "\(.ts * 1000 | floor) \(.dur * 1000 | floor)"' out.json |
		same - <(seq 3000 | awk '{ print 129001 * $1, 100000 + $1 }')
}

@test "firefox: each thread's tables are whole, and give the samples, waits and spans" {
	export_as firefox
	python3 - <<-'END'
		import json
		from export_inputs import HOSTILE
		profile = json.load(open("out.json"))
		assert profile["meta"]["interval"] == 1
		for thread in profile["threads"]:
		    for table in (value for value in thread.values() if isinstance(value, dict)):
		        assert all(len(column) == table["length"] for column in table.values() if isinstance(column, list)), table

		def stack(thread, index):
		    if index is None:
		        return []
		    function = thread["frameTable"]["func"][thread["stackTable"]["frame"][index]]
		    library = profile["libs"][thread["resourceTable"]["lib"][thread["funcTable"]["resource"][function]]]
		    name = thread["stringArray"][thread["funcTable"]["name"][function]]
		    return stack(thread, thread["stackTable"]["prefix"][index]) + [name if library["name"] == "app" else f"{library['name']}!{name}"]

		app, helper = profile["threads"]
		assert [(t["name"], t["processName"], t["tid"], t["isMainThread"]) for t in (app, helper)] == [("app", "app", 7, True), ("helper", "app", 8, False)]
		lex = ["main", "work", "lex"]
		assert [stack(app, index) for index in app["samples"]["stack"]] == [lex, lex, lex[:2], ["main", HOSTILE], lex]
		assert (app["samples"]["time"], helper["samples"]["time"]) == ([0, 1, 2, 3, 9], [4])
		markers = app["markers"]
		assert [app["stringArray"][name] for name in markers["name"]] == ["request", "offcpu-time"]
		assert (markers["startTime"], markers["endTime"]) == ([0, 4], [3, 9])
		assert stack(app, markers["data"][1]["cause"]["stack"]) == ["main", "libc.so.6!read"]
		assert markers["data"][1]["fields"].endswith('state=a "b", c')
	END
}

@test "both say what an input lacks" {
	python3 -m big_profile 100 10
	for format in chrome firefox; do
		fails_with 1 "put symbolize before rec-export" rec-export --format $format perf.data
		fails_with 1 "a timeline needs samples with a time" rec-export --format $format <<<'{"sym":"f"}'
	done
}
