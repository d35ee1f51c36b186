#!/usr/bin/env bats
# pt-decode --itrace and --dump, against perf.

load ../common

# A random program's recording: recording SEED STEPS FEATURES [cyc]
recording() {
	need_program pt-random
	pt-random "$1" "$2" "$3"
	python3 -m pttrace trace program "${@:4}"
}

# perf's records, with single spaces: theirs LETTERS FIELDS [OPTION...]
theirs() {
	perf script --ns --itrace="$1" -F "$2" "${@:3}" | sed -E 's/=>//; s/([0-9]): /\1 /; s/ +/ /g; s/^ | $//g'
}

ours() {
	pt-decode --itrace="$1" "${@:3}" perf.data | rec-cat -F "$2" | sed -E 's/ +/ /g; s/^ | $//g'
}

# Two files that are equal, and have at least a hundred lines.
agree() {
	same "$1" "$2"
	between "$(wc -l <"$1")" 100 1e9
}

@test "b, c and r: the same branches, flags and times" {
	need_perf
	recording 1 60000 xitwl
	for letters in b c r cr bs500; do
		theirs $letters time,flags,ip,addr >perf.txt
		ours $letters time,flags,ip,addr >ours.txt
		agree perf.txt ours.txt
	done
}

@test "b on a real program, and on two CPUs" {
	need_ptref
	need_perf
	cp "$(ptref threads perf.data)" perf.data
	window=(--time "1000.0003,1000.0005" --symfs "$PTREF/threads/symfs")
	head -150000 <(theirs b tid,time,flags,ip,addr "${window[@]}") | awk '$2 > 1000.00031 && $2 < 1000.00049 { $2 = ""; print }' | sort -sn -k1,1 >perf.txt
	ours b time,tid,flags,ip,addr "${window[@]}" >timed.txt
	sort -cs -k1,1 timed.txt
	for tid in 4242 4243; do
		contains "$(awk -v tid=$tid '$2 == tid { $1 = $2 = ""; print }' timed.txt | tr -d ' \n')" \
			"$(awk -v tid=$tid '$1 == tid && n++ < 5000 { $1 = ""; print }' perf.txt | tr -d ' \n')"
	done
	between "$(wc -l <perf.txt)" 20000 1e9
}

@test "i: the same samples for a period in instructions, and s drops that many" {
	need_perf
	recording 2 60000 xit
	for letters in i1i i7i i100i i100is300 i1is59000; do
		fields=time,period,ip
		[[ $letters != *s* ]] || fields=time,ip
		theirs $letters $fields >perf.txt
		ours $letters $fields >ours.txt
		agree perf.txt ours.txt
	done
	equal "$(ours i100i ip --skip 300)" "$(ours i100is300 ip)"
	equal "$(ours i100ibxs1000 event,ip)" "$(theirs i100ibxs1000 event,ip | sed -E 's/:\w*://; s/: / /')"
}

@test "i: as many samples for a period of time" {
	need_ptref
	need_perf
	cp "$(ptref sort perf.data)" perf.data
	for letters in i1us i5000t i20000ns; do
		count=$(theirs $letters ip --symfs "$PTREF/sort/symfs" | wc -l)
		between "$(ours $letters ip --symfs "$PTREF/sort/symfs" | wc -l)" $((count * 97 / 100 - 1)) $((count * 103 / 100 + 1))
	done
}

@test "x, w and p: the same events" {
	need_perf
	recording 3 200000 xwpt
	theirs x time,ip >perf.txt
	ours x time,ip >ours.txt
	agree perf.txt ours.txt
	theirs w synth,ip | sed -E 's/.*payload: (0x)?(\w+) .* /\2 /; s/.*payload: (0x)?//' >perf.txt
	ours w payload,ip >ours.txt
	agree perf.txt ours.txt
	theirs p event,ip | sed -E 's/://' | sed -E 's/^(cbr|psb|pwrx) .*/\1/' >perf.txt
	ours p event,ip | sed -E 's/^(cbr|psb|pwrx) .*/\1/' >ours.txt
	agree perf.txt ours.txt
}

@test "e: an error for each overflow, and e-o hides them" {
	need_perf
	recording 4 200000 ot
	count=$(theirs e ip | grep -c Overflow)
	between "$count" 10 1e9
	equal "$(ours e reason | grep -c overflowed)" "$count"
	empty "$(ours e-o event)"
}

@test "g: the same call chains" {
	need_ptref
	need_perf
	cp "$(ptref sort perf.data)" perf.data
	for letters in i5000ig i5000ig3; do
		# perf gives offsets in the file, which is mapped at 0x400000.
		theirs $letters ip --symfs "$PTREF/sort/symfs" |
			awk 'NF { printf "%s%s", n++ ? " " : "", substr("400000", 1, 6 - length($1)) $1 } !NF && n { n = 0; print "" }' >perf.txt
		ours $letters ip,stack --symfs "$PTREF/sort/symfs" | tr ';' ' ' >ours.txt
		agree perf.txt ours.txt
	done
}

