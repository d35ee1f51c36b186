# Boots a machine once for a whole suite, and judges what capture.sh and perf.sh leave behind.

# boot MACHINE SCRIPT...
boot() {
	local compiler=cc
	[[ $1 != arm64* ]] || compiler=aarch64-linux-gnu-gcc
	mkdir "$BATS_FILE_TMPDIR/files" && cd "$BATS_FILE_TMPDIR/files" || return
	$compiler -O1 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer -o work "$TESTS/programs/kernel-work.c"
	(cd "$TESTS/kernels" && cat "${@:2}") >../script
	"$TESTS/kernels/machine" "$1" ../script
}

setup() {
	cd "$BATS_FILE_TMPDIR/files" || return
	set -o pipefail
}

succeeded() { equal "$1 $(cat "$1.status")" "$1 0" || { cat "$1.err" >&2 && return 1; }; }
refused() { equal "$(cat "$1.status")" 1 && contains "$(cat "$1.err")" "$2"; }

# The distinct rows of a step's recording, each after its count: rows STEP FIELDS [EVENT]
rows() {
	succeeded "$1" || return
	rec-cat -F "event,$2" "$1.rec" 2>/dev/null | awk -v event="${3:-}" '!event || $1 == event { $1 = ""; print }' | sort | uniq -c | xargs
}

bytes() { succeeded "$1" && rec-cat -F trace.len "$1.rec" | awk '{ sum += $1 } END { print sum }'; }

hot_instructions() { succeeded "$1" && jq -s 'map(select(.insn and .samples > 0)) | length' "$1.out"; }

judge_modules() {
	succeeded late && succeeded late-names
	rec-cat -F dso,sym late.rec >names
	between "$(grep -c '^\[wp512\] *wp512_' names)" $(($(wc -l <names) / 4)) 1e9
	empty "$(grep '^\[wp512\].*unknown' names)"
	rec-cat --ndjson late.rec >late.ndjson
	grep -F "$(cat module-path)" late.ndjson | grep -c "$(od -An -v -tx1 -j16 module-note | tr -d ' \n')"
	between "$(hot_instructions module-code)" 1 1e9
	equal "$(hot_instructions live-code)" "$(hot_instructions module-code)"
}

judge_probes() {
	equal "$(rows tracepoint trace.count)" "7 1234"
	# /dev/null is device 1:3.
	equal "$(rows btf trace.count,trace.i_rdev,trace.name 'probe:vfs_wr*te')" "7 1234 $((1 << 20 | 3)) null"
	equal "$(rows btf trace.retval probe:vfs_write%return)" "7 1234"
	equal "$(rec-cat btf.rec | grep -c 'raw=0x4d2')" 7
	contains "$(rec-cat -F symoff btf-named.rec)" vfs_write+0x
	equal "$(rows namesakes trace.n)" "7 1234 7 3"
	equal "$(bytes module-probe)" $((3 * 65536))
	succeeded clone
	between "$(total_samples <clone.rec)" 1 1e9
	contains "$(xargs <variables.out)" "size_t count"
	refused boot-only "ran only at boot"
	refused unloaded "modprobe xfs"
}

judge_bpf() {
	contains " $(rows syscalls syscall) " " 7 write "
	contains "$(rows waits wait_kind,waker_comm offcpu-time)" "1 sleep [interrupt]"
	contains "$(rows waits kwork_name kwork-runtime)" "(s)"
	empty "$(grep 'native frames only' syscalls.err waits.err)"
}

judge_user() {
	refused user "set it to 2, or run with CAP_SYS_ADMIN"
	contains "$(cat user-list.out)" cpu-clock
	empty "$(grep -E ' (hardware|cache)$' user-list.out)"
	contains "$(cat user-check.out)" "sysctl kernel.perf_event_paranoid=2"
	succeeded user-advised
}

judge_with_perf() {
	equal "$(awk '$5 ~ /^wp512_/ { sum += $2 } END { print sum }' perf-report.out)" "$(rec-cat -F sym late.rec | grep -c ^wp512_)"
	between "$(hot_instructions saved-code)" 1 1e9
	equal "$(rows hidden trace.count)" "7 1234"
	refused forbidden "forbids probes at all its places"
	equal "$(rows partly comm)" "7 work"
	empty "$(grep forbids partly.err)"
	succeeded check
	equal "$(grep -cE '^(user|kernel|system|kallsyms|kcore|tracepoints|uprobes|kprobes|bpf) +yes' check.out)" 9
}
