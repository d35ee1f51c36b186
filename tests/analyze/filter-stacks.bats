#!/usr/bin/env bats
# rec-filter's options for reading stacks.

load ../common

# A record for each argument, such as "main;app:f;g": the root first, in libc unless a module is given.
records() {
	printf '%s\n' "$@" | jq -Rc 'split(";") | reverse | map(split(":") | { sym: .[-1], dso: (.[-2] // "libc.so.6") }) | .[0] + { stack: .[1:] }'
}

# shaped STACK OPTION...
shaped() {
	records "$1" | rec-filter --ndjson "${@:2}" | jq -r 'select(.sym) | [., .stack[]?] | reverse | map(.sym // "[\(.role)]") | join(";")'
}

@test "frames are hidden by module and by function, and their cost goes to the caller" {
	stack='start;app:main;[python]:load;python3:eval;[python]:Order.price;python3:eval;memcpy'
	equal "$(shaped "$stack" --only-dso '[python]')" "load;Order.price"
	equal "$(shaped "$stack" --hide-dso 'libc.*,python3')" "main;load;Order.price"
	equal "$(shaped "$stack" --hide-sym 'ev*' --hide-sym start)" "main;load;Order.price;memcpy"
	equal "$(shaped "$stack" --only-dso '[python]' --only-sym memcpy --hide-sym load)" "Order.price;memcpy"
	equal "$(shaped "$stack" --only-dso absent)" "[hidden]"
	equal "$(shaped "$stack" --sym memcpy --hide-sym memcpy,eval)" "start;main;load;Order.price"
}

@test "an inlined frame is hidden by itself" {
	echo '{"ip":"0x1","dso":"app","frame":{"symbol":{"name":"inner"},"outer":{"symbol":{"name":"helper"},"outer":{"symbol":{"name":"real"}}}}}' |
		rec-filter --hide-sym helper --ndjson >out
	equal "$(jq -r 'select(.sym) | [.frame | recurse(.outer; . != null).symbol.name] | join(";")' out)" "inner;real"
}

@test "recursion is folded, be it mutual, and no function is lost" {
	equal "$(shaped 'main;f;f;f;g' --fold-recursion)" "main;f;g"
	equal "$(shaped 'main;a;b;a;b;a;b;c;c' --fold-recursion)" "main;a;b;c"
	equal "$(shaped 'eval;f;eval;g;eval;g;eval' --fold-recursion)" "eval;f;eval;g;eval"
	equal "$(shaped 'one:f;two:f' --fold-recursion)" "f;f"
	equal "$(shaped 'f;x;f;y;f' --hide-sym x,y --fold-recursion)" f
}

@test "depth is limited from either end, after hiding and folding" {
	equal "$(shaped 'a;b;c;d' --max-depth 2)" "a;b"
	equal "$(shaped 'a;b;c;d' --max-stack 2)" "[truncated];c;d"
	equal "$(shaped 'a;b;c;d' --max-stack 1)" "[truncated];d"
	equal "$(shaped 'a;b;c;d' --max-stack 4 --max-depth 4)" "a;b;c;d"
	equal "$(shaped 'a;a;x;b;c;d' --hide-sym x --fold-recursion --max-depth 3 --max-stack 2)" "[truncated];b;c"
	fails_with 2 "above 0" rec-filter --max-depth 0
}

@test "each stream of an input is shaped afresh, and names are needed" {
	{ records 'a;b;c' | rec-cat --binary && records 'b;d;e' | rec-cat --binary; } | rec-filter --hide-sym b | rec-cat -F sym,stack >out
	equal "$(xargs <out)" "c a e d"
	echo '{"ip":"0x10","dso":"app"}' >bare
	fails_with 1 "put symbolize before" rec-filter --fold-recursion bare
	rec-filter --hide-dso other bare >out
}
