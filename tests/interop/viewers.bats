#!/usr/bin/env bats
# Flame graphs in Chromium, profiles in pprof and KCachegrind, and coverage in genhtml.

load ../common

@test "a flame graph zooms, searches and explains in Chromium" {
	need_program chromium
	python3 -m export_inputs stacks | rec-export --format flamegraph >graph.svg
	python3 - <<-'END'
		from browser import Page
		from export_inputs import HOSTILE

		with Page("graph.svg") as page:
		    share = lambda name: round(100 * page.frame(name)["width"] / page.frame("cycles")["width"])
		    colour = lambda name: page.colour(page.frame(name))
		    assert [share(name) for name in ("a b;c", "parse", "lex", "square", HOSTILE)] == [100, 40, 10, 20, 10]

		    user, inlined, kernel, jit = map(colour, ("parse", "square", "do_read", "hot_loop"))
		    assert user[0] > user[1] > user[2], user
		    assert inlined[0] < min(inlined[1:]), inlined
		    assert kernel[2] > kernel[0] > kernel[1], kernel
		    assert jit[1] > max(jit[0], jit[2]), jit

		    page.mouse(page.frame(HOSTILE), "mouseMoved")
		    assert page.text("details").startswith(HOSTILE + ": user, 10.00%"), page.text("details")

		    page.click(page.frame("parse"))
		    assert [share(name) for name in ("main", "parse", "lex", "square")] == [100, 100, 25, 0]
		    page.click(page.box("document.getElementById('reset')"))
		    assert share("parse") == 40

		    page.press("/", *"parse|lex|^do_")
		    assert page.text("matched") == "Matched: 55.00%", page.text("matched")
		    assert colour("lex") == colour("do_read") == (0xFF, 0x44, 0xEE) and colour("hot_loop") == jit
		    page.press("Escape", *"]]><")
		    assert page.text("matched") == "Matched: 10.00%" and colour("parse") == user
	END
}

@test "--diff shows growth in red and shrinkage in blue" {
	need_program chromium
	python3 -m export_inputs stacks 400 >before
	python3 -m export_inputs stacks 1400 | rec-export --format flamegraph --diff before >graph.svg
	python3 - <<-'END'
		from browser import Page

		with Page("graph.svg") as page:
		    grown, shrunk, same = (page.colour(page.frame(name)) for name in ("parse", "draw", "main"))
		    assert grown[0] > grown[2] + 50 and shrunk[2] > shrunk[0] + 20 and len(set(same)) == 1, (grown, shrunk, same)
		    page.mouse(page.frame("parse"), "mouseMoved")
		    assert page.text("details").endswith("+30.00 points from 40.00%"), page.text("details")
	END
}

@test "pprof -top gives histo's numbers" {
	need_program go
	python3 -m big_profile 5000 500
	symbolize perf.data >named
	rec-export --format pprof named >profile
	go tool pprof -top -nodefraction=0 -unit=ns profile >top
	histo --sort sym --format ndjson named | jq -r '"\(.sym) \(.period)ns"' | sort >expected
	awk '$1 ~ /^[0-9]+ns$/ { print $6, $1 }' top | sort | same expected -
	go tool pprof -top -nodefraction=0 -sample_index=samples profile | awk '$2 ~ /%$/ && $1 ~ /^[0-9]/ { print $6, $4 }' | sort >got
	jq -r '.children | to_entries[] | "\(.key) \(.value)"' truth.json | sort | same - got
}

@test "pprof sees lines, inlines, labels, events, mappings and build-ids" {
	need_program go
	need_sampling
	python3 -m export_inputs stacks | rec-export --format pprof >profile
	run -0 go tool pprof -top -lines profile
	contains "$output" "square /src/math.h:3 (inline)"
	contains "$output" "draw /src/app.c:20"
	contains "$output" '</script>]]><&"x'
	contains "$(go tool pprof -tags profile 2>&1)" "a b;c"
	contains "$(go tool pprof -top -sample_index=faults profile)" "100% of 5 total"

	program wordsort
	pcap-record -e cpu-clock:u -- ./wordsort | symbolize | rec-export --format pprof >profile
	run -0 go tool pprof -raw profile
	contains "$output" "$PWD/wordsort $(readelf -n wordsort | awk '/Build ID/ { print $3 }')"
	contains "$output" "wordsort.c:"
}

