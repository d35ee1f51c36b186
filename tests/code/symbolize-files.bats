#!/usr/bin/env bats
# Finding binaries and debug files, and refusing the wrong ones.

load ../common
load ../support/symbolize

teardown() {
	[[ -z ${child:-} ]] || kill "$child" 2>/dev/null || true
}

split_off_debug() {
	objcopy --only-keep-debug small "$1"
	strip small
}

# Records ./spin through perf's pipe, which carries no build-ids.
record_without_build_ids() {
	need_perf
	need_sampling
	perf record -N -q -e cpu-clock:u -o - -- ./spin 20 | cat >data
}

spin_names() {
	names dso,sym | sed -n 's/^spin //p' | sort -u | xargs
}

# Waits for a file to have content.
await() {
	for _ in {1..600}; do
		[[ ! -s $1 ]] || return 0
		sleep 0.05
	done
	return 1
}

# Builds a ./small that says when it runs, and then waits.
waiting_small() {
	printf '#include <unistd.h>\n__attribute__((constructor)) static void stay(void) { if (write(1, "x", 1)) pause(); }\n' >stay.c
	small stay.c
}

# A recording of `hidden` in a copy of the binary that a process runs: in_process COPY PID NAME
in_process() {
	python3 - "$@" <<-'END'
		import sys
		from addresses import *
		data = PerfData()
		data.event()
		load(data, sys.argv[1], int(sys.argv[2]), name=sys.argv[3])
		data.sample(int(sys.argv[2]), BASE + symbol(sys.argv[1], "hidden"), 1)
		data.save("data")
	END
}

@test "a debug file in a build-id directory of --debug-dir or --symfs" {
	small
	split_off_debug "$(by_build_id root/usr/lib/debug small).debug"
	contains "$(symbolize data 2>&1 >/dev/null)" "1 address has no name: $PWD/small is stripped; install its debug package"
	has_everything --debug-dir . --debug-dir root/usr/lib/debug
	install -D small "root/$PWD/small"
	rm small
	has_everything --symfs root
}

@test "a debug file serves without its binary" {
	small
	split_off_debug "$(by_build_id debug small).debug"
	rm small
	has_everything --debug-dir debug
}

@test "a debuglink, which must have the right checksum" {
	small -Wl,--build-id=none
	mkdir .debug
	split_off_debug .debug/linked
	objcopy --add-gnu-debuglink=.debug/linked small
	has_everything
	echo >>.debug/linked
	contains "$(names sym <data)" "[unknown"
}

@test "the debug file of another build is not used" {
	small -O0
	objcopy --only-keep-debug small small.debug
	small
	strip small
	contains "$(names sym <data)" "[unknown"
}

@test "dwz, and a note when its file is missing" {
	need_program dwz
	small
	cp small twin
	dwz -m common.dwz small twin
	has_everything
	rm common.dwz
	equal "$(chains data 2>stderr)" "hidden:2"
	contains "$(cat stderr)" "its dwz file was not found"
}

@test "compressed sections" {
	small -g3
	mv small plain
	for method in zlib-gabi zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain small
		(($(stat -c %s small) < $(stat -c %s plain)))
		has_everything
	done
}

@test "MiniDebugInfo" {
	need_program xz
	small
	split_off_debug mini
	objcopy -S --keep-symbol=hidden mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz small
	equal "$(names sym <data)" hidden
}

