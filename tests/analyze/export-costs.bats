#!/usr/bin/env bats
# rec-export --format lcov against gcov, and --format callgrind against callgrind.

load ../common

setup_file() {
	need_soft_pt
	cd "$BATS_FILE_TMPDIR" || return
	program covered -O0
	pcap-record -e soft_pt/model/u -o trace -- ./covered
	export COVERED=$PWD/covered TRACE=$PWD/trace
}

lcov() { pt-decode "${@:2}" "$TRACE" | rec-export --format lcov --elf "$1"; }

@test "lcov has gcov's counts of lines, functions and branches" {
	program covered -O0 --coverage
	./covered
	gcov -b --json-format --stdout ./*.gcda | jq '.files[0]' >gcov.json
	lcov "$COVERED" --counts >info
	lcov "$COVERED" | same - info
	# gcov leaves out most lines that have only a brace.
	jq -r '.lines[] | "DA:\(.line_number),\(.count)"' gcov.json >lines
	grep -Fxf lines info | same - lines
	grep -vFxf lines info | sed -n 's/^DA:\([0-9]*\),.*/\1p/p' | sed -nf - "$TESTS/programs/covered.c" | sort -u | same - <(printf '{\n}\n')
	grep ^FNDA info | sort | same - <(jq -r '.functions[] | "FNDA:\(.execution_count),\(.name)"' gcov.json | sort)
	sed -n 's/^BRDA:\([0-9]*\),.*,/\1 /p' info | tr - 0 | sort |
		same - <(jq -r '.lines[] | "\(.line_number) \(.branches[].count)"' gcov.json | sort)
	contains "$(cat info)" $'FNF:4\nFNH:3\n'
}

@test "lcov says what the input or the binary lacks" {
	refuses() { run -1 lcov "${@:2}" && contains "$output" "$1"; }
	program covered -O1
	refuses "not the build that was recorded" covered
	refuses "no instruction of the input" /bin/ls
	refuses "needs every instruction" "$COVERED" --itrace=b
	strip -g -o covered "$COVERED"
	refuses "no line table" covered
}

# Each function of the program with its inclusive cost, and the calls between them.
annotated() {
	callgrind_annotate --auto=no --threshold=100 --show-percs=no --inclusive=yes --tree=calling "${@:2}" "$1" |
		sed -nE 's/^ *([0-9,]+) +([*>]) +[^ ]*covered\.c:([a-z]+)( \([0-9,]+x\))?.*/\2 \3 \1\4/p' | sort -u
}

@test "callgrind_annotate finds the costs and calls that callgrind does" {
	need_program valgrind
	valgrind -q --tool=callgrind --separate-recs=1 --callgrind-out-file=theirs "$COVERED"
	pt-decode --stacks --counts "$TRACE" | symbolize | rec-export --format callgrind >ours
	annotated ours --show=Instructions >got 2>complaints
	empty "$(cat complaints)"
	contains "$(cat got)" "> collatz"
	annotated theirs | same - got
}

@test "callgrind has every event, with histo's totals, and the lines" {
	pt-decode --stacks --counts "$TRACE" | symbolize >named
	rec-export --format callgrind named >ours
	equal "$(grep ^events: ours)" "events: Instructions L1iMisses L1dMisses LlMisses BranchMisses EstimatedCycles RepIterations"
	equal "$(sed -n 's/^summary: //p' ours | tr ' ' '\n' | sort -n)" \
		"$(histo --sort event --format ndjson named | jq .samples | sort -n)"
	contains "$(grep ^desc: ours)" "modelled, not measured"
	contains "$(grep ^event: ours)" $'Instructions : instructions\nevent: L1iMisses : l1i-misses (modelled)\n'
	contains "$(grep ^cmd: ours)" " -- ./covered"
	need_program callgrind_annotate
	equal "$(callgrind_annotate --auto=yes --threshold=100 --show-percs=no --show=Instructions ours | awk '/steps\+\+;/ { print $1; exit }')" \
		"$(histo --sort srcline --format ndjson named | jq 'select(.event == "instructions" and .srcline == "covered.c:14").samples')"
	run -1 rec-export --format callgrind <(pt-decode "$TRACE")
	contains "$output" "put symbolize before"
}
