#!/usr/bin/env bats
# BPF as Debian 13 has it: built by clang 19, and verified by 6.12.

load ../common
load capture

setup_file() { BUILD=$BUILD-clang19 boot amd64-6.12-perf capture.sh; }

@test "clang 19: BPF sees every system call, and every program loads" { judge_bpf; }
