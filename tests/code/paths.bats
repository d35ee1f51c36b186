#!/usr/bin/env bats
# Whatever a path in a recording or in its binaries leads to, no tool waits, runs or writes.

load ../common
load ../support/symbolize

# A tool that opens a FIFO never comes back.
in_time() {
	timeout 30 "$@"
}

frames() {
	in_time symbolize "$@" >named 2>stderr
	rec-cat -F sym,srcline named 2>/dev/null
}

replace_with_fifo() {
	local path
	for path; do
		mkdir -p "$(dirname "$path")"
		rm -f "$path"
		mkfifo "$path"
	done
}

# A sample, and a trace, in a mapping of the file: recording PATH
recording() {
	python3 - "$1" <<-'END'
		import sys
		from pttrace import *
		data = Recording()
		data.event()
		data.start(7, sys.argv[1])
		data.build_id(sys.argv[1], bytes(range(20)))
		data.sample(7, 0x401000, 5, event=2)
		data.trace(psb(10, 0x401000) + tnt("T"))
		data.save("recording")
	END
}

@test "a mapping of a FIFO, a device or a kernel's file is a missing binary" {
	replace_with_fifo fifo "root$PWD/fifo" .debug/.build-id/00/0102030405060708090a0b0c0d0e0f10111213/{elf,debug}
	ln -s /dev/zero device
	ln -s /proc/self/status status
	for path in "$PWD"/{fifo,device,status}; do
		recording "$path"
		in_time pt-decode recording >decoded 2>stderr
		contains "$(cat stderr)" "$path"
		in_time symbolize decoded >named 2>stderr
		contains "$(cat stderr)" "not a regular file"
		in_time symbolize --symfs root decoded >named 2>stderr
		run in_time annot decoded
		equal "$status" 1
	done
}

@test "FIFOs in the places of debug files are passed over" {
	small
	objcopy --only-keep-debug small small.debug
	objcopy -g --add-gnu-debuglink=small.debug small
	mkdir more
	mv small.debug more/
	replace_with_fifo small.debug .debug/small.debug "$(by_build_id more small)"{,.debug} "$(by_build_id .debug small)/debug"
	equal "$(frames --debug-dir more data)" "hidden small.c:2"
}

@test "a FIFO in the place of a .dwo file or a package costs only the inlined frames" {
	for version in 4 5; do
		mkdir -p "built$version"
		(cd "built$version" && small -gsplit-dwarf "-gdwarf-$version" && mv small ..)
		at small hidden >data
		has_everything
		for place in "built$version/small.dwo" small.dwo small.dwp; do
			replace_with_fifo "$place"
			equal "$(frames data)" "hidden small.c:2"
			contains "$(cat stderr)" ".dw"
			rm "$place"
		done
	done
}

@test "a FIFO in the place of a dwz file is not opened" {
	need_program dwz
	small
	cp small other
	dwz -m "$PWD/common" small other
	replace_with_fifo common
	equal "$(frames data)" "hidden small.c:2"
}

@test "objdump is not led to a FIFO, and annot reads no source from one" {
	small -gsplit-dwarf
	touch link
	objcopy --add-gnu-debuglink=link small
	printf '%s\0%020d' "$PWD/common" 1 >altlink
	objcopy --add-section .gnu_debugaltlink=altlink small
	annot --ndjson hidden data 2>stderr | jq -r '.insn // empty' | wc -l >expected
	replace_with_fifo link common small.dwo small.c
	for options in "" "--objdump objdump"; do
		# shellcheck disable=SC2086
		in_time annot $options --ndjson hidden data >rows 2>stderr
		equal "$(jq -r '.insn // empty' rows | wc -l)" "$(cat expected)"
	done
	between "$(cat expected)" 2 9
}

@test "FIFOs in the places of JIT files, kernel modules and kallsyms are not opened" {
	replace_with_fifo root/{tmp/perf-1.map,jit-1.dump,m.ko.xz,proc/kallsyms,boot/vmlinux,vmlinux} \
		.debug/.build-id/01/01/{kallsyms,elf}
	python3 - <<-'END'
		from perfdata import *
		data = PerfData()
		data.event()
		data.mmap(1, 0x1000, 0x1000, "/jit-1.dump")
		data.mmap(1, 0x5000, 0x1000, "//anon")
		data.mmap(-1, 2**64 - 2**31, 0x1000, "[kernel.kallsyms]_text")
		data.mmap(-1, 2**64 - 2**30, 0x1000, "/m.ko.xz")
		data.build_id("[kernel.kallsyms]", b"\1\1", KERNEL)
		data.sample(1, 0x5000, 1)
		data.sample(1, 2**64 - 2**31, 2, mode=KERNEL)
		data.sample(1, 2**64 - 2**30, 3, mode=KERNEL)
		data.save("data")
	END
	equal "$(frames --symfs root data | grep -c unknown)" 3
	run in_time annot --symfs root data
	equal "$status" 1
}

@test "FIFOs inside a perf.data directory or a copy of kcore are refused" {
	recording /app
	replace_with_fifo directory/data kcore_dir/{kcore,kallsyms}
	fails_with 1 "directory/data" in_time rec-cat directory
	fails_with 1 "kcore" in_time annot --kcore kcore_dir recording
	fails_with 1 "kcore" in_time pt-decode --kcore kcore_dir/kcore recording
}

@test "a path is never a command or an option, and nothing is written" {
	small
	mkdir work home
	# shellcheck disable=SC2016
	name='-o$(touch ran);`touch ran`|touch ran'
	mv small "work/$name"
	at "$PWD/work/$name" hidden >data
	before=$(find work home -printf '%p %T@\n')
	(
		cd work
		HOME=../home TMPDIR=..
		symbolize ../data >../named
		annot --objdump objdump ../named >../listing
		rec-export --format perf ../named >../exported
	)
	contains "$(cat listing)" "ret"
	equal "$(find work home -printf '%p %T@\n')" "$before"
}
