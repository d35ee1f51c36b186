#!/usr/bin/env bats
# Go, Rust and OCaml, and JITs in a live pipeline.

load ../common
load ../support/symbolize

REAL_HOME=$HOME # where rustup keeps its compilers

teardown() {
	[[ ! -s pid ]] || rm -f "/tmp/perf-$(cat pid).map"
}

# go_build FILE [OPTION...]
go_build() {
	need_program go
	GOCACHE=$BATS_FILE_TMPDIR/go go build -o "$1" "${@:2}" "$TESTS/programs/words.go"
}

# Builds ./whole, and ./stripped from it, and chooses addresses throughout the Go code.
go_pair() {
	go_build whole "$@"
	strip -o stripped whole
	mapfile -t places < <(objdump -d --no-show-raw-insn whole | awk '/^[0-9a-f]+ </ { go = /<(main|sort|fmt|strconv)\./ }
		go && /^ +[0-9a-f]+:/ && !/int3/ && n++ % 23 == 0 { print "0x" substr($1, 1, length($1) - 1) }')
}

@test "a stripped Go program has the functions and lines of go tool addr2line" {
	go_pair
	same <(at stripped "${places[@]}" | symbolize --ndjson | jq -r 'select(.frame) | .sym, "\(.frame.file):\(.frame.line)"' | paste - - | cut -f2) \
		<(printf '%s\n' "${places[@]}" | GOCACHE=$BATS_FILE_TMPDIR/go go tool addr2line stripped | paste - - | cut -f2)
	same <(at stripped "${places[@]}" | names sym) <(at whole "${places[@]}" | names sym | sed 's/\[go\.shape.*\]/[...]/')
}

@test "Go's inlined calls are those of the DWARF that was stripped, however it is linked" {
	need_program llvm-symbolizer
	need_program ld.lld
	for options in -buildmode=exe -buildmode=pie '-buildmode=pie|-ldflags=-linkmode=external -extldflags=-fuse-ld=lld'; do
		IFS='|' read -ra options <<<"$options"
		go_pair "${options[@]}"
		objcopy --decompress-debug-sections whole
		llvm_chains whole "${places[@]}" >expected
		at stripped "${places[@]}" | chains >ours
		between "$(grep -c ' ' ours)" 100 10000
		between "$(paste expected ours | awk -F'\t' '$1 == $2 { n++ } END { print 100 * n / NR }')" 99 100
	done
}

@test "a stripped Go program's stacks are whole" {
	need_sampling
	go_build app -ldflags='-s -w'
	pcap-record -e cpu-clock:u --call-graph dwarf -o data -- ./app
	equal "$(symbolize data | rec-export --format folded --no-comm | sort -k2 -rn | sed -n '1s/;main.(.*//p')" \
		"runtime.goexit;runtime.main;main.main;main.crunch"
}

@test "Rust with its DWARF in a package" {
	need_program llvm-symbolizer
	HOME=$REAL_HOME rustc --version || missing "rustc is not installed"
	echo 'fn main() { let mut v: Vec<String> = std::env::args().collect(); v.sort(); println!("{}", v.join("-")); }' >a.rs
	HOME=$REAL_HOME RUSTC_BOOTSTRAP=1 rustc -O -g -Z unstable-options -C split-debuginfo=packed a.rs # stable since 1.65
	rm -f ./*.dwo
	mapfile -t places < <(objdump -d --no-show-raw-insn a | awk '/^[0-9a-f]+ </ { own = /1a4main/ }
		own && /^ +[0-9a-f]+:/ && !/int3|nop/ { print "0x" substr($1, 1, length($1) - 1) }')
	at a "${places[@]}" | chains --no-demangle >ours
	between "$(grep -c ' .* .* ' ours)" 20 10000
	same ours <(llvm_chains a "${places[@]}")
}

@test "OCaml's own symbols" {
	need_program ocamlopt
	echo 'module Cart = struct let[@inline never] total l = List.length l end let[@inline never] ( +! ) a b = a + b' >shop.ml
	ocamlopt -o shop shop.ml
	mapfile -t places < <(nm shop | awk '$2 == "T" && $3 ~ /^camlShop.*_[0-9]+$/ { print $3 }')
	equal "$(at shop "${places[@]}" | names sym | sed 's/_[0-9]*$//; s/Cart\.//' | sort | xargs)" "Shop.+! Shop.total"
	equal "$(at shop "${places[@]}" | symbolize | rec-filter --stack-contains 'Shop.+!' | total_samples)" 1
}

# Records a command in a pipeline: the live names, and those of the saved recording, must agree.
live_equals_saved() {
	need_sampling
	# shellcheck disable=SC2016
	pcap-record -e cpu-clock:u -F 1000 -- sh -c 'echo $$ >pid; exec "$@"' - "${@:2}" | tee saved | symbolize --no-lines >live
	between "$(rec-cat -F sym live | grep -c "$1")" 20 100000
	same <(rec-cat -F time,sym live) <(names time,sym --no-lines <saved)
}

hot_class() {
	need_program javac
	echo 'public class Hot { static long sum;
		static long crunch(int n) { long s = 0; for (int i = 0; i < n; i++) s = s * 31 + (i ^ s >> 7); return s; }
		public static void main(String[] a) { for (int i = 0; i < 1500; i++) sum += crunch(100000); } }' >Hot.java
	javac Hot.java
}

HOT_SCRIPT='function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s }
	for (let i = 0; i < 500; i++) hot(200000)'

@test "Java's map, which is written at exit, names a live pipeline; without it the warning has the flags" {
	hot_class
	live_equals_saved 'Hot\.' java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot
	rm "/tmp/perf-$(cat pid).map"
	contains "$(symbolize saved 2>&1 >/dev/null)" "-XX:+DumpPerfMapAtExit"
}

@test "node's buffered jitdump names a live pipeline; without it the warning has the flag" {
	need_program node
	live_equals_saved hot node --perf-prof -e "$HOT_SCRIPT"
	rm jit-*.dump
	contains "$(symbolize --no-lines saved 2>&1 >/dev/null)" "run node with --perf-basic-prof"
}

@test "the late map of an unknown JIT is waited for; without one the warning says what to write" {
	[[ $(uname -m) == x86_64 ]] || missing "needs x86-64"
	program late-jit
	live_equals_saved countdown ./late-jit map
	rm "/tmp/perf-$(cat pid).map"
	contains "$(symbolize <saved 2>&1 >/dev/null)" "/tmp/perf-PID.map"
}

@test "a jitdump's unwinding record leads through code without a frame pointer" {
	[[ $(uname -m) == x86_64 ]] || missing "needs x86-64"
	need_sampling
	program late-jit -fomit-frame-pointer
	pcap-record -e cpu-clock:u --call-graph dwarf -- ./late-jit dump | symbolize | rec-export --format folded --no-comm | grep countdown >stacks
	equal "$(sed 's/^_start;.*;main;/main;/; s/ .*//' stacks)" "main;countdown"
}

@test ".NET is told its variable" {
	python3 - >data <<-'END'
		import sys, perfdata
		data = perfdata.PerfData()
		data.event()
		data.mmap(4999999, 0x10000, 4096, "/usr/share/dotnet/libcoreclr.so")
		data.mmap(4999999, 0x20000, 4096, "/memfd:doublemapper (deleted)")
		data.sample(4999999, 0x20010, 1)
		sys.stdout.buffer.write(data.file())
	END
	contains "$(symbolize data 2>&1 >/dev/null)" "DOTNET_PerfMapEnabled=1"
}
