#!/usr/bin/env bats
# histo: tables against perf report's, then views, statistics, gates and formats on known records.
load ../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" && python3 -m big_profile 3000 800 && symbolize perf.data >big.pp
}

BIG=$BATS_FILE_TMPDIR

# Rows as one line: rows JQ_ARRAY ARGUMENT...
rows() {
	histo --format ndjson "${@:2}" | jq -r "$1 | map((numbers + 0) // . | tostring) | join(\":\")" | paste -sd' '
}

# A record for each stack such as main/a/b=3, the number being its count.
stacks() {
	printf '%s\n' "$@" | jq -Rc 'split("=") as [$stack, $count] | ($stack | split("/") | reverse | map({ip: "0x10", dso: "app", sym: .})) as $frames
		| $frames[0] + {event: "cycles", comm: "app", count: ($count | tonumber), stack: $frames[1:]}'
}

perf_rows() {
	perf report --stdio -t '|' "$@" 2>/dev/null | grep -v '^#' | grep '|' | sed -E 's/\[[.k]\] //g; s/[ %]//g' | sort
}

@test "the flat and the children table equal perf's" {
	need_perf
	perf_rows -i "$BIG/perf.data" --no-children -g none -F overhead,sample,period,dso,sym >theirs
	between "$(wc -l <theirs)" 300 2000
	same theirs <(histo -F percent,samples,period,dso,sym "$BIG/big.pp" | awk -v OFS='|' '!/^#/ { sub("%", ""); $1 = $1; print }' | sort)
	same <(perf_rows -i "$BIG/perf.data" --children -g none -s sym) \
		<(histo --children -s sym "$BIG/big.pp" | awk -v OFS='|' '!/^#/ { gsub("%", ""); print $1, $2, $4 }' | sort)
	equal "$(histo --children -s sym --format ndjson "$BIG/big.pp" | jq -Ssc 'map({(.sym): .children_samples}) | add')" "$(jq -Sc .children "$BIG/truth.json")"
}

@test "the callee tree of a function equals perf's" {
	need_perf
	top=$(rows '[.sym]' -s sym --top 1 "$BIG/big.pp")
	perf report -i "$BIG/perf.data" --stdio --no-children -s sym -g folded,0,callee,function,count 2>/dev/null | grep -E "^[0-9]+ $top;" | sort >theirs
	[[ -s theirs ]]
	histo -s sym --top 1 -g callee,0 --format ndjson "$BIG/big.pp" |
		jq -r 'foreach .tree[] as $node ([]; .[:$node.depth] + [$node.name]; select($node.depth == 16) | "\($node.samples) \(join(";"))")' | sort | same theirs -
}

@test "the branch view equals perf's, and is the default with branch stacks" {
	need_perf
	need_corpus
	for name in branch-4.14 branch_stack_hw_index; do
		file=$CORPUS/perf-data/$name.data
		same <(perf_rows -i "$file" -b -n -s dso_from,dso_to,mispredict | cut -d'|' -f2- | sort) \
			<(histo -b -F samples,dso_from,dso_to,mispredict --format tsv "$file" | sed 1d | tr '\t' '|' | sort)
	done
	file=$CORPUS/perf-data/branch-4.14.data
	contains "$(histo "$file")" "416 branches"
	contains "$(histo --no-branch-stack "$file")" "13 samples"
	fails_with 1 "no branch stacks" histo -b "$BIG/big.pp"
}

@test "branches are named at both ends, and their history is a tree" {
	at() { printf '{"ip":"0x%s","dso":"app","sym":"%s"}' "$@"; }
	echo "{\"ip\":\"0x30\",\"dso\":\"app\",\"sym\":\"c\",\"branch_from\":[$(at 21 b),$(at 11 a)],\"branch_to\":[$(at 30 c),$(at 20 b)],\"branch_info\":[\"0x51\",\"0x72\"]}" >in
	equal "$(rows '[.sym_from, .sym_to, .mispredict, .cycles]' -s sym_from,sym_to,mispredict,cycles in)" "a:b:N:7 b:c:Y:5"
	equal "$(rows '.tree | map(.name)' --branch-history -g function in)" "c:c:b:b:a"
}

