#!/usr/bin/env bats
# Input as people and other tools save it, and the hints for input that is not what a tool needs.

load ../common

SAMPLES=$ROOT/formats/examples/valid/samples.pp
READERS=(pt-decode rec-filter symbolize rec-spans rec-cat histo 'annot -i' "histo-diff $SAMPLES" 'rec-export --format folded')

table() { histo --sort comm,pid,ip,sym,bytes,mask --format csv "$@"; }

write_clean() {
	cat >clean <<-'END'
		{"perfpipe":"header","version":1}
		{"event":"read","comm":"café","pid":7,"ip":"0xab","sym":"f","period":30,"bytes":12,"mask":"0xff"}
		{"event":"read","comm":"café","pid":7,"ip":"0xab","sym":"f","period":20,"bytes":12,"mask":"0xff"}
		{"perfpipe":"end"}
	END
}

@test "NDJSON reads the same however it was saved" {
	write_clean
	expected=$'event,samples,period,percent,comm,pid,ip,sym,bytes,mask\nread,2,50,100.0,café,7,0xab,f,12,0xff'
	while read -r rewrite; do
		eval "$rewrite" <clean >saved
		equal "$rewrite: $(table saved 2>&1)" "$rewrite: $expected"
	done <<-'END'
		cat
		sed 's/$/\r/'
		sed '1s/^/\xef\xbb\xbf/'
		sed 's/^/\xef\xbb\xbf/'
		sed 's/.*/\n \t\n & \n/'
		tr '\n' '\r'
		head -c -1
		sed -E 's/0x../\U&/g'
		sed -E 's/"(pid|period)":([0-9]+)/"\1":"\2"/g'
		sed '3s/:12/:"12"/'
		sed '2s/:12/:"12"/'
		sed 's/:30/:3.0e1/'
		jq --sort-keys --ascii-output --tab .
		jq -c '. + {"a b": [1], nested: {x: null}, nothing: null}'
		jq -s .
		jq -sc 'map(select(.event))'
		{ jq -s . | sed 's/$/\r/; 1s/^/\xef\xbb\xbf/'; }
	END
	equal "$(printf '{}\n{"pid":7}\n' | rec-cat -F pid | tail -1)" 7
	equal "$(jq -s . clean clean | total_samples)" 4
	equal "$({ printf '%20s\n' '' && sleep 0.1 && cat clean; } | table)" "$expected"
}

@test "a record may have keys of its own under everyday names" {
	equal "$(rec-cat -F path,length,bytes,thread <<<'{"path":"/a","length":3,"bytes":"12","thread":"io"}')" "/a 3 12 io"
}

@test "NDJSON that cannot be read is refused with its line and the cause" {
	write_clean
	refused() { fails_with 1 "$1" rec-cat --binary <(eval "$2" <clean); }
	refused 'line 3: not a JSON object: unable to decode byte 0xe9' "sed '3s/é/\xe9/'"
	refused 'line 2: "period" must be a whole number' "sed 's/:30/:\"1,030\"/'"
	refused 'line 3: not a JSON object' "sed '3s/\"/\x27/g'"
	refused 'line 8: "pid" must be a whole number' "{ cat; echo; sed '3s/:7/:7.5/' clean; }"
	refused 'line 1: not a JSON object' "sed '1i # saved by me'"
	refused 'line 2: "cpumode" must be one of unknown, kernel, user' "sed '2s/^{/{\"cpumode\":\"User\",/'"
	refused 'the array has no closing bracket' "{ jq -s 'map(select(.event))' | head -n -1; }"
	refused 'iconv -f utf-16' "iconv -f utf-8 -t utf-16"
	refused 'iconv -f utf-16' "iconv -f utf-8 -t utf-16le"
}

@test "every tool names a file of the wrong type" {
	cp /bin/true program
	mkdir folder
	: >empty
	echo >blank
	gzip <"$SAMPLES" >gzipped
	tar cf archive gzipped
	histo "$SAMPLES" >table
	histo --format csv "$SAMPLES" >sheet 2>/dev/null
	rec-export --format flamegraph "$SAMPLES" >picture 2>/dev/null
	echo '{"event":"e","time":1,"duration":1,"sym":"f"}' | rec-export --format chrome >timeline
	echo 'app;main;work 250000' >folded
	echo '   app  4242 [001]  1234.567890:     250000 cpu-clock:  401000 main+0x0 (/bin/app)' >script
	iconv -f latin1 -t utf-16 "$SAMPLES" >powershell
	for case in 'program:an ELF file' 'folder:is a directory' 'empty:is empty' 'blank:is empty' 'gzipped:zcat' \
		'archive:a tar archive' 'table:put histo last' 'sheet:put histo last' 'picture:a flame graph' \
		'timeline:JSON for a viewer' 'folded:folded stacks' 'script:perf script' 'powershell:copied as text'; do
		for tool in "${READERS[@]}"; do
			# shellcheck disable=SC2086
			$tool "${case%%:*}" >/dev/null 2>stderr && status=0 || status=$?
			contains "$(<stderr)" "${case#*:}"
			equal "$tool $case $status" "$tool $case 1"
		done
	done
}

