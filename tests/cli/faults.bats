#!/usr/bin/env bats
# Killed stages, Ctrl-C, readers that stall or leave, full disks, and no end of processes.
# shellcheck disable=SC2016,SC2154

load ../common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	program restless
	python3 -m big_profile 1000 500
	symbolize perf.data >profile.pp
	python3 -m big_profile 20000 500
	export FILES=$PWD
}

# Runs the scenarios on stdin, with what support/pipeline.py offers.
scenarios() {
	python3 -c "from pipeline import *
from signal import SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGSTOP, SIGTERM
from subprocess import PIPE
import select
FILES = os.environ['FILES']
SAMPLED = f'pcap-record --all-user -- {FILES}/restless'
SOFT = f'pcap-record -e soft_pt//u -- {FILES}/restless'
LIVE = 'histo --live -d 20ms --window 0 --sort comm -o table'
def await_rows(): until(lambda: 'restless' in text_of('table'), 'the first rows')
def samples(path):
    table = subprocess.run(['histo', '--sort', 'event', '--format', 'ndjson', path], capture_output=True, text=True)
    return table.returncode, sum(map(int, re.findall(r'\"samples\":(\d+)', table.stdout)))
$(cat)" "$@" 3>&-
}

need_emulator() {
	[[ $(uname -m) == x86_64 ]] || skip "soft_pt is for x86-64"
	need_soft_pt
}

# Stages before the victim see a closed pipe, and stages after it a cut stream.
kill_each_stage() {
	scenarios "$1" <<-'END'
		line = f"{sys.argv[1]} | {LIVE}"
		@for_each(range(line.count("|") + 1), (SIGKILL, SIGTERM))
		def kill(victim, number):
		    pipeline = Pipeline(line)
		    await_rows()
		    pipeline.stages[victim].send_signal(number)
		    statuses = pipeline.finish()
		    if (victim, number) == (0, SIGTERM):
		        assert statuses[0] == 128 + SIGTERM and not any(statuses[1:]), statuses
		        return
		    assert statuses[victim] == -number and set(statuses[:victim]) <= set(CLOSED_PIPE), statuses
		    for stage in range(victim + 1, len(statuses)):
		        assert statuses[stage] == 1 and "cut short" in pipeline.errors(stage), statuses
		    if statuses[-1] == 1:
		        assert "restless" in text_of("table").split("incomplete")[1]
	END
}

@test "each stage of a sampled pipeline is killed" {
	need_sampling
	kill_each_stage "pcap-record --all-user -- $FILES/restless | rec-filter --every 2 | symbolize"
}

@test "each stage of a soft_pt pipeline, with a threaded decoder, is killed" {
	need_emulator
	kill_each_stage "pcap-record -e soft_pt//u -- $FILES/restless | pt-decode --threads 2"
}

@test "each stage of a BPF pipeline is killed" {
	need_bpf
	kill_each_stage "pcap-record -e offcpu-time --bpf -- $FILES/restless | rec-spans"
}

@test "a workload that is killed is reported, and its recording is whole" {
	need_sampling
	need_emulator
	scenarios <<-'END'
		@for_each((SAMPLED, SOFT))
		def kill(recorder):
		    pipeline = Pipeline(f"{recorder} | pt-decode | {LIVE}")
		    await_rows()
		    os.kill(pipeline.workload(), SIGKILL)
		    assert pipeline.finish() == [128 + SIGKILL, 0, 0]
		    assert "was killed by signal 9" in text_of("table")
	END
}

@test "one Ctrl-C gives the result; a second ends a recorder that waits for its workload" {
	need_sampling
	need_emulator
	scenarios <<-'END'
		@for_each((SAMPLED, SOFT), ("", "stubborn"))
		def interrupt(recorder, stubborn):
		    pipeline = Pipeline(f"{recorder} {stubborn} | pt-decode | {LIVE}")
		    await_rows()
		    until(lambda: not stubborn or has_signal(pipeline.workload(), "SigIgn", SIGTERM), "the workload to turn deaf")
		    pipeline.ctrl_c()
		    if stubborn:
		        until(lambda: pipeline.stages[-1].poll() is not None, "the result")
		        workload = pipeline.workload()
		        pipeline.ctrl_c()
		        pipeline.stages[0].wait(PATIENCE)
		        os.kill(workload, SIGKILL)
		    assert pipeline.finish() == [-SIGINT if stubborn else 128 + SIGINT, 0, 0]
		    assert "incomplete" not in text_of("table") and "killed" not in text_of("table")
	END
}

