# Shared by the benchmarks, which start in an empty directory.
set -euo pipefail

TESTS=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
SHARED=${PERFPIPE_SHARED:-$TESTS/../../shared}
PTREF=$SHARED/ptref
PATH=$BUILD/bin:$BUILD/tests/tools:$PATH
export LC_ALL=C PYTHONPATH=$TESTS/support PYTHONDONTWRITEBYTECODE=1

# The perfs to compare with. Name several in $PERF, and the fastest is the peer.
read -ra PERFS <<<"${PERF:-perf}"

skip() {
	echo "${0##*/}: skipped: $1"
	exit 0
}

need_ptref() { [[ -d $PTREF ]] || skip "the reference traces are not in $PTREF"; }
need_program() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

# check WHAT GOT EXPECTED
check() {
	[[ $2 == "$3" ]] || { echo "${0##*/}: wrong result for $1: got $2, expected $3" >&2 && exit 1; }
}

# Prints the best seconds of several runs of a shell command: best wall|cpu RUNS COMMAND
best() {
	local TIMEFORMAT='%R %U %S' run
	for ((run = 0; run < $2; run++)); do
		{ time eval "$3" >/dev/null 2>&1; } 2>&1 || { echo "${0##*/}: failed: $3" >&2 && return 1; }
	done | awk -v kind="$1" '{ t = kind == "wall" ? $1 : $2 + $3; if (NR == 1 || t < least) least = t } END { print least }'
}

# The same for the fastest perf: best_perf wall|cpu RUNS ARGUMENTS
best_perf() {
	local perf
	for perf in "${PERFS[@]}"; do
		best "$1" "$2" "$perf $3"
	done | sort -g | sed -n 1p
}

# Prints the peak memory of a command, in MB. Its output goes to the file $1.
peak_mb() {
	command time -f %M -o peak "${@:2}" >"$1" 2>/dev/null
	echo $(($(tail -1 peak) / 1000))
}

# faster LABEL OUR_SECONDS PEER_SECONDS TARGET_RATIO
faster() {
	awk -v label="$1" -v ours="$2" -v peer="$3" -v target="$4" 'BEGIN {
		ratio = peer / (ours > 0.001 ? ours : 0.001)
		printf "%-62s %8.3f s  peer %8.3f s  %7.1fx  target %sx  %s\n", label, ours, peer, ratio, target, (ratio >= target ? "met" : "MISSED")
	}'
}

# at_most LABEL VALUE LIMIT UNIT
at_most() {
	awk -v label="$1" -v value="$2" -v limit="$3" -v unit="$4" 'BEGIN {
		printf "%-62s %8s %s  limit %s %s  %s\n", label, value, unit, limit, unit, (value <= limit ? "met" : "MISSED")
	}'
}
