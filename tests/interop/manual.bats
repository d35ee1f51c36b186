#!/usr/bin/env bats
# The commands of docs/recipes.md that need large consumers, as that page has them.

load ../common
load ../support/manual

# Later recipes use the first one's flags.
feedback() {
	need_program clang
	sed 's/^int main(/int vm_main(/' "$TESTS/programs/stackvm.c" >app.c
	echo 'int main(void) { return vm_main(2, (char *[]){ "app", "200", NULL }); }' >>app.c
	for heading; do manual "$RECIPES" "$heading"; done | run_commands
}

@test "recipes: clang, then BOLT" {
	need_program llvm-profgen-19
	need_program perf2bolt-19
	run -0 feedback "Clang" "BOLT"
	grep -E 'Applied [1-9][0-9]* samples from profile' <<<"$output"
	equal "$(./app.bolt)" "$(./app)"
}

@test "recipe: create_gcov" {
	need_program create_gcov
	feedback "Clang" "perf's own recipe, with create_gcov"
	dump_gcov app.afdo | grep -E '^run total:[1-9]'
}

@test "recipe: pprof" {
	need_program go
	need_sampling
	program server
	pcap-record -g -o cpu.pp -- ./server
	recipe "Other viewers" >out
	grep -E '^ +[0-9.]+ms .*% +warm_up$' out
}
