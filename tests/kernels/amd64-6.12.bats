#!/usr/bin/env bats
# Capture under Debian's 6.12, whose modules are compressed and laid out anew.

load ../common
load capture

setup_file() { boot amd64-6.12-perf capture.sh perf.sh; }

@test "6.12: a module that is loaded meanwhile has its path, build-id, names and code" { judge_modules; }
@test "6.12: tracepoints, and probes from BTF and kallsyms, give what the program did" { judge_probes; }
@test "6.12: BPF sees every system call" { judge_bpf; }
@test "6.12: an ordinary user gets advice that works" { judge_user; }
@test "6.12: perf reads an export, and kcore, hidden addresses and --check work" { judge_with_perf; }
