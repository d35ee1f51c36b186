#!/usr/bin/env bats
# The gate: what it sees, what it matches, what it says, and the runs that it makes. Expected values
# follow from how tests/programs/tidy.c is built.
load ../common

# build NAME [FLAG...]: NAME.pp has a call graph, and NAME.flat only counts.
build() {
	need_soft_pt
	mkdir -p "$1"
	cc -O2 -g "${@:2}" "${SOURCE:-$TESTS/programs/tidy.c}" -o "$1/bench"
	pcap-record -e "soft_pt/${TERMS:-}/u" --inside main -o "$1/trace" -- "$1/bench" 2>/dev/null
	pt-decode --call-graph "$1/trace" | symbolize >"$1.pp"
	pt-decode --counts "$1/trace" | symbolize >"$1.flat"
}

# The plain build, made once.
base() {
	need_soft_pt
	[[ -e $BATS_FILE_TMPDIR/old.flat ]] || (cd "$BATS_FILE_TMPDIR" && build old)
	cp "$BATS_FILE_TMPDIR"/old.* .
}

gate() { histo-diff --fail-above 5% --base "$1" --new "$2" "${@:3}"; }

# The regressed rows as one line: regressed JQ_ARRAY BASE NEW [OPTION...]
regressed() {
	gate "${@:2}" --format ndjson 2>/dev/null |
		jq -r "select(.verdict == \"regressed\" and .sym != \"[total]\") | $1 | flatten | map(tostring) | join(\":\")" | xargs
}

# An exact profile from words such as main=100: exact FILE WORD...
exact() {
	echo '{"perfpipe":"event","name":"instructions","flags":1}' >"$1"
	printf '%s\n' "${@:2}" | jq -Rc 'capture("(?<sym>.*)=(?<n>.*)") | {event: "instructions", ip: "0x1", dso: "app", sym, count: (.n | tonumber)}' >>"$1"
}

@test "a longer memset fails, also against a saved baseline, and instructions stay as they are" {
	base
	build new -DCLEARED=65536
	histo --format stream -z old.pp >saved
	for pair in "old.flat new.flat" "saved new.pp"; do
		# shellcheck disable=SC2086
		run -3 gate $pair
		contains "$output" "no cost in 'instructions' is"
		contains "$output" "more REP iterations (409600 to 6553600)"
	done
	equal "$(regressed '[.event, .call_path[:2]]' saved new.pp)" instructions+rep:main:clear
	gate saved old.pp --fail-above 0% >same
	run -1 grep -F instructions+rep same
	rec-cat --ndjson old.flat | grep -v '"perfpipe":"repeats"' | sed 's/"repeats":"counted"/"other":""/' >older
	contains "$(gate older new.flat)" "warning: some runs do not tell the iterations of REP"
}

@test "with the cost model it judges estimated-cycles, and not the misses by themselves" {
	TERMS=model build old
	TERMS=model build new -DSTRIDE=2048
	equal "$(regressed '[.event, .sym, .cause]' old.flat new.flat)" estimated-cycles:mix:dearer-per-call
	run -3 gate old.flat new.flat
	contains "$output" "with more l1d-misses"
}

@test "renaming, inlining and outlining pass and are told; more work with them fails" {
	base
	build renamed -Dmix=blend -DSCAN=FLAT
	build slower -Dmix=blend -DSCAN=FLAT -DMIX_LENGTH=440
	build pasted -DPASTED
	for kind in pp flat; do
		gate "old.$kind" "renamed.$kind" >report
		contains "$(<report)" "mix was renamed or moved, and is now blend"
		contains "$(<report)" "scan was inlined, and its cost in the base counts for check"
		contains "$(gate "renamed.$kind" "old.$kind")" "scan was outlined, and its cost counts for parse"
		equal "$(regressed '[.sym, .change > 9 and .change < 11]' "old.$kind" "slower.$kind")" blend:true
		gate "old.$kind" "pasted.$kind"
		gate "pasted.$kind" "old.$kind"
	done
	gate old.pp renamed.pp --children
	gate renamed.pp old.pp --children
	gate old.pp renamed.pp --sort srcline
	run -3 gate old.pp renamed.pp --no-match
}

@test "scopes, clones and splits are matched by names and costs alone" {
	exact old 'parse=1000' 'io::read<int>=700' 'sum.isra.0=500' 'sum.cold=20' 'whole=4000' 'rest=9000'
	exact new 'json::parse=1000' 'read<long>=700' 'sum.constprop.0=300' 'sum.constprop.1=220' 'whole=1000' 'head=1400' 'tail=1620' 'rest=9000'
	gate old new >report
	contains "$(<report)" "parse was renamed or moved, and is now json::parse"
	contains "$(<report)" "tail was outlined, and its cost counts for whole"
	sed -i '/json::parse/s/1000/1500/' new
	equal "$(regressed '[.sym, .base, .new]' old new)" json::parse:1000:1500
}