branch_stacks() {
	pt-decode "$@" --ndjson perf.data | jq -r 'select(.branch_from) | [.branch_from, .branch_to] | transpose | map(map(.ip? // .) | join("/")) | join(" ")'
}

@test "l: the same branch stacks, but no branch is given twice" {
	need_perf
	recording 5 55000 it
	theirs i500il8 brstack | sed -E 's,/-/[^ ]*,,g' >perf.txt
	branch_stacks --itrace=i500il8 >ours.txt
	agree perf.txt ours.txt
	recording 5 3000 it
	between "$(branch_stacks --itrace=i10il | wc -w)" "$(($(ours b ip | wc -l) - 10))" "$(ours b ip | wc -l)"
	equal "$(pt-decode --itrace=i500il --mispred-all --ndjson perf.data | jq -r '.branch_info[]?' | sort -u)" 0x1
}

@test "G and L: recorded samples get the trace's call chain and branches" {
	need_perf
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "a: call b; a1: nop; b: call c; b1: ret; c: jz c1; c1: syscall; c2: ret")
		r = Recording()
		cycles = r.event(type=0)
		r.start(7, "program")
		r.sample(7, s["c2"], 5000, event=cycles)
		r.trace(psb(1000) + mode() + pge(s["a"]) + tnt("T") + tsc(9000) + pgd())
		r.save("perf.data")
	END
	[[ $(theirs G ip | xargs) == *100b\ ?(40)1005* ]] # perf 6.1 prints offsets in the file
	contains "$(ours G stack)" "40100b;401005"
	equal "$(branch_stacks --itrace=L4)" "$(theirs L4 brstack | sed -E 's,/-/[^ ]*,,g')"
}

@test "G and L leave out the interrupt that took the sample" {
	need_perf
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "a: call b; a1: nop; b: nop; b1: syscall")
		def save(name, r, interrupt):
		    r.start(7, "program")
		    r.sample(7, s["b1"], 5000, event=r.event(type=0))
		    r.trace(psb(1000) + mode() + pge(s["a"]) + fup(s["b1"]) + interrupt + pgd())
		    r.save(name)
		save("perf.data", Recording(), pgd() + tsc(9000) + pge(s["b1"]))
		r, k = kernel("call log; iretq; log: jz l1; l1: ret; __switch_to:")
		save("kernel.data", r, tip(k["_text"]) + tnt("T") + tsc(9000) + tnt("T") + tip(s["b1"]))
	END
	[[ $(theirs G ip | xargs) == ?(40)1005 ]]
	equal "$(ours G ip,stack)" "401007 401005"
	equal "$(branch_stacks --itrace=L4)" "$(theirs L4 brstack | sed -E 's,/-/[^ ]*,,g')"
	mv kernel.data perf.data
	equal "$(ours G ip,stack --vmlinux vmlinux)" "401007 401005"
	equal "$(branch_stacks --itrace=L4 --vmlinux vmlinux)" "$(theirs L4 brstack --vmlinux vmlinux | sed -E 's,/-/[^ ]*,,g')"
}