@test "recursion counts once, in children, trees and neighbours" {
	stacks main/a/a/a/b=6 main/b=3 main/a=1 >in
	equal "$(rows '[.sym, .children_samples, .samples]' -s sym --children in)" "main:10:0 b:9:9 a:7:1"
	equal "$(rows '.tree | map("\(.depth)\(.name)\(.samples)")' -s sym --children -g --top 1 in)" "0main10:1a7:2a6:3a6:4b6:1b3"
	equal "$(rows '.tree | map("\(.name)\(.percent | floor)")' -s sym -g fractal,callee,40 --top 1 in)" "b100:a66:a100:a100:main100"
	equal "$(rows '[.relation, .sym, .samples]' --function a in)" "caller:main:7 caller:a:6 function:a:7 callee:a:6 callee:b:6"
	equal "$(rows '[.relation, .sym, .samples]' --callers b in)" "caller:a:6 caller:main:3 function:b:9"
	contains "$(histo -s sym --children -g in)" $'|-- 70.00% a\n          |   60.00% a'
	fails_with 1 "no call chain has a function named 'c'" histo --callees c in
}

@test "the bottom-up tree of deep recursions is that of their chains spelt out" {
	for seed in 1 2; do
		python3 -m deep_chains $seed >expected
		histo -s sym -g callee,0 --format ndjson chains.ndjson | jq -r '.tree[] | "\(.depth) \(.name) \(.samples)"' | same expected -
	done
}

@test "inlined functions appear in call chains" {
	echo '{"ip":"0x1","dso":"app","frame":{"symbol":{"name":"inner"},"outer":{"symbol":{"name":"outer"}}},"stack":[{"ip":"0x2","dso":"app","sym":"main"}]}' >in
	equal "$(rows '[.sym, .samples]' -s sym --children in)" "outer:1 inner (inlined):0 main:0"
	equal "$(rows '.tree | map(.name)' -s sym -g --no-inline in)" "outer:main"
}

@test "limits, hierarchy, time buckets and chosen columns" {
	cat >in <<-'END'
		{"comm":"a","cpu":0,"time":1250000000,"period":50}
		{"comm":"a","cpu":1,"time":1290000000,"period":10}
		{"comm":"b","cpu":1,"time":1010000000,"period":39}
		{"comm":"c","cpu":1,"time":1300000000,"period":1}
	END
	equal "$(rows '[.comm, .percent]' -s comm --percent-limit 2 in)" "a:60 b:39"
	equal "$(rows '[.comm]' -s command --top 1 in)" "a"
	equal "$(rows '[.depth, .cpu, .comm, .period]' -s cpu,comm -H --top 2 in)" "0:0:null:50 1:0:a:50 0:1:null:50 1:1:b:39 1:1:a:10"
	equal "$(rows '[.time, .period]' -s time in)" "1000000000:39 1200000000:60 1300000000:1"
	equal "$(rows '[.time, .period]' -s time --time-quantum 1s in)" "1000000000:100"
	equal "$(histo -F cpu,sample --order samples --format csv in | xargs)" "cpu,samples 1,3 0,1"
}

@test "a field that a filter fixed moves to the heading of the table only" {
	rec-filter --comm big "$BIG/big.pp" >in
	histo in >table
	contains "$(cat table)" "# comm: big"
	equal "$(grep '^# percent' table | xargs)" "# percent samples dso sym"
	equal "$(rows '[.comm]' --top 1 in)" big
}

@test "the events of a group stand side by side" {
	need_corpus
	histo -s dso "$CORPUS/perf-data/group_desc-4.14.data" >table
	equal "$(grep ld-2 table | xargs)" "68.35% 75.22% 1 1 ld-2.23.so"
	equal "$(histo -s dso --no-group "$CORPUS/perf-data/group_desc-4.14.data" | grep -c ld-2)" 2
}

@test "statistics and the distribution of a numeric field" {
	seq -100 899 | jq -c '{size: .}' >in
	equal "$(rows '[.count, .total, .avg, .min, .max, .p50, ."p99.9"]' --stat size --percentiles 50,99.9 in)" "1000:399500:399.5:-100:899:399:898"
	equal "$(rows '.distribution | [first, last] | map(.low, .high, .count)' --distribution size in)" "-127:-64:37:512:1023:388"
	contains "$(histo --distribution size in)" "388 |####################################"
	fails_with 2 "'comm' is not a number" histo --stat comm "$BIG/big.pp"
}

