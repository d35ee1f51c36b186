#!/usr/bin/env bats
# A quality note is shown once on a terminal, and is never lost.

load ../common

OLD="7 samples were lost earlier"
NEW="1 address has no name: /absent"

# A recording with the note OLD, to which symbolize adds NEW. 
recording() {
	{
		echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":7,"message":"samples were lost earlier"}'
		printf '{"event":"e","ip":"0x1","dso":"/absent"}\n'
		printf '{"event":"e","sym":"%s"}\n' a b
	} | rec-cat --binary >in 2>/dev/null
}

# How often a file has each of the two notes.
counts() { echo "$(grep -ac "$OLD" "$1") $(grep -ac "$NEW" "$1")"; }

# Runs a command line on a terminal, and leaves what it showed in ./screen.
on_terminal() { in_terminal "$1" >screen || true; }

@test "a pipeline on a terminal shows each note once" {
	recording
	for last in histo 'histo >table' 'histo | cat' 'histo --format csv' 'histo --format stream | histo' 'rec-cat -F ip' \
		'rec-cat --perf-script' 'annot >listing' 'rec-export --format folded' 'rec-filter --event e | rec-cat --binary | histo' \
		'rec-cat --merge --binary | histo' 'rec-cat --binary -o out' 'rec-cat --ndjson | wc -l' 'tee out | histo'; do
		on_terminal "symbolize in | $last"
		equal "$last: $(counts screen)" "$last: 1 1"
	done
}

@test "elsewhere each tool reports what it finds, and the last one has all" {
	recording
	{ symbolize in | histo >table; } 2>log
	equal "$(counts table), $(counts log)" "1 1, 0 1"
	symbolize in 2>/dev/null | histo --format csv >/dev/null 2>log
	equal "$(counts log)" "1 1"
	symbolize in >out 2>log
	equal "$(counts log)" "0 1"
	{ symbolize in | gzip -1 >/dev/null; } 2>log
	equal "$(counts log)" "0 1"
}

@test "a file or another program does not swallow a note" {
	recording
	for command in 'symbolize in >out' 'symbolize in 2>/dev/null | cat | histo' 'cat out | histo' 'histo out' \
		'symbolize in | gzip -1 >out.gz; zcat out.gz | histo' 'symbolize --ndjson in | grep -v note | rec-cat -F ip'; do
		on_terminal "$command"
		equal "$command: $(counts screen)" "$command: 1 1"
	done
	on_terminal 'symbolize in | histo --live'
	contains "$(<screen)" "warning: $OLD"
}

@test "a reader that stops early, and a writer that dies, lose no note" {
	recording
	on_terminal 'symbolize in | rec-filter --limit 1 | histo'
	[[ $(counts screen) == 1* ]]
	on_terminal 'head -c -100 in | rec-cat --binary | histo'
	equal "$(counts screen)" "1 0"
}

@test "a recording's own notes are shown once" {
	need_sampling
	for rest in '| histo --format csv -o out' '>out'; do
		on_terminal "pcap-record -- sh -c 'exit 9' $rest"
		equal "$(grep -c 'exited with status 9' screen)" 1
	done
}

@test "a failure is reported where it happens, and by the last tool" {
	recording
	on_terminal 'head -c -8 in | pt-decode | symbolize | rec-spans | histo'
	equal "$(grep 'cut short' screen | cut -d: -f1 | sort | xargs)" "histo pt-decode"
}

@test "the address after a call that never returns is no cause for a warning" {
	need_soft_pt
	echo 'void exit(int); void leave(void) { exit(0); } void after(void) {} int main(void) { leave(); }' >leave.c
	cc -O0 -falign-functions=64 -static leave.c -o leave
	pcap-record -e soft_pt//u -- ./leave | pt-decode | symbolize | histo --sort sym >table
	contains "$(<table)" leave
	run -1 grep 'no name' table
}
