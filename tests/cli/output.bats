#!/usr/bin/env bats
# What becomes of the file of -o, and of inputs that change or are written to.
# shellcheck disable=SC2094

load ../common

TOOLS=(histo "histo --format stream" annot symbolize pt-decode rec-cat "rec-cat --binary" "rec-cat --merge"
	"rec-cat --perf-script" rec-spans "rec-filter --cpu 0" "rec-export --format pprof" "rec-export --format folded"
	"rec-export --format firefox" "rec-export --format callgrind" "annot --html" "rec-cat --embed")

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	python3 -m big_profile 1000 500
	symbolize perf.data >profile.pp
	export PROFILE=$PWD/profile.pp
}

@test "a run that reads nothing, misses an input or cannot write leaves an earlier file as it was" {
	mkdir place
	echo earlier >place/out
	for tool in "${TOOLS[@]}" "histo-diff $PROFILE"; do
		read -ra command <<<"$tool"
		run -1 "${command[@]}" -o place/out absent.pp
		run -1 "${command[@]}" -o place/out "$PROFILE" absent.pp
		run -1 limited 1 "${command[@]}" -o place/out "$PROFILE"
		contains "$output" "place/out: cannot write: File too large; the file is as it was"
		equal "$tool: $(cat place/*)" "$tool: earlier"
	done
	run -1 annot --diff "$PROFILE" no_such_function -o place/out "$PROFILE"
	equal "$(cat place/*)" earlier
}

@test "a killed tool leaves the earlier file, and nothing beside it" {
	mkdir place
	echo earlier >place/out
	mkfifo input
	rec-cat --binary -o place/out input 3>&- &
	{ cat "$PROFILE" && kill -KILL $!; } >input
	wait $! || true
	equal "$(cat place/*)" earlier
}

@test "a result replaces the file, and keeps its mode and its other names" {
	histo "$PROFILE" >expected
	for name in plain first target; do seq 100000 >$name; done
	chmod 640 plain
	ln first second
	ln -s target link
	for name in plain first link; do histo -o $name "$PROFILE"; done
	for name in plain second target; do same expected $name; done
	equal "$(stat -c %a plain) $(readlink link)" "640 target"
	equal "$(echo *)" "expected first link plain second target"
}

@test "what could be read of a cut input is a result" {
	echo earlier >out
	head -c -10 "$PROFILE" >cut.pp
	run -1 histo --sort event --format ndjson -o out cut.pp
	equal "$(jq .samples out)" "$(total_samples <"$PROFILE")"
}

@test "output that the shell sends to an input is refused" {
	cp "$PROFILE" in.pp
	for tool in "${TOOLS[@]}" "histo-diff $PROFILE" "perfpipe report"; do
		read -ra command <<<"$tool"
		"${command[@]}" in.pp >>in.pp 2>stderr && false
		equal "$tool: $? $(grep -c 'in.pp is both input and output' stderr)" "$tool: 2 1"
	done
	symbolize <in.pp >>in.pp 2>stderr && false
	fails_with 2 "both input and output" perfpipe report in.pp -o in.pp
	for tool in "pt-decode --elf" "pt-decode --vmlinux" "annot --diff" "annot --vmlinux" "symbolize --kallsyms" "rec-export --format flamegraph --diff"; do
		read -ra command <<<"$tool"
		fails_with 2 "both input and output" "${command[@]}" in.pp -o in.pp "$PROFILE"
	done
	same in.pp "$PROFILE"
}

@test "a list of packets that cannot be written is an error" {
	own_trace
	fails_with 1 "No space left" pt-decode --dump perf.data -o /dev/full
}

@test "a pipe that cannot be copied gets one message" {
	python3 -m shapes descending 10
	TMPDIR=absent fails_with 1 TMPDIR histo < <(cat descending.data)
}

# Two rows in ./many.so. The command runs between them, once the first is named in ./stdout.
rows_around() {
	for n in {1..500}; do echo "int f$n(int x) { return x * $n; }"; done >many.c
	cc -g -shared -o many.so many.c
	nm many.so >symbols
	row() { printf '{"event":"e","dso":"%s","ip":"0x%s"}\n' "$PWD/many.so" "$(awk -v f="$1" '$3 == f { print $1 }' symbols)"; }
	row f1
	for _ in {1..600}; do if grep -qs '"f1"' stdout; then break; else sleep 0.1; fi; done
	"$@"
	row f400
}

@test "a binary that is cut short while it is in use gets a message" {
	fails_with 1 "$PWD/many.so: the file was cut short while it was being read" symbolize --ndjson < <(rows_around truncate -s 0 many.so)
	contains "$(cat stdout)" '"sym":"f1"'
}

@test "a binary that is overwritten while it is in use makes the result suspect" {
	overwrite() { sed s/f400/g400/g many.so >other && dd if=other of=many.so conv=notrunc status=none; }
	fails_with 0 "$PWD/many.so was overwritten while it was being read" symbolize --ndjson < <(rows_around overwrite)
	run -3 histo --strict stdout
}

@test "a binary whose name goes to another file is still read" {
	replace() { sed -i s/f400/g400/g many.so; }
	symbolize --ndjson < <(rows_around replace) >stdout 2>stderr
	equal "$(rec-cat -F sym stdout | xargs)" "f1 f400"
	empty "$(cat stderr)"
}