@test "durations get count, total, maximum and average, and --wall adds them to CPU time" {
	cat >in <<-'END'
		{"event":"offcpu-time","comm":"a","state":"blocked","time":5,"duration":100,"period":100}
		{"event":"offcpu-time","comm":"a","state":"blocked","time":7,"duration":900,"period":900,"count":3,"duration_max":400,"duration_min":50}
		{"event":"offcpu-time","comm":"b","state":"runnable","time":9,"duration":600,"period":600}
		{"event":"cpu-clock","comm":"b","period":2400}
	END
	timed='select(.total) | [.comm, .state, .samples, .total, .max, .avg, .max_time]'
	equal "$(rows "$timed" --max-time in)" "a:blocked:4:1000:400:250:7 b:runnable:1:600:600:600:9"
	equal "$(histo --format stream in | rows "$timed" --max-time)" "$(rows "$timed" --max-time in)"
	equal "$(rows 'select(.total) | [.comm]' --sort max in)" "b a"
	equal "$(rows '[.event, .comm, .percent]' --wall in)" "wall-clock:b:75 wall-clock:a:25"
	printf '%s\n' '{"perfpipe":"header","version":1,"meta":{"needs":"rec-spans"}}' '{"event":"sched:sched_switch"}' '{"perfpipe":"end"}' >unpaired
	contains "$(histo unpaired)" "rec-spans was left out"
}

@test "--mem-mode weighs loads and stores together, and refuses other data" {
	cat >in <<-'END'
		{"event":"loads","comm":"a","data_src":"0x2","weight":9}
		{"event":"stores","comm":"b","data_src":"0x4","weight":0}
		{"event":"cycles","comm":"c"}
	END
	equal "$(rows '[.comm, .period, .percent]' --mem-mode -s comm in)" "a:9:90 b:1:10"
	contains "$(histo --mem-mode in)" $'total cost 10\n# sort order: weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked'
	fails_with 2 "cannot be combined" histo --mem-mode -b in
	fails_with 1 "needs memory samples" histo --mem-mode "$BIG/big.pp"
}

@test "--strict and --fail-if exit 3, and a condition that cannot be met is an error" {
	stacks main/memcpy=6 main=94 >in
	histo --strict --fail-if 'sym == "memcpy" && percent > 6.5' --fail-if 'lost > 0' in
	fails_with 3 "sym is memcpy, percent is 6.00%" histo --top 1 --fail-if 'sym == "memcpy" && percent > 5' in
	fails_with 3 "children is 100.00%" histo --fail-if 'sym == "main" && children > 99' in
	fails_with 2 "did you mean" histo --fail-if 'sim == "main"' in
	fails_with 2 "no row has 'sym'" histo -s dso --fail-if 'sym == "main"' in
	echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":7,"message":"samples were lost"}' >>in
	fails_with 3 "lost-samples" histo --strict in
	fails_with 3 "lost_samples is 7" histo --fail-if 'lost_samples >= 7' in
	histo --format stream in >sums
	fails_with 3 "lost-samples" histo --strict sums
	printf '%s\n' '{"perfpipe":"header","version":1}' '{"perfpipe":"end"}' >empty
	fails_with 3 "the profile is empty" histo --strict empty
	equal "$(histo -s sym --format csv empty)" event,samples,period,percent,sym
}

@test "streams of sums give the same tables, and add up under GNU parallel into SQLite" {
	need_program parallel
	need_program sqlite3
	for options in "-s dso,sym" "-s sym --children -g" "-s time,comm" "--stat period"; do
		read -ra words <<<"$options"
		same <(histo "${words[@]}" "$BIG/big.pp") <(histo "${words[@]}" --format stream -z "$BIG/big.pp" | histo "${words[@]}")
	done
	parallel --will-cite 'symbolize {} | histo --sort dso,sym --format stream' ::: "$BIG/perf.data"{,,} |
		histo --sort dso,sym --format csv >fleet.csv
	equal "$(sqlite3 fleet.db '.import --csv fleet.csv profile' 'select sum(samples), count(*) from profile')" "9000|$(jq '.self | length' "$BIG/truth.json")"
	head -c 20000 "$BIG/big.pp" >short
	run -1 bash -c 'histo --format stream short | histo'
}

