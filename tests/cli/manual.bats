#!/usr/bin/env bats
# The commands of the README and the recipes are run as the pages have them. Those of the other
# pages need all kinds of hardware, so for them it is enough that the tools accept them.

load ../common
load ../support/manual

server() {
	need_soft_pt
	need_sampling
	program server
}

@test "the README's commands work" {
	server
	manual "$ROOT/README.md" perfpipe >all
	pcap-record -- ./server | rec-export --format perf --form file >perf.data
	grep -v '^make' all | run_commands >out
	equal "$(grep -c ' warm_up$' out)" 3
	grep -q warm_up flame.svg
	# These are running now, or would install packages; tests/install.bats has their parts.
	grep '^make' all | sed "s|^make|make -n -C '$ROOT' BUILD=unbuilt|; s/ test / test-programs /" | run_commands >/dev/null
}

@test "recipe: find a hot spot" {
	need_sampling
	echo 'print(sum(i * i for i in range(1000000)))' >app.py
	mkdir bin
	ln -s /usr/bin/python3 bin/
	PATH=$PWD/bin:$PATH recipe "Find a hot spot" >out
	grep -E '%.* _PyEval_EvalFrameDefault$' out
	grep -E ' in /.*python.*, build-id' out
}

@test "recipe: explain a slow request, and draw a timeline" {
	server
	recipe "Explain a slow request" >out
	contains "$(<out)" "100 samples of event 'calls'"
	between "$(awk '$NF == "rehash" { print $2 + 0 }' out)" 90 100
	recipe "A timeline of every call"
	equal "$(jq '[.traceEvents[] | select(.name == "rehash")] | length' calls.json)" 1
}

@test "recipe: count calls" {
	server
	recipe "Count calls, as callgrind does" >out
	grep -E ' 100 .* handle_request$' out
}

@test "recipe: keep a recording past a rebuild" {
	need_perf
	server
	perf_record -e cpu-clock:u -- ./server
	recipe "Keep a recording past a rebuild" >out
	rm server
	equal "$(symbolize kept.pp | histo --sort srcline --top 10 | grep -v '^#')" "$(grep -v '^#' out)"
	contains "$(<out)" server.c:
}

@test "recipe: explain a stall" {
	need_bpf
	server
	recipe "Explain a stall" >out
	grep -E ' lock +update\+0x[0-9a-f]+ +(contend|main)\+' out
	grep -E ' clock_nanosleep +-$' out
}

@test "recipe: find a contended lock" {
	need_root
	pcap-record --list 'lock:*' | grep -c contention_begin || missing "the kernel has no tracepoint contention_begin"
	server
	recipe "Find a contended lock" >out
	grep -E ' futex +table_lock +update\+' out
}

@test "recipe: fail CI on a regression" {
	need_soft_pt
	mkdir old new
	cc -O1 -DBENCH "$TESTS/programs/server.c" -o old/bench
	cc -O1 -DBENCH -DBUCKETS=55000 "$TESTS/programs/server.c" -o new/bench
	run -3 recipe "Fail CI on a regression"
	grep -E '^\| regressed .* \+10\.00% .* rehash \|' <<<"$output"
	cp old/bench new/
	run -0 recipe "Fail CI on a regression"
	pcap-record -e soft_pt//u -- old/bench | pt-decode --counts | symbolize >old.pp
	pcap-record -e soft_pt//u -- false | pt-decode --counts | symbolize >failed.pp || true
	fails_with 4 "the command of a run failed" histo-diff --base old.pp --new failed.pp --sort event
}

@test "recipes: cache misses and coverage" {
	server
	recipe "Cache misses without a PMU" >out
	contains "$(<out)" "samples of event 'll-misses'"
	grep -E '%.* rehash$' out
	[[ $(<out) != *warm_up* ]]
	grep -E '^c?fn=.* rehash$' callgrind.out
	recipe "Coverage of an ordinary build"
	contains "$(<server.info)" "FNDA:100,handle_request"
}

@test "recipe: read a colleague's perf.data" {
	need_perf
	server
	perf_record -e cpu-clock:u -- ./server
	mkdir -p "sysroot$PWD"
	mv server "sysroot$PWD"
	cp /proc/kallsyms .
	recipe "Read a colleague's perf.data" >out
	contains "$(<out)" "hostname: $(uname -n)"
	contains "$(<out)" "$PWD/server: No such file or directory"
	equal "$(grep -c ' warm_up$' out)" 1
}

@test "recipes: flame graphs and other viewers" {
	need_perf
	server
	pcap-record -g -o old.pp -- ./server
	pcap-record -e soft_pt//u -o trace.pp -- true
	cp old.pp new.pp
	recipe "A flame graph" >graphs
	grep -q warm_up cpu.svg
	equal "$(grep -c '<svg.* xmlns=' graphs)" 3
	manual "$RECIPES" "Other viewers" | grep -v "^go tool" | run_commands >out # tests/interop has Go
	grep -E ';warm_up [0-9]+$' out
	grep -E '%.*\[\.\] warm_up' out
}

@test "no recipe goes without a test" {
	while read -r heading; do
		grep -qF "\"$heading\"" "$TESTS"/{cli,interop}/manual.bats || { echo "$heading" && false; }
	done < <(manual "$RECIPES")
	equal "$(manual "$ROOT/README.md")" perfpipe
}

# Stand-ins that give each tool its arguments, and record whether it took them for bad usage.
stand_ins() {
	mkdir bin
	cp "$ROOT/formats/examples/valid/samples.pp" sample
	cat >bin/tool <<-END
		#!/bin/bash
		tool=\${0##*/}
		[[ \$tool == pcap-record && \$* != *soft_pt* ]] && set -- --dry-run "\$@"
		[[ \$tool == perfpipe ]] && set -- --show "\$@"
		"$BUILD/bin/\$tool" "\$@" </dev/null >/dev/null 2>"$PWD/said.\$\$"
		[[ \$? == 2 ]] && cat "$PWD/said.\$\$" >>"$PWD/refused"
		echo "\$tool" >>"$PWD/called"
		cat "$PWD/sample"
	END
	chmod +x bin/tool
	for tool in $(tools); do ln -s tool "bin/${tool##*/}"; done
	for other in jq sqlite3; do ln -s /bin/true bin/$other; done
	ln -s /bin/true app
	for file in {perf,old,new}.data trace.{bin,pp,pt}; do cp sample "$file"; done
	: >refused
}

@test "the tools accept every command in from-perf.md and in the man pages' examples" {
	need_program parallel
	stand_ins
	{
		manual "$ROOT/docs/from-perf.md" "Coming from perf"
		manual "$ROOT"/man/*.[17]
	} >commands.sh
	PATH=$PWD/bin:$PATH bash commands.sh </dev/null >/dev/null 2>complaints || true
	empty "$(cat refused complaints)"
	between "$(wc -l <called)" 120 1000
	PATH=$PWD/bin:$PATH histo --no-such-option >/dev/null
	contains "$(<refused)" "unknown option"
}
