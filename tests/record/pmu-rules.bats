#!/usr/bin/env bats
# Recording and counting under a mock of the kernel's rules for PMUs.

load ../common
load ../support/pmu

setup_file() {
	cc -shared -fPIC -o "$BATS_FILE_TMPDIR/rules.so" "$TESTS/programs/mock-pmu.c" -ldl
}

mocked() {
	rm -f opened mapped
	LD_PRELOAD=$BATS_FILE_TMPDIR/rules.so ASAN_OPTIONS=verify_asan_link_order=0 "$@"
}

ruled() {
	need_sampling
	mocked pcap-record -o out "$@" -- true
}

counted() { mocked pcap-stat --format ndjson -o out "$@"; }

# opened [FIELDS]
opened() { cut -d' ' -f"${1:-1-4}" opened | sort -u | paste -sd,; }

ibs() { pmu ibs_op 44 "$@"; }

@test "a group that is too large is refused, or split if it is weak" {
	fails_with 1 "does not fit in its group" ruled -e '{r1,r2,r3,r4,r5}'
	ruled -e '{r1,r2,r3,r4,r5}:W'
	equal "$(opened)" "4 1 0 0,4 2 0 1,4 3 0 1,4 4 0 1,4 5 0 0"
	MOCK_USER=1 ruled -e '{r1,r2,r3,r4,r5}:W'
	equal "$(opened)" "4 1 0 0,4 2 0 1,4 3 0 1,4 4 0 1,4 5 0 0"
}

@test "on a hybrid CPU groups keep their leader, and old kernels and offline cores do no harm" {
	core cpu_core 4 cpus=0
	core cpu_atom 10 cpus=0
	intel_pt
	ruled -e '{intel_pt//u,cpu_core/cycles,aux-sample-size=8192/u}'
	contains "$(opened)" "0 400000000 0 1"
	fails_with 2 "needs a group that a trace leads" ruled -e cycles/aux-sample-size=8192/
	ruled -e '{page-faults,cycles}'
	equal "$(opened)" "0 400000000 0 1,0 a00000000 0 1"
	MOCK_OLD_ARM=1 ruled -e instructions
	equal "$(opened)" "0 1 0 0"
	core cpu_atom 10 cpus=
	MOCK_NO_ATOM=1 ruled --mem=store
	equal "$(opened)" "4 82d0 0 0"
}

@test "--mem gives up what an ordinary user may not have, on SPE and IBS" {
	pmu arm_spe_0 41 cpumask=0 format/{ts_enable=config:0,pa_enable=config:1,load_filter=config:33,store_filter=config:34,min_latency=config2:0-11}
	MOCK_USER=1 ruled --mem=load 2>stderr
	equal "$(opened)" "41 200000001 0 0"
	contains "$(cat stderr)" "physical addresses are left out"
	rm -r sys
	pmu ibs_op 44 format/ldlat=config1:0-11
	equal "$(ours config1 --mem --ldlat 256)" "config1=256 "
	MOCK_USER=1 fails_with 1 "not allowed" ruled --mem
	pmu ibs_op 44 format/swfilt=config2:0
	MOCK_USER=1 ruled --mem
	equal "$(opened)" "44 0 1 0"
}

@test "a trace says what decoding needs: its filter, each core's design, and all changes to the kernel" {
	need_root
	intel_pt
	contains "$(pcap-record --dry-run -e intel_pt//)" "changes to the kernel"
	ruled -e intel_pt//
	pmu arm_spe_0 41 cpumask=0-1
	for cpu in 0 1; do
		mkdir -p sys/devices/system/cpu/cpu$cpu/regs/identification
		echo 0x410fd${cpu}c0 >sys/devices/system/cpu/cpu$cpu/regs/identification/midr_el1
	done
	ruled -e arm_spe//
	contains "$(od -An -v -tx1 out | tr -d ' \n')" c0d10f41
	ruled -e intel_pt//u --filter 'stop 0x10 / 0x20 @ /bin/true'
	grep -aq 'stop 0x10/0x20@' out
}

