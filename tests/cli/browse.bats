#!/usr/bin/env bats
# histo-browse, in tmux.

load ../common

tmux_() { LC_ALL=C.UTF-8 tmux -u -S "$BATS_TEST_TMPDIR/socket" -f /dev/null "$@"; }
teardown() { tmux_ kill-server 2>/dev/null || true; }
screen() { tmux_ capture-pane -p; }
press() { tmux_ send-keys "$@"; }

# Runs a command line at 80x24. Afterwards ./status has its status, and ./modes the terminal's.
start() {
	need_program tmux
	rm -f status
	printf '%s\n' 'trap : INT; stty -g >modes.before' "$1" 'echo $? >ended; stty -g >modes; mv ended status; exec sleep 300' >job
	tmux_ kill-session 2>/dev/null || true
	until tmux_ set -g default-terminal screen-256color \; set -g exit-empty off \; new-session -d -x 80 -y 24 bash job 2>/dev/null; do sleep 0.05; done
}

eventually() {
	for _ in {1..1200}; do if "$@" >/dev/null; then return; else sleep 0.05; fi; done
	echo "never: $*" && screen && return 1
}

has() { screen | LC_ALL=C.UTF-8 grep -E -- "$1"; }
hasnt() { ! has "$1"; }
sees() { for pattern; do eventually has "$pattern"; done; }

ends_with() {
	eventually test -e status
	equal "$(<status)" "$1"
	same modes.before modes
	eventually test "$(tmux_ display -p '#{alternate_on}#{cursor_flag}')" = 01
}

