# Shared by the suites of symbolize.

# A recording of some places in a file, each a symbol or 0xADDRESS: at FILE PLACE...
at() {
	python3 -m addresses "$@"
}

# One line of fields for each record of a recording on stdin: names FIELDS [OPTION...]
names() {
	symbolize "${@:2}" | rec-cat -F "$1" 2>/dev/null
}

# The function and its inlined frames at each record, the innermost first.
chains() {
	symbolize --ndjson "$@" | jq -r 'select(.frame) | [.frame | recurse(.outer // empty) | "\(.symbol.name):\(.line)"] | join(" ")'
}

# The same by llvm-symbolizer, and not demangled: llvm_chains FILE ADDRESS...
llvm_chains() {
	llvm-symbolizer --no-demangle --output-style=JSON -e "$@" |
		jq -r '.[] | [.Symbol[] | "\(.FunctionName):\(.Line | select(. > 0) // null)"] | join(" ")'
}

# Writes small.c, whose `hidden` begins with an inlined call.
small_source() {
	cat >small.c <<-'END'
		volatile int sink;
		static inline __attribute__((always_inline)) void inner(void) { sink = 1; }
		static __attribute__((noinline)) void hidden(void) { inner(); }
		int main(void) { hidden(); return 0; }
	END
}

# Builds ./small, and records the start of `hidden` in ./data: small [FLAG...]
small() {
	small_source
	cc -O1 -g -fcf-protection=none -Wl,--build-id -o small small.c "$@"
	at small hidden >data
}

has_everything() {
	equal "$(chains "$@" data)" "inner:2 hidden:3"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# Creates the directory of a file's entry in a build-id tree, and prints the entry: by_build_id ROOT FILE
by_build_id() {
	local id
	id=$(build_id "$2")
	mkdir -p "$1/.build-id/${id:0:2}"
	echo "$1/.build-id/${id:0:2}/${id:2}"
}

# Makes ./lib of the assembly on stdin.
assemble() {
	cc -shared -nostdlib -o lib -x assembler -
}
