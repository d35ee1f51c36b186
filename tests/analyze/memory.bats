#!/usr/bin/env bats
# Memory profiles: the fields, histo --mem-mode and histo --c2c.

load ../common

build() { python3 -c "from memory_samples import *; d = Accesses()
$1
d.save('perf.data')"; }

@test "data sources have perf's words, in the old encoding and the new" {
	need_perf
	build "for n in range(3, 14): d.access(source(levels=1 << n | 2 << n % 2, snoop=1 << n % 5, tlb=8 << n % 4 | 2 << n % 2, lock=n % 3, blocked=1 << n % 3))
d.access(source(STORE, levels=0x2a, snoop=0x14, tlb=0x1a))
for n in (1, 2, 3, 4, 9, 10, 11, 13, 14): d.access(source(levels=2, number=n, remote=n % 2, hops=n % 2 * (n % 5), snoopx=1 + n % 2, tlb=1))"
	perf script -F data_src 2>/dev/null | sed -E 's/^[^|]*\|//; s/(^|\|)[A-Z]+ +/\1/g; s/ *$//' >expected
	equal "$(wc -l <expected)" 21
	for field in op mem snoop tlb locked blocked; do
		rec-cat -F $field perf.data >"$field.txt"
	done
	paste -d'|' {op,mem,snoop,tlb,locked,blocked}.txt | same - expected
}

@test "the level's number wins over its bits, and newer numbers than perf 6.1's have names" {
	build "d.access(source(levels=L3_HIT, number=13)); d.access(source(levels=L3_HIT, number=15))
d.access(source(levels=2, number=8)); d.access(source(levels=1, number=15)); d.access(0)"
	equal "$(rec-cat -F mem perf.data | paste -sd,)" "RAM hit,L3 hit,Uncached hit,N/A,N/A"
}

@test "the fields of addresses and pages" {
	printf '{"addr":"0x1007f","phys_addr":"0x9000","data_page_size":%d,"weight":7}\n' 4096 2097152 1073741824 0 >rows
	equal "$(rec-cat -F data_page_size rows | xargs)" "4K 2M 1G N/A"
	equal "$(rec-cat -F dcacheline,phys_daddr,symbol_daddr,cost rows | sort -u)" "10040 9000 0x1007f 7"
}

@test "--mem-mode equals perf's on a recording of load latencies" {
	need_corpus
	need_perf
	data=$CORPUS/perf-data/weight_struct.data
	perf report -i "$data" --mem-mode --stdio -t '|' -s local_weight,mem,dso,symbol_daddr,snoop,tlb,locked >perf.txt 2>/dev/null
	# perf 6.1 names a level twice if both encodings give it.
	grep '^[^#].*%' perf.txt | cut -d'|' -f1-8 | sed -E 's/ *\| */|/g; s/^ *| *$//g; s/\[.\] 0x0*/0x/; s/%//; s/\|([^ |]+) or \1 /|\1 /' | sort >expected
	equal "$(wc -l <expected)" 14
	symbolize "$data" | histo --mem-mode --format ndjson |
		jq -r '[.percent, .weight, .mem, .dso, .symbol_daddr, .snoop, .tlb, .locked] | join("|")' |
		awk -F'|' -v OFS='|' '{ $1 = sprintf("%.2f", $1); print }' | sort | same - expected
	symbolize "$data" | histo --mem-mode >table
	contains "$(cat perf.txt)" "Total weight : 1725"
	contains "$(grep '^#' table)" 1725
	contains "$(grep '^#' table)" "weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked"
}

@test "--mem-mode puts loads and stores in one report, and a cost of 0 counts as 1" {
	build "d.access(source(LOAD), weight=30, times=2); d.access(source(STORE), times=40)"
	equal "$(histo --mem-mode --sort op --format ndjson perf.data | jq -r '"\(.op) \(.samples) \(.percent + 0)"' | paste -sd,)" "LOAD 2 60,STORE 40 40"
}

@test "--mem-mode takes only the loads and stores of SPE" {
	python3 -c "from auxtrace import *; spe_recording(1, NEOVERSE_N1).save('perf.data')"
	equal "$(pt-decode perf.data | histo --mem-mode --sort mem --format ndjson | jq -s 'map(.samples) | add')" \
		"$(pt-decode --dump perf.data | grep -cE ' (LD|ST)( |$)')"
}

@test "--mem-mode and --c2c refuse what they cannot report" {
	echo '{"event":"cycles","ip":"0x1000"}' >rows
	fails_with 1 "--mem-mode" histo --mem-mode rows
	fails_with 2 "--mem-mode" histo --mem-mode -b rows
	fails_with 1 "--c2c needs loads and stores" histo --c2c rows
}

@test "live page faults name the global arrays" {
	need_sampling
	program touch
	pcap-record -e page-faults -c 1 -d -o faults -- ./touch
	symbolize faults | histo --mem-mode --sort symbol_daddr,sym --format ndjson | jq -r '"\(.symbol_daddr) \(.sym) \(.samples)"' >rows
	equal "$(head -2 rows | paste -sd,)" "big_array main 400,small_array main 100"
}

@test "--c2c tells false sharing from true, and leaves out lines that are only read or private" {
	build "hitm, store = source(levels=L3_HIT, snoop=HITM), source(STORE, L1_HIT)
for tid, offset in ((101, 0), (102, 8)):
    d.access(hitm, HEAP + offset, 100, tid=tid, ip=TEXT + offset, times=6)
    d.access(store, HEAP + offset, tid=tid, ip=TEXT + offset, times=2)
    d.access(source(levels=L1_HIT, snoop=NO_SNOOP), HEAP + 128, 4, tid=tid, times=50)
d.access(store, HEAP + 68, tid=101)
d.access(source(levels=REMOTE_CACHE_HIT, snoop=HITM), HEAP + 68, 300, tid=102, times=4)
d.access(store, HEAP + 16, pid=200, tid=200)"
	histo --c2c --format ndjson perf.data | jq -r '[.line, .dcacheline, .sharing, .offset, .tid, .ip, .contended, .remote, .stores, .cost] | join(" ")' |
		same - <(printf '%s\n' "1 0x7f0000000000 false 0 101 0x400000 6 0 2 602" "1 0x7f0000000000 false 8 102 0x400008 6 0 2 602" \
			"2 0x7f0000000040 true 4 101 0x400000 0 0 1 1" "2 0x7f0000000040 true 4 102 0x400000 4 4 0 1200")
	contains "$(histo --c2c perf.data)" "line 0x7f0000000000: 75.00%, false sharing among 2 threads"
}

@test "--c2c follows shared memory across processes" {
	build "for pid, base in ((100, HEAP), (200, 2 * TEXT)):
    d.mmap(pid, base, 4096, '/dev/shm/ring')
    d.access(source(snoopx=2), base + 64 + pid // 25, pid=pid, tid=pid)"
	equal "$(histo --c2c --format ndjson perf.data | jq -r '"\(.line) \(.sharing) \(.offset) \(.pid)"' | paste -sd,)" "1 false 4 100,1 false 8 200"
}

@test "--c2c without snoop results lists what one thread wrote and another used, and says so" {
	build "d.access(source(STORE), tid=101); d.access(source(LOAD), HEAP + 32, tid=102)
d.access(source(LOAD), HEAP + 64, tid=101); d.access(source(LOAD), HEAP + 64, tid=102)"
	histo --c2c perf.data >table
	contains "$(cat table)" "no sample says whether another core's cache served it"
	contains "$(cat table)" "contended cache lines: 1"
}
