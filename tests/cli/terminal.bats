#!/usr/bin/env bats
# Tables on a terminal: their width, colour, pager and warnings. And messages that once misled.

load ../common

# Prints what a terminal so wide and high would show: shown COLUMNS ROWS COMMAND...
shown() {
	python3 - "$@" <<-'END'
		import sys
		from terminal import Terminal
		terminal = Terminal(sys.argv[3:], int(sys.argv[1]), int(sys.argv[2]))
		terminal.finish()
		open("raw", "wb").write(terminal.output)
		print("\n".join(terminal.lines()).rstrip())
	END
}

sample() { jq -nc --arg sym "$1" --arg dso "${2:-app}" '{event: "e", comm: "app", ip: "0x1", dso: $dso, sym: $sym}'; }

@test "a name gives up template arguments, parameters and scopes, in that order" {
	sample 'space::table<key<long_argument>, value>::insert(parameter_type const&)' >in
	name() { shown $(($1 + 2)) 24 histo -F sym in | tail -n 1 | cut -c3-; }
	equal "$(name 70)" 'space::table<key<long_argument>, value>::insert(parameter_type const&)'
	equal "$(name 69)" 'space::table<key<...>, value>::insert(parameter_type const&)'
	equal "$(name 59)" 'space::table<...>::insert(parameter_type const&)'
	equal "$(name 47)" 'space::table<...>::insert(...)'
	equal "$(name 29)" '...table<...>::insert(...)'
	equal "$(name 20)" '...insert(...)'
	sample '<vector<element_type> as traits::Drop>::operator<' >in
	equal "$(name 45)" '<vector<...> as traits::Drop>::operator<'
	sample 'std::operator<< <char, std::char_traits<char> >' >in
	equal "$(name 30)" 'std::operator<< <...>'
}

@test "other columns give way before the function does" {
	sample a_function_with_a_name_of_thirty_eight libwith-an-even-longer-name-than-the-function-has.so >in
	shown 80 24 histo in >table
	grep -E '  libwi[a-z-]*\.\.\.  a_function_with_a_name_of_thirty_eight$' table
	between "$(wc -L <table)" 70 80
	contains "$(histo in)" "libwith-an-even-longer-name-than-the-function-has.so"
}

@test "every view fits, and says which columns had no room" {
	need_corpus
	for view in "weight_struct --mem-mode" "callgraph-3.8 --stat period" "callgraph-3.8 --distribution period --top 3" \
		"callgraph-3.8 --children -g --top 9" "group_desc-4.14 --children"; do
		symbolize "$CORPUS/perf-data/${view%% *}.data" >in 2>/dev/null
		for columns in 50 80; do
			# shellcheck disable=SC2086
			shown $columns 24 histo ${view#* } in >table
			between "$(grep -v '^#' table | wc -L)" 30 $columns
		done
	done
	contains "$(shown 80 24 histo --stat period in)" "# no room for "
}

@test "warnings are summed up under the table, the gravest first" {
	{
		for n in 1 2 3; do echo "{\"perfpipe\":\"note\",\"level\":\"warning\",\"kind\":\"k\",\"message\":\"trouble $n\"}"; done
		echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":7,"message":"samples were lost"}'
		sample main
	} >in
	shown 80 24 histo in >table
	equal "$(tail -n 2 table)" $'# warning: 7 samples were lost\n# and 3 more warnings; --verbose lists them'
	equal "$(head -n 1 table)" "# 1 sample of event 'e', event count 1"
	equal "$(shown 80 24 histo --verbose in | grep -c trouble) $(histo in | head -n 4 | grep -c warning)" "3 4"
	contains "$(shown 80 24 histo-diff in in | tail -n 1)" "# and 3 more warnings"
	python3 -m big_profile 100 10
	symbolize perf.data >named.pp
	grep note in >notes
	contains "$(shown 80 200 annot --top 1 notes named.pp | tail -n 1)" " more warnings"
}

@test "colour follows --color, NO_COLOR and CLICOLOR" {
	sample main >in
	coloured() { shown 80 24 env "$@" in >/dev/null && if grep -q $'\033' raw; then echo yes; else echo no; fi; }
	equal "$(coloured histo) $(coloured NO_COLOR=1 histo) $(coloured CLICOLOR=0 histo) $(coloured histo --color never)" "yes no no no"
	equal "$(coloured NO_COLOR=1 histo --color always)" yes
	contains "$(histo --color always in)" $'\033[31m'
}

@test "what is longer than the screen goes through the pager" {
	for n in {1..30}; do echo "{\"sym\":\"f$n\"}"; done >in
	unset PERFPIPE_PAGER LESS
	# shellcheck disable=SC2016
	export PAGER='echo "$LESS"; wc -l'
	equal "$(shown 80 24 histo in | xargs)" "FRX 33"
	contains "$(shown 80 24 histo-diff in in)" FRX
	for command in "80 50 histo" "80 24 histo --no-pager" "80 24 env PERFPIPE_PAGER= histo" "80 24 env PAGER=/absent histo"; do
		# shellcheck disable=SC2086
		equal "$command: $(shown $command in | grep -c '%')" "$command: 30"
	done
	equal "$(PAGER=true shown 80 24 sh -c 'histo in; echo "status $?"')" "status 0"
}

@test "a count of one is in the singular" {
	said() { jq -nc --arg m "$1" '{perfpipe: "note", level: "info", count: 1, message: $m}' | histo | sed -n 's/^# note: //p'; }
	equal "$(said 'addresses have no name: they lie in no files')" "1 address has no name: it lies in no file"
	equal "$(said 'samples or other records were lost; use larger buffers')" "1 sample or other record was lost; use larger buffers"
	equal "$(said 'spans began and were not seen to end, and are left out')" "1 span began and was not seen to end, and is left out"
	equal "$(said 'addresses may lack inlined frames: why')" "1 address may lack inlined frames: why"
	equal "$(said 'spans were dropped, as too many were open')" "1 span was dropped, as too many were open"
}

@test "a complaint names the key at fault, and gives advice that can be followed" {
	fails_with 1 '"to" must be a hexadecimal' rec-cat <<<'{"event":"mail","to":"alice"}'
	fails_with 1 'if yours means something else, rename it' rec-cat <<<'{"event":"log","offset":-512}'
	fails_with 1 'only some kinds of hardware trace have it' histo -s status <<<'{"sym":"f"}'
}
