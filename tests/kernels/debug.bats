#!/usr/bin/env bats
# The kernel's debug package: a download of 300 MB.

load ../common
load capture

setup_file() { boot amd64-6.1-debug debug.sh; }

@test "probes find inlined copies, lines, globs, members and clones in the vmlinux" {
	equal "$(rows places trace.len probe:new_sync_write)" "7 65536"
	equal "$(rows places trace.count probe:vfs_write:11)" "7 65536"
	equal "$(rec-cat -F trace.write_iter places.rec | grep -c "$(cut -d' ' -f1 sock_write_iter)")" 7
	equal "$(rows file-line comm)" "7 work"
	succeeded clone
	between "$(rec-cat -F trace.pid clone.rec | grep -c '^ *[0-9]')" 1 1e9
	contains "$(cat line-variables.out)" " count"
}

@test "probes find a module's variables, and refuse another build" {
	equal "$(bytes module)" $((7 * 65536))
	# The first entry of Whirlpool's table, for each 64 bytes and for the padding.
	contains "$(rows module trace.rc probe:wp512_process_buffer)" "$((7 * 1025)) 18186018c07830d8"
	contains "$(cat module-functions.out)" wp512_update
	refused other-build "build-id differs"
}

@test "a module's lines are those of addr2line" {
	succeeded lines
	rec-cat -F sym,ip,srcline lines.rec | awk '$1 ~ /^wp512_/ { print $2, $3 }' | sort -u >ours
	while read -r ip _; do
		printf '%x\n' $((0x$ip - $(cat module-text)))
	done <ours | addr2line -s -e wp512.ko -j .text | cut -d' ' -f1 >theirs
	cut -d' ' -f2 ours | same - theirs
}

@test "a function that is interrupted at its first byte keeps its name" {
	succeeded interrupts
	rec-cat --ndjson interrupts.rec | jq -r '.stack // [] | . as $s | range(1; length) |
		select($s[. - 1].sym // "" | startswith("asm_sysvec")) | "\($s[.].ip[2:]) \($s[.].sym)"' >frames
	awk 'NR == FNR { starts[$1]; names[$1, $3]; next } $1 in starts { print (($1, $2) in names) ? "named" : $0 }' kallsyms frames | sort -u >verdicts
	equal "$(cat verdicts)" named
}
