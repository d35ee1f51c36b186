#!/usr/bin/env bats
# Arm SPE, against Arm's own decode, and against perf on generated recordings.

load ../common

# Runs Python with the trace builders in scope.
build() { python3 -c "from auxtrace import *; $1"; }

packets() { grep '^\.  [0-9a-f]\{8\}:  ' | sed 's/ *$//'; }
perf_packets() { perf report -D -i "$1" 2>/dev/null | packets; }
records() { jq -c 'select(.perfpipe == null)'; }

@test "the corpus's branch records equal Arm's CSV" {
	need_corpus
	for name in arm-spe-b1-ts0 arm-spe-b1-ts1; do
		IFS=, read -r _ op pc el conditional indirect events issue total target _ _ _ _ ts < <(tail -1 "$CORPUS/spe/$name.csv" | tr -d '\r')
		pt-decode --raw spe "$CORPUS/spe/$name.raw" >decoded
		equal "$(rec-cat --ndjson decoded | records | jq -r '[.spe_op[:1], .ip, .spe_el, (.spe_op | test("COND")),
			(.spe_op | test("IND")), .issue_lat, .weight, .addr, .time // 0] | join(" ")')" \
			"$op $pc $el $conditional $indirect $issue $total $target $ts"
		equal "$(rec-cat -F spe_events decoded)" "$events"
	done
}

