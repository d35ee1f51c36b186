#!/usr/bin/env bats
# Python's frames, from conda-forge's builds.

load ../common
load ../support/stacks

check_version() {
	need_bpf
	[[ -x $BUILD/conda/python$1/bin/python$1 ]] || missing "CPython $1 is not installed: make deps test-interop"
	check_python "$BUILD/conda/python$1/bin/python$1"
	check_sleeping_python "$BUILD/conda/python$1/bin/python$1"
}

@test "CPython 3.11" {
	check_version 3.11
}

@test "CPython 3.12" {
	check_version 3.12
}

@test "CPython 3.13" {
	check_version 3.13
}

@test "CPython 3.14" {
	check_version 3.14
}
