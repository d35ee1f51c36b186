#!/usr/bin/env bats
# Recordings that carry their binaries.

load ../common
load ../support/symbolize

# The part and the key of each file in a stream.
carried() {
	rec-cat --ndjson "$@" | python3 -c 'import json, sys
for row in map(json.loads, sys.stdin):
    if row.get("perfpipe") == "files" and not row.get("offset"):
        print(row.get("part", 0), bytes.fromhex(row["key"]).decode())'
}

rebuild() {
	echo 'int other(void) { return 1; } int main(void) { return other(); }' | cc -O0 -g -o "$1" -x c - "${@:2}"
}

@test "names outlive a rebuild, and lines do on request" {
	for id in sha1 none; do
		small -Wl,--build-id=$id
		rec-cat --embed -o code data
		rec-cat --embed-lines -o lines data
		equal "$(chains code)" "inner:2 hidden:3" # while the file is there
		rebuild small -Wl,--build-id=$id
		equal "$(chains code 2>stderr)" "hidden:null"
		equal "$(chains lines 2>>stderr)" "inner:2 hidden:3"
		empty "$(cat stderr)"
	done
}

@test "a stripped file of the same build does not hide the embedded names" {
	small
	rec-cat --embed -o code data
	strip small
	equal "$(names sym <code)" hidden
}

