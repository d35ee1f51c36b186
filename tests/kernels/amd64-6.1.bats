#!/usr/bin/env bats
# Capture under Debian 12's own kernel.

load ../common
load capture

setup_file() { boot amd64-6.1 capture.sh; }

@test "6.1: a module that is loaded meanwhile has its path, build-id, names and code" { judge_modules; }
@test "6.1: tracepoints, and probes from BTF and kallsyms, give what the program did" { judge_probes; }
@test "6.1: BPF sees every system call" { judge_bpf; }
@test "6.1: an ordinary user gets advice that works" { judge_user; }
