#!/usr/bin/env bats
# Functions, lines and inlined frames, against llvm-symbolizer.

load ../common
load ../support/symbolize

agrees() {
	need_program llvm-symbolizer
	python3 -m source_lines "$@"
}

# Compiles the C++ workload once a run: object COMPILER
object() {
	local file=$BATS_FILE_TMPDIR/$1.o
	[[ -e $file ]] || "$1" -O2 -g -fPIE -ffunction-sections -c -o "$file" "$TESTS/programs/workload.cc"
	echo "$file"
}

# Writes many.c, which needs no libc. Its largest function is unused.
many_source() {
	{
		echo 'volatile int sink;'
		echo 'static inline void deep(int n) { for (int i = 0; i < n; i++) sink = i; }'
		echo 'static inline void wide(int n) { if (sink) deep(n); else sink = n; }'
		echo 'void unused(void) {' && seq -f 'sink = %g;' 900 && echo '}'
		echo 'void _start(void) {' && seq -f 'wide(sink + %g);' 20 && echo '}'
	} >many.c
}

@test "libc, with its debug package" {
	libc=$(realpath "$(cc -print-file-name=libc.so.6)") id=$(build_id "$libc")
	debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	[[ -e $debug ]] || missing "libc6-dbg is not installed"
	agrees "$libc" 10000 "$debug"
}

@test "C++ from gcc and GNU ld, position-independent" {
	c++ -pie -fuse-ld=bfd -o workload "$(object g++)"
	agrees workload 10000
}

@test "C++ from gcc and gold, at a fixed address" {
	need_program ld.gold
	c++ -no-pie -fuse-ld=gold -o workload "$(object g++)"
	agrees workload 10000
}

@test "C++ from clang and lld, whose offsets differ from its addresses" {
	need_program clang++
	need_program ld.lld
	clang++ -pie -fuse-ld=lld -o workload "$(object clang++)"
	readelf -lW workload | awk '$1 == "LOAD" && /E/ { exit substr($2, length($2) - 5) == substr($3, length($3) - 5) }'
	agrees workload 10000
}

@test "DWARF 2 to 5, and its 64-bit form" {
	many_source
	for flag in -gdwarf-{2,3,4,5} -gdwarf64; do
		cc -O2 -g "$flag" -nostdlib -Dunused='static unused' -w -o many many.c
		agrees many 200
	done
}

@test "32-bit, big-endian and Thumb files" {
	need_program clang
	need_program ld.lld
	many_source
	for target in i386-linux-gnu aarch64_be-linux-gnu powerpc-linux-gnu 'armv7-linux-gnueabihf -mthumb'; do
		# shellcheck disable=SC2086
		clang --target=$target -O2 -g -nostdlib -static -fuse-ld=lld -ffunction-sections -Wl,--gc-sections -o many many.c
		agrees many 200
	done
	# The low bit of a Thumb symbol is not part of its address.
	start=$(readelf -sW many | awk '$8 == "_start" { print $2 }')
	equal "$((0x$start % 2)) $(at many "$(printf '%#x' $((0x$start - 1)))" | names symoff)" "1 _start+0x0"
}

@test "a function that the linker discarded lends no lines to the code that lies over it" {
	many_source
	cc -O2 -g -pie -fPIE -nostdlib -ffunction-sections -Wl,--gc-sections -o many many.c
	start=$(nm many | awk '$3 == "_start" { print $1 }')
	mapfile -t places < <(for ((i = 0; i < 200; i++)); do printf '%#x\n' $((0x$start + i)); done)
	empty "$(at many "${places[@]}" | names srcline | awk -F: '$2 > 3 && $2 < 906 || $2 == 0')"
}

@test "--no-inline and --no-lines leave out what they say" {
	small
	equal "$(names sym,srcline,srcfile <data)" "hidden small.c:2 small.c"
	equal "$(chains --no-inline data)" "hidden:2"
	equal "$(names sym,srcline --no-lines <data)" "hidden ??:0"
	equal "$(symbolize --ndjson data | jq -c 'select(.frame).frame | [.function_line, .outer.function_line, .file]')" "[2,3,\"$PWD/small.c\"]"
}

@test "a return address belongs to the call before it" {
	printf '%s\n' '.text; .type first, @function; first: nop; .size first, 1' '.type second, @function; second: nop; .size second, 1' >two.s
	cc -shared -nostdlib -o two two.s
	second=0x$(nm two | awk '$3 == "second" { print $1 }')
	printf '{"ip":"%s","dso":"%s","role":"%s"}\n' "$second" "$PWD/two" code "$second" "$PWD/two" return >records
	equal "$(names sym <records | xargs)" "second first"
}

@test "damaged DWARF costs lines, not the run" {
	small
	python3 - <<-'END'
		import random, subprocess
		whole = open("small", "rb").read()
		rows = [line.split("]")[1].split() for line in subprocess.getoutput("readelf -SW small").splitlines() if ".debug_" in line or ".eh_frame " in line]
		generator = random.Random(1)
		for _ in range(150):
		    damaged = bytearray(whole)
		    for row in generator.choices(rows, k=4):
		        damaged[int(row[3], 16) + generator.randrange(int(row[4], 16))] = generator.choice((0, 1, 255, generator.randrange(256)))
		    open("small", "wb").write(damaged)
		    assert b" hidden+0x0 " in subprocess.run(["symbolize", "--text", "data"], stdout=subprocess.PIPE, check=True).stdout
	END
}
