#!/usr/bin/env bats
# The tools built for $FOREIGN_CPU, under qemu-user, give the results of this machine's build, which
# the other suites check against perf, libipt and binutils.

load ../common

FOREIGN=$BUILD-${FOREIGN_CPU:?run this through: make test-cross}

# emulate PROGRAM [ARG...]. QEMU looks for each path under -L first, so that holds only libc.
emulate() {
	local libraries=$FOREIGN/sysroot/usr/lib/$FOREIGN_CPU-linux-gnu
	"qemu-$FOREIGN_CPU" -L "/usr/$FOREIGN_CPU-linux-gnu" -E LD_LIBRARY_PATH="$libraries:${libraries/sysroot\/usr/sysroot}" "$@"
}

run_foreign() { emulate "$FOREIGN/bin/$1" "${@:2}"; }

# Runs a tool in both builds, and compares output, messages and status. Leaves ./native and ./foreign.
both() {
	local ours=0 theirs=0
	echo "$*"
	"$@" >native 2>native.err || ours=$?
	run_foreign "$@" >foreign 2>foreign.err || theirs=$?
	same native.err foreign.err
	equal "status $theirs" "status $ours"
	[[ -s native ]]
}

same() {
	both "$@"
	same native foreign
}

# The same for a filter: this machine reads both streams, and the other reads this machine's.
same_stream() {
	both "$@"
	rec-cat --ndjson native >native.ndjson || true
	same native.ndjson <(rec-cat --ndjson foreign)
	same native.ndjson <(run_foreign rec-cat --ndjson native)
}

build() { python3 -c "from auxtrace import *; $1"; }

