#!/usr/bin/env bats
# A quality note is shown once in each place, and is never lost.

load common

OLD="7 samples were lost earlier"
NEW="1 addresses have no name"

# A recording with the note OLD, to which symbolize adds NEW. It is larger than a pipe, so that no
# writer can end before its reader has started.
recording() {
	{
		echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":7,"message":"samples were lost earlier"}'
		printf '{"event":"e","ip":"0x1","dso":"/absent","raw":"%s"}\n' "$(head -c 2400000 /dev/zero | tr '\0' a)"
	} | rec-cat --binary >in 2>/dev/null
}

# How often a file has each of the two notes.
counts() { echo "$(grep -ac "$OLD" "$1") $(grep -ac "$NEW" "$1")"; }

@test "a pipeline shows each note once" {
	recording
	for last in histo 'histo --format csv' 'rec-cat -F ip' 'rec-cat --perf-script' annot 'rec-export --format folded' \
		'rec-filter --event e | rec-cat --binary | histo' 'rec-cat --binary -o out'; do
		eval "symbolize in | $last" >screen 2>&1 || [[ $last == annot ]]
		equal "$last: $(counts screen)" "$last: 1 1"
	done
}

@test "a report that goes elsewhere has all the notes" {
	recording
	{ symbolize in | histo >table; } 2>screen
	equal "$(counts table), $(counts screen)" "1 1, 0 1"
	{ symbolize in | histo --live; } >screen 2>&1
	contains "$(<screen)" "# warning: $OLD"
	symbolize in 2>/dev/null | histo --format csv >/dev/null 2>screen
	equal "$(counts screen)" "1 1"
}

@test "a file or another program does not swallow a note" {
	recording
	symbolize in >out 2>screen
	equal "$(counts screen)" "0 1"
	{ symbolize in | gzip -1 >/dev/null; } 2>screen
	equal "$(counts screen)" "0 1"
	{ symbolize in 2>/dev/null | cat | histo; } >screen 2>&1
	equal "$(counts screen)" "1 1"
	{ symbolize in | tee out | histo; } >/dev/null 2>&1
	histo out >screen
	equal "$(counts screen)" "1 1"
}

@test "the notes of another writer to the same pipe are shown" {
	recording
	echo '{"event":"e"}' >plain
	{ { rec-cat --binary plain && cat in; } | histo; } >screen 2>&1
	equal "$(counts screen)" "1 0"
	{ { head -1 <(rec-cat --ndjson in | grep '"note"') && rec-cat --ndjson plain; } | { sleep 0.2 && histo; }; } >screen 2>&1
	equal "$(counts screen)" "1 0"
}

@test "a reader that stops early, and a writer that dies, lose no note" {
	recording
	{ symbolize in | rec-filter --limit 1 | histo; } >screen 2>&1 || true
	[[ $(counts screen) == [1-9]* ]]
	# Far more than the pipes hold, so that rec-cat is within a later stream when it is killed.
	rec-cat --ndjson in | grep -v '"note"' | rec-cat --binary >second
	{
		{ cat in second && head -c -100 second && kill -KILL "$(<pid)"; } |
			sh -c 'echo $$ >pid; exec rec-cat --binary' | histo
	} >screen 2>&1 || true
	equal "$(counts screen)" "1 0"
}

@test "a recording's own notes are shown once" {
	need_sampling
	{ pcap-record -- sh -c 'until [ -e out ]; do sleep 0.01; done; exit 9' | histo --format csv -o out; } 2>screen || true
	equal "$(grep -c 'exited with status 9' screen)" 1
}

@test "a failure is reported where it happens, and by the last tool" {
	recording
	run -1 bash -c 'head -c -8 in | pt-decode | symbolize | rec-spans | histo'
	equal "$(grep 'cut short' <<<"$output" | cut -d: -f1 | sort | xargs)" "histo pt-decode"
}

@test "the address after a call that never returns is no cause for a warning" {
	need_soft_pt
	echo 'void exit(int); void leave(void) { exit(0); } void after(void) {} int main(void) { leave(); }' >leave.c
	cc -O0 -falign-functions=64 -static leave.c -o leave
	pcap-record -e soft_pt//u -- ./leave | pt-decode | symbolize | histo --sort sym >table
	contains "$(<table)" leave
	run -1 grep 'no name' table
}