@test "one function's gain does not hide another's loss, but --total-only lets it" {
	exact old a=5000 b=5000
	exact new a=6000 b=4000
	exact extra a=5000 b=5000 c=300
	exact worse a=6000 b=5000
	equal "$(regressed '[.sym]' old new) $(regressed '[.sym, .cause]' old extra)" "a c:new"
	gate old new --total-only | grep -E '^ +grew .* a$'
	fails_with 3 "the total grew by more than 5%" gate old worse --total-only
}

@test "a function that is gone excuses only the growth of its callers" {
	base
	build new -DUNCHECKED -DPASTED -DMIX_LENGTH=800
	equal "$(regressed '[.sym]' old.pp new.pp) $(regressed '[.sym]' old.flat new.flat)" "mix mix"
}

@test "it tells more calls from dearer calls, and gives the path that grew" {
	base
	build new -DSCANS=3 -DMIX_LENGTH=600
	for kind in pp flat; do
		equal "$(regressed '[.sym, .cause, .base_calls, .new_calls]' "old.$kind" "new.$kind")" \
			"scan:more-calls:200:400 mix:dearer-per-call:100:100"
	done
	equal "$(regressed '[.origin, .call_path]' old.pp new.pp)" "parse:main:parse:scan null:main:mix"
	equal "$(regressed '[.sym, .call_path[-1]]' old.pp new.pp --children | tr ' ' '\n' | sort | xargs)" "main:scan mix:mix parse:scan scan:scan"
	equal "$(histo-diff --children -c ratio --format ndjson old.pp new.pp | jq 'select(.sym == "parse").ratio | round')" 3
	fails_with 1 "--children needs callers" gate old.flat new.flat --children
}

@test "lines are followed across edits, by the gate, the table and annot --diff" {
	base
	sed 's/^static APART void mix/\n\n&/; s/^\tfor (long i = 0; i < MIX.*/\t\/* Mix. *\/\n\n&/; 1s/$/\n/' "$TESTS/programs/tidy.c" >tidy.c
	was=$(grep -n 'sink ^=' "$TESTS/programs/tidy.c" | cut -d: -f1)
	now=$((was + 5))
	SOURCE=tidy.c build moved
	SOURCE=tidy.c build new -DMIX_LENGTH=800
	gate old.flat moved.flat --sort srcline --fail-above 0% --percent-limit 0 >/dev/null
	equal "$(regressed '[.srcline, (.change | round)]' old.flat new.flat --sort srcline,sym)" "tidy.c:$now:100 tidy.c:$((now - 1)):100"
	equal "$(histo-diff --sort srcline -c ratio --format ndjson old.flat moved.flat | jq '.ratio + 0' | sort -u)" 1

	annot --diff old.flat new.flat --format ndjson >rows
	equal "$(jq -r 'select(.type == "function").sym' rows)" mix
	equal "$(jq -c "select(.line == $now) | [.base_line, .new / .base]" rows)" "[$was,2]"
	equal "$(jq -c 'select(.type == "insn" and (.text // "" | startswith("xor"))) | select(.base > 100) | [.base, .new]' rows)" "[40000,80000]"
	annot --diff old.flat mix new.flat | grep -E "\+[0-9]+ +tidy.c:$now \(was $was\) +sink \^= "
	contains "$(annot --diff old.flat moved.flat 2>&1)" "no function's cost has changed"
	run -1 annot --diff old.flat absent new.flat
	fails_with 2 "not html" annot --diff old.flat --html new.flat
}

@test "a differential flame graph goes by cost for like runs, and by share on request" {
	base
	build new -DMIX_LENGTH=1200
	pt-decode --stacks --counts "$BATS_FILE_TMPDIR/old/trace" | symbolize >old.stacks
	pt-decode --stacks --counts new/trace | symbolize >new.stacks
	fill() { rec-export --format flamegraph --diff old.stacks new.stacks "${@:2}" | grep -o "fill=\"[^\"]*\"><title>$1\$"; }
	contains "$(fill parse)" ",0%,"
	contains "$(fill mix)" "hsl(0,9"
	[[ $(fill parse --diff-by share) == *'hsl(220,'[1-9]* ]]
}

@test "the comment has the verdict, the total and five rows, and keeps names as text" {
	exact old f{1..8}=1000 '<img src=x>|*a*=5000' 'ping@team::smile::x=4000'
	exact new f{1..8}=1100 '<img src=x>|*a*=7000' 'ping@team::smile::x=4600'
	run -3 gate old new --format markdown -o comment
	equal "$(head -1 comment)" "### Performance regression: instructions +20.00% in total"
	sed '/^<details>/,$d' comment >seen
	equal "$(grep -c '^| regressed' seen) $(grep -c '^| regressed' comment)" "6 17"
	contains "$(grep -m1 '^| regressed' seen)" total
	contains "$(<seen)" '| \<img src=x\>\|\*a\* |'
	contains "$(<seen)" "| \`ping@team::smile::x\` |"
}