@test "--check proves what works, and catches a trace that is wrong" {
	need_sampling
	need_soft_pt
	# The subject is the recorder itself, and an emulator cannot give a sanitizer its terabytes of addresses.
	[[ -n ${SANITIZE:-} ]] || contains "$(pcap-record --check=soft_pt)" "yes"
	pmu software 1
	run -1 pcap-record --check hardware
	contains "$output" "no PMU"
	fails_with 2 "there is no check 'pt'" pcap-record --check=pt
	intel_pt
	run -1 mocked pcap-record --check=intel_pt
	contains "$output" WRONG
}

@test "pcap-stat finds a generic event by its name on Arm's old kernels" {
	need_sampling
	pmu armv8_cortex_a53 8 cpus=0 format/event=config:0-15 events/inst_retired=event=0x8
	pmu armv8_cortex_a72 9 cpus=1 format/event=config:0-15 events/inst_retired=event=0x8
	MOCK_OLD_ARM=1 counted -e instructions -- true
	equal "$(opened)" "8 8 0 0,9 8 0 0"
}

@test "a thread that starts while Intel PT is being attached may have inherited it" {
	need_root
	intel_pt
	mkfifo ready
	python3 -c "
import signal, threading, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
open('ready', 'w').close()
signal.sigtimedwait([signal.SIGUSR1], 20)
threading.Thread(target=time.sleep, args=[20]).start()" 3>&- &
	cat ready
	MOCK_SPAWN=1 MOCK_CPUS=0-1 ruled -e intel_pt//u -p $!
	kill $!
	equal "$(wc -l <opened)" 3
	fails_with 1 "another program or event" ruled -e intel_pt//u,intel_pt/noretcomp/u
}

@test "AUX areas keep their least size on many CPUs" {
	need_root
	intel_pt
	MOCK_CPUS=0-127 ruled -m 8 -e intel_pt//u
	equal "$(uniq -c mapped | xargs)" "128 $((4 << 20))"
	pmu hisi_ptt0_2 43 cpumask=0
	pmu arm_spe_0 41 cpumask=0-31
	MOCK_CPUS=0-31 ruled -m 8 -e hisi_ptt0_2//
	equal "$(cat mapped)" $((16 << 20))
	MOCK_CPUS=0-31 ruled -m 8 -e arm_spe//,hisi_ptt0_2//
	fails_with 1 "hisi_ptt needs -m ,16M" ruled -m ,8M -e hisi_ptt0_2//
}

# The latencies of the samples that are kept; a store's is 0.
latencies() {
	MOCK_IBS=1 ruled -q --per-thread "$@"
	rec-cat -F weight out | xargs
}

@test "IBS keeps the operations and latencies that are asked for, with a threshold of its own or without" {
	need_sampling
	ibs
	equal "$(latencies --mem)" "10 100 2500 4000 0"
	equal "$(latencies --mem=store)" 0
	equal "$(latencies --mem=load --ldlat 200)" "2500 4000"
	ibs format/ldlat=config1:0-11
	equal "$(latencies --mem --ldlat 50)" "100 2500 4000 0"
	equal "$(latencies --mem=load --ldlat 3000)" 4000
	equal "$(ours config1 --mem=load --ldlat 3000)" "config1=2048 "
	fails_with 1 "before Linux 6.14" ruled -e ibs_op//u
	ibs format/swfilt=config2:0
	ruled -e ibs_op//k
	equal "$(opened)" "44 0 1 0"
}

@test "a change to the kernel's code by another task is recorded" {
	need_root
	intel_pt
	MOCK_POKE=1 ruled -e intel_pt//
	equal "$(rec-cat --ndjson out | jq -r 'select(.change == "text-poke").bytes')" eb05
}

@test "an ordinary user gets what needs no privilege, and the true cause for the rest" {
	need_sampling
	intel_pt
	MOCK_USER=1 ruled -e intel_pt// 2>stderr
	contains "$(cat stderr)" "time in the kernel is left out"
	empty "$(grep "another task" stderr)"
	MOCK_USER=1 ruled --all-user -b -e cycles
	pmu power 45 cpumask=0
	MOCK_USER=1 fails_with 1 "not allowed" counted -a -e power/config=2/ -- true
	MOCK_USER=1 fails_with 1 "needs root or CAP_SYS_ADMIN" ruled -e mem:0xffffffff81000000:w
	pmu intel_bts 42
	(($(cat /proc/sys/kernel/perf_event_paranoid) < 2)) || MOCK_USER=1 fails_with 1 "set it to 1" ruled -e intel_bts//u
	mkdir -p sys/kernel/security
	echo "none integrity [confidentiality]" >sys/kernel/security/lockdown
	MOCK_LOCKDOWN=1 fails_with 1 "locked down" ruled -e cycles --intr-regs
}

