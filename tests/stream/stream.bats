#!/usr/bin/env bats
# The stream's two encodings, and what every tool does with bad input and failed output.

load ../common

EXAMPLES=$ROOT/formats/examples
FIELDS=event,comm,pid,tid,cpu,time,ip,sym,dso,period
SAMPLES='cycles app 7 8 3 1.000000000 401000 main app 100
cycles app 7 8 - 1.000000005 401004 main app 200
cycles app 7 8 3 1.000000010 401000 main app 300'

@test "the examples are what the specification's own writer makes" {
	python3 -c 'import stream, sys
for name, content in stream.examples().items():
    assert open(sys.argv[1] + "/" + name, "rb").read() == content, name' "$EXAMPLES"
}

@test "valid examples are read as the specification says" {
	for file in samples.pp samples.ndjson unknown-frame.pp; do
		equal "$(rec-cat -F $FIELDS "$EXAMPLES/valid/$file")" "$SAMPLES"
	done
	equal "$(rec-cat -F ip "$EXAMPLES/valid/paths.pp" | xargs)" "401004 401000 401004"
	equal "$(rec-cat -F addr,data_src "$EXAMPLES/valid/accesses.pp" | xargs)" "7f0000000000 1000000144 7f0000000040 42 7f00ffffffff 1000000144"
	equal "$(histo -s comm --format csv "$EXAMPLES/valid/reset.pp" | cut -d, -f2,5 | xargs)" "samples,comm 3,app 3,other"
}

@test "invalid examples fail with one line, and lose nothing that was readable" {
	for case in 'no-end.pp 3 cut short' 'bad-checksum.pp 3 checksum' 'undefined-id.pp 3 not defined' \
		'displaced-ip.pp 3 wrong type' 'required-frame.pp 3 upgrade' 'future-version.pp 0 upgrade' 'no-end.ndjson 1 no end line'; do
		read -r file rows message <<<"$case"
		fails_with 1 "$message" rec-cat -F ip "$EXAMPLES/invalid/$file"
		equal "$file $(wc -l <stdout)" "$file $rows"
	done
}

@test "what is well-formed and unknown needs a newer perfpipe, and is not called damaged" {
	python3 -c 'from stream import *
for name, news in dict(kind=frame(2, varints(40, 1, 0)), type=rows(1, column(b"x", b"\0\0", type=40)),
        flag=rows(1, column(b"x", b"\0\0", flags=64)), encoding=rows(1, column(b"cpu", b"\x28\0"))).items():
    open(name + ".pp", "wb").write(header() + definitions() + samples() + news + end())'
	for file in kind.pp type.pp flag.pp encoding.pp "$EXAMPLES"/invalid/required-frame.pp; do
		fails_with 1 "needs a newer perfpipe" rec-cat -F ip,cpu "$file"
		equal "$(wc -l <stdout) $(grep -c 'damage\|malformed' stderr)" "3 0"
	done
}