@test "an exact trace has the same sums with and without call chains" {
	need_ptref
	pt-decode --stacks --symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)" | symbolize --symfs "$PTREF/sort/symfs" >flow
	histo -s sym --format ndjson flow | jq -c '[.sym, .samples]' | sort >flat
	histo -s sym --children --no-inline --format ndjson flow >children
	jq -c 'select(.samples > 0) | [.sym, .samples]' children | sort | same flat -
	histo -s sym --format stream flow | histo -s sym --format ndjson | jq -c '[.sym, .samples]' | sort | same flat -
	equal "$(jq -s 'map(.samples) | add' children)" "$(jq .instructions "$PTREF/sort/truth.json")"
	between "$(jq 'select(.sym == "main") | .children' children)" 90 100
}

@test "hostile names stay text in every format" {
	python3 - <<-'END'
		import csv, io, json, re, subprocess
		names = ["a b", "a;b", 'say "hi", ok', "two\nlines\r\t", "\x1b[2Jwiped", "bad\uf7ff", "=cmd()", "@x", "a|b<img>"]
		frames = [{"ip": hex(n + 1), "dso": "app", "sym": name} for n, name in enumerate(names)]
		open("in", "w").write("".join(json.dumps({**frame, "event": "e\x1b", "stack": [frames[4]]}) + "\n" for frame in frames))
		for command in ["histo", "-s", "sym", "in"], ["histo-diff", "-s", "sym", "in", "in"], ["histo", "-s", "sym", "-g", "in"]:
		    for form in ["table", "ndjson"] + ([] if "-g" in command else ["csv", "tsv", "markdown"]):
		        text = subprocess.run([*command, "--format", form], capture_output=True, check=True).stdout.decode()
		        assert not re.search("[\x00-\x08\x0b-\x1f]", text), (form, text)
		        if form == "ndjson":
		            assert sorted(json.loads(line)["sym"] for line in text.splitlines()) == sorted(names)
		        if form in ("csv", "tsv"):
		            dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if form == "tsv" else {}
		            cells = {row["sym"] for row in csv.DictReader(io.StringIO(text), **dialect)}
		            assert len(cells) == len(names) and {"'=cmd()", "'@x", "a;b", names[2], r"bad\xff"} <= cells, cells
		        if form == "markdown":
		            assert r"a\|b\<img\>" in text
	END
}

@test "a terminal gets bars, fitted widths and colour, unless NO_COLOR is set" {
	stacks "$(printf 'long%.0s' {1..40})=1" >in
	python3 - <<-'END'
		from terminal import Terminal
		for environment in {}, {"NO_COLOR": "1"}:
		    terminal = Terminal(["histo", "in"], columns=60, **environment)
		    assert terminal.finish() == 0
		    assert (b"\x1b" in terminal.output) == (not environment)
		    row = terminal.lines()[-2]
		    assert len(row) == 60 and row.endswith("long" * 3 + "lo..."), row
	END
	stacks short=1 >short
	contains "$(in_terminal 'histo short')" "##########"
	equal "$(histo in | tail -1 | xargs)" "100.00% 1 app app $(printf 'long%.0s' {1..40})"
}

@test "--live shows records while the input is quiet, keeps errors in sight, and ends with the whole table" {
	python3 - <<-'END'
		import os
		from terminal import Terminal
		terminal = Terminal(["histo", "--live", "-d", "50ms", "--window", "0", "-s", "comm"])
		terminal.process.stdin.write(b'{"perfpipe":"header","version":1}\n{"comm":"first"}\n')
		terminal.wait_for("first")
		os.write(terminal.slave, b"upstream: trouble\n")
		terminal.process.stdin.write(b'{"comm":"second"}\n')
		terminal.wait_for("second")
		assert terminal.finish() == 1
		screen = "\n".join(terminal.lines())
		assert "upstream: trouble" in screen and "histo: stdin:" in screen, screen
		assert screen.count("50.00%") == 2 and "100.00%" not in screen, screen

		terminal = Terminal(["histo", "--live", "-d", "50ms", "--window", "200ms", "-s", "comm"])
		terminal.process.stdin.write(b'{"comm":"old"}\n')
		terminal.wait_for("no samples")
		assert terminal.finish() == 0 and "old" in terminal.lines()[-2]
	END
}
