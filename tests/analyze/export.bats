#!/usr/bin/env bats
# rec-export and rec-cat --perf-script, against perf. The other consumers are in interop/.

load ../common

export_as() { rec-export --format "$@"; }

# perf's folded stacks, which are by thread name, as whole lines.
perf_folded() {
	perf report --stdio --no-children --no-inline -s comm -F comm -g folded,0,caller,function,period 2>/dev/null |
		awk '/^#|^ *$/ { next } /^[0-9]+ / { print comm ";" $2, $1; next } { comm = $1 }' | sort
}

# Ranges and branches in the sort trace, as perf decodes it, in the lines of llvm-profgen.
perf_edges() {
	perf script -i "$(ptref sort perf.data)" --symfs "$PTREF/sort/symfs" --itrace=b -F flags,ip,addr |
		awk '/^ *(jcc|jmp|call|return) / { n[$(NF - 2) "->" $NF]++ } END { for (b in n) print b ":" n[b] }' | sort
}

@test "folded stacks are perf's" {
	need_perf
	python3 -m big_profile 5000 500
	perf_folded >expected
	symbolize perf.data | export_as folded >got
	equal "$(wc -l <got)" "$(wc -l <expected)"
	sort got | same expected -
}

@test "folded stacks keep names as text, show inlines, and take one event" {
	python3 -m export_inputs stacks >in
	run -0 --separate-stderr export_as folded in
	equal "$output" 'a_b:c;main;</script>]]><&"x 100
a_b:c;main;do_read 150
a_b:c;main;draw;square 200
a_b:c;main;hot_loop 150
a_b:c;main;parse 300
a_b:c;main;parse;lex 100'
	contains "${stderr:?}" "only cycles is shown; --event chooses among cycles, faults"
	equal "$(export_as folded -e faults --no-comm in 2>/dev/null)" "main 5"
	equal "$(export_as folded --no-inline --weight samples in in 2>/dev/null | grep draw)" "a_b:c;main;draw 2"
	equal "$(python3 -m export_inputs calls | export_as folded -e lock --weight duration --no-comm 2>/dev/null)" "[unknown] 4000"
}

@test "folded stacks survive a reset, and add up to an exact trace's instructions" {
	equal "$(export_as folded "$ROOT/formats/examples/valid/reset.pp" 2>/dev/null)" $'app;main 600\nother;main 600'
	need_ptref
	pt-decode --symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)" | symbolize --symfs "$PTREF/sort/symfs" | export_as folded >got
	equal "$(awk '{ n += $NF } END { print n }' got)" "$(jq .instructions "$PTREF/sort/truth.json")"
}

@test "a flame graph is well-formed XML whatever the names, and carries the warnings" {
	{
		python3 -m export_inputs stacks
		echo '{"event":"cycles","ip":"0x1","sym":"bad\u0001\uffff\uf7ff","period":1000}'
		echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":3,"message":"samples <lost>"}'
	} | export_as flamegraph --title '<b>' >graph.svg
	python3 - >text <<-'END'
		import xml.etree.ElementTree as tree
		for element in tree.parse("graph.svg").iter():
		    if element.tag.endswith(("title", "text")):
		        print((element.text or "").replace("\n", ": "))
	END
	grep -Fx '</script>]]><&"x: user, 5.00% (self 5.00%), 1 sample, 100 events' text
	grep -F 'bad\x01\xef\xbf\xbf\xff: user, 50.00%' text
	grep -F 'square: inlined, 10.00%' text
	grep -F '3 samples <lost>' text
	grep -Fx '<b>' text
}

@test "a timeline nests, with spans on lanes of their own" {
	python3 -m export_inputs calls >in
	equal "$(export_as chrome in | python3 -m timeline)" 'a "b"|0|main|1000|9000
a "b"|1|work|1000|500
a "b"|2|leaf|1000|500
a "b"|1|</script>]]><&"x|2000|1
a "b"|1|trace-error|3000|0
a "b" 8, lane 2|0|lock|4000|2000
a "b" 8, lane 3|0|lock|5000|2000'
	equal "$(export_as chrome --min-duration 2001ns in 2>/dev/null | jq -c '[.traceEvents[] | select(.ph != "M") | .args.reason // .name]')" '["main","overflow"]'
	equal "$(export_as chrome --min-duration 1s -e lock <(grep lock in) 2>/dev/null | jq -c .traceEvents)" '[]'
}

