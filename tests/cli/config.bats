#!/usr/bin/env bats
# Defaults from the config file, which every tool has.

load ../common

config() {
	mkdir -p "$XDG_CONFIG_HOME/perfpipe"
	cat >"$XDG_CONFIG_HOME/perfpipe/config"
	echo '{"event":"e","comm":"c","pid":7,"tid":7,"cpu":3}' >in.ndjson
}

heading() { histo "$@" in.ndjson | sed -n 1p; }

@test "a key gives any tool's option a default" {
	config <<<$'histo.sort = cpu\nhisto.format=csv\nrec-cat.ndjson'
	equal "$(heading)" event,samples,period,percent,cpu
	contains "$(rec-cat in.ndjson)" '"cpu":3'
}

@test "flags win, and replace a list in place of adding to it" {
	config <<<$'[histo]\nsort = cpu\nsort = pid\nformat = csv\n[rec-cat]\nndjson = yes'
	equal "$(heading)" event,samples,period,percent,cpu,pid
	equal "$(heading --sort comm)" event,samples,period,percent,comm
	equal "$(heading -s comm --format tsv)" $'event\tsamples\tperiod\tpercent\tcomm'
	equal "$(rec-cat --text -F cpu in.ndjson)" 3
}

@test "--no-NAME drops a default" {
	config <<<$'rec-cat.compress = true\nrec-cat.ndjson = on'
	contains "$(rec-cat in.ndjson | zstd -dc)" '"cpu":3'
	contains "$(rec-cat --no-compress in.ndjson)" '"cpu":3'
	config <<<$'rec-cat.compress\nrec-cat.compress = off\nrec-cat.ndjson'
	contains "$(rec-cat in.ndjson)" '"cpu":3'
}

@test "files are read as people save them" {
	local form
	for form in '[histo]\r\nsort = cpu\r\nformat = csv\r\n' '[histo]\rsort = cpu\rformat = csv' \
		'\xef\xbb\xbfhisto.sort=cpu\nhisto.format=csv' \
		'histo.sort\xc2\xa0=\xc2\xa0cpu\xc2\xa0\nhisto.output =\nhisto.format=csv' \
		'# mine\n\n [ Histo ] ; tables\n\tSort\t=\t"cpu"  # why\n; format = tsv\nformat = csv ;\n\n' \
		"[symbolize]\nno_demangle\nhisto.sort = 'cpu'\n[histo] format = csv"; do
		printf '%b' "$form" | config
		equal "$(heading 2>&1)" event,samples,period,percent,cpu
	done
	printf 'histo.sort = cpu\r\nhisto.format = csv\r\n' | iconv -t UTF-16 | config
	equal "$(heading 2>&1)" event,samples,period,percent,cpu
}

@test "values keep what is not a comment, and ~ is home" {
	config <<<'rec-cat.output = ~/a#b;c # comment'
	rec-cat in.ndjson
	[[ -s "$HOME/a#b;c" ]]
	config <<<'rec-cat.output = "d # \"e\" " ; comment'
	rec-cat in.ndjson
	[[ -s 'd # "e" ' ]]
}

@test "the file is found through the environment" {
	config <<<$'histo.format = csv\nhisto.sort = cpu'
	equal "$(unset XDG_CONFIG_HOME && heading)" event,samples,period,percent,cpu
	echo $'histo.format = csv\nhisto.sort = pid' >other
	equal "$(PERFPIPE_CONFIG=other heading)" event,samples,period,percent,pid
	[[ $(PERFPIPE_CONFIG=/dev/null heading 2>&1) != event,* ]]
	PERFPIPE_CONFIG=gone fails_with 0 "gone is ignored" histo -s cpu in.ndjson
}

@test "mistakes are reported with their line" {
	config <<<$'\nhisto.format = xml'
	fails_with 2 "perfpipe/config:2: --format takes" histo in.ndjson
	histo --format csv -s cpu in.ndjson
	histo --help
	config <<<'histo.sort cpu'
	fails_with 2 "config:1: expected" histo in.ndjson
	config <<<'sort = cpu'
	fails_with 2 "names no tool" histo in.ndjson
	config <<<'rec-cat.compress = perhaps'
	fails_with 2 "true or false" rec-cat in.ndjson
	config <<<'histo.fromat = csv'
	fails_with 0 "did you mean 'format'?" histo -s cpu in.ndjson
	config <<<'hitso.format = csv'
	fails_with 0 "did you mean 'histo'?" histo -s cpu in.ndjson
}

@test "the rest of perf's file is left alone" {
	config </dev/null
	printf '[tui "x"]\n  ???\n[histo]\nformat = xml\n[intel-pt]\n\tcache-divisor = 2\n' >~/.perfconfig
	equal "$(heading -s cpu --format csv 2>&1)" event,samples,period,percent,cpu
	histo -s cpu in.ndjson
}

@test "intel-pt.mispred-all in ~/.perfconfig reaches pt-decode" {
	own_trace
	decode() { pt-decode --itrace=i1000il --ndjson "$@" perf.data; }
	decode >plain
	decode --mispred-all >flagged
	run -1 cmp -s plain flagged
	printf '[intel-pt]\n\tmispred-all = on\n' >~/.perfconfig
	decode | same flagged -
	decode --no-mispred-all | same plain -
	config <<<'pt-decode.mispred_all = false'
	decode | same plain -
}