@test "the dump of every file of the corpus equals perf's" {
	need_corpus
	need_perf
	for raw in "$CORPUS"/spe/*.raw; do
		build "d = Recording(SPE, (PMU, 1)); d.trace(open('$raw', 'rb').read(), 0); d.save('perf.data')"
		perf_packets perf.data >expected
		between "$(wc -l <expected)" 9 200
		pt-decode --dump perf.data | packets | same - expected
	done
}

@test "the dump of generated records, alignment and bad bytes equals perf's" {
	need_perf
	build "d = spe_recording(1, NEOVERSE_N1); d.trace(b'\x01\x21\x00\xff\x01\xfe\x01\x4b\x07\x01' + bytes(22), 0); d.save('perf.data')"
	perf_packets perf.data >expected
	between "$(wc -l <expected)" 4000 9000
	pt-decode --dump perf.data | packets | same - expected
}

@test "every --itrace view equals perf's, field by field, with and without Neoverse data sources" {
	need_perf
	for cpu in NEOVERSE_N1 KUNPENG; do
		build "spe_recording(2, $cpu).save('perf.data')"
		for letters in f m t a M b i1i fmtaMb; do
			count=$(python3 -m compare_spe perf.data $letters)
			between "$count" 20 3000
		done
	done
}

@test "records of a few layouts, which need no parsing, equal perf's too" {
	need_perf
	for layouts in 1 6 40; do
		build "spe_recording(8, NEOVERSE_N1, rounds=1, count=2500, layouts=$layouts).save('perf.data')"
		between "$(python3 -m compare_spe perf.data i1i)" 4000 5000
	done
}

@test "a record has the name and the mappings that its thread had just then" {
	build "d = Recording(SPE, (PMU, 1)); d.processes()
d.comm(100, 'other', nanoseconds(10**6 + 15)); d.comm(100, 'alpha', nanoseconds(10**6 + 25))
d.mmap(100, HEAP, 4096, '/one', START); d.mmap(100, HEAP, 4096, '/two', nanoseconds(10**6 + 35))
d.trace(b''.join(spe_load(TEXT, HEAP, 100, 10**6 + 10 * n) for n in range(1, 5)), 0); d.save('perf.data')"
	equal "$(pt-decode perf.data | rec-cat -F comm,dso_daddr | xargs)" "alpha one other one alpha one alpha two"
}

@test "a period keeps one operation in so many on each CPU, as in perf" {
	need_perf
	build "spe_recording(3, NEOVERSE_N1).save('perf.data')"
	between "$(python3 -m compare_spe perf.data i7i)" 50 68
	equal "$(pt-decode --itrace=i7i perf.data | total_samples)" $((2 * (240 / 7)))
}

@test "without context packets, context switches tell the thread, as in perf" {
	need_perf
	build "spe_recording(4, NEOVERSE_N1, contexts=False).save('perf.data')"
	between "$(python3 -m compare_spe perf.data i1i)" 400 480
	equal "$(pt-decode perf.data | rec-cat -F comm,dso | grep -v unknown | sort -u | xargs)" "alpha alpha beta beta gamma gamma"
}

@test "by default each operation is one record, from a file, a pipe or a stream" {
	build "d = spe_recording(5, NEOVERSE_N1); d.save('perf.data'); d.save('pipe.data', 'pipe')"
	equal "$(pt-decode perf.data | total_samples)" 480
	pt-decode perf.data | rec-cat -F time,tid,ip,weight,spe_op >expected
	pt-decode <pipe.data | rec-cat -F time,tid,ip,weight,spe_op | same - expected
	rec-cat --binary perf.data | pt-decode | rec-cat -F time,tid,ip,weight,spe_op | same - expected
	pt-decode --skip 100 perf.data | rec-cat -F time,tid,ip,weight,spe_op | same - <(tail -n +101 expected)
	pt-decode --time "$(sed -n '11p;20p' expected | cut -d' ' -f1 | paste -sd,)" perf.data |
		rec-cat -F time,tid,ip,weight,spe_op | same - <(sed -n 11,20p expected)
}

@test "each CPU's own design decides what its data sources mean" {
	build "d = Recording(SPE, (2, 4, PMU, 3, *(w for cpu, midr in enumerate((NEOVERSE_N1, 0xC00FAC40, KUNPENG)) for w in (0x1010101010101010, cpu, 3, midr, PMU, 256))))
for cpu in range(3): d.trace(spe_load(TEXT, HEAP, 100, 9, source=9), cpu)
d.save('perf.data')"
	equal "$(pt-decode perf.data | rec-cat -F cpu,mem,snoop | paste -sd,)" "0 L2 hit Peer,1 L2 hit None,2 L1 hit N/A"
}

@test "records that span pieces and chunks are whole" {
	build "rng = random.Random(6); raw = b''.join(spe_record(rng, n, 100) for n in range(1, 401)) * 100
open('raw', 'wb').write(raw)
d = Recording(SPE, (PMU, 1))
for at in range(0, len(raw), 1000): d.trace(raw[at:at + 1000], 0)
d.save('perf.data')"
	equal "$(pt-decode --raw spe raw | total_samples)" 40000
	equal "$(pt-decode perf.data 2>stderr | total_samples)" 40000
	empty "$(cat stderr)"
}

@test "bad bytes cost only the records that they touch, and make up none" {
	build "rng = random.Random(7); all = [spe_record(rng, n, 100) for n in range(1, 1001)]
open('good', 'wb').write(b''.join(r for n, r in enumerate(all) if n % 10 != 3))
hurt = lambda n, r: (r[:9] + b'\xff' + r[9:], r[5:], r[:-9], b'\xb0\xff\xb0' * 3 + b'\xff')[n // 10 % 4]
open('bad', 'wb').write(b''.join(hurt(n, r) if n % 10 == 3 else r for n, r in enumerate(all)))"
	pt-decode --raw spe good | rec-cat -F time,ip,weight,spe_op,spe_events >expected
	pt-decode --raw spe bad 2>stderr | rec-cat -F time,ip,weight,spe_op,spe_events | same - expected
	contains "$(cat stderr)" "100 stretches of the Arm SPE trace are damaged"
}

@test "a trace that is cut keeps its whole records, and says so" {
	build "open('cut', 'wb').write((spe_load(TEXT, HEAP, 100, 1) * 3)[:-20])"
	equal "$(pt-decode --raw spe cut 2>stderr | total_samples)" 2
	contains "$(cat stderr)" "the first is at offset 0x54"
}

@test "letters that SPE has no records for are pointed out" {
	build "spe_recording(8, NEOVERSE_N1).save('perf.data')"
	pt-decode --itrace=w perf.data 2>stderr >/dev/null
	contains "$(cat stderr)" "its letters are f, m, t, a, M, b and i"
}

count_resets() {
	python3 -c "
import struct
data, at, resets = open('$1', 'rb').read(), 8, 0
while at < len(data):
    size, kind = struct.unpack_from('<IH', data, at)
    at, resets = at + 16 + size + -size % 8, resets + (kind == 6)
print(resets)"
}

@test "addresses that never repeat bring no resets in the heap; in a file they do, and lose nothing" {
	python3 -m big_traces spe 800000 heap.data
	sed 's|//anon|/table|' heap.data >file.data
	for case in 'heap anon 0 0' 'file table 2 20'; do
		read -r name dso least most <<<"$case"
		pt-decode -o decoded "$name.data"
		equal "$(histo --sort comm,dso,dso_daddr --format ndjson decoded | jq -r '"\(.samples) \(.comm) \(.dso) \(.dso_daddr)"')" "800000 alpha histo $dso"
		between "$(count_resets decoded)" "$least" "$most"
	done
}

@test "addresses that share a location are whole in every tool" {
	build "d = Recording(SPE, (PMU, 1)); d.processes(); rng = random.Random(10)
d.sideband(1, d.pack('iiQQQ', 100, 100, HEAP + 4096, 2**34, 0) + d.text('[heap]'), 100, START, 2 | 1 << 13)
all = [0, HEAP + 4095, HEAP + 4096, HEAP + 2**32 - 1, HEAP + 2**32, 2**64 - 1] + [HEAP + rng.getrandbits(35) for _ in range(300)]
d.trace(b''.join(spe_load(TEXT, a % 2**56, 100, 10**6 + n) for n, a in enumerate(all)), 0); d.save('perf.data')
for a in all: print(f'{a:x}', '[heap]' if 0 <= a - HEAP - 4096 < 2**34 else '[unknown]')" >expected
	pt-decode perf.data >decoded
	show() { rec-cat -F addr,dso_daddr "$@"; }
	show decoded | same - expected
	symbolize decoded | show | same - expected
	rec-cat --ndjson decoded | show | same - expected
	rec-cat --ndjson decoded | records | jq -r '.addr_at | "\(.ip[2:]) \(.dso)"' | same - expected
	rec-export --format perf -o exported decoded
	show exported | same - expected
	rec-cat --merge decoded decoded --binary | show | uniq | same - expected
	histo --sort addr,dso_daddr --format stream decoded decoded | show | sort | same - <(sort expected)
	histo --sort symbol_daddr,dso_daddr --format ndjson decoded | jq -r '"\(.symbol_daddr[2:]) \(.dso_daddr)"' | sort | same - <(sort expected)
	rec-filter 'addr == 0x7f0100000000' decoded | show | same - <(sed -n 5p expected)
}

@test "random bytes end in a note, whatever they are taken for" {
	build "open('noise', 'wb').write(random.Random(9).randbytes(200001))"
	for type in spe ptt bts; do
		pt-decode --raw $type noise 2>stderr | rec-cat >/dev/null 2>&1
		contains "$(cat stderr)" "damaged or cut short"
		pt-decode --raw $type --dump noise >dump 2>stderr
		between "$(wc -l <dump)" 8000 200002
	done
}

@test "without time or context, a thread's own buffer tells the thread, and a CPU's is in doubt" {
	build "bare = packet(0xb0, code_address(TEXT)) + packet(0x48, 0) + b'\x01'
for name, place in ('thread', {'tid': 200}), ('cpu', {'cpu': 1}):
    d = Recording(SPE, (PMU, name == 'cpu')); d.processes(); d.trace(bare * 3, **place); d.save(name)"
	equal "$(pt-decode thread | rec-cat -F comm,pid,dso 2>&1 | uniq -c | xargs)" "3 beta 200 beta"
	equal "$(pt-decode cpu 2>stderr | total_samples)" 3
	contains "$(cat stderr)" "3 SPE records cannot be tied to a thread"
}