@test "genhtml shows what ran and what never did" {
	need_soft_pt
	need_program genhtml
	program covered -O0
	pcap-record -e soft_pt//u -- ./covered | pt-decode --counts | rec-export --format lcov --elf covered >covered.info
	genhtml --branch-coverage -o html covered.info >summary 2>complaints
	empty "$(cat complaints)"
	contains "$(cat summary)" "(3 of 4 functions)"
	contains "$(cat summary)" "(13 of 16 branches)"
}

# What KCachegrind says from its start until it has chosen a function to show.
kcachegrind_opens() {
	# shellcheck disable=SC2016
	HOME=$PWD XDG_RUNTIME_DIR=$PWD QT_QPA_PLATFORM=offscreen dbus-run-session -- bash -c '
		exec < <(exec timeout 60 kcachegrind "$0" 2>&1)
		sed /^Selected/q
		kill $!' "$1" 2>/dev/null 3>&- | grep -E '^(Loading|Selected)'
}

@test "KCachegrind opens a profile without a complaint" {
	need_soft_pt
	need_program kcachegrind
	program wordsort -O2
	pcap-record -e soft_pt/model/u -- ./wordsort 500 | pt-decode --stacks --counts | symbolize |
		rec-export --format callgrind >callgrind.out
	equal "$(kcachegrind_opens callgrind.out)" 'Selected  "main"'
	echo nonsense >>callgrind.out
	contains "$(kcachegrind_opens callgrind.out)" "Invalid line 'nonsense'"
}

@test "the Firefox Profiler's own code finds the threads, samples, waits and their stacks" {
	cli=$BUILD/npm/node_modules/.bin/profiler-cli
	[[ -x $cli ]] || missing "profiler-cli is not installed"
	python3 -m export_inputs timeline | rec-export --format firefox >profile.json
	PROFILER_CLI_SESSION_DIR=$(mktemp -d)
	export PROFILER_CLI_SESSION_DIR
	# Its client waits only half a second for the daemon.
	"$cli" load profile.json --session test 3>&- || true
	for _ in {1..200}; do "$cli" profile info --session test >said 2>&1 && break || sleep 0.3; done
	for query in "thread samples" "thread markers" "marker stack m-1" "marker stack m-2" stop; do
		# shellcheck disable=SC2086
		"$cli" $query --session test >>said 2>&1 || true
	done
	rm -r "$PROFILER_CLI_SESSION_DIR"
	for text in "helper [tid 8]" "app!main - total: 5 (100.0%)" "app!lex - total: 3 (60.0%)" "Waiting" "5ms" "libc.so.6!read"; do
		contains "$(<said)" "$text"
	done
}

@test "speedscope in Chromium opens the Chrome export and folded stacks, with the right times" {
	need_program chromium
	viewer=$BUILD/npm/node_modules/speedscope/dist/release/index.html
	[[ -e $viewer ]] || missing "speedscope is not installed"
	# Times that no double holds exactly, a tenth of the samples in each function.
	seq 0 999 | jq -c '{event: "e", comm: "app", tid: 1, time: (123456789012 + 250001 * .), sym: "f\(. % 10)", ip: "0x1",
		stack: [{sym: "caller\(. % 10 / 5 | floor)"}, {sym: "shared"}, {sym: "root\(. % 10 / 5 | floor)"}]}' >in
	rec-export --format chrome in >profile.json
	rec-export --format folded in >profile.txt
	python3 - "$viewer" <<-'END'
		import sys
		from browser import Page
		for name, rows in (("profile.json", ["25.00ms (10.0%) 25.00ms (10.0%) f7", "125.00ms (50%) 0.00ns (<0.01%) root1"]),
		                   ("profile.txt", ["100 (10%) 100 (10%) f7", "500 (50%) 0 (<0.01%) caller1"])):
		    with Page(sys.argv[1]) as page:
		        page.choose_file(name)
		        page.until(lambda: "Sandwich" in page.evaluate("document.body.innerText"))
		        page.press("3")
		        shown = page.until(lambda: "f7" in (text := " ".join(page.evaluate("document.body.innerText").split())) and text)
		        assert all(row in shown for row in rows), shown
	END
}
