#!/usr/bin/env bats
# histo-diff: tables against perf diff's, and the gate. histo-gate.c has its simulation.
load ../common

# A profile from words such as main=100, the number being the period: profile FILE DSO WORD...
profile() {
	local word
	for word in "${@:3}"; do
		printf '{"event":"cycles","ip":"0x1","dso":"%s","sym":"%s","period":%s}\n' "$2" "${word%=*}" "${word#*=}"
	done >"$1"
}

# Rows as one line: rows JQ_ARRAY ARGUMENT...
rows() {
	histo-diff --format ndjson "${@:2}" 2>/dev/null | jq -r "$1 | map((numbers + 0) // . | tostring) | join(\":\")" | paste -sd' '
}

@test "delta, ratio and wdiff equal perf's" {
	need_perf
	python3 -m big_profile 2000 300
	mv perf.data a.data
	python3 -m big_profile 3000 400
	symbolize a.data >a.pp
	symbolize perf.data >b.pp
	for mode in delta ratio wdiff:2,3; do
		perf diff -s dso,sym -c $mode -t '|' a.data perf.data 2>/dev/null >theirs
		histo-diff -c $mode --format ndjson a.pp b.pp >ours
		python3 - "${mode%:*}" <<-'END'
			import json, sys
			ours = {row["sym"]: row for row in map(json.loads, open("ours"))}
			theirs = [[cell.strip(" %\n") for cell in line.split("|")] for line in open("theirs") if "[.]" in line]
			assert len(theirs) == len(ours) > 200
			for baseline, result, _, name in theirs:
			    row = ours[name.split()[1]]
			    for mine, other in (row["baseline"], baseline), (row[sys.argv[1]], result):
			        if mine == "N/A" or other == "N/A":
			            assert mine == other, (row, result)
			        else:  # perf leaves a delta under 0.01 blank
			            assert abs((mine or 0) - float(other or 0)) < 0.0101 and (mine is not None or not other), (row, baseline, result)
		END
	done
}

@test "new and vanished functions, small values, and the order" {
	profile a app same=500000 gone=300000 tiny=200000
	profile b app same=400000 fresh=399999 tiny=200001
	profile c app same=1 gone=8 tiny=1
	equal "$(rows '[.sym, .ratio, .status]' -c ratio a b)" "tiny:1.000005:null same:0.8:null fresh:N/A:new gone:null:vanished"
	equal "$(rows '[.sym, .wdiff]' -c wdiff:1,2 a b)" "same:300000 tiny:200002 fresh:N/A gone:null"
	contains "$(histo-diff a b)" "+0.0001%"
	equal "$(rows '[.sym]' a b)" "fresh same tiny gone"
	equal "$(rows '[.sym]' --order 0 a b)" "same gone tiny fresh"
	equal "$(rows '[.sym, .delta_2]' -c delta --order 2 a b c)" "gone:50 tiny:-10 same:-40 fresh:null"
	fails_with 2 "--order takes" histo-diff --order 2 a b
	fails_with 2 "wdiff:W1,W2" histo-diff -c wdiff:1 a b
	fails_with 1 "absent: cannot open" histo-diff a absent
}

@test "builds match although their file names differ, and unrelated modules do not" {
	profile a app-1.0 main=1 work=3
	profile b app-2.0 main=1 work=1
	profile c other up=1 down=1
	equal "$(rows '[.dso, .sym, .delta]' a b)" "app-1.0:work:-25 app-1.0:main:25"
	equal "$(rows '[.dso, .status]' -s dso a c)" "other:new app-1.0:vanished"
}

@test "the gate passes identical builds, names a regression, and asks for more data" {
	for n in 1 2 3 4; do
		profile a$n old hot=$((1000 + 7 * n)) rest=$((9000 - 31 * n))
		profile b$n new hot=$((1300 + 11 * n)) rest=$((8900 + 17 * n))
		profile c$n new hot=$((1030 - 9 * n)) rest=$((8900 + 23 * n))
		profile wild$n new hot=$((1001 * n * n)) rest=$((2001 * n * n))
	done
	histo-diff --base a? --new c? --fail-above 10%
	fails_with 3 "regression in 'cycles': 1 row" histo-diff --base a? --new b? --fail-above 10% --format markdown
	grep -E '^\| regressed \|.* \+30\.47% .* hot \|$' stdout
	grep -E '^\| ok \|.* rest \|$' stdout
	histo-diff --base a? --new b? --fail-above 40%
	equal "$(rows '[.verdict, .sym]' --base b? --new a?)" "improved:hot ok:rest ok:[total]"
	fails_with 4 "at least 2 runs a side" histo-diff --base a1 --new b1
	fails_with 4 "the runs vary too much" histo-diff --base a? --new wild?
	sed -i s/cycles/other/ c1
	fails_with 4 "some runs have no samples" histo-diff --base a? --new c?
	echo '{"ip":"0x1"}' >bare
	fails_with 1 "put symbolize earlier" histo-diff --base a? --new bare
	fails_with 2 "--base and after --new" histo-diff --base a?
}

@test "one run a side is enough for exact traces" {
	own_trace
	pt-decode --counts perf.data | symbolize >once
	cat once once >twice
	histo-diff --base once --new once --fail-above 0%
	histo-diff --base once --new twice --fail-above 100%
	fails_with 3 "regression in 'instructions'" histo-diff --base once --new twice --fail-above 99%
}
