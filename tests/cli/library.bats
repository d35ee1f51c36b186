#!/usr/bin/env bats
# perfpipe.h, through an installed copy. The inputs' construction and awk are the oracles.

load ../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make -s -C "$ROOT" BUILD="$(realpath --relative-to="$ROOT" "$BUILD")" install PREFIX="$PWD/prefix"
	read -ra library <<<"${SANITIZE:-} $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs perfpipe)"
	cc -std=c99 -O2 -Wall -Wextra -pedantic -Werror prefix/share/doc/perfpipe/examples/keep-prefix.c "${library[@]}" -o keep-prefix
	c++ -x c++ "$TESTS/programs/api-client.c" "${library[@]}" -o api-client
	export PATH=$PWD:$PATH
}

@test "the library exports its own names only" {
	nm -g --defined-only "$BATS_FILE_TMPDIR/prefix/lib/libperfpipe.a" | awk 'NF == 3 { print $3 }' | sort >exported
	grep -oE 'perfpipe_\w+\(' "$ROOT/lib/perfpipe.h" | tr -d '(' | sort -u | same - exported
}

@test "the example keeps samples, and passes on notes and failures" {
	{
		echo '{"perfpipe":"note","level":"loss","kind":"lost-samples","count":7,"message":"samples were lost"}'
		seq 30000 | awk '{ printf "{\"event\":\"e\",\"comm\":\"c%d\",\"time\":%d}\n", $1 % 25, $1 }'
	} | rec-cat --binary >in
	keep-prefix comm c1 <in >out 2>stderr
	equal "$(<stderr)" "keep-prefix: kept 13200"
	rec-cat -F comm,time out 2>stderr | same - <(seq 30000 | awk '$1 % 25 ~ /^1/ { printf "c%d 0.%09d\n", $1 % 25, $1 }')
	contains "$(<stderr)" "7 samples were lost"
	head -c -40 in >short
	fails_with 1 "cut short" keep-prefix comm c1 <short
	run -1 histo -s comm stdout
	fails_with 1 "put symbolize earlier" keep-prefix sym a <in
	fails_with 1 "did you mean 'comm'" keep-prefix com a <in
	run -1 bash -c 'keep-prefix comm c <in >/dev/full'
	contains "$output" "No space left"
}

@test "an exact trace is split where a field changes" {
	own_trace
	pt-decode perf.data >flow
	keep-prefix ip 4011 <flow | rec-cat -F ip | same - <(grep ^4011 ran)
	api-client print ip <flow | same - <(sed 's/^/1 1 #/' ran)
	api-client print dso <flow >runs
	equal "$(awk '{ n[$3] += $1 } END { for (dso in n) print dso, n[dso] }' runs)" "program $(wc -l <ran)"
	between "$(wc -l <runs)" 1 $(($(wc -l <ran) / 2))
	equal "$(pt-decode --counts perf.data | api-client print ip | awk '{ n += $1 } END { print n }')" "$(wc -l <ran)"
	api-client print ip <perf.data 2>stderr
	contains "$(<stderr)" "put pt-decode earlier"
}

@test "fields are numbers, text or absent, across resets" {
	printf '%s\n' '{"comm":"a","time":17,"size":255,"count":2,"period":9}' '{"perfpipe":"reset"}' '{"comm":"b"}' |
		api-client print comm time size period | same - <(printf '%s\n' "2 9 a #11 #ff #9" "1 1 b - - #1")
}

@test "a program makes a stream of its own, and a refused record fails it" {
	for format in binary ndjson; do
		equal "$(api-client make $format 5 | histo -s table,ip --format ndjson | jq -r '"\(.table) \(.ip) \(.period)"' | xargs)" \
			"orders 0xffffffff81000000 45000 users 0xffffffff81000000 15000"
	done
	api-client make binary soon >refused
	run -1 histo -s table refused
	contains "$output" "a record was refused"
	run -2 api-client make text 5
}

@test "kept and new records stay in order" {
	printf '{"event":"%s"}\n' a b c | api-client mark | rec-cat -F event >events
	equal "$(xargs <events)" "a mark b mark c mark mark"
}
