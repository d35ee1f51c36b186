# shellcheck shell=sh
# What needs arm64's emulated PMU, which has seven counters. arm64-6.1.bats judges the results.
many=$(seq 14 | sed 's|.*|armv8_pmuv3/cpu_cycles,name=c&/u|' | paste -sd,)
[ -d /sys/bus/event_source/devices/armv8_pmuv3 ] || many=$(echo "$many" | sed 's/pmuv3/pmuv3_0/g')
record() { step "$1" pcap-record -c 200000 -o "$1.rec" -e "$2" -- ./work leaf 200; }

step perf-stat perf stat -x, -e cycles:u,instructions:u ./work leaf 200
step stat pcap-stat --format ndjson -o stat.json -e cycles:u,instructions:u -- ./work leaf 200
step perf-shares perf stat -x, -e "$many" ./work leaf 200
step shares pcap-stat --format ndjson -o shares.json -e "$many" -- ./work leaf 200
record one cycles:u
record group '{cycles,instructions}:Su'
record many "$many"
record too-large "{$many}"
record weak "{$many}:W"
step leaf sh -c 'pcap-record -g -c 200000 -e cycles:u -- ./work leaf 100 | symbolize -o leaf.rec'
step fp-leaf sh -c 'pcap-record --call-graph fp -c 200000 -e cycles:u -- ./work leaf 100 | symbolize -o fp-leaf.rec'
step perf-leaf sh -c 'perf record -q -g -c 200000 -e cycles:u -o leaf.data ./work leaf 100 && symbolize -o perf-leaf.rec leaf.data'
step list pcap-record --list=hardware
