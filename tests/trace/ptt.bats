#!/usr/bin/env bats
# HiSilicon PTT, against perf's dump and the PCIe header layouts.

load ../common

build() { python3 -c "from auxtrace import *; $1"; }
words() { grep '^\.  [0-9a-f]\{8\}: ' | tr -s ' '; }
fields() { jq -cS 'select(.perfpipe == null) | del(.event, .addr_at)'; }

# Writes raw, perf.data and the expected fields: generate True|False (for 8DW) COUNT
generate() {
	build "import json; entries = list(ptt_entries(1, $1, $2)); raw = b''.join(e for e, _ in entries)
open('raw', 'wb').write(raw); ptt_recording(raw[:320], raw[320:]).save('perf.data')
for _, fields in entries: print(json.dumps(fields))" | fields >expected
}

@test "the entry in the kernel's documentation is a one-word write by 01:00.0" {
	printf '\xff\xff\xff\xff\0\0\0\0\x01\0\0\x60\x0f\x1e\0\x01\x04\0\0\0\x40\0\x81\x02\0\0\0\0\x33\xc0\x04\0' >raw
	equal "$(pt-decode --raw ptt raw | rec-cat -F tlp_type,tlp_len,requester,tag,addr,tlp_time)" "MWr 1 01:00.0 1e 402810040 311347"
	pt-decode --raw ptt --dump raw | words | same - <(printf '. %s\n' "00000004: 00 00 00 00 Prefix" "00000008: 01 00 00 60 Header DW0" \
		"0000000c: 0f 1e 00 01 Header DW1" "00000010: 04 00 00 00 Header DW2" "00000014: 40 00 81 02 Header DW3" "0000001c: 33 c0 04 00 Time")
}

@test "every type of packet has the fields that it was made from, in both formats" {
	for long in True False; do
		generate $long 1000
		pt-decode --ndjson perf.data | fields | same - expected
		pt-decode --raw ptt --ndjson --skip 7 raw | fields | same - <(tail -n +8 expected)
	done
}

@test "the 8DW dump equals perf's" {
	need_perf
	generate True 200
	perf report -D -i perf.data 2>/dev/null | words >expected
	equal "$(wc -l <expected)" 1200
	pt-decode --dump perf.data | words | same - expected
}

@test "the 4DW dump has perf's words, and the documentation's bit layout" {
	need_perf
	generate False 200
	perf report -D -i perf.data 2>/dev/null | words | sed 's/Format.*//' >expected
	equal "$(wc -l <expected)" 800
	pt-decode --dump perf.data | words | sed 's/Format.*//' | same - expected
	build "open('raw', 'wb').write(struct.pack('<4I', 0b10_01010_1_0_1_0_0000010000_00000000101, 0, 0, 0))"
	contains "$(pt-decode --raw ptt --dump raw)" "Format 2 Type a T9 1 T8 0 TH 1 SO 0 Length 10 Time 5"
}

@test "histo shows who uses the link" {
	generate True 1000
	pt-decode perf.data | histo --sort requester,tlp_type --format ndjson | jq -r '"\(.samples) \(.requester) \(.tlp_type)"' | sort >got
	jq -r '"\(.requester) \(.tlp_type)"' expected | sort | uniq -c | sed 's/^ *//' | sort | same got -
}

@test "8DW entries are found again after damage, and blank space is no traffic" {
	generate True 100
	{ head -c 320 raw && printf 'rubbish' && tail -c +353 raw && head -c 4096 /dev/zero; } >damaged
	pt-decode --raw ptt --ndjson damaged 2>stderr | fields | same - <(sed 11d expected)
	contains "$(cat stderr)" "1 stretch of the HiSilicon PTT trace is damaged or cut short, and was skipped; the first is at offset 0x140"
}

@test "an 8DW trace that begins within an entry is not taken for 4DW" {
	generate True 100
	for cut in 4 16 27; do
		tail -c +$((cut + 1)) raw | pt-decode --raw ptt --ndjson | fields | same - <(sed 1d expected)
	done
}
