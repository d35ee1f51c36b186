#!/usr/bin/env bats
# The perf.data reader.

load ../common

table() {
	histo --sort comm,dso --format tsv "$@" | awk -F'\t' -v OFS='\t' 'NR > 1 { print $1, $5, $6, $2, $3 }' | sort
}

# perf's table, less its mistakes. It cut the name perf-exec to fit a column. In hiperf's file it
# ignores the event's recorded name, and finds no module for all but the first sample in the
# kernel, although the recorded mapping covers them.
corrected() {
	awk -F'\t' -v OFS='\t' -v hiperf="$([[ $1 == *hiperf* ]] && echo 1)" '
		NR == 1 { next }
		$2 == "perf-ex" { $2 = "perf-exec" }
		hiperf { $1 = "hw-cpu-cycles"; sub(/^.unknown.$/, "[kernel.kallsyms]", $3) }
		{ key = $1 OFS $2 OFS $3; samples[key] += $4; period[key] += $5 }
		END { for (key in samples) printf "%s\t%.0f\t%.0f\n", key, samples[key], period[key] }' "$1"
}

@test "every file of the corpus gives the manifest's sample count, from a file and from a pipe" {
	need_corpus
	while IFS=$'\t' read -r file count _; do
		total_samples <"$CORPUS/$file" >from-file 2>stderr || grep -q undecoded stderr
		equal "$file $(cat from-file)" "$file $count"
		equal "$file $(zstd -c "$CORPUS/$file" | total_samples)" "$file $count"
	done < <(grep ^perf-data "$CORPUS/MANIFEST.tsv")
}

@test "every file of the corpus gives perf's table" {
	need_corpus
	for expected in "$CORPUS"/expected/*.tsv; do
		echo "$expected"
		table "$CORPUS/perf-data/$(basename "$expected" .tsv).data" >ours
		same ours <(corrected "$expected" | sort)
	done
}

@test "a trace of a type that we do not decode gets a message" {
	need_corpus
	run -0 pt-decode -o out "$CORPUS/perf-data/simpleperf-coresight-etm.data"
	contains "$output" "cs_etm, which perfpipe cannot decode"
}

@test "lost samples are shown" {
	need_corpus
	contains "$(histo "$CORPUS/perf-data/lost_samples-4.4.data")" "warning: 2 samples were dropped"
}

@test "either byte order and form, larger attrs and unknown records read alike" {
	python3 - <<-'END'
		from perfdata import *
		for name, order, size in (("little", "<", 128), ("big", ">", 128), ("future", "<", 200)):
		    d = PerfData(order, size)
		    d.event(extra=CALLCHAIN)
		    d.mmap(-1, 0xffffffffc0000000, 0x1000, "/lib/modules/6.1/snd-pcm.ko.xz")
		    d.comm(1, "sh"); d.mmap(1, 0x1000, 0x1000, "/bin/sh")
		    if name == "future": d.record(60, bytes(40)); d.record(200, bytes(8))
		    chain = d.words(3, CONTEXT_USER, 0x1010, 0x1020)
		    d.sample(2, 0x1010, 60, tail=chain)  # one CPU's buffer, read before the other's
		    d.sample(2, 0x1010, 30, tail=chain)
		    d.round()
		    d.fork(2, 1, 20); d.comm(2, "ls", 40, exec=True); d.mmap(2, 0x1000, 0x1000, "/bin/ls", 50)
		    d.sample(1, 0xffffffffc0000010, 70, mode=KERNEL, tail=d.words(0))
		    d.round()
		    d.save(name + ".file"); d.save(name + ".pipe", "pipe")
	END
	for file in *.file *.pipe; do
		equal "$file $(rec-cat -F event,comm,pid,dso,stack "$file" | xargs)" \
			"$file cpu-clock sh 2 sh 1020 cpu-clock ls 2 ls 1020 cpu-clock sh 1 [snd_pcm] -"
	done
	need_perf
	equal "$(perf script -i big.file -G -F comm,ip,dso | awk '{ print $1, $2 }' | xargs)" "$(rec-cat -F comm,ip big.file | xargs)"
}

@test "a group read gives each counter its advance" {
	python3 -c 'from perfdata import *
d = PerfData(); d.event(extra=READ, read_format=12); d.event(config=2, extra=READ, read_format=12)
for time, clock, faults in ((1, 100, 7), (2, 250, 7), (3, 300, 9)):
    d.sample(1, 0x10, time, tail=d.words(2, clock, 1, faults, 2))
d.save("in")'
	equal "$(rec-cat -F event,period in | xargs)" "cpu-clock 100 page-faults 7 cpu-clock 150 cpu-clock 50 page-faults 2"
}

@test "a build-id keeps its length" {
	python3 -c 'from perfdata import *
d = PerfData(); d.event()
for n, size in enumerate((8, 16, 20), 1):
    d.mmap(1, n << 12, 4096, f"/{n}"); d.build_id(f"/{n}", b"\xab" * (size - 1) + b"\0"); d.sample(1, n << 12, n)
d.save("in")'
	equal "$(rec-cat -F build_id in | awk '{ print length }' | xargs)" "16 32 40"
}

@test "a file that was cut or never finished gives its whole records and fails" {
	python3 -c 'from perfdata import *
d = PerfData(); d.event()
for time in range(1, 101): d.sample(1, 0x10, time)
whole = d.file(); end = whole.index(d.records[-1]) + len(d.records[-1])
open("cut", "wb").write(whole[:end - 5])
open("no-features", "wb").write(whole[:end + 3])
open("killed", "wb").write(whole[:48] + bytes(8) + whole[56:end])
open("cut-pipe", "wb").write(d.pipe()[:-5])'
	for case in 'cut 99' 'no-features 100' 'killed 100' 'cut-pipe 99'; do
		fails_with 1 "rec-cat: ${case% *}: " rec-cat -F time "${case% *}"
		equal "${case% *} $(wc -l <stdout)" "$case"
	done
}

@test "more records than fit in memory come out in time order" {
	python3 -c 'from perfdata import *
d = PerfData(); d.event(extra=RAW)
for cpu in range(4):
    for n in range(10000): d.sample(1, 0x10, 1 + 4 * n + cpu, tail=d.pack("I", 4004) + bytes(4004))
d.save("in", "pipe")'
	command time -f %M -o peak rec-cat -F time <in >stamps
	sort -nc stamps
	equal "$(wc -l <stamps)" 40000
	[[ -n ${SANITIZE:-} ]] || between "$(cat peak)" 1 100000
}

@test "what perf records here reads as perf reads it" {
	need_perf
	need_sampling
	program spin
	for options in -g -z --threads "-e {cpu-clock,task-clock}"; do
		read -ra words <<<"$options"
		rm -rf perf.data*
		perf_record "${words[@]}" ./spin 30
		perf script -G -F comm,tid,period,ip | awk '{ print $1, $2, $3, $4 }' | sort >expected
		[[ -s expected ]]
		same <(rec-cat -F comm,tid,period,ip perf.data | sort) expected
	done
}

@test "perf's pipe feeds the pipeline" {
	need_perf
	need_sampling
	program spin
	perf record -q -o - -- ./spin 50 | symbolize | histo >report
	contains "$(cat report)" in_thread
}