@test "w: the same operands from emulated PTWRITEs, also across interrupts and PSBs" {
	need_perf
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", """a: call emulate; jmp a
		                           emulate: jmp 1f; ud2; .ascii "perf,ptwrite  "; 1: mov %rdi, %rax; bits: """ + "shl %rax; jc 1f; 1: " * 64 + "ret")
		def operand(value, between=b""):
		    bits = [tnt(f"{value:064b}"[at:at + 4]) for at in range(0, 64, 4)]
		    return b"".join(bits[:5]) + between + b"".join(bits[5:]) + tip(s["a"])
		middle = s["bits"] + 20 * 5
		for name, last in ("perf.data", psb(2000, middle)), ("interrupted.data", fup(middle) + pgd() + pge(middle)):
		    r = Recording()
		    r.start(7, "program")
		    r.trace(psb(1000) + mode() + pge(s["a"]) + operand(0x1234567890ABCDEF) + operand(2**64 - 2, last))
		    r.save(name)
	END
	theirs w synth,ip | sed -E 's/.*payload: 0x(\w+) (.* )?/\1 /' >perf.txt
	equal "$(cut -d' ' -f1 perf.txt | xargs)" "1234567890abcdef fffffffffffffffe"
	ours w payload,ip | same - perf.txt
	equal "$(ours bw event | grep -vc ptwrite)" "$(ours b event | wc -l)"
	mv interrupted.data perf.data
	ours w payload,ip --calls | grep -v '^-' | same - perf.txt
}

@test "d lists the packets of perf's log; +a adds its events, and +o takes stdout" {
	need_perf
	recording 8 3000 xwit
	perf script --itrace=bd+o+a -F ip >perf.log
	pt-decode --itrace=bd+o+a -o records perf.data >ours.log
	for log in perf ours; do
		sed -nE 's/^[. ]+[0-9a-f]{8}: [0-9a-f ]+ ([A-Z][A-Z].*)/\1/p' $log.log >$log.txt
	done
	agree perf.txt ours.txt
	equal "$(grep -oE 'PERF_RECORD_\w+' perf.log | xargs)" "PERF_RECORD_COMM PERF_RECORD_MMAP PERF_RECORD_ITRACE_START"
	equal "$(grep '^# [a-z]' ours.log | xargs)" "# exec, time 1, cpu 0, tid 7 # map, time 1, cpu 0, tid 7, 401000-1401000 $PWD/program # trace-start, time 1, cpu 0, tid 7"
	equal "$(total_samples <records)" "$(ours b ip | wc -l)"
	fails_with 2 "with -o FILE" pt-decode --itrace=bd+o perf.data
}

@test "T gives the TSC from which perf makes its times" {
	need_perf
	need_program pt-random
	pt-random 9 3000 it
	python3 -c 'from pttrace import *; wrap("trace", "program", mult=1 << 29).save("perf.data")'
	theirs b time | tr -d .: >perf.txt
	pt-decode --itrace=bT --ndjson perf.data | jq -r 'select(.event == "branches") | .time / 4 | floor' >ours.txt
	agree perf.txt ours.txt
}

@test "y has the cycles that perf gives with instructions, at the same places" {
	need_perf
	recording 7 20000 c cyc
	theirs i1i ip,ipc | sed -nE 's,^(\w+) .*/(.*)\),\1 \2,p' >perf.txt
	ours y1i ip,period >ours.txt
	agree perf.txt ours.txt
}

@test "I: branches show where the interrupt flag is off and where it changes" {
	need_perf
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "a: nop; a1: cli; a2: jmp *%rax; a3: sti; a4: nop; handler: nop; h1: iretq; z: syscall")
		r = Recording(TSC | EVENT_TRACE)
		r.start(7, "program")
		on = mode(interrupts=True)
		r.trace(psb(1000) + on + pge(s["a"]) + mode() + fup(s["a1"]) + tip(s["a3"]) + on + fup(s["a3"]) + cfe(1, 32) + fup(s["a4"]) + mode() +
		        tip(s["handler"]) + cfe(2, 0, True) + fup(s["h1"]) + on + tip(s["z"]) + pgd())
		r.save("perf.data")
	END
	# perf takes the flag to have been off before the trace.
	equal "$(ours b flags,ip,addr | tail -n +2)" "$(theirs b flags,ip,addr | tail -n +2)"
	equal "$(ours I event,ip | sort)" "$(theirs I event,ip | tail -n +2 | tr -d : | sort)"
}

@test "a real trace has perf's threads and modes, with the samples beside it in their places" {
	need_corpus
	need_perf
	cp "$CORPUS/perf-data/intel_pt-4.14.data" perf.data
	theirs iq tid,ip >perf.txt 2>/dev/null
	ours iq tid,ip >ours.txt
	agree perf.txt ours.txt
	same <(pt-decode --dump --itrace=b perf.data) <(pt-decode --dump perf.data)
	theirs bq tid,addr,ip 2>/dev/null | awk '{ print $1, ($2 == "0" ? $3 : $2) ~ /^fffff/ ? "kernel" : "user" }' >perf.txt
	ours bq tid,cpumode >ours.txt
	agree perf.txt ours.txt
}

@test "d+e lists only the packets before each error" {
	recording 4 200000 ot
	pt-decode --itrace=ed+e perf.data 2>log | rec-cat -F offset 2>/dev/null >offsets
	between "$(wc -l <offsets)" 10 1e9
	grep -B1 '^# error' log | awk '/OVF/ { print $2 }' | same - <(xargs printf '%08x:\n' <offsets)
	between "$(wc -l <log)" 100 $((256 * $(wc -l <offsets)))
	fails_with 2 "letters 'aeo'" pt-decode --itrace=d+x
	fails_with 2 "letters 'ol'" pt-decode --itrace=e-
}

@test "q and qq: the same addresses without walking the code" {
	need_perf
	recording 6 300000 t
	equal "$(ours iqq ip)" "$(theirs iqq ip)"
	between "$(ours iqq ip | wc -l)" 10 100
	theirs iq ip | uniq >perf.txt
	ours iq ip | uniq >ours.txt
	agree perf.txt ours.txt
}

@test "cycles: the same instructions per cycle, with and without A; y adds up to them" {
	need_perf
	recording 7 20000 c cyc
	for letters in b bA; do
		theirs $letters ip,ipc | sed -nE 's/^(\w+) .*IPC: (.*) \((.*)\/(.*)\)/\1 \2 \3 \4/p' >perf.txt
		ours $letters ip,ipc,insn_cnt,cyc_cnt | grep '\.' >ours.txt
		between "$(comm -12 <(sort perf.txt) <(sort ours.txt) | wc -l)" $(($(wc -l <perf.txt) * 9 / 10 + 1)) 1e9
	done
	total=$(awk '{ n += $4 } END { print n }' perf.txt)
	between "$(ours y1i period | awk '{ n += $1 } END { print n }')" $((total - 5000)) $((total + 5000))
}

@test "I and o: the same events from event trace and PEBS blocks" {
	need_perf
	python3 - <<-'END'
		from pttrace import *
		s = assemble("program", "a: nop; a1: sti; a2: nop; a3: nop; handler: nop; h1: nop; h2: syscall")
		r = Recording(TSC | EVENT_TRACE)
		r.event(type=4, config=0x81D0, extra=8, flags=(AUX_OUTPUT,))
		r.start(7, "program")
		r.trace(psb(1000) + mode() + pge(s["a"]) + mode(interrupts=True) + fup(s["a1"]) + evd(0, 0xDEAD000) + cfe(1, 14) + fup(s["a3"]) +
		        tip(s["handler"]) + block(4, {0: s["handler"], 1: 1}) + block(5, {0: 0xBEEF0, 2: 37}) + bep(True) + fup(s["h1"]) + pgd())
		r.save("perf.data")
	END
	contains "$(theirs I event,synth,ip | xargs)" "iflag: IFLAG: 0->1 non branch 401001 evt: cfe: INTR IP: 1 vector: 14 PFA: 0xdead000 401003"
	equal "$(ours I event,ip,payload,addr | xargs)" "iflag 401001 1 - evt 401003 e01 dead000"
	equal "$(ours o ip)" "$(theirs o ip)"
	equal "$(ours o ip,addr,weight)" "401004 beef0 37"
	equal "$(pt-decode perf.data | rec-cat -F ip | xargs)" "401000 401001 401002 401004 401005 401006"
	same <(packets pt-decode --dump perf.data) <(packets perf report -D)
}

@test "Z drops the times, d lists the packets, and every letter goes with every other" {
	need_perf
	recording 8 20000 xwpit
	theirs bZ ip,addr >perf.txt
	ours bZ ip,addr >ours.txt
	agree perf.txt ours.txt
	equal "$(pt-decode --itrace=bZ --ndjson perf.data | jq -s 'map(select(.event == "branches" and .time)) | length')" 0
	same <(pt-decode --itrace=bd perf.data 2>&1 >/dev/null) <(pt-decode --dump perf.data)
	for letters in "" xg xl xgl i0nsyxgGlL bcrAq wpoIeg1l1 qqb; do
		pt-decode --itrace="$letters" --calls perf.data | rec-cat >/dev/null
	done
	fails_with 2 "no letter" pt-decode --itrace=bk
	fails_with 2 "period ends with" pt-decode --itrace=i10x
	fails_with 2 "1 to 1024" pt-decode --itrace=g0
	fails_with 2 "sums the exact flow" pt-decode --itrace=b --counts
}

packets() {
	"$@" 2>/dev/null | grep -aE '^\.  [0-9a-f]{8}:'
}

@test "--dump lists the packets that perf lists" {
	need_corpus
	need_perf
	for file in intel_pt-4.14 piped.intel_pt-4.14 pt-auxsample-ptwrite; do
		if [[ $file == piped* ]]; then
			packets perf report -D -i - < <(cat "$CORPUS/perf-data/$file.data")
		else
			packets perf report -D -i "$CORPUS/perf-data/$file.data"
		fi >perf.txt
		packets pt-decode --dump "$CORPUS/perf-data/$file.data" >ours.txt
		agree perf.txt ours.txt
	done
	recording 9 20000 dloxmiwptc cyc
	same <(packets pt-decode --dump perf.data) <(packets perf report -D)
}

@test "the PTWRITEs in real AUX samples are those that perf finds" {
	need_corpus
	need_perf
	cp "$CORPUS/perf-data/pt-auxsample-ptwrite.data" perf.data
	perf script --itrace=w -G 2>/dev/null | awk '$5 == "ptwrite:" { sub(/^0x/, "", $9); print $2, $9, $(NF - 2) }' >perf.txt
	ours w event,tid,payload,ip | sed -n 's/^ptwrite //p' >ours.txt
	agree perf.txt ours.txt
}