@test "streams that releases wrote still read whole" {
	for text in "$EXAMPLES"/released/*.ndjson; do
		for file in "$text" "${text%.ndjson}".pp*; do
			same <(rec-cat --ndjson "$file" | jq -cS .) <(jq -cS . "$text")
		done
	done
}

# The program calls fill, of 4 instructions, 3 times, and then sleeps for 2 ms.
@test "streams of 0.2.0 keep their meaning" {
	released=$EXAMPLES/released/0.2.0
	equal "$(pt-decode "$released-trace.pp" | symbolize | rec-filter --sym fill | total_samples)" 12
	equal "$(histo --children --sort sym --format ndjson "$released-graph.pp" | jq 'select(.sym == "fill").calls')" 3
	between "$(rec-cat --ndjson "$released-waits.pp" | jq 'select(.wait_kind == "sleep").duration')" 2000000 3000000
}

@test "text in a row of the files table is defined before it is used" {
	equal "$(echo '{"perfpipe":"files","key":"text"}' | rec-cat --binary | rec-cat --ndjson | jq -r '.key // empty')" text
	printf '%s\n' '{"perfpipe":"watermark","time":5}' '{"perfpipe":"files","key":"late"}' >late
	equal "$(rec-cat --merge --binary late late | rec-cat --ndjson | jq -r '.key // empty' | xargs)" "late late"
}

@test "a filter passes on an unknown frame" {
	pt-decode "$EXAMPLES/valid/unknown-frame.pp" | symbolize | rec-cat --binary >out
	grep -q future out
}

@test "streams can be compressed and concatenated" {
	rec-cat -z "$EXAMPLES/valid/samples.pp" >a.zst
	rec-cat -z --ndjson "$EXAMPLES/valid/samples.pp" >b.zst
	equal "$(zstd -dc a.zst | rec-cat -F $FIELDS)" "$SAMPLES"
	equal "$(cat a.zst b.zst a.zst | total_samples)" 9
	equal "$(cat "$EXAMPLES"/valid/{samples,reset}.pp "$EXAMPLES/valid/samples.ndjson" | total_samples)" 12
}

@test "a cut stream does not spoil the one appended to it" {
	{ head -c -40 "$EXAMPLES/valid/reset.pp" && cat "$EXAMPLES/valid/samples.pp"; } >both
	fails_with 1 "offset 0x" rec-cat -F comm both
	equal "$(uniq -c stdout | xargs)" "6 app"
}

@test "every prefix of a stream fails, and so does every flipped bit" {
	python3 - "$EXAMPLES/valid/samples.pp" <<-'END'
		import subprocess, sys
		def run(command, data):
		    return subprocess.run(command, input=data, capture_output=True)
		binary = open(sys.argv[1], "rb").read()
		text = run(["rec-cat", "--ndjson"], binary).stdout.rstrip()
		packed = run(["rec-cat", "-z"], binary).stdout
		cases = [whole[:size] for whole, step in ((binary, 1), (text, 7), (packed, 5)) for size in range(0, len(whole), step)]
		cases += [binary[:at] + bytes([binary[at] ^ 1 << at % 8]) + binary[at + 1:] for at in range(len(binary))]
		for data in cases:
		    result = run(["histo"], data)
		    assert result.returncode == 1 and result.stderr, (data, result)
	END
}

@test "binary to NDJSON to binary keeps every field of the corpus" {
	need_corpus
	for file in "$CORPUS"/perf-data/{branch-4.14,weight_struct,user_events-6.6,lost_samples-4.4,callgraph-3.8,intel_pt-4.14}.data; do
		rec-cat --binary "$file" >a.pp
		rec-cat --ndjson a.pp | tee a.json | jq -c . | rec-cat --binary >b.pp
		same <(histo -s comm,dso,ip,time a.pp) <(histo -s comm,dso,ip,time b.pp)
		same <(jq -cS . a.json | sort) <(rec-cat --ndjson b.pp | jq -cS . | sort)
	done
}

@test "jq can select and edit records" {
	rec-cat --ndjson "$EXAMPLES/valid/samples.pp" | jq 'select(.cpu == 3) | .sym = "renamed" | .team = "red"' >edited
	equal "$(histo -s sym,team --format csv edited | tail -1)" "cycles,2,400,100.0,renamed,red"
}

@test "NDJSON keeps 64-bit numbers and bytes that are not UTF-8" {
	python3 -c 'from perfdata import *
d = PerfData(); d.event(); d.comm(1, b"\xff\x1b[m\xef\x9e\x80"); d.sample(1, 2**64 - 3, 2**60 + 1, period=2**53 + 1); d.save("in")'
	equal "$(rec-cat --ndjson in | jq -c . | rec-cat -F comm,ip,time,period)" \
		"$(printf '\\xff\\x1b[m\xef\x9e\x80 fffffffffffffffd 1152921504.606846977 9007199254740993')"
}

@test "a bad NDJSON line is named, and costs only itself" {
	printf '\xef\xbb\xbf{"ip":"0xA"}\r\n\r\n{"ip":"zz"}\n{"ip":\n{"period":"7","ip":"B"}' >in
	fails_with 1 'line 3: "ip" must be a hexadecimal string' rec-cat -F ip,period in
	equal "$(xargs <stdout)" "a 1 b 7"
}

@test "a failure early in a pipeline makes its last tool fail" {
	run bash -c "pt-decode '$EXAMPLES/invalid/no-end.pp' | symbolize --ndjson | rec-cat -z | histo"
	equal "$status" 1
	contains "$output" "histo: stdin: incomplete, as an earlier stage failed (pt-decode: "
	contains "$output" "3 samples"
}

@test "empty input, a text file, a missing file and a full disk each get one line" {
	echo "hello, world" >text
	for tool in pt-decode symbolize histo rec-cat; do
		fails_with 1 "$tool: stdin: the input is empty" $tool </dev/null
		fails_with 1 "$tool: text: not a perfpipe stream" $tool text
		fails_with 1 "$tool: absent: cannot open" $tool absent
		fails_with 1 "$tool: /dev/full: cannot write: No space left" $tool -o /dev/full "$EXAMPLES/valid/samples.pp"
	done
}

@test "a tool does not overwrite its input" {
	cp "$EXAMPLES/valid/samples.pp" in
	fails_with 2 "both input and output" symbolize -o in in
	same in "$EXAMPLES/valid/samples.pp"
}

@test "mistyped options and fields get a suggestion" {
	fails_with 2 "did you mean --sort?" histo --sotr dso
	fails_with 2 "did you mean 'dso'?" histo --sort dos "$EXAMPLES/valid/samples.pp"
	fails_with 1 "put symbolize earlier" histo --sort sym <<<'{"ip":"0x1"}'
}

@test "histo writes its four formats" {
	file=$EXAMPLES/valid/samples.pp
	equal "$(histo -s dso,sym --format ndjson "$file")" \
		'{"event":"cycles","samples":3,"period":600,"percent":100.0,"dso":"app","sym":"main"}'
	equal "$(histo -s ip --format csv "$file" | sed -n 2p)" "cycles,2,400,66.666666667,0x401000"
	equal "$(histo -s ip --format tsv "$file" | head -1)" $'event\tsamples\tperiod\tpercent\tip'
	equal "$(histo -s ip "$file" | tail -1 | xargs)" "33.33% 1 401004"
}

@test "the manuals cover every tool, option and field" {
	for tool in $(tools); do
		for option in $($tool --help | sed -nE 's/^  (-., |    )--([a-z0-9-]+).*/\2/p'); do
			grep -qE -- "Fl -$option( |$)" "$ROOT/man/$tool.1" "$ROOT/man/perfpipe.7" || { echo "$tool --$option" && false; }
		done
	done
	for field in $(list-fields); do
		grep -qE "^\.It.* Cm $field( |$)" "$ROOT"/man/* || { echo "field $field" && false; }
	done
}