@test "the calls of a trace nest on one track, as many as perf sees" {
	need_perf
	need_ptref
	local symfs=(--symfs "$PTREF/sort/symfs")
	pt-decode "${symfs[@]}" --calls "$(ptref sort perf.data)" | symbolize "${symfs[@]}" | export_as chrome | python3 -m timeline >slices
	equal "$(cut -d'|' -f1 slices | sort -u)" sort
	perf script -i "$(ptref sort perf.data)" "${symfs[@]}" --itrace=b -F flags,ip,addr,sym |
		awk '$1 == "call" { n[$NF]++ } END { for (f in n) if (n[f] > 1000) print f, n[f] }' | sort >expected
	[[ -s expected ]]
	awk -F'|' '{ n[$3]++ } END { for (f in n) if (n[f] > 1000) print f, n[f] }' slices | sort | same expected -
}

@test "perf reads exported recordings as it reads the originals, in both forms" {
	need_perf
	need_corpus
	local name fields
	for name in branch-4.14:,brstack i686-3.4 lost_samples-4.4 remmap-3.2 systemwide.1-3.8:,cpu \
		callgraph_and_branch-3.4 group_desc-4.14 weight_struct:,addr,data_src,weight,ins_lat; do
		fields=comm,pid,tid,time,period,event,ip,sym,dso$(cut -sd: -f2 <<<"$name")
		cp "$CORPUS/perf-data/${name%:*}.data" in
		perf script -i in -F "$fields" >expected 2>/dev/null
		[[ -s expected ]]
		export_as perf in >out
		perf script -i out -F "$fields" 2>/dev/null | same expected -
		export_as perf in | perf script -i - -F "$fields" 2>/dev/null | same -b expected -
		same <(perf report -i in --stdio -q -g none 2>/dev/null | sort) <(perf report -i out --stdio -q -g none 2>/dev/null | sort)
	done
}

@test "perf unwinds exported stack dumps, and prints exported tracepoints" {
	need_perf
	need_root
	program wordsort
	perf record -q -N -e cpu-clock:u -F 500 --call-graph dwarf -o dumps ./wordsort
	perf record -q -N -e sched:sched_process_exec,sched:sched_process_exit,raw_syscalls:sys_enter -o points ./wordsort 10
	for name in dumps points; do
		perf script --no-inline -i $name >expected
		grep -q 'make_words\|compare_words\|filename=./wordsort' expected
		export_as perf $name >out
		perf script --no-inline -i out | same expected -
	done
	export_as perf points | perf script -i - | same -b expected -
	rec-cat --perf-script points | same -b expected - # later perfs pad the tid wider
}

@test "a raw trace reaches perf untouched" {
	need_perf
	need_ptref
	local options=(--symfs "$PTREF/threads/symfs" --itrace=i20000ie --ns)
	perf script -i "$(ptref threads perf.data)" "${options[@]}" >expected
	rec-cat --binary "$(ptref threads perf.data)" | export_as perf >out
	perf script -i out "${options[@]}" | same expected -
	equal "$(export_as perf "$(ptref sort perf.data)" | perf script -i - --symfs "$PTREF/sort/symfs" --itrace=i1000i -F ip 2>/dev/null | wc -l)" \
		$(($(jq .instructions "$PTREF/sort/truth.json") / 1000))
}

@test "perf decodes a soft_pt trace" {
	need_soft_pt
	need_perf
	program stackvm
	pcap-record -e soft_pt//u -o trace -- ./stackvm 5
	export_as perf trace >out
	perf script -i out --itrace=i1ie -F ip | tr -d ' ' >expected
	pt-decode trace | rec-cat -F ip | same expected -
	equal "$(perf script -i out --itrace=c -F ip,addr,sym | grep -c '=> .* run$')" 5
}

@test "synthesized samples and branch stacks are those of perf's own decoder" {
	need_perf
	need_ptref
	local symfs=(--symfs "$PTREF/sort/symfs") fields=(-F 'comm,tid,period,ip,sym,dso,brstack')
	perf script -i "$(ptref sort perf.data)" "${symfs[@]}" --itrace=i1000il8 "${fields[@]}" | sed 's|/[-MP]/[^ ]*||g' >expected
	pt-decode "${symfs[@]}" --itrace=i1000il8 "$(ptref sort perf.data)" | export_as perf >out
	equal "$(perf evlist -i out | cut -d: -f1)" instructions
	perf script -i out "${symfs[@]}" "${fields[@]}" | sed 's|/[-MP]/[^ ]*||g' | same -b expected -
}

@test "perf names samples that came as NDJSON, by the file's own addresses" {
	need_perf
	program wordsort -no-pie
	printf '{"event":"mine","comm":"a b;c","pid":1,"tid":1,"dso":"%s","ip":"0x%s"}\n' "$PWD/wordsort" \
		"$(nm wordsort | awk '$3 == "main" { print $1 }')" | export_as perf >out
	equal "$(perf script -i out -F comm,event,ip,sym | awk '{ print $1, $2, $3, $5 }')" "a b;c mine: main"
}