@test "a recorder whose reader has stalled waits at one Ctrl-C, and loses nothing; it ends at two" {
	need_sampling
	need_emulator
	scenarios <<-'END'
		@for_each((SAMPLED.replace("--all-user", "--all-user --call-graph dwarf --ndjson"), SOFT), (1, 2))
		def stall(recorder, presses):
		    pipeline = Pipeline(recorder, stdout=PIPE)
		    pipeline.await_stall(0)
		    for _ in range(presses):
		        pipeline.ctrl_c()
		    if presses == 2:
		        assert pipeline.finish() == [-SIGINT]
		        return
		    subprocess.run(["pt-decode", "--counts", "-o", "out"], stdin=pipeline.output, check=True)
		    assert pipeline.finish() == [128 + SIGINT]
		    assert samples("out") == (0, int(re.search(r"(\d+) (samples of|instructions in)", pipeline.errors(0))[1]))
	END
}

@test "a stopped workload is ended too, and nohup is honoured" {
	need_sampling
	scenarios <<-'END'
		@for_each()
		def hang_up():
		    pipeline = Pipeline(f"nohup {SAMPLED} | {LIVE}")
		    await_rows()
		    workload = pipeline.workload()
		    os.kill(workload, SIGSTOP)
		    until(lambda: "stopped" in text_of(f"/proc/{workload}/status"), "the workload to stop")
		    pipeline.stages[0].send_signal(SIGHUP)
		    pipeline.stages[0].send_signal(SIGTERM)
		    assert pipeline.finish() == [128 + SIGTERM, 0]
	END
}

# Every tool that reads a stream, and each of their ways to write.
STREAMS=("rec-cat --binary" "rec-cat --ndjson" "rec-cat -z" "rec-cat --merge --binary" "rec-filter --every 2" symbolize pt-decode
	rec-spans "histo --sort ip --format stream")
REPORTS=(rec-cat "rec-cat --perf-script" "rec-cat --merge" "histo --format csv" "annot --format ndjson"
	"rec-export --format folded" "rec-export --format pprof" "rec-export --format perf --form pipe" "rec-export --format flamegraph")

@test "Ctrl-C: a tool drains a pipe, ends at a second, and marks the part of a file that it read" {
	scenarios "${STREAMS[@]}" "${REPORTS[@]}" <<-'END'
		stream = open(f"{FILES}/profile.pp", "rb").read()
		@for_each(sys.argv[1:])
		def pipe(tool):
		    pipeline = Pipeline(f"{tool} -o out", stdin=PIPE)
		    pipeline.await_handlers()
		    pipeline.ctrl_c()
		    with open(pipeline.input.fileno(), "wb", closefd=False) as input:
		        input.write(stream)
		    pipeline.input.close()
		    assert pipeline.finish() == [0]
		    assert open("out", "rb").read() == subprocess.run(tool.split(), input=stream, capture_output=True).stdout

		@for_each(("symbolize", "histo"))
		def twice(tool):
		    pipeline = Pipeline(tool, stdin=PIPE)
		    pipeline.await_handlers()
		    pipeline.ctrl_c()
		    pipeline.ctrl_c()
		    assert pipeline.finish() == [-SIGINT]

		@for_each(("rec-cat", "rec-cat --merge", "symbolize", "pt-decode", "rec-filter"))
		def file(tool):
		    pipeline = Pipeline(f"{tool} --ndjson {FILES}/perf.data {FILES}/perf.data", stdout=PIPE)
		    pipeline.await_stall(0)
		    pipeline.ctrl_c()
		    subprocess.run(["tail", "-1"], stdin=pipeline.output, stdout=open("end", "w"))
		    assert pipeline.finish() == [1] and "interrupted" in pipeline.errors(0)
		    assert '"end"' in text_of("end") and "interrupted" in text_of("end")
	END
}

