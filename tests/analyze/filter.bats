#!/usr/bin/env bats
# rec-filter, and rec-cat's merge. awk, sed and sort are the oracles.

load ../common

records() {
	cat <<-'END'
		{"time":1000000000,"comm":"nginx","pid":1,"cpu":0,"sym":"ngx_read","weight":200,"stack":[{"sym":"serve"},{"sym":"main"}]}
		{"time":2000000000,"comm":"nginx","pid":1,"cpu":1,"sym":"memcpy","weight":300,"stack":[{"sym":"ngx_read"},{"sym":"main"}]}
		{"time":3000000000,"comm":"a \"b\"","pid":2,"cpu":5,"sym":"f<a, b>","stack":[{"sym":"main"}]}
		{"time":4000000000,"comm":"nginx","pid":3,"cpu":1,"sym":"ngx_log","weight":50,"stack":[{"sym":"serve"}]}
	END
}

# The seconds of the records that are kept.
kept() {
	records | rec-filter "$@" | rec-cat -F time | cut -d. -f1 | xargs
}

flow() {
	[[ -e $BATS_FILE_TMPDIR/flow ]] || pt-decode --symfs "$PTREF/sort/symfs" "$(ptref sort perf.data)" |
		symbolize --symfs "$PTREF/sort/symfs" >"$BATS_FILE_TMPDIR/flow"
	cat "$BATS_FILE_TMPDIR/flow"
}

@test "expressions" {
	equal "$(kept 'comm == "nginx" && sym ~ "^ngx_" && weight > 100')" 1
	equal "$(kept 'cpu == 5 || cpu == 1 && weight < 100')" "3 4"
	equal "$(kept '(cpu == 5 || cpu == 1) && !(weight < 100)')" "2 3"
	equal "$(kept '!weight')" 3
	equal "$(kept 'time > 1.5 && time <= 3000ms' -e 'cpu & 0x4')" 3
}

@test "options that stand for conditions" {
	equal "$(kept --comm 'a "b",x')" 3
	equal "$(kept --sym 'f<a, b>,memcpy')" "2 3"
	equal "$(kept --cpu 0,4-7)" "1 3"
	equal "$(kept --pid 1 --time 2,)" 2
	equal "$(kept --stack-contains ngx_read)" "1 2"
	equal "$(kept --start-at memcpy --stop-at ngx_log)" "2 3"
	equal "$(kept --skip 1 --every 2)" "2 4"
	equal "$(kept --comm nginx --skip 1 --limit 1)" 2
}

@test "mistakes are explained" {
	records >in
	fails_with 2 "column 9 of 'comm == nginx': expected a number, or text in quotes" rec-filter 'comm == nginx' in
	fails_with 2 "did you mean 'comm'?" rec-filter 'com == "x"' in
	fails_with 2 "'cpu' is a number" rec-filter 'cpu == "one"' in
	fails_with 1 "put symbolize earlier" rec-filter --sym main <<<'{"ip":"0x1"}'
	fails_with 2 "the input is summed" rec-filter --skip 1 <<<'{"ip":"0x1","count":5}'
}

@test "it is exact on the instructions of a path" {
	need_ptref
	flow | rec-cat -F ip,sym >all
	same <(flow | rec-filter --sym swap | rec-cat -F ip,sym) <(grep ' swap$' all)
	same <(flow | rec-filter --skip 1000 --every 7 --limit 5000 | rec-cat -F ip,sym) <(sed -n '1001~7p' all | sed -n 1,5000p)
	same <(flow | rec-filter --start-at main --stop-at swap | rec-filter --skip 3 | rec-cat -F ip,sym) \
		<(awk '$2 == "main" { on = 1 } $2 == "swap" { on = 0 } on' all | tail -n +4)
	equal "$(flow | rec-filter --sym swap | total_samples)" \
		"$(jq '.symbols[] | select(.name == "swap").instructions' "$PTREF/sort/truth.json")"
}

@test "a merge is in time order and loses nothing" {
	need_corpus
	inputs=("$CORPUS"/perf-data/{callgraph-3.8,user_events-6.6,callgraph-3.8}.data unsorted)
	records | tac >unsorted
	rec-cat --merge --binary "${inputs[@]}" | rec-cat -F time,comm,dso,ip,stack >merged
	sort -snc -k1,1 merged
	same <(sort merged) <(rec-cat -F time,comm,dso,ip,stack "${inputs[@]}" | sort)
}

@test "a merge fails if an input does" {
	records >good
	fails_with 1 "cut short" rec-cat --merge -F time good "$ROOT/formats/examples/invalid/no-end.pp"
	equal "$(wc -l <stdout)" 7
}
