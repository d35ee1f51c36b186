#!/usr/bin/env bats
# Which of several names an address gets, and how tools find a function by name.

load ../common
load ../support/symbolize

@test "C++ functions have parameters just where c++filt gives several one name" {
	c++ -O0 -o workload "$TESTS/programs/workload.cc"
	nm --defined-only workload | awk '$2 ~ /[TtW]/ && $3 ~ /^_Z[^ZTG]/ && !seen[$1]++ { print "0x" $1, $3 }' >symbols
	mapfile -t places < <(cut -d' ' -f1 symbols)
	paste <(cut -d' ' -f2 symbols | c++filt -p -i) <(cut -d' ' -f2 symbols | c++filt -i) <(at workload "${places[@]}" | names sym) >table
	awk -F'\t' 'NR == FNR { if (!seen[$2]++) n[$1]++; next } { print (n[$1] > 1), ($1 != $3) }' table table | sort | uniq -c >verdicts
	equal "$(awk '$2 == $3' verdicts | wc -l)" 2
	between "$(awk '$2 != $3 { n += $1 } END { print n + 0 }' verdicts)" 0 2
}

@test "every tool finds clones and overloads by the function's plain name" {
	echo '.text; main: nop; work.constprop.0: nop; _Z4worki: nop; _Z4workd: nop; network: nop' | assemble
	at lib work.constprop.0 _Z4worki _Z4workd network | symbolize >data
	equal "$(rec-filter --stack-contains work data | rec-cat -F sym | xargs)" "work.constprop.0 work(int) work(double)"
	equal "$(rec-filter --start-at 'work(double)' data | rec-cat -F sym | xargs)" "work(double) network"
	equal "$(rec-filter 'sym == "work"' data | rec-cat -F sym | xargs)" "work(int) work(double)"
	equal "$(histo --callers work --format ndjson data | jq -r '.sym // empty' | sort | xargs)" "work(double) work(int) work.constprop.0"
	equal "$(histo --callers _Z4worki --format ndjson data | jq -r '.sym // empty')" "work(int)"
	equal "$(annot work ./data | grep -c '^work')" 3
}

@test "of glibc's aliases, those that programs call" {
	for pair in 'libm.so.6 cbrt tanh lgamma lgamma_r cbrtl remainder' 'libc.so.6 fopen open strtol signal malloc lseek raise'; do
		read -r library functions <<<"$pair"
		library=$(cc -print-file-name="$library")
		mapfile -t places < <(for name in $functions; do nm -D "$library" | awk -v name="$name@@" 'index($3, name) == 1 { print "0x" $1 }'; done)
		equal "$(at "$library" "${places[@]}" | names sym | xargs)" "$functions"
	done
}

@test "folded functions bear both names; an alias and a constructor's variants do not" {
	need_program ld.lld
	echo 'int hash_users(int n) { return n * 31; } int hash_orders(int n) { return n * 31; }
		int compute(int n) { return n - 7; } int old_entry_point(int) __attribute__((alias("compute")));' >a.c
	echo 'struct S { S(); int n; }; S::S() : n(3) {} long one(long n) { return n ^ 5; } long two(long n) { return n ^ 5; }' >b.cc
	cc -O1 -g -shared -fPIC -ffunction-sections -fuse-ld=lld -Wl,--icf=all -o lib a.c b.cc
	at lib hash_users compute _ZN1SC1Ev _Z3twol | symbolize >data
	equal "$(rec-cat -F sym data 2>notes | paste -sd,)" "hash_orders or hash_users,compute,S::S,one or two"
	contains "$(cat notes)" "identical code was folded"
	equal "$(rec-filter --stack-contains hash_users data | total_samples)" 1
}

@test "labels belong to an assembly function without a size, unless they are called" {
	[[ $(uname -m) == x86_64 ]] || missing "needs x86-64"
	echo '.text; .globl sum, next; .type sum, @function; sum: nop; sum.rows: nop; again: call helper; ret
		helper: nop; helper.loop: ret; next: ret' | assemble
	equal "$(at lib sum.rows again helper.loop next | names symoff | xargs)" "sum+0x1 sum+0x2 helper+0x1 next+0x0"
}

@test "D's and OCaml's names" {
	d=(_D4shop4cart4Cart5totalMFiZl _D4shop4cartQkFZv _Dmain)
	# shellcheck disable=SC2016
	ocaml=(camlShop__Cart__total_271 'camlShop__$2b$21_305' camlShop.add_12 'camlShop$add_13' camlRun caml_alloc)
	printf '.text; %s: nop\n' "${d[@]}" "${ocaml[@]}" | assemble
	same <(at lib "${d[@]}" | names sym) <(c++filt --format=dlang "${d[@]}")
	equal "$(at lib "${ocaml[@]}" | names sym | xargs)" "Shop.Cart.total_271 Shop.+!_305 Shop.add_12 Shop.add_13 camlRun caml_alloc"
}

@test "source files of one base name are told apart, also between two builds" {
	for build in old new; do
		mkdir -p $build/{net,disk}
		for part in net disk; do echo "void ${part}_run(void) {}" >$build/$part/util.c; done
		(cd $build && cc -g -shared -fPIC -o lib net/util.c disk/util.c)
	done
	at old/lib net_run | symbolize >one
	at new/lib disk_run net_run net_run | symbolize >both
	equal "$(histo --sort srcline --format ndjson one | jq -r '.srcline // empty')" util.c:1
	equal "$(histo --sort srcfile --format ndjson both | jq -r '.srcfile // empty' | xargs)" "net/util.c disk/util.c"
	equal "$(histo-diff --sort srcline --format ndjson one both | jq -r '.srcline // empty' | sort | xargs)" "disk/util.c:1 net/util.c:1"
}

@test "an inlined function has one own cost in --children and --callers, and a row under inline_sym" {
	small
	symbolize data >named
	for name in inner hidden; do
		equal "$(histo --callers $name --format ndjson named | jq 'select(.relation == "function") | .self')" \
			"$(histo --sort sym --children --format ndjson named | jq "select(.sym // \"\" | startswith(\"$name\")) | .percent")"
	done
	equal "$(histo --sort inline_sym,sym --format ndjson named | jq -r 'select(.sym) | "\(.inline_sym) \(.sym)"')" "inner hidden"
}