@test "debug files, dwz files and packages come along" {
	need_program dwz
	need_program llvm-dwp
	small
	cp small other
	dwz -m "$PWD/common" small other
	objcopy --only-keep-debug small small.debug && strip small
	rec-cat --embed -o code data
	rec-cat --embed-lines -o lines data
	rm small small.debug common
	equal "$(names sym <code)" hidden
	equal "$(chains lines)" "inner:2 hidden:3"
	small -gsplit-dwarf -gdwarf-4
	llvm-dwp -e small -o small.dwp
	rec-cat --embed-lines -o lines data
	rm small small.dwp ./*.dwo
	equal "$(chains lines)" "inner:2 hidden:3"
}

@test "only what was hit, and each once; a second run adds only the lines" {
	small
	rebuild idle
	python3 - >data <<-'END'
		import sys, addresses, perfdata
		data = perfdata.PerfData()
		data.event()
		for pid in (1, 2):
		    addresses.load(data, "small", pid)
		    addresses.load(data, "idle", pid, 0x10000000)
		    data.sample(pid, addresses.BASE + addresses.symbol("small", "hidden"), pid)
		sys.stdout.buffer.write(data.file())
	END
	rec-cat --embed data data | rec-cat --embed >code
	equal "$(carried code)" "0 $(build_id small)"
	rec-cat --embed-lines code | rec-cat --embed-lines >lines
	equal "$(carried lines | xargs)" "0 $(build_id small) 1 $(build_id small)"
	rm small
	equal "$(chains lines | uniq -c | xargs)" "4 inner:2 hidden:3"
}

@test "the files pass through other tools, NDJSON and zstd" {
	small
	annot --ndjson hidden data | jq -r '.insn // empty' >expected
	rec-cat --embed -z -o code data
	rm small
	equal "$(rec-cat --ndjson code | rec-filter 'pid == 1' | rec-cat --merge --binary | names sym)" hidden
	same expected <(symbolize code | annot --ndjson hidden | jq -r '.insn // empty')
	same expected <(annot --ndjson hidden code | jq -r '.insn // empty')
	equal "$(rec-cat code | wc -l)" 1
}

@test "a file of several pieces; one that is lost or changed is never used" {
	small_source
	echo 'const char big[9000000] = { 1, [8999999] = 2 };' >>small.c
	cc -O1 -Wl,--build-id -o small small.c
	at small hidden | rec-cat --embed --ndjson >code
	rm small
	equal "$(names sym <code)" hidden
	jq -c 'select(.perfpipe != "files" or .offset != 4194304)' code >lacking
	jq -c 'if .perfpipe == "files" then .bytes |= .[:-16] + "5555555555555555" else . end' code >changed
	contains "$(symbolize lacking 2>&1 >named)" "its copy in the recording is not whole"
	contains "$(symbolize changed 2>&1 >>named)" "its copy in the recording is damaged"
	equal "$(rec-cat -F sym named | xargs)" "[unknown] [unknown]"
}

@test "what cannot be embedded is said, and the wrong file is not taken" {
	small
	mkdir -p "root/$PWD" && mv small "root/$PWD"
	rebuild small
	contains "$(rec-cat --embed -o code data 2>&1)" "a binary is not embedded: $PWD/small: not the file that was recorded"
	empty "$(carried code)"
	equal "$(rec-cat --embed --symfs root code | symbolize | rec-cat -F sym 2>&1)" hidden
	fails_with 2 "text" rec-cat --embed --text data
	fails_with 2 "as it is" rec-cat --embed --merge data
}

@test "pcap-record: stacks are unwound and the kernel is named from the recording alone" {
	need_sampling
	program stacks -fomit-frame-pointer
	pcap-record --embed -e cpu-clock --call-graph dwarf -o data -- ./stacks vdso
	symbolize --no-lines data | rec-cat -F sym,stack >expected
	contains "$(cat expected)" "in_vdso;main;"
	carried data | sort | uniq -d >twice
	empty "$(cat twice)"
	rm stacks
	# Under other names and on another kernel, nothing of this machine serves.
	rec-cat --ndjson data | sed '1s/"kernel":"/&other-/; s|"path":"/|&elsewhere/|g' >moved
	same expected <(symbolize --no-lines --symfs /var/empty/none moved 2>/dev/null | rec-cat -F sym,stack)
}

@test "the kernel's symbols are taken from the recording" {
	need_root
	need_sampling
	pcap-record --embed -e cpu-clock:k -o data -- dd if=/dev/zero of=/dev/null bs=1M count=500
	key=$(carried data | sed -n 's/^4 //p')
	[[ $key != *' '* ]] || missing "the kernel has no build-id"
	rec-cat --ndjson data | sed "s/$key/0123/g; s/$(printf %s "$key" | od -An -v -tx1 | tr -d ' \n')/30313233/" >foreign
	same <(names sym <foreign) <(names sym --kallsyms /proc/kallsyms <data)
	equal "$(grep -v '"perfpipe":"files"' foreign | names sym 2>/dev/null | sort -u)" "[unknown]"
}

@test "pcap-record reports an output that fails" {
	need_sampling
	fails_with 1 "No space left" pcap-record --embed -e cpu-clock -o /dev/full -- true
}

@test "a soft_pt trace is decoded after a rebuild" {
	need_soft_pt
	small
	pcap-record --embed -e soft_pt//u -o data -- ./small
	pt-decode data | names ip,sym --no-lines >expected
	contains "$(cat expected)" hidden
	rebuild small
	same expected <(pt-decode data | names ip,sym --no-lines)
}

@test "of a hardware trace, the binaries that it went through" {
	need_ptref
	rec-cat --embed --symfs "$PTREF/sort/symfs" -o data "$(ptref sort perf.data)"
	pt-decode --counts --symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)" | symbolize --no-lines --symfs "$PTREF/sort/symfs" >expected
	same <(histo --sort dso,sym --format csv expected) <(pt-decode --counts data | symbolize --no-lines | histo --sort dso,sym --format csv)
	equal "$(carried data | grep -c '^0')" "$(histo --sort dso --format ndjson expected | jq -r '.dso // empty' | wc -l)"
}

@test "a library that a trace never enters is left out" {
	own_trace 1 1000
	rebuild idle
	rec-cat --ndjson perf.data | jq -c --arg path "$PWD/idle" 'if .change == "map" then
		., (.map += { module: { name: "idle", path: $path }, start: "0x7000000000", "end": "0x7000001000" }) else . end' >data
	contains "$(cat data)" 0x7000001000
	rec-cat --embed -o code data
	equal "$(carried code | wc -l)" 1
	rm program
	same <(pt-decode code | rec-cat -F ip) ran
}