@test "the build is for the other CPU, and passes its unit tests" {
	[[ $(readelf -h "$FOREIGN/bin/histo" | grep Machine) != "$(readelf -h "$BUILD/bin/histo" | grep Machine)" ]]
	for source in "$TESTS"/{base,stream,code,format,trace,analyze,record,cli}/*.c; do
		[[ ! -e $source ]] || grep -q '<intel-pt.h>' "$source" || emulate "$FOREIGN/tests/$(basename "${source%/*}")/$(basename "$source" .c)"
	done
}

@test "released streams and the format's examples" {
	for file in "$ROOT"/formats/examples/*/*; do
		same rec-cat --ndjson "$file"
	done
	for file in "$ROOT"/formats/examples/released/*; do
		same_stream rec-cat -z "$file"
	done
}

@test "every perf.data of the corpus" {
	need_corpus
	for file in "$CORPUS"/perf-data/*.data; do
		same_stream rec-cat --binary "$file"
	done
}

@test "a perf.data from a big-endian machine" {
	build "d = PerfData('>'); d.event(extra=1 << 5); d.comm(7, 'big'); d.mmap(7, 0x1000, 0x1000, '/big'); d.build_id('/big', bytes(range(20)))
d.sample(7, 0x1234, 5, period=3, tail=d.words(2, 0x1234, 0x1678)); d.save('perf.data')"
	same_stream rec-cat --binary perf.data
	equal "$(rec-cat -F comm,ip,period foreign)" "big 1234 3"
}

@test "Intel PT: the reference traces have their true instruction counts" {
	need_ptref
	for name in sort threads zstd; do
		run_foreign pt-decode --counts --symfs "$PTREF/$name/symfs" "$(ptref $name perf.data)" >counts
		equal "$(total_samples <counts)" "$(jq .instructions "$PTREF/$name/truth.json")"
		symbolize --symfs "$PTREF/$name/symfs" counts | histo -s comm,sym >foreign
		pt-decode --symfs "$PTREF/$name/symfs" "$(ptref $name perf.data)" | symbolize --symfs "$PTREF/$name/symfs" |
			histo -s comm,sym | same - foreign
	done
}

@test "Intel PT: packets, samples, stacks and calls" {
	need_ptref
	trace=(--symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)")
	same pt-decode --dump "${trace[@]}"
	same_stream pt-decode --itrace=i5000igl "${trace[@]}"
	same_stream pt-decode --stacks --skip 2120000 "${trace[@]}"
	same_stream pt-decode --calls "${trace[@]}"
	symbolize --symfs "$PTREF/sort/symfs" native >calls
	same rec-export --format chrome calls
}

@test "Intel PT: random programs give libipt's flow" {
	need_program pt-random
	for features in d dlox dlxmi dloxmiwptc; do
		pt-random ${#features} 30000 $features
		run_foreign pt-decode --elf program trace | rec-filter 'event == "instructions"' | rec-cat -F ip | same - libipt
		same pt-decode --dump trace
	done
}

@test "Intel BTS" {
	printf '.globl _start; _start: jne _start; call _start; jmp *%%rax; ret\n' | cc -x assembler -nostdlib -static -o program -
	build "start = 0x$(nm program | awk '$3 == "_start" { print $1 }')
bts_recording('$PWD/program', [bts_entries([(start + at, start) for at in (0, 2, 7, 9)] * 50)]).save('perf.data')"
	same_stream pt-decode perf.data
	equal "$(total_samples <foreign)" 200
	same pt-decode --dump perf.data
}

@test "Arm SPE" {
	need_corpus
	for raw in "$CORPUS"/spe/*.raw; do
		same_stream pt-decode --raw spe "$raw"
	done
	build "spe_recording(2, NEOVERSE_N1).save('perf.data')"
	same pt-decode --dump perf.data
	same_stream pt-decode --itrace=fmtaMb perf.data
	mv native decoded
	same histo --mem-mode decoded
	same histo --c2c decoded
}

@test "HiSilicon PTT" {
	for long in True False; do
		build "ptt_recording(b''.join(entry for entry, _ in ptt_entries(1, $long, 500))).save('perf.data')"
		same_stream pt-decode perf.data
		equal "$(total_samples <foreign)" 500
		same pt-decode --dump perf.data
	done
}

@test "symbolize: names, lines, inlines and unwinding" {
	need_sampling
	need_program c++
	c++ -O2 -g -gz -o workload "$TESTS/programs/workload.cc"
	program wordsort -O2 -fomit-frame-pointer
	pcap-record -e cpu-clock:u -F 1000 --call-graph dwarf -o recording -- ./wordsort 1000000 >/dev/null
	same_stream symbolize recording
	contains "$(rec-cat -F stack foreign)" main
	python3 -c "from addresses import *; start = symbol('workload', 'main'); open('addresses', 'wb').write(in_file('workload', range(start, start + 200)))"
	same_stream symbolize addresses
	contains "$(rec-cat -F srcline foreign)" workload.cc
}

@test "symbolize: a debug link, and a program for the other CPU" {
	program wordsort
	"$FOREIGN_CPU-linux-gnu-gcc" -O1 -g -Wl,--build-id -o other "$TESTS/programs/wordsort.c"
	python3 -c "from addresses import *
for name in 'wordsort', 'other': open(name + '.data', 'wb').write(in_file(name, range(symbol(name, 'main'), symbol(name, 'main') + 64, 4)))"
	objcopy --only-keep-debug --compress-debug-sections=zstd wordsort wordsort.debug
	objcopy --strip-all --add-gnu-debuglink=wordsort.debug wordsort
	for name in wordsort other; do
		same_stream symbolize $name.data
		equal "$(rec-cat -F srcline foreign | grep -c wordsort.c)" 16
	done
}

@test "histo, histo-diff, rec-filter and annot" {
	python3 -m big_profile 3000 800
	same_stream symbolize perf.data
	mv native named
	same histo --sort dso,sym,srcline named
	same histo --children -g --top 20 named
	same histo --stat period --sort comm --format ndjson named
	same_stream histo --format stream named
	same_stream rec-filter --every 3 'cpu < 2' named
	mv native some
	same histo-diff named some
	same annot --top 3 named
	printf '{"raw":"%s"}\n' 0102030405060708090a 01 01 >bytes
	same_stream histo --sort raw --format stream bytes
}

@test "rec-export: each format" {
	need_corpus
	python3 -m big_profile 300 100
	symbolize perf.data >named
	for format in folded flamegraph pprof; do
		same rec-export --format $format named
	done
	for file in named "$CORPUS"/perf-data/{branch-4.14,user_events-6.6,raw_callgraph_branch-3.4,weight_struct}.data; do
		same rec-export --format perf "$file"
	done
}

@test "tracepoints' fields, and spans" {
	need_root
	pcap-record --off-cpu -e sched:sched_process_exec -o recording -- sh -c 'sleep 0.01; sleep 0.01'
	same_stream rec-spans recording
	same rec-cat --perf-script recording
	same rec-export --format perf recording
	mv native perf.data
	same_stream rec-cat --binary perf.data
}

@test "soft_pt refuses a big-endian host, and no other" {
	expected="soft_pt needs QEMU"
	[[ $(readelf -h "$FOREIGN/bin/histo") != *"big endian"* ]] || expected="needs a little-endian machine"
	PERFPIPE_QEMU=absent fails_with 1 "$expected" run_foreign pcap-record -e soft_pt -o out -- true
}
