#!/usr/bin/env bats
# Dynamic probes, and probe-find.
# Runs alone, since it watches the whole machine.

load ../common

need_probes() {
	need_root
	[[ -d /sys/bus/event_source/devices/uprobe ]] || missing "the kernel has no uprobes"
	[[ $(uname -m) == x86_64 ]] || missing "the test programs are for x86-64"
}

# values EVENT_SUFFIX FIELD...: those fields of the records in ./out, sorted.
values() {
	rec-cat --ndjson out | jq -r --arg event "$1" 'select(.perfpipe == null and (.event | endswith($event))) |
		[.["trace." + $ARGS.positional[]] | tostring] | join(" ")' --args "${@:2}" | sort
}

# What main, the thread and the child of ./probed 100 should give: thrice AWK_EXPRESSION
thrice() {
	awk "BEGIN { for (k = 0; k < 300; k++) { i = k % 100; print $1 } }" | sort
}

line_with_local() {
	grep -n 'the line with a local' "$TESTS/programs/probed.c" | cut -d: -f1
}

check_every_kind() {
	pcap-record -o out -e 'probe:./probed:parse_line len name:string' -e "probe:./probed:parse_line%return \$retval" \
		-e 'probe:./probed:parse_inlined value' -e 'probe:./probed:parse_cloned value' \
		-e "probe:./probed:probed.c:$(line_with_local) doubled" -e 'probe:./probed:visit seventh' -- ./probed 100
	equal "$(values parse_line len name)" "$(thrice 'i, i % 2 ? "odd" : "even"')"
	equal "$(values %return retval)" "$(thrice '0 - i')"
	equal "$(values parse_inlined value)" "$(thrice 'i "\n" i + 1000')"
	equal "$(values parse_cloned value)" "$(thrice i)"
	equal "$(values ":$(line_with_local)" doubled)" "$(thrice '2 * i')"
	equal "$(values visit seventh)" "$(thrice '0 - i')"
}

@test "N calls give N records with their values, across fork and threads, in optimised code" {
	need_probes
	program probed -O2
	contains "$(nm probed)" parse_cloned.constprop
	check_every_kind
}

@test "the same without optimisation, and with DWARF 4 in a separate file" {
	need_probes
	program probed -O0 -gdwarf-4
	objcopy --only-keep-debug probed probed.debug
	objcopy --strip-all --add-gnu-debuglink=probed.debug probed
	check_every_kind
}

@test "members, bit-fields and strings are followed, and a null pointer is noted" {
	need_probes
	program probed -O2
	pcap-record -o out -e 'probe:./probed:visit point->x point->flag point->small point->label:string far=point->next->x point->tag:string point->tag[1] bad=point->next->next->x' \
		-- ./probed 1 alone 2>stderr && false
	contains "$(cat stderr)" "two values are named tag"
	pcap-record -o out -e 'probe:./probed:visit point->x point->flag point->small point->label:string far=point->next->x point->tag:string e=point->tag[1] bad=point->next->next->x' \
		-- ./probed 1 alone 2>stderr
	equal "$(values visit x flag small label far tag e bad)" "0 5 -3 cold -7 near 101 null"
	contains "$(cat stderr)" "1 value of probe:./probed:visit is left out"
}

@test "a USDT marker sets its semaphore and gives its arguments; a stripped program has numbered ones" {
	need_probes
	program probed -O2 -g0
	equal "$(probe-find probed -M)" "%demo:tick  2 arguments"
	pcap-record -o out -e 'probe:./probed:%demo:tick' -e "probe:./probed:parse_line \$arg1:s32 \$arg2:string" -- ./probed 100
	equal "$(values tick arg1)" "$(thrice '0 - i')"
	equal "$(values parse_line arg1 arg2)" "$(thrice 'i, i % 2 ? "odd" : "even"')"
}

@test "other processes that run the file are left out" {
	need_probes
	program probed -O2
	mkfifo go finished
	(read -r <go && ./probed 50 && echo >finished) 3>&- &
	pcap-record -o out -e 'probe:./probed:parse_line len' -- sh -c 'echo >go; read x <finished; ./probed 100'
	equal "$(values parse_line len)" "$(thrice i)"
}