@test "a filter that Intel PT cannot take is explained" {
	need_root
	intel_pt
	fails_with 1 "only filter and tracestop" ruled -e intel_pt//u --filter 'start 0x10 @ /bin/true'
	fails_with 1 "need a command, -p or -t" ruled -a -e intel_pt//u --filter 'filter 0x10 / 0x20 @ /bin/true'
}

@test "events that only count are not precise, and a leader that cannot sample leaves that to the next" {
	core cpu 4 events/slots=event=0,umask=4 events/topdown-retiring=event=0,umask=0x80
	intel_pt
	ruled -c 5000 -e '{cycles,instructions}:pS'
	equal "$(opened 2,5)" "0 5000,1 0"
	counted -e cycles:pp -- true
	ruled -c 5000 -e '{slots,cycles,topdown-retiring}:S'
	equal "$(opened 2,5)" "0 5000,400 0,8000 0"
	fails_with 1 "a group that slots leads" ruled -e topdown-retiring
	ruled -c 5000 -e '{intel_pt//,cycles,instructions}:uS'
	equal "$(opened 1,5)" "0 0,0 5000,40 1"
}

@test "what a PMU objects to costs none of the kernel's features" {
	ruled -e cycles:pS 2>expected
	formats=$(opened 6)
	MOCK_AMD=1 ruled -e cycles:pS 2>stderr
	equal "$(opened 6)" "$formats"
	equal "$(grep -c 6.12 stderr)" "$(grep -c 6.12 expected)"
}

# Equally busy on two CPUs.
BUSY=(env -u LD_PRELOAD sh -c 'taskset 1 seq 1000000 & taskset 2 seq 1000000; wait')

# The share in the note on multiplexing, or "whole".
share() {
	mocked pcap-record -o out "$@" >/dev/null 2>stderr
	grep -oP 'too low: \S+ \K[0-9]+' stderr || echo whole
}

@test "multiplexing is noted, and being on another CPU is not taken for it" {
	need_sampling
	core cpu_core 4 cpus=0
	core cpu_atom 10 cpus="1-$(($(getconf _NPROCESSORS_ONLN) - 1))"
	for event in r1 cpu_core/r1/ cpu_atom/r1/; do
		equal "$event $(share -e $event -- "${BUSY[@]}")" "$event whole"
		between "$(MOCK_SHARE=60 share -e $event -- "${BUSY[@]}")" 59 61
	done
	equal "$(share -i -e cpu_core/r1/ -- "${BUSY[@]}")" whole
	equal "$(share -D 1 -e r1 -- "${BUSY[@]}")" whole
	equal "$(MOCK_UNREADABLE=1 share -e '{r1,r2}:S' -- true)" whole
}

@test "multiplexing is noted for a task that is recorded on only some CPUs" {
	need_root
	timeout 20 sh -c 'echo $$ >pid; while :; do taskset -p 1 $$; seq 20000; taskset -p 2 $$; seq 20000; done' >/dev/null 3>&- &
	until [[ -s pid ]]; do sleep 0.01; done
	whole=$(share -e r1 -p "$(cat pid)" -C 0 --duration 0.1)
	part=$(MOCK_SHARE=50 share -e r1 -p "$(cat pid)" -C 0 --duration 0.2)
	kill $!
	equal "$whole" whole
	between "$part" 48 90
}

@test "pcap-stat scales a kind of core's counts by the time on that kind" {
	need_sampling
	core cpu_core 4 cpus=0
	core cpu_atom 10 cpus="1-$(($(getconf _NPROCESSORS_ONLN) - 1))"
	counted -A -e r1,r2,r3,r4,r5 -- "${BUSY[@]}" >/dev/null
	equal "$(jq '(.counted | numbers + 0) // .kind' out | sort -u)" 100
	MOCK_SHARE=60 counted -A -e r1,r2,r3,r4,r5 -- "${BUSY[@]}" >/dev/null
	equal "$(jq '.counted // empty | round' out | sort -u)" 60
}
