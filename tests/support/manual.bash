# Shared by the suites that run the manual's commands.

RECIPES=$ROOT/docs/recipes.md

manual() { python3 -m manual "$@"; }

# Runs commands from stdin, and stops at the first that fails. soft_pt stands in for Intel PT, which
# the machines that run the tests lack.
run_commands() {
	sed 's|intel_pt//u|soft_pt//u|' >commands.sh
	[[ -s commands.sh ]] && bash -eo pipefail commands.sh </dev/null
}

recipe() { manual "$RECIPES" "$1" | run_commands; }
