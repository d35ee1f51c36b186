#!/usr/bin/env bats
# Events that need a PMU: their attrs against a stand-in for sysfs, and traces from a simulated one.

load ../common
load ../support/pmu

perfs() {
	{ perf record -vv -B -N --no-bpf-event --synth=no -o perf.data "${@:2}" ./absent 2>&1 || true; } | awk '/^perf_event_attr/ { n++ } n == 1' |
		sed -E 's/\{ sample_period, sample_freq \}/sample_period/; s/\{ bp_[a-z]+, (config.) \}/\1/; s/ \(.*//' >attr
	grep -q size attr
	members "$1"
}

@test "events have the attrs that perf gives them" {
	need_perf
	core cpu 4
	intel_pt
	fields="type config config1 config2 bp_type sample_period freq exclude_user exclude_kernel precise_ip pinned"
	for event in branch-misses:kpp faults:uD LLC-load-misses r1a8 cpu/event=0x1c2,umask=3,inv,period=5000/u \
		cpu/mem-loads,ldlat=51/p cycles/freq=99/ mem:0x1000/8:w mem:0x1000:x; do
		equal "$event $(ours "$fields" -e $event)" "$event $(perfs "$fields" -e $event)"
	done
	# perf sets a tracer's period only on an Intel CPU.
	for event in intel_pt//u intel_pt/cyc,cyc_thresh=2,noretcomp,mtc=0/u; do
		equal "$(ours 'type config' -e $event)" "$(perfs 'type config' -e $event)"
	done
	intel_pt caps/mtc_periods=240 caps/psb_periods=3
	equal "$(ours config -e intel_pt//u)" "$(perfs config -e intel_pt//u)"
}

@test "branch records, stack dumps and registers are asked for as the kernel documents" {
	equal "$(ours branch_sample_type -b)" "branch_sample_type=8 "
	equal "$(ours branch_sample_type -j any_call,u)" "branch_sample_type=17 "
	equal "$(ours branch_sample_type --call-graph lbr)" "branch_sample_type=$((1 | 1 << 11 | 1 << 14 | 1 << 15)) "
	equal "$(ours sample_stack_user --call-graph dwarf,1001)" "sample_stack_user=1008 "
	[[ $(uname -m) != x86_64 ]] || equal "$(ours sample_regs_intr --intr-regs=ax,r8)" "sample_regs_intr=65537 "
}

@test "a hybrid CPU gets an event for each kind of core" {
	core cpu_core 4 cpus=0 events/mem-loads-aux=event=0x03,umask=0x82
	core cpu_atom 10 cpus=1
	equal "$(pcap-record --dry-run -e instructions:u | grep -A2 ^cpu | grep -E '^cpu|config' | xargs)" \
		"cpu_atom/instructions/u config 0xa00000001 cpu_core/instructions/u config 0x400000001"
	equal "$(pcap-record --dry-run --mem=load | grep ^cpu | xargs)" \
		"cpu_atom/mem-loads,ldlat=30/P cpu_core/mem-loads-aux/ cpu_core/mem-loads,ldlat=30/"
	contains "$(pcap-record --list=mem-stores 2>/dev/null)" cpu_atom/mem-stores/
}

@test "--mem picks this machine's way to sample memory" {
	pmu software 1
	fails_with 1 "needs Intel PEBS, AMD IBS or Arm SPE" pcap-record --mem true
	core cpu 4
	equal "$(pcap-record --dry-run --mem | grep ^cpu | xargs)" "cpu/mem-loads,ldlat=30/P cpu/mem-stores/P"
	equal "$(ours 'config precise_ip' --mem=store)" "config=$((0x82d0)) precise_ip=3 "
	rm -r sys
	pmu arm_spe_0 41 cpumask=0-1 caps/min_interval=1024 format/{ts_enable=config:0,pa_enable=config:1} \
		format/{load_filter=config:33,store_filter=config:34,min_latency=config2:0-11}
	equal "$(ours 'type config config2 sample_period' --mem=load --ldlat 9)" "type=41 config=$((3 | 1 << 33)) config2=9 sample_period=1024 "
	equal "$(ours 'config sample_period' -e arm_spe// -c 5000)" "config=1 sample_period=4864 "
}

@test "BTS and PTT take every event, and BTS needs a task to follow" {
	pmu intel_bts 42
	pmu hisi_ptt0_2 43 cpumask=0 format/{filter=config:0-19,direction=config:20-23,type=config:24-31,format=config:32-35}
	equal "$(ours 'type sample_period freq use_clockid' -e intel_bts//u)" "type=42 sample_period=1 freq=0 use_clockid=0 "
	equal "$(ours 'type config' -e hisi_ptt0_2/filter=0x80001,type=1,direction=1,format=1/)" "type=43 config=$((0x101180001)) "
	fails_with 2 "no timestamps" pcap-record -a -e intel_bts//
}

@test "address filters become file offsets" {
	intel_pt
	program spin
	read -r start size _ < <(nm -S spin | grep ' in_main$')
	contains "$(pcap-record --dry-run -e intel_pt//u --filter 'filter in_main @ ./spin, stop 0x10 @ spin')" \
		"$(printf 'filter 0x%x/0x%x@%s,stop 0x10@' "0x$start" "0x$size" "$(realpath spin)")"
	echo '.text; nop; work.constprop.0: nop; .size work.constprop.0, 1' | cc -shared -nostdlib -o lib -x assembler -
	contains "$(pcap-record --dry-run -e intel_pt//u --filter 'filter work @ lib')" "1/0x1@$PWD/lib"
	fails_with 2 "has no symbol absent" pcap-record -e intel_pt//u --filter 'filter absent @ spin' true
	fails_with 2 "room for 2" pcap-record -e intel_pt//u --filter 'start 1,start 2,start 3' true
}