@test "split DWARF, where it was built or beside the binary" {
	for version in 4 5; do
		small -gsplit-dwarf -gdwarf-$version
		has_everything
	done
	mkdir -p "root/$PWD"
	mv small ./*.dwo "root/$PWD"
	has_everything --symfs root
	rm "root/$PWD"/*.dwo
	equal "$(chains --symfs root data 2>stderr)" "hidden:2"
	contains "$(cat stderr)" "a .dwo file was not found"
}

@test "a .dwp package gives what the same build without split DWARF gives to llvm-symbolizer" {
	need_program llvm-dwp
	need_program clang++
	small_source
	for build in 'g++ 4 dwp' 'g++ 5 llvm-dwp' 'clang++ 4 llvm-dwp' 'clang++ 5 llvm-dwp'; do
		read -r compiler version packer <<<"$build"
		cat >second.cc <<-'END'
			extern volatile int sink;
			static inline int mix(int s, int i) { if (__builtin_expect(i == 77, 0)) __builtin_abort(); sink = s; return s * 31 + i; }
			struct tally { int total; void add(int i) { if (sink) total = mix(total, i); else total = mix(i, 2); } };
			int second(int n) { tally t = { n }; for (int i = 0; i < n; i++) t.add(i); return t.total; }
			int third(int n) { tally t = { 1 }; t.add(n); sink = 3; t.add(n / 3); return t.total; }
		END
		sed 's/second/fourth/; s/third/fifth/; s/tally/sum/g; s/31/37/' second.cc >fourth.cc
		for kind in no-split split; do
			$compiler -O2 -g "-gdwarf-$version" -g$kind-dwarf -ffunction-sections -c -x c++ small.c second.cc fourth.cc
			$compiler -o $kind small.o second.o fourth.o
		done
		timeout 10 "$packer" -o split.dwp ./*.dwo
		rm ./*.dwo
		mapfile -t places < <(objdump -d --no-show-raw-insn split | awk '/^[0-9a-f]+ </ { own = /<_Z.*i>/ }
			own && /^ +[0-9a-f]+:/ && !/nop|int3|xchg/ { print "0x" substr($1, 1, length($1) - 1) }')
		at split "${places[@]}" | chains --no-demangle >ours
		between "$(grep -c ' .* ' ours)" 10 1000
		same ours <(llvm_chains no-split "${places[@]}")
	done
}

@test "a package beside a debug file or in --debug-dir; that of another build is not used" {
	need_program llvm-dwp
	small -gsplit-dwarf -gdwarf-4
	mkdir debug
	llvm-dwp -e small -o debug/small.dwp && rm ./*.dwo
	has_everything --debug-dir debug
	small -gsplit-dwarf -gdwarf-4 -Dsink=other
	rm ./*.dwo
	equal "$(chains --debug-dir debug data 2>stderr)" "hidden:2"
	contains "$(cat stderr)" "its .dwp package is damaged or of another build"
}

@test "a debug file at the binary's path gives names, and annot says what it lacks" {
	small
	objcopy --only-keep-debug small
	has_everything
	contains "$(annot hidden data 2>&1)" "a debug file, without the code"
}

commonest() {
	symbolize "${@:2}" | histo --sort dso,sym --top 1 --format ndjson | jq -r "select(.sym) | $1"
}

@test "code that was copied to anonymous memory or a memfd keeps its names" {
	need_sampling
	program moved
	for kind in anonymous memfd; do
		pcap-record -e cpu-clock:u -o data -- ./moved $kind
		equal "$(commonest '.dso + " " + .sym' data)" "moved serve"
	done
}

@test "a library that runs from inside a zip file" {
	need_sampling
	program moved
	echo 'void crunch(void) { for (volatile int i = 0; i < 1000000; i++); }' | cc -O1 -shared -Wl,--build-id -o lib.so -x c -
	python3 - <<-'END'
		import struct, zipfile
		with zipfile.ZipFile("base.apk", "w") as apk:
		    apk.writestr("classes.dex", bytes(5000))
		    member = zipfile.ZipInfo("lib/libcrunch.so")
		    padding = 8192 - apk.fp.tell() - 30 - len(member.filename) - 4
		    member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
		    apk.writestr(member, open("lib.so", "rb").read())
	END
	offset=$(objdump -dF lib.so | sed -n 's/.*<crunch> (File Offset: \(.*\)):$/\1/p')
	rm lib.so
	pcap-record -e cpu-clock:u -o data -- ./moved base.apk $((8192 + offset))
	equal "$(commonest '.dso + " " + .sym' data)" "libcrunch.so crunch"
	rec-cat --embed -o whole data
	rm base.apk
	equal "$(commonest .sym data)" "[unknown]"
	equal "$(commonest .sym whole)" crunch
}

@test "--strict fails when most samples are in a missing binary" {
	small
	symbolize data | histo --strict
	rm small
	run -3 histo --strict <(symbolize data)
	contains "$output" missing-binary
}

@test "perf's cache has the binary from before a rebuild" {
	need_perf
	small
	perf buildid-cache --add small
	small_source && cc -O0 -o small small.c
	has_everything
}

@test "debuginfod, only when it is asked for" {
	[[ $(/sbin/ldconfig -p) == *libdebuginfod.so.1* ]] || missing "libdebuginfod is not installed"
	small
	served=www/buildid/$(build_id small)
	mkdir -p "$served"
	split_off_debug "$served/debuginfo"
	mv small "$served/executable"
	(cd www && exec python3 -uc 'import http.server as h, socketserver as s
server = s.TCPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
print(server.server_address[1])
server.serve_forever()') >port 2>requests 3>&- &
	child=$!
	await port
	equal "$(names sym <data)" "[unknown]"
	[[ ! -s requests ]]
	DEBUGINFOD_URLS=http://127.0.0.1:$(cat port) DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1 has_everything
	equal "$(grep -c 'GET.* 200 ' requests)" 2
}

@test "under --symfs, a file with the right build-id also serves from its own path" {
	small
	mkdir root
	has_everything --symfs root
}

@test "a binary in another mount namespace" {
	unshare -m true || missing "cannot make a mount namespace"
	waiting_small
	mkdir inside
	cp small whole
	split_off_debug apart
	unshare -m sh -c 'mount -t tmpfs none inside && cp small inside/lib && cp apart inside/lib.debug && exec ./small' >started 3>&- &
	child=$!
	await started
	in_process whole $child "$PWD/inside/lib"
	[[ ! -e inside/lib ]]
	has_everything
}

@test "a binary in another mount namespace, whose main thread has exited" {
	unshare -m true || missing "cannot make a mount namespace"
	small
	echo '#include <pthread.h>
		#include <unistd.h>
		static void *wait_on(void *first) { pthread_join(*(pthread_t *)first, 0); write(1, (char[]){ 10 }, 1); pause(); return 0; }
		int main(void) { static pthread_t first, second; first = pthread_self(); pthread_create(&second, 0, wait_on, &first); pthread_exit(0); }' |
		cc -pthread -o leaver -x c -
	mkdir inside
	unshare -m sh -c 'mount -t tmpfs none inside && cp small inside/lib && exec ./leaver' >started 3>&- &
	child=$!
	await started
	in_process small $child "$PWD/inside/lib"
	has_everything
}

@test "a deleted binary that is still running" {
	waiting_small
	./small >started 3>&- &
	child=$!
	await started
	in_process small $child "$PWD/small (deleted)"
	rm small
	has_everything
}

@test "a rebuilt binary is refused by its build-id" {
	small
	cc -O0 -o small small.c
	equal "$(names sym <data 2>stderr)" "[unknown]"
	equal "$(grep -c "small.*build-id differs" stderr)" 1
}

@test "without a build-id, by its inode or its time" {
	program spin
	record_without_build_ids
	contains "$(spin_names <data)" in_main
	touch -d '-1 min' data
	equal "$(spin_names <data 2>stderr)" "[unknown]"
	contains "$(cat stderr)" "it is newer than the recording"
	program spin -O0
	equal "$(spin_names < <(cat data) 2>stderr)" "[unknown]"
	contains "$(cat stderr)" "its inode"
}

@test "a binary overwritten in place is refused even through pipes, but not one that was only touched up" {
	program spin
	record_without_build_ids
	sleep 0.3
	chmod g+w spin
	contains "$(spin_names < <(cat data))" in_main
	cp spin same
	cat same >spin
	equal "$(rec-cat --binary < <(cat data) | spin_names 2>stderr)" "[unknown]"
	contains "$(cat stderr)" "its time differs"
}

@test "a binary on an overlay or a bind mount is not refused for its inode" {
	need_perf
	unshare -m true || missing "cannot make a mount namespace"
	mkdir lower top merged bound
	program spin && mv spin lower
	# shellcheck disable=SC2016
	unshare -m bash -ec 'mount -t tmpfs none top && mkdir top/{upper,work} && mount --bind lower bound
		mount -t overlay none -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=on merged || exit 0
		for place in merged bound; do
			perf record -N -q -e cpu-clock:u -o - -- $place/spin 20 | symbolize >$place.pp
		done'
	[[ -e merged.pp ]] || missing "cannot mount an overlay"
	for place in merged bound; do
		contains "$(rec-cat -F sym $place.pp)" in_main
	done
}

@test "thousands of modules under ulimit -n 64" {
	small
	address=$(nm small | awk '$3 == "hidden" { print $1 }')
	python3 -c 'import os; [os.link("small", f"copy{n}") for n in range(2000)]'
	seq -f "{\"ip\":\"0x$address\",\"dso\":\"$PWD/copy%g\"}" 0 1999 >records
	equal "$(ulimit -n 64 && names sym,srcline <records | uniq -c | xargs)" "2000 hidden small.c:2"
}

@test "many missing files make few notes" {
	seq -f '{"ip":"0x10","dso":"/absent/%g"}' 30 >records
	symbolize records 2>stderr >/dev/null
	equal "$(grep -c "no name" stderr)" 9
	contains "$(cat stderr)" "22 addresses in other files"
	equal "$(symbolize --verbose records 2>&1 >/dev/null | grep -c "no name")" 30
}

@test "a path that is not there is an error" {
	fails_with 2 absent symbolize --debug-dir absent /dev/null
	fails_with 1 absent symbolize --vmlinux absent /dev/null
}