@test "a reader that leaves ends every tool quietly, even one that has nothing to write" {
	need_sampling
	need_emulator
	scenarios "${STREAMS[@]}" "${REPORTS[@]}" "histo-diff $FILES/profile.pp" <<-'END'
		def without_reader(line):
		    reader, writer = os.pipe()
		    os.close(reader)
		    pipeline = Pipeline(line, stdout=writer)
		    assert set(pipeline.finish()) <= set(CLOSED_PIPE)
		    assert "cannot" not in pipeline.errors(0) and not pipeline.errors(-1)

		for_each([f"{tool} {FILES}/profile.pp" for tool in sys.argv[1:]])(without_reader)

		@for_each(("pcap-record --text -- sleep 1000", "pcap-record -e soft_pt -- sleep 1000",
		           *(f"pcap-record -- sleep 1000 | {tool}" for tool in ("rec-cat", "histo", "annot", "rec-export --format folded"))))
		def idle(line):
		    pipeline = Pipeline(line, stdout=PIPE)
		    pipeline.await_handlers()
		    pipeline.output.close()
		    assert set(pipeline.finish()) <= set(CLOSED_PIPE)
	END
}

@test "a pipe that does not block, and standard descriptors that are closed" {
	scenarios <<-'END'
		@for_each()
		def slow_reader():
		    reader, writer = os.pipe2(os.O_NONBLOCK)
		    pipeline = Pipeline(f"rec-cat --ndjson {FILES}/profile.pp", stdout=writer)
		    until(lambda: not select.select([], [writer], [], 0)[1], "a full pipe")
		    os.close(writer)
		    os.set_blocking(reader, True)
		    assert subprocess.check_output(["grep", "-c", '"ip"'], stdin=reader) == b"1000\n"
		    assert pipeline.finish() == [0]
	END
	fails_with 1 "cannot write" sh -c 'rec-export --format perf "$FILES/profile.pp" >&-'
	run -1 sh -c 'rec-cat --binary -o out "$FILES/profile.pp" missing 2>&-'
	run -1 grep -a '^rec-cat: missing' out
}

@test "an output that runs out of room is kept if it shows that it was cut, and else removed" {
	for tool in "${STREAMS[@]}" "${REPORTS[@]}" "histo-diff $FILES/profile.pp"; do
		read -ra command <<<"$tool"
		fails_with 1 "No space left" "${command[@]}" -o /dev/full "$FILES/profile.pp"
		rm -f out
		fails_with 1 "File too large" limited 1 "${command[@]}" -o out "$FILES/profile.pp"
		if [[ " ${STREAMS[*]/%/,}" == *" $tool,"* ]]; then
			fails_with 1 "histo: out: " histo out
		else
			[[ ! -e out || ($tool == *"format perf"* && ! -s out) ]] # its temporary file fails first
		fi
	done
	[[ -c /dev/full ]]
	ln -s target link
	fails_with 1 emptied limited 1 histo -o link "$FILES/profile.pp"
	[[ -L link && -f target && ! -s target ]]
}

# Runs a command with an empty file system of 1 MiB at ./small, and copies what it left to ./left.
with_small_disk() {
	mkdir -p small
	unshare -m sh -c 'mount -t tmpfs -o size=1m small small || exit; "$@"; status=$?; cp -rT small left; exit $status' - "$@"
}

need_mounts() { unshare -m mount -t tmpfs none . 2>/dev/null || missing "cannot mount here"; }