@test "a mistake is pointed at" {
	core cpu 4
	fails_with 1 "soft_pt" pcap-record -e intel_pt// true
	intel_pt
	fails_with 2 "column 13, at 'umsk=1/': unknown term" pcap-record -e cpu/event=1,umsk=1/ true
	fails_with 2 "umask is at most 255" pcap-record -e cpu/umask=256/ true
	fails_with 2 "did you mean cycles?" pcap-record -e cs,cylces true
	fails_with 2 "at its end: expected a closing }" pcap-record -e '{cs,faults' true
	fails_with 2 "at 'z': unknown modifier" pcap-record -e cs:uz true
	fails_with 2 "mtc_period=1; it takes 0 3 6 9" pcap-record -e intel_pt/mtc_period=1/ true
	fails_with 2 "does not support ptw" pcap-record -e intel_pt/ptw/ true
}

# Records the program of a reference trace, while a simulated PMU with a 16 KiB buffer plays the trace.
record_mock() {
	need_ptref
	need_sampling
	intel_pt
	cc -shared -fPIC -o mock.so "$TESTS/programs/mock-pt.c" -ldl
	zstd -dcq "$PTREF"/sort/trace*.pt.zst >trace
	install "$(find "$PTREF/sort/symfs" -type f -name sort)" traced
	MOCK_TRACE=trace LD_PRELOAD=$PWD/mock.so ASAN_OPTIONS=verify_asan_link_order=0 \
		pcap-record -o out --per-thread -m ,16K -e intel_pt//u "$@" -- ./traced >/dev/null 2>stderr
	rec-cat --ndjson out | jq -j 'select(.perfpipe == "trace").bytes' >bytes
}

# Whether the recorded bytes are these stretches of the trace: holds OFFSET:SIZE...
holds() {
	local stretch
	for stretch; do
		od -An -v -tx1 -j "${stretch%:*}" -N "${stretch#*:}" trace
	done | tr -d ' \n' | same - bytes
}

@test "a trace survives a buffer that wraps, and decodes exactly" {
	record_mock
	holds "0:$(wc -c <trace)"
	equal "$(pt-decode out | total_samples)" "$(jq .instructions "$PTREF/sort/truth.json")"
}

@test "a truncated trace is noted, and the tracer is started again" {
	MOCK_TRUNCATE=30000 record_mock
	holds 0:30000 "35000:$(wc -c <trace)"
	contains "$(cat stderr)" "1 time trace was lost"
}

@test "snapshots keep the newest bytes, and none of them twice" {
	MOCK_SIGNAL=10000 record_mock --snapshot=e
	size=$(wc -c <trace)
	holds 0:10000 $((size - 16384)):16384
	MOCK_SIGNAL=$((size - 5000)) record_mock --snapshot=e
	holds $((size - 5000 - 16384)):$((16384 + 5000))
	record_mock -S
	contains "$(cat stderr)" "no snapshot was taken"
}

@test "--kcore keeps the code of the kernel and its modules" {
	program spin -no-pie
	mkdir proc
	cp spin proc/kcore
	read -r start size _ < <(nm -S spin | grep ' in_main$')
	printf '%016x T %s\n' "0x$start" _stext $((0x$start + 0x$size)) _etext >proc/kallsyms
	echo "extra 16 0 - Live 0x$(nm spin | sed -n 's/ T main$//p')" >proc/modules
	save-kcore proc copy
	mapfile -t loads < <(readelf -lW copy.kcore | awk '$1 == "LOAD" { print $2 }')
	equal "${#loads[@]} $(stat -c %a copy.kcore)" "2 600"
	cmp -n $((0x$size)) -i $((loads[0])):$((0x$start - 0x400000)) copy.kcore spin
	same proc/kallsyms copy.kallsyms
	[[ -e /proc/kcore ]] || fails_with 1 CONFIG_PROC_KCORE pcap-record --kcore -o out true
}

@test "BTS stays in step when its ring wraps" {
	need_sampling
	pmu intel_bts 40
	cc -shared -fPIC -o mock.so "$TESTS/programs/mock-pt.c" -ldl
	# The kernel leaves the end of each lap empty.
	python3 -c "
import struct
open('trace', 'wb').write(b''.join(struct.pack('<3Q', n + 1, 1, 0) + bytes(16 * (n % 682 == 681)) for n in range(2500)))"
	MOCK_TRACE=trace LD_PRELOAD=$PWD/mock.so ASAN_OPTIONS=verify_asan_link_order=0 pcap-record -o out -m ,16K -e intel_bts//u -- true
	pt-decode out | rec-cat -F ip | xargs -n1 | same - <(seq 2500 | xargs printf '%x\n')
}

@test "vendors' names have the codes of Intel's tables, and are listed only with a PMU" {
	[[ $(uname -m) == x86_64 ]] || skip "libpfm4 has only its own architecture's tables"
	export LIBPFM_FORCE_PMU=skl
	pmu software 1
	fails_with 1 "no event of this machine" pcap-record --list=vendor
	core cpu 4
	equal "$(ours 'type config exclude_kernel' -e MEM_LOAD_RETIRED.L3_MISS:u)" "type=4 config=$((0x20d1)) exclude_kernel=1 "
	equal "$(ours 'config sample_period' -e cpu/br_misp_retired.near_call,period=7/)" "config=$((0x2c5)) sample_period=7 "
	pcap-record --list=mem_load_retired 2>/dev/null | grep -E '^mem_load_retired.l3_miss +vendor +[A-Z].* L3'
	fails_with 2 "did you mean mem_load_retired.l3_miss?" pcap-record -e mem_load_retired.l3_mis true
	fails_with 2 "needs a unit mask" pcap-record -e mem_load_retired true
}