@test "branches for compilers are perf's, and the ranges hold every instruction" {
	need_perf
	need_ptref
	local elf=$PTREF/sort/symfs/opt/ptref/sort decode=(pt-decode --symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)")
	perf_edges >expected
	"${decode[@]}" | export_as llvm --elf "$elf" >exact
	grep -e '->' exact | sort | same expected -
	"${decode[@]}" --itrace=b | export_as llvm --elf "$elf" | grep -e '->' | sort | same expected -
	"${decode[@]}" | export_as bolt --elf "$elf" | awk '$1 == "B" { print $2 "->" $3 ":" $4 }' | sort | same expected -
	objdump -d --no-show-raw-insn "$elf" >code
	equal "$(python3 - <<-'END'
		import re
		rank = {address: n for n, address in enumerate(re.findall(r"(?m)^ +(\w+):\t", open("code").read()))}
		print(sum((rank[last] - rank[first] + 1) * int(n) for first, last, n in re.findall(r"(\w+)-(\w+):(\d+)", open("exact").read())))
	END
	)" "$(jq .instructions "$PTREF/sort/truth.json")"
}

@test "a branch stack gives ranges and branches, as offsets or as addresses" {
	program wordsort -no-pie
	python3 - <<-'END'
		import os, perfdata
		data = perfdata.PerfData()
		data.event(extra=perfdata.BRANCH_STACK)
		data.mmap(1, 0x400000, 0x2000, os.path.abspath("wordsort"))
		for time in 1, 2:
		    data.sample(1, 0x401040, time, tail=data.words(3, 0x401030, 0x401040, 1, 0x401010, 0x401020, 2, 0x7000000, 0x401000, 2))
		data.save("perf.data")
	END
	equal "$(export_as autofdo --elf wordsort perf.data | xargs)" "2 1000-1010:2 1020-1030:2 1 1040:2 2 1010->1020:2 1030->1040:2"
	equal "$(export_as llvm --elf wordsort perf.data | xargs)" "2 401000-401010:2 401020-401030:2 3 401010->401020:2 401030->401040:2 1->401000:2"
	equal "$(export_as bolt --elf wordsort perf.data | xargs)" "B 401010 401020 2 0 B 401030 401040 2 2 B 0 401000 2 0 F 401000 401010 2 F 401020 401030 2"
	fails_with 1 "no branch of the input is in /bin/sh" export_as bolt --elf /bin/sh perf.data
	fails_with 2 "both input and output" export_as bolt --elf wordsort -o wordsort perf.data
}

@test "input without what a format needs names the missing stage" {
	own_trace
	python3 -m export_inputs stacks >named
	local trace=perf.data elf=program
	pt-decode "$trace" >flow
	pt-decode --counts "$trace" >counts
	fails_with 1 "put pt-decode earlier" export_as flamegraph "$trace"
	fails_with 1 "put symbolize before rec-export" export_as folded flow
	[[ ! -s stdout ]]
	fails_with 1 "pt-decode --calls or rec-spans" export_as chrome named
	fails_with 1 "pt-decode --itrace=" export_as perf flow
	fails_with 1 "pt-decode --stacks" export_as folded --weight duration <(python3 -m export_inputs calls)
	fails_with 1 "without --counts" export_as bolt --elf "$elf" counts
	fails_with 1 "pcap-record -b" export_as llvm --elf "$elf" named
	fails_with 1 "no records of the event nope" export_as pprof -e nope named
	fails_with 1 "baseline has no records of faults" export_as flamegraph -e faults --diff <(grep cycles named) named
	fails_with 2 "name it with --elf" export_as autofdo flow
	fails_with 2 "--diff does not apply to --format folded" export_as folded --diff named named
	fails_with 2 "choose what to write" rec-export named
}

@test "cut input is exported as far as it goes, and a full disk is reported" {
	run -1 --separate-stderr export_as folded "$ROOT/formats/examples/invalid/no-end.pp"
	equal "$output" "app;main 600"
	run -1 export_as pprof "$ROOT/formats/examples/valid/samples.pp" -o /dev/full
	contains "$output" "cannot write"
}

@test "rec-cat --perf-script prints what perf script prints" {
	need_perf
	need_corpus
	python3 -m big_profile 300 100
	perf script >expected
	symbolize perf.data | rec-cat --perf-script | same expected -
	for name in i686-3.4 group_desc-4.14; do
		perf script -i "$CORPUS/perf-data/$name.data" >expected 2>/dev/null
		rec-cat --perf-script "$CORPUS/perf-data/$name.data" | same expected -
	done
}