@test "no tool waits for a recording from a terminal" {
	for tool in pt-decode rec-filter symbolize rec-spans rec-cat histo annot 'rec-export --format folded'; do
		run -2 in_terminal "$tool"
		contains "$output" "no input: name a recording"
	done
}

@test "a stage that is missing or out of order gets a hint" {
	need_soft_pt
	pcap-record -e soft_pt//u -o trace -- true
	while IFS=: read -r pipeline hint; do
		contains "$(eval "<trace $pipeline" 2>&1 | tr -d '\0')" "$hint"
	done <<-'END'
		histo:put pt-decode earlier
		annot:put pt-decode earlier
		rec-cat:put pt-decode earlier
		rec-export --format folded:put pt-decode earlier
		symbolize | pt-decode | histo:put pt-decode before symbolize
		rec-filter --time 1,2 2>/dev/null | pt-decode | histo:put pt-decode before rec-filter
		pt-decode | histo:put symbolize before histo
		pt-decode | rec-filter --sym main | symbolize | histo:put symbolize earlier
		pt-decode | rec-export --format flamegraph:put symbolize before rec-export
		pt-decode | symbolize | rec-export --format chrome:put pt-decode --calls or rec-spans before
		pt-decode | symbolize | histo --children:pt-decode --stacks
		pt-decode | histo | symbolize | histo:put histo last
		pt-decode | rec-filter -n 3 | rec-cat | histo:use rec-cat --ndjson
		pt-decode | rec-spans | histo:there was nothing to pair
	END
	contains "$(histo <<<'{"event":"futex-wait","duration":5,"ip":"0x1"}')" "put symbolize before histo"
}

@test "rec-filter takes names as the other tools do, and tells a person when nothing is left" {
	printf '{"event":"%s","dso":"/lib/a.so","ip":"0x1"}\n' a.b a.b:ppp aXb:u a.b:other >in
	equal "$(rec-filter --event a.b --dso /lib/a.so in | rec-cat -F event | xargs)" "a.b a.b:ppp"
	contains "$(in_terminal 'rec-filter --event c in')" "no record was kept"
	empty "$(rec-filter --text --event c in 2>&1)"
}

@test "perf's options are met with ours" {
	fails_with 2 "unknown option -i; name the file without it" histo -i perf.data
	fails_with 2 "choose records with rec-filter" histo --comms=app
	fails_with 2 "give it to pt-decode" rec-cat --itrace=b
	fails_with 2 "names come from symbolize" histo --symfs /
	fails_with 2 "did you mean --comm?" rec-filter --comms app
	equal "$(pcap-record -F max -e cpu-clock --dry-run -- true)" "$(pcap-record -F 999999999 -e cpu-clock --dry-run -- true)"
}

@test "--event selects the same in every tool" {
	echo 'int main(void) { return 0; }' | cc -xc - -o app
	for event in cycles:u sched:sched_switch sched:sched_wakeup mem-loads:ldlat=30 page-faults cpu/a=1,b=2/; do
		printf '{"event":"%s","dso":"%s","ip":"0x%s"}\n' $event "$PWD/app" "$(nm app | awk '$3 == "main" { print $1 }')"
	done | symbolize >in
	while read -r names expected; do
		equal "$(rec-filter --event "$names" in | rec-cat -F event | sort | xargs)" "$expected"
		equal "$(annot --event "$names" --ndjson in | jq -r 'select(.samples > 0).event' | sort | xargs)" "$expected"
		equal "$(rec-export --event "$names" --format perf in | rec-cat -F event | sort | xargs)" "$expected"
	done <<-END
		cycles cycles:u
		sched sched:sched_switch sched:sched_wakeup
		sched:sched_wakeup,mem-loads mem-loads:ldlat=30 sched:sched_wakeup
		page-faults,cpu/a=1,b=2/,cycle cpu/a=1,b=2/ page-faults
	END
}
