#!/usr/bin/env bats
# The feedback loops of docs/recipes.md, from a soft_pt trace to a rebuilt program.

load ../common

CALLS=200 # of the function `run`

build() {
	clang -O2 -gdwarf-4 -fdebug-info-for-profiling -Wl,--emit-relocs "$TESTS/programs/stackvm.c" "$@"
}

trace() {
	need_program clang
	build -o stackvm "$@"
	pcap-record -e soft_pt//u -o trace -- ./stackvm $CALLS >answer
}

# The count at a function's entry, in the text form of an LLVM profile or of dump_gcov.
entries() { sed -nE "s/^$1[: ](total:)?[0-9]+[: ](head:)?([0-9]+)$/\3/p"; }

@test "llvm-profgen takes an exact trace, and clang uses the profile" {
	need_program llvm-profgen-19
	for layout in -pie -no-pie; do
		trace -fPIE $layout
		pt-decode trace | rec-export --format llvm --elf stackvm >ranges
		llvm-profgen-19 --binary stackvm --unsymbolized-profile ranges --use-offset=0 --format text -o profile
		equal "$(entries run <profile)" $CALLS
	done
	build -fprofile-sample-use=profile -Rpass-analysis=sample-profile -o faster 2>remarks
	grep -E 'remark: Applied [1-9][0-9]* samples from profile' remarks
	./faster $CALLS | same answer -
}

@test "create_gcov takes an exact trace" {
	need_program create_gcov
	trace
	pt-decode trace | rec-export --format autofdo --elf stackvm >ranges
	create_gcov --binary stackvm --profiler=text --profile ranges --gcov profile.afdo
	equal "$(dump_gcov profile.afdo | entries run)" $CALLS
}

@test "create_gcov takes the perf.data of perf's own recipe" {
	need_program create_gcov
	trace
	pt-decode --itrace=i100usle --mispred-all trace | rec-export --format perf >perf.data
	create_gcov --binary stackvm --profile perf.data --gcov profile.afdo
	dump_gcov profile.afdo >from-perf
	grep -E '^run total:[1-9]' from-perf
	build -fprofile-sample-use=profile.afdo -Rpass-analysis=sample-profile -o faster 2>remarks
	grep -E 'remark: Applied [1-9][0-9]* samples from profile' remarks

	pt-decode --itrace=i100usle trace | rec-export --format autofdo --elf stackvm >ranges
	create_gcov --binary stackvm --profiler=text --profile ranges --gcov profile.afdo
	dump_gcov profile.afdo | same from-perf -
}

@test "BOLT takes an exact trace, and its program still works" {
	need_program perf2bolt-19
	trace
	pt-decode trace | rec-export --format bolt --elf stackvm >branches
	perf2bolt-19 --pa --aggregate-only -p branches -o profile.fdata stackvm >log
	grep -E 'traces mismatching disassembled function contents: [0-9]+ \(0.0%\)' log
	equal "$(awk '$2 == "main" && $5 ~ /^run/ && $6 == 0 { n += $8 } END { print n }' profile.fdata)" $CALLS
	llvm-bolt-19 stackvm -data profile.fdata -reorder-blocks=ext-tsp -split-functions -o faster >log
	grep -E 'basic block reordering modified layout of [1-9]' log
	./faster $CALLS | same answer -
}