@test "another engine, CPU or event is not judged silently" {
	exact plain a=1000
	on() { echo "{\"perfpipe\":\"header\",\"version\":1,\"meta\":{\"cpu\":\"$1\"}}" && cat plain && echo '{"perfpipe":"end"}'; }
	on "Haswell emulated by QEMU 7.2" >qemu7
	on "Haswell emulated by QEMU 10.0" >qemu10
	on "Xeon 8375C" >xeon
	on "EPYC 7763" >epyc
	sed s/instructions/cycles/ plain >cycles
	tail -1 plain >sampled
	fails_with 4 "the emulator differs: QEMU 7.2 for the base, QEMU 10.0 for the new" gate qemu7 qemu10
	fails_with 4 "the engine differs: soft_pt for the base" gate qemu7 xeon
	fails_with 4 "is exact in some runs, and sampled in others" gate plain sampled
	fails_with 4 "the event differs: 'instructions' for the base, 'cycles'" gate plain cycles
	fails_with 4 "the CPU model differs" gate xeon epyc --format markdown
	equal "$(head -1 stdout)" "### Performance not judged"
	contains "$(gate xeon epyc --allow-mismatch)" "warning: the CPU model differs"
	contains "$(histo-diff xeon epyc)" "warning: the CPU model differs"
	gate xeon plain
	need_sampling
	[[ $(uname -m) != x86_64 ]] || contains "$(pcap-record -- true | rec-cat --header)" "cpu: $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo)"
}

@test "it runs two commands in turn until the verdict is clear" {
	cat >run <<-'END'
		echo -n "$1" >>order
		n=$(wc -c <order)
		printf '{"event":"cycles","ip":"0x1","sym":"%s","period":%s}\n' hot $(($2 + n * 37 % 11)) rest $((9000 + n * 53 % 17))
	END
	histo-diff --base-from 'sh run a 1000' --new-from 'sh run b 1000' >report
	contains "$(<report)" "clear after 6 pairs"
	equal "$(<order)" abbabaabbaab
	fails_with 3 "1 row grew" histo-diff --base-from 'sh run a 1000' --new-from 'sh run b 1300'
	fails_with 4 "raise --budget" histo-diff --base-from 'sh run a 1000' --new-from 'sh run b 1000' --budget 0
	run -1 histo-diff --base-from 'sh run a 1000' --new-from 'echo broken >&2; false | cat'
	contains "$output" $'> broken\nhisto-diff: the command of --new-from failed with status 1'
	fails_with 1 "wrote no profile" histo-diff --base-from true --new-from true
	fails_with 2 "go together" histo-diff --base-from true
}

@test "perfpipe diff records two commands, exact ones only once" {
	need_soft_pt
	cc -O2 -g "$TESTS/programs/tidy.c" -o old
	cc -O2 -g -DSCANS=2 "$TESTS/programs/tidy.c" -o new
	run -3 perfpipe diff -e soft_pt//u -- ./old -- ./new
	contains "$output" "after 1 pair of runs"
	contains "$output" "scan is called more often (200 to 300 calls); the further calls begin in parse"
	equal "$(perfpipe diff --show -F 99 --budget 5s -- a -- x -- b -- x)" \
		"histo-diff --base-from 'pcap-record -F 99 -- a -- x | symbolize' --new-from 'pcap-record -F 99 -- b -- x | symbolize' --budget 5s"
	fails_with 2 "diff runs two commands" perfpipe diff -- ./old
}

@test "the CI job of the manual works as it is written" {
	need_soft_pt
	need_program git
	sed -n '/name: Compare/,/^$/p' "$ROOT/docs/ci.md" | sed '1,/run: |/d' >job
	git init -q project
	cd project
	commit() { git add . && git -c user.name=test -c user.email=test@example.org commit -qm "$1"; }
	cp "$TESTS/programs/tidy.c" bench.c
	echo 'CFLAGS = -O2 -g' >Makefile
	printf '%s\n' bench '*.pp' '*.md' >.gitignore
	commit base
	BASE=$(git rev-parse HEAD)
	export BASE GITHUB_STEP_SUMMARY=../summary
	sed -i 's/\bmix\b/blend/' bench.c
	commit rename
	bash -e ../job
	contains "$(head -1 ../summary)" "No performance regression"
	sed -i 's/MIX_LENGTH 400/MIX_LENGTH 500/' bench.c
	commit slower
	BASE=cached run -3 bash -e ../job
	contains "$(<comment.md)" "- blend is dearer per call"
}