@test "a recorder that fills the disk ends its workload, and leaves what it wrote readable" {
	need_sampling
	need_emulator
	need_mounts
	for event in "cpu-clock:u -F 10000 -g --ndjson" soft_pt; do
		read -ra options <<<"-e $event"
		fails_with 1 "No space left" with_small_disk pcap-record "${options[@]}" -o small/out -- "$FILES/restless"
		run -1 --separate-stderr bash -c 'pt-decode left/out | histo --sort comm'
		contains "$stderr" "left/out: "
		contains "$output" restless
	done
	fails_with 1 "File too large" limited 64 pcap-record --call-graph dwarf -o out -- "$FILES/restless"
	fails_with 1 "ulimit -f" limited 64 pcap-record -e soft_pt -o out -- true
}

@test "a temporary file that runs out of room fails the pipeline, and is not left behind" {
	need_mounts
	python3 -c 'from perfdata import *
d = PerfData(); d.event(extra=RAW)
for n in range(1200): d.sample(1, 0x10, 1 + n, tail=d.pack("I", 60004) + bytes(60004))
d.save("unsorted", "pipe")'
	rec-cat -z unsorted | rec-spans -z >unordered 2>/dev/null
	for line in "rec-cat --binary unsorted | histo" "rec-cat --merge --binary unordered | histo" \
		"cat $FILES/perf.data | histo" "rec-export --format perf --form file $FILES/perf.data | cat >/dev/null; exit \${PIPESTATUS[0]}"; do
		TMPDIR=small with_small_disk bash -c "$line" >/dev/null 2>stderr && false
		equal "$? $(ls left)" "1 "
		contains "$(head -1 stderr)" "No space left on device; set TMPDIR"
	done
}

@test "memory does not follow the processes that have ended" {
	ln -s "$FILES/big" .
	metered() { command time -f %M -a -o peaks "$@"; }
	python3 -m endless processes 30000 | metered pt-decode | tee decoded | metered symbolize | histo --sort comm,sym --format csv >table
	contains "$(tail -1 table)" ,30000,30000,100
	contains "$(tail -1 table)" ,server,f0
	metered rec-spans decoded 2>/dev/null | metered symbolize 2>/dev/null | histo --sort comm,sym --format csv 2>/dev/null | same - table
	# Their mappings alone would take 240 MB.
	[[ -n ${SANITIZE:-} ]] || between "$(sort -n peaks | tail -1)" 1 150000
}

@test "symbolize closes programs that no longer run, and opens them again if they do" {
	scenarios "$(nm "$FILES/restless" | awk '$3 == "work" { print $1 }')" <<-'END'
		@for_each()
		def programs():
		    pipeline = Pipeline("symbolize | rec-cat -F sym -o names", stdin=PIPE)
		    for n in range(1501):
		        path = os.path.abspath(f"program{n % 1500}")
		        if n < 1500:
		            os.symlink(f"{FILES}/restless", path)
		        pipeline.input.write(f'{{"dso":"{path}","ip":"{int(sys.argv[1], 16) + n // 1500:#x}"}}\n'.encode())
		        if n % 100 == 0:
		            pipeline.input.write(b'{"perfpipe":"watermark","time":1}\n')
		    until(lambda: text_of("names").count("\n") == 1501, "the names")
		    assert 0 < text_of(f"/proc/{pipeline.stages[0].pid}/maps").count("/restless") < 1500  # two for each that is open
		    pipeline.input.close()
		    assert pipeline.finish() == [0, 0] and set(text_of("names").split()) == {"work"}
	END
}

@test "Ctrl-C stops the decoding of a file whose trace has been passed over, or waits to be merged" {
	need_ptref
	scenarios "--symfs $PTREF/zstd/symfs $(ptref zstd perf.data)" "--symfs $PTREF/threads/symfs $(ptref threads perf.data)" <<-'END'
		@for_each(sys.argv[1:])
		def decode(recording):
		    pipeline = Pipeline(f"pt-decode --threads 2 --itrace=b {recording}", stdout=PIPE)
		    pipeline.await_stall(0)
		    pipeline.ctrl_c()
		    table = subprocess.run(["histo", "--sort", "comm"], stdin=pipeline.output, capture_output=True, text=True)
		    assert pipeline.finish() == [1] and table.returncode == 1 and "interrupted" in table.stderr
		    assert 0 < int(re.search(r"# (\d+) ", table.stdout)[1]) < 10**6
	END
}