@test "C++ names work as typed: every overload, one overload, templates and nameless namespaces" {
	need_probes
	c++ -O1 -g -o app "$TESTS/programs/probed.cc"
	pcap-record -o out -e 'probe:./app:Parser::feed count' -e 'probe:./app:text::Parser::feed(const char *, int) word:string this->id' \
		-e 'probe:./app:twice count,probe:./app:twice<long> count' -e 'probe:./app:text::hidden count' -- ./app
	equal "$(values ::feed count | xargs)" "1 2 3"
	equal "$(values 'int)' word id)" "word 7"
	equal "$(values twice count | xargs), $(values '<long>' count), $(values hidden count)" "4 5, 5, 6"
}

@test "Rust names work without their hashes and traits" {
	cat >rust.c <<-'END'
		void a(void) __asm__("_ZN3app6parser10parse_line17h0123456789abcdefE");
		void b(void) __asm__("_ZN48_$LT$app..Token$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE");
		void c(void) __asm__("_RNvNtCs1234_3app5lexer4scan");
		void a(void) {} void b(void) {} void c(void) {} int main(void) {}
	END
	sed -i 's/_ZN48_/_ZN49_/; s/"\(_ZN49[^"]*\)"/"\\"\1\\""/' rust.c
	cc -o app rust.c
	equal "$(probe-find app -F parser::parse_line)" app::parser::parse_line
	equal "$(probe-find app -F Token::fmt)" "<app::Token as core::fmt::Display>::fmt"
	equal "$(probe-find app -F scan)" app::lexer::scan
}

@test "probe-find lists inlined and cloned functions, their lines and their variables" {
	program probed -O2
	equal "$(probe-find ./probed -F 'parse*' | xargs)" "parse_cloned parse_inlined parse_line"
	line=$(grep -n 'sink += value' "$TESTS/programs/probed.c" | cut -d: -f1)
	probe-find ./probed -L parse_cloned | grep -E "^ +$line\\s+sink \\+= value;"
	equal "$(probe-find ./probed -V "probed.c:$(line_with_local)" | sed 1d | sort | xargs)" "const char * name int len long int doubled"
	equal "$(probe-find ./probed -V parse_inlined | grep -c 'inlined at work')" 2
	fails_with 1 "did you mean parse_line?" probe-find ./probed -L parse_lin
	fails_with 1 "$TESTS/common.bash" probe-find "$TESTS/common.bash"
	mkdir -p bin decoy/installed
	cp probed bin/installed
	equal "$(PATH=$PWD/decoy:$PWD/bin:$PATH probe-find installed -F parse_line)" parse_line
}

@test "a probe that cannot be placed says why" {
	need_probes
	program probed -O2
	fails_with 1 "no variable size here" pcap-record -e 'probe:./probed:parse_line size' true
	fails_with 1 "always inlined" pcap-record -e 'probe:./probed:parse_inlined%return' true
	fails_with 1 "middle of an instruction" pcap-record -e 'probe:./probed:parse_line+1' true
	fails_with 1 "try line" pcap-record -e 'probe:./probed:probed.c:1' true
	[[ -d /sys/bus/event_source/devices/kprobe ]] || fails_with 1 "no kprobes" pcap-record -e probe:vfs_read true
	fails_with 1 CAP_SYS_ADMIN setpriv --bounding-set=-all pcap-record -e probe:./probed:parse_line true
}

@test "probe-find reads a module's file, compressed or not, and sources that have moved" {
	mkdir -p src moved
	printf '%s\n' 'const char info[] __attribute__((section(".modinfo"))) = "name=tiny";' \
		'static inline int twice(int n) { return 2 * n; }' 'int tiny_work(int count)' '{' '	return twice(count) + 1;' '}' >src/tiny.c
	cc -O2 -g -c -o tiny.ko src/tiny.c
	mv src/tiny.c moved
	xz -k tiny.ko
	for file in ./tiny.ko ./tiny.ko.xz; do
		equal "$(probe-find $file | xargs)" "tiny_work twice"
		contains "$(probe-find $file -V tiny_work | xargs)" "int count"
	done
	probe-find ./tiny.ko -L tiny_work --source-dir moved | grep -E '^ +5\s+return twice'
	fails_with 1 "probe:./tiny.ko:tiny_work: " pcap-record -e probe:./tiny.ko:tiny_work true
}

@test "a value that is nested without end is refused" {
	fails_with 2 "at most 1024 characters" pcap-record -e "probe:/bin/true:main $(printf '*%.0s' {1..1025})" true
}
