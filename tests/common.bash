# Shared by the bats suites. Each test starts in an empty directory, with the tools on its PATH.

bats_require_minimum_version 1.5.0

TESTS=$(dirname "$BATS_TEST_DIRNAME")
ROOT=$(dirname "$TESTS")
SHARED=${PERFPIPE_SHARED:-$ROOT/../shared}
PTREF=$SHARED/ptref
CORPUS=$SHARED/corpus
PATH=${BUILD:=$ROOT/build}/bin:$BUILD/tests/tools:$PATH
export LC_ALL=C PYTHONPATH=$TESTS/support PYTHONDONTWRITEBYTECODE=1
unset DEBUGINFOD_URLS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR XDG_CONFIG_HOME=$BATS_TEST_TMPDIR/.config
	set -o pipefail
	exec </dev/null # beside other suites it would be a pipe, which perf reads in place of perf.data
}

# Skips the test for want of something that CI must have.
missing() {
	[[ -z ${CI:-} ]] || { echo "CI must not skip: $1" >&2 && return 1; }
	skip "$1"
}

tools() { for main in "$ROOT"/cmd/*/main.c; do basename "${main%/*}"; done; }

need_ptref() { [[ -d $PTREF ]] || missing "the reference traces are not in $PTREF"; }
need_corpus() { [[ -d $CORPUS ]] || missing "the corpus is not in $CORPUS"; }
need_program() { command -v "$1" >/dev/null || missing "$1 is not installed"; }
need_root() { ((EUID == 0)) || missing "needs root"; }
need_perf() { perf --version >/dev/null 2>&1 || missing "perf does not run here"; }

# Some systems package QEMU without plugins.
need_soft_pt() {
	if [[ $(uname -m) != x86_64 ]] || "$ROOT/scripts/build-qemu" --needed "$BUILD/lib/perfpipe"; then
		missing "needs x86-64, and a qemu-x86_64 with plugins"
	fi
}

need_sampling() {
	((EUID == 0 || $(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) && [[ -d /sys/bus/event_source/devices/software ]] &&
		[[ $(pcap-record -o /dev/null -- true 2>&1) != *'not allowed'* ]] && return
	missing "perf_event_open is not allowed here"
}

need_bpf() {
	need_root
	[[ -e /sys/kernel/btf/vmlinux ]] || missing "the kernel has no BTF"
	[[ ! $(pcap-record --kwork --bpf -o /dev/null -- true 2>&1) =~ container|without\ clang|CAP_BPF ]] || missing "BPF cannot be used here"
}

# As root, perf seeks a process's files in that process's mount namespace. Generated recordings have
# pids that may belong to others.
perf() {
	if ((EUID == 0)); then setpriv --bounding-set -sys_chroot perf "$@"; else command perf "$@"; fi
}

# Some kernels refuse an ordinary user any call chain that could include the kernel.
perf_record() {
	((EUID == 0)) || set -- --user-callchains "$@"
	perf record -q -N "$@"
}

# Prints the path of a reference file, unpacked once a run: ptref sort perf.data
ptref() {
	local file=$BATS_SUITE_TMPDIR/$1.$2
	local draft=$file.$BASHPID
	[[ -e $file ]] || { zstd -dcq "$PTREF/$1/$2.zst" >"$draft" && mv "$draft" "$file"; }
	echo "$file"
}

# Compiles tests/programs/NAME.c to ./NAME: program NAME [FLAG...]
program() {
	cc -O1 -g -fno-omit-frame-pointer -pthread -o "$1" "$TESTS/programs/$1.c" "${@:2}"
}

# A generated program's Intel PT: ./program, ./trace, ./perf.data, and in ./ran each address that ran.
own_trace() {
	need_program pt-random
	pt-random "${1:-1}" "${2:-100000}" "${3:-i}"
	python3 -m pttrace trace program
}

# Runs a command line on a terminal, and prints what it showed. It reads to the terminal's end, where
# script(1) waits only briefly once the command has exited.
in_terminal() {
	python3 -c 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(["bash", "-c", sys.argv[1]])))' "$1" </dev/null
}

# Like diff, but two empty inputs do not agree: same [DIFF-OPTION...] FILE FILE
same() {
	local first second
	first=$(mktemp -p "$BATS_RUN_TMPDIR") second=$(mktemp -p "$BATS_RUN_TMPDIR")
	cat "${@: -2:1}" >"$first" && cat "${@: -1}" >"$second" || return
	[[ -s $first || -s $second ]] || { echo "same: both are empty" >&2 && return 1; }
	diff -a "${@:1:$#-2}" "$first" "$second" >"$first.diff" || { head -n 30 "$first.diff" | cut -c-400 >&2 && return 1; }
	rm "$first" "$second" "$first.diff"
}

empty() {
	[[ -z $1 ]] || { printf 'got:      %s\nexpected nothing\n' "$1" >&2 && return 1; }
}

equal() {
	[[ -n $2 ]] || { echo "equal: the expected value is empty (got: $1)" >&2 && return 1; }
	[[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2 && return 1; }
}

contains() {
	[[ $1 == *"$2"* ]] || { printf 'got:      %s\nexpected to contain: %s\n' "$1" "$2" >&2 && return 1; }
}

# between VALUE LOW HIGH
between() {
	awk -v v="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(v != "" && v >= low && v <= high) }' ||
		{ echo "got $1, expected $2 to $3" >&2 && return 1; }
}

# Expects a status and one line on stderr that contains a text: fails_with STATUS TEXT COMMAND...
fails_with() {
	local status=0
	"${@:3}" >stdout 2>stderr || status=$?
	contains "$(cat stderr)" "$2"
	equal "$(wc -l <stderr) line, status $status" "1 line, status $1"
}

# With a limit on the size of files: limited KIB COMMAND...
limited() { (ulimit -f "$1" && exec "${@:2}"); }

# The samples in a stream on stdin.
total_samples() {
	histo --sort event --format ndjson | jq -s 'map(.samples) | add // 0'
}