# Ten seconds. In the first six, thread 1 is in parse, of which it spends two in libc's copy; in the
# last four, thread 2 is in walk, which calls itself. One fault is an event of its own.
profile() {
	python3 - >in <<-'END'
		import json
		place = lambda sym: {"ip": hex(sum(sym.encode())), "dso": "libc.so" if sym == "copy" else "app", "sym": sym}
		stacks = ["parse main"] * 4 + ["copy parse main"] * 2 + ["walk walk walk main"] * 3 + ["leaf walk walk main"]
		for tenth in range(100):
		    first, *callers = stacks[tenth // 10].split()
		    print(json.dumps({"event": "cycles", "comm": "reader" if tenth < 60 else "walker", "pid": 1, "tid": 1 + (tenth >= 60),
		                      "time": (100 + tenth) * 10**8, **place(first), "stack": list(map(place, callers))}))
		print(json.dumps({"event": "faults", "comm": "reader", "pid": 1, "tid": 1, "time": 10**10, **place("touch")}))
	END
}

@test "the table, callers and callees, both trees and the flame graph" {
	profile
	start "histo-browse in"
	sees "cycles .*100 samples" "60.00% +40.00% .* parse +app" "40.00% +30.00% .* walk " "100.00%  .* main "
	press Down Enter
	sees "2 callers" "40.00% +30.00% .*● walk " "2 callees" "10.00% .* leaf"
	equal "$(has '%' | awk '{ print $1, $(NF - 1) }' | xargs)" "40.00% walk 40.00% main 40.00% walk 40.00% walk 10.00% leaf"
	press 3
	sees "3 Top-down.*" "100.00% .*▾ main" "20.00% +20.00% .* copy +libc.so"
	press C
	eventually hasnt copy
	press 4 Down Down E
	sees "function, and its callers" "30.00% .*▾ walk"
	equal "$(has '30.00%' | awk '{ print $(NF - 1) }' | xargs)" "walk walk walk main"
	press 5
	sees "^▏parse {42}▏walk" "^▏copy {43}▏walk"
	press Down Down Right Enter
	eventually hasnt parse
	sees "^▏walk {55}▏leaf"
	press q
	ends_with 0
}

@test "zooms, a range of time, search and events; and the pipeline prints the same" {
	profile
	start "histo-browse in"
	sees "100 samples"
	press f
	sees "60 samples .*under parse" "100.00% +66.67% .* parse"
	press Down d
	sees "20 samples .*in libc.so"
	press Z t Down Enter
	sees "40 samples .*thread walker"
	press t Space '>' '>' Right Right Right Right Space 1
	sees "cycles .* 51 samples" "78.43% .* parse"
	press p
	sees "rec-filter --event cycles --time 10.0"
	press Escape
	sees "1 Table"
	press Z / w a
	sees "/wa_"
	eventually hasnt parse
	press Enter Escape
	sees parse
	press Tab
	sees "faults .*1 sample" "100.00% .* touch"
	press q
	ends_with 0
	bash -c "$(tmux_ capture-pane -p -J | grep rec-filter)" >table
	grep -E '100.00% +78.43% .* parse$' table
}

@test "the figures are histo's, with inlined functions, and each view's pipeline runs" {
	need_soft_pt
	cc -O2 -g -o wordsort "$TESTS/programs/wordsort.c"
	pcap-record -e soft_pt//u -o trace.pp -- ./wordsort 200 >/dev/null 2>&1
	pt-decode --stacks --counts trace.pp | symbolize >named.pp 2>/dev/null
	histo --children --sort dso,sym named.pp | awk '/%/ { print $1, $2, $5 }' | sed 's/ 0.00[0-9]*% / /' >expected
	start "histo-browse named.pp"
	sees "instructions"
	eventually hasnt reading
	tmux_ resize-window -x 160 -y 60
	press o
	sees "▾total"
	eventually test "$(screen | wc -l)" = 60
	has '%' | LC_ALL=C.UTF-8 sed 's/[▏▎▍▌▋▊▉█░▸]//g' | awk '{ print $1, ($2 ~ /%/ ? $2 " " $3 : $2) }' | sed 's/ 0.00[0-9]*% / /' >got
	between "$(wc -l <got)" 18 60
	empty "$(grep -vxFf expected got)"
	press o
	sees "▾self"
	for view in 2 3 4 5 6 7; do
		press $view p
		sees "pipeline for this view"
		bash -o pipefail -c "$(has named.pp)" >"out.$view" 2>/dev/null
		press Escape
		sees "1 Table"
	done
	grep -q caller out.2 && grep -q '100.00% ' out.3 && grep -q main flame.svg && grep -q ret out.6
}

@test "source and instructions have their costs, and a jump can be followed" {
	need_soft_pt
	cat >loop.c <<-'END'
		volatile int sink;
		int main(void) {
			for (int round = 0; round < 100000; round++)
				sink += round;
		}
	END
	cc -O1 -g loop.c -o loop
	start "perfpipe browse -e soft_pt//u -- ./loop"
	sees "% .* main +loop"
	eventually hasnt reading
	press a
	sees "sink \+= round;" "executed 100000 +loop.c:4" "16.67% .*↑ jne"
	press / j n e Enter
	sees "taken 99999" "╭▸" "╰─↑ jne"
	press Enter
	eventually hasnt "taken"
	press s s
	sees "50.00% +4 +sink \+= round;"
	press p
	sees "pcap-record -e soft_pt//u -- ./loop \| pt-decode"
}

@test "a diff against another recording, and against another part of this one" {
	profile
	grep -v walk in | sed 's/"app"/"app.old"/g' >old
	start "histo-browse --baseline old in"
	sees "100 samples"
	eventually hasnt reading
	press 8
	sees "new +30.00% +\+30.00% .* walk" "66.67% +40.00% +-26.67% .* parse"
	press 7 Down Enter b t 8
	sees "75.00% +30.00% +-45.00% .* walk"
}

@test "wide and control characters stay in their columns, at any size and in any locale" {
	jq -nc '{sym: "日本語の関数", dso: "ライブラリ.so", period: 3}, {sym: "evil\u001b[2J\u001b]0;x\u0007\n", dso: "app", period: 2},
		{sym: ("wide" + "漢" * 90), dso: "app", comm: "\u001b[5m", period: 1}' >in
	start "histo-browse in"
	sees "日本語の関数 +ライブラリ.so" 'evil\\x1b\[2J\\x1b\]0;x\\x07\\n +app' "wide漢+\.\.\. +app"
	equal "$(has ' app$' | while read -r line; do LC_ALL=C.UTF-8 wc -L <<<"$line"; done | uniq | wc -l)" 1
	tmux_ resize-window -x 20 -y 5
	sees "too small"
	press 2 3 4 5 6 7 8 '?' Escape
	tmux_ resize-window -x 250 -y 10
	sees "8 Diff"
	press 1
	sees "wide漢{90} +app"
	press q
	ends_with 0
	start "LC_ALL=C NO_COLOR=1 histo-browse in"
	sees '#+ +\?{6} +\?{5}\.so'
}

@test "it follows a live pipe, and quits while that is still open" {
	profile
	mkfifo pipe
	start "histo-browse <pipe"
	exec 9>pipe
	sees "waiting for samples"
	head -n 10 in >&9
	sees "10 samples .*reading"
	tail -n +11 in >&9
	sees "100 samples"
	press q
	ends_with 0
	exec 9>&-
}

@test "the terminal is restored however it ends, and a bad input shows in the status" {
	profile
	for signal in TERM HUP ABRT; do
		# shellcheck disable=SC2016
		start 'ulimit -c 0; sh -c '\''echo $$ >pid; exec histo-browse in'\'
		sees "100 samples"
		kill -$signal "$(<pid)"
		ends_with $((128 + $(kill -l $signal)))
	done
	start "histo-browse in"
	sees "100 samples"
	press C-c
	ends_with 130
	start "histo-browse absent"
	ends_with 1
	sees "absent: cannot open"
	rec-cat --binary in | head -c -8 >cut.pp
	start "histo-browse cut.pp"
	sees "100 samples" "input incomplete"
	press w
	sees "cut short"
	press Enter q
	ends_with 1
	fails_with 1 "the output is no terminal" histo-browse in
}
