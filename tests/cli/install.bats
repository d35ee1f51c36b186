#!/usr/bin/env bats
# The tools away from the checkout: installed, packed, completed by bash, and on another allocator.
# shellcheck disable=SC2030,SC2031 # each test has a PATH of its own

load ../common

project_make() {
	make -s -C "$ROOT" BUILD="$(realpath --relative-to="$ROOT" "$BUILD")" "$@"
}

# The main pipeline, on an exact trace, with the tools under a prefix and no others.
runs_from() {
	need_soft_pt
	program wordsort
	PATH=$1/bin:/usr/bin:/bin
	equal "$(command -v pcap-record)" "$1/bin/pcap-record"
	contains "$(pcap-record -e soft_pt//u -- ./wordsort 100 | pt-decode | symbolize | histo --sort sym)" hash_words
}

@test "make install honours PREFIX and DESTDIR, and what it installs runs" {
	(umask 077 && project_make install DESTDIR="$PWD/a root" PREFIX=/opt/pp)
	prefix="$PWD/a root/opt/pp"
	empty "$(find "a root" ! -type d ! -path 'a root/opt/pp/*')"
	empty "$(find "$prefix" ! -perm -o=r)"
	for tool in $(tools); do
		contains "$("$prefix/bin/$tool" --version)" "$tool (perfpipe)"
		same "$prefix/share/man/man1/$tool.1" "$ROOT/man/$tool.1"
		bash -c 'source "$0/$1" && complete -p "$1"' "$prefix/share/bash-completion/completions" "$tool"
	done
	runs_from "$prefix"
}

@test "make uninstall removes all that was installed, and nothing else" {
	install -D /dev/null prefix/bin/other
	project_make install PREFIX="$PWD/prefix"
	project_make uninstall PREFIX="$PWD/prefix"
	equal "$(find prefix ! -type d -o -name 'perfpipe*')" prefix/bin/other
}

@test "the package depends on each library that it needs, and runs" {
	need_program dpkg-shlibdeps
	DPKG_DEB_COMPRESSOR_TYPE=none project_make deb DIST_DIR="$PWD" 2>stderr
	empty "$(grep dpkg stderr | grep -v 'diversions involved')" # those of libc6 on Debian 13
	dpkg-deb -R perfpipe_*.deb root
	(cd root && md5sum --quiet -c DEBIAN/md5sums)
	equal "$(dpkg-deb -c perfpipe_*.deb | awk '{ print $2 }' | sort -u)" root/root
	dpkg-deb -f perfpipe_*.deb Depends | tr , '\n' | awk '{ print $1 }' | xargs dpkg -L >provided
	readelf -d root/usr/bin/* root/usr/lib/perfpipe/* | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u >needed
	grep -q libdw needed
	empty "$(sed 's|.*/||' provided | sort -u | comm -13 - needed)"
	runs_from "$PWD/root/usr"
}

@test "the tarball builds, and packs itself again, without git" {
	project_make dist DIST_DIR="$PWD"
	tar -xf perfpipe-*.tar.gz
	cd perfpipe-*/
	printf '#!/bin/sh\nexit 1\n' | install -D /dev/stdin ../stubs/git
	PATH=$PWD/../stubs:$PATH
	unset BUILD SANITIZE
	contains "$(make -n test-programs)" "-o build/bin/histo"
	make CFLAGS=-O0 build/lib/perfpipe/soft-pt.so
	make -s dist
	same build/perfpipe-*.tar.gz ../perfpipe-*.tar.gz
}

@test "make deps installs what the goals beside it need" {
	lists() { make -n -C "$ROOT" deps "$@" | grep install-packages | grep -v build-qemu | grep -o 'deps/[a-z]*' | xargs; }
	equal "$(lists demo)" "deps/build deps/demo"
	equal "$(lists)" "deps/build deps/test"
	equal "$(lists DEPS=deps/lint.txt)" "deps/build deps/test deps/lint"
}

@test "the demo gives the exact trace even where sampling is refused" {
	need_soft_pt
	install -D /dev/stdin stubs/pcap-record <<-END
		#!/bin/sh
		[ "\$1" != -g ] || { echo "sampling is refused" >&2; exit 1; }
		exec '$BUILD/bin/pcap-record' "\$@"
	END
	PATH=$PWD/stubs:$PATH run -0 "$ROOT/scripts/demo"
	contains "$output" "sampling is refused"
	contains "$output" hash_words
	PATH=$PWD/stubs:$PATH PERFPIPE_QEMU=absent run -1 "$ROOT/scripts/demo"
}

@test "a tab in bash completes options, choices, fields, events, commands and files" {
	mkdir symbols
	touch symbols.txt profile.data
	cat >cases <<-'END'
		histo --hier|archy
		perfpipe ann|otate
		perfpipe report --sort dso,cgr|oup
		perfpipe flame --stack-con|tains
		perfpipe tree -- rec-sp|ans
		histo --format ts|v
		histo --format=mark|down
		histo --sort dso,cgr|oup
		histo -s build_|id
		histo --sort=comm,dso_p|ath
		histo --sort sym prof|ile.data
		true | rec-cat -F ip,cpumo|de
		rec-export -o prof|ile.data
		rec-export --output=prof|ile.data
		symbolize --symfs sym|bols/
		annot -M in|tel
		pcap-record -e cpu-clock,page-f|aults
		pcap-record -e soft|_pt//u
		pcap-record --mem=st|ore
		pcap-record --call-graph dw|arf
		pcap-record -F 99 histo-d|iff
		pcap-record -g -- rec-sp|ans
		pcap-record -- ls --dry|
		pcap-record -- cat prof|ile.data
	END
	mapfile -t typed < <(sed 's/|[^|]*$//' cases)
	timeout 120 python3 -m press_tab "$ROOT/scripts/completion.bash" "${typed[@]}" | sed 's/ $//' >completed
	sed 's/|\([^|]*\)$/\1/' cases | same - completed
}

@test "an allocator that gives NULL for zero bytes changes no result" {
	[[ -z ${SANITIZE:-} ]] || return 0 # the sanitizers have an allocator of their own
	cc -D_GNU_SOURCE -shared -fPIC -o shim.so "$TESTS/programs/null-for-zero.c"
	LD_PRELOAD=$PWD/shim.so python3 -c 'import ctypes; assert ctypes.CDLL(None).malloc(0) == 0'
	python3 -m big_profile 200 50
	python3 -c 'from auxtrace import *
PerfData().save("nothing.data"); ptt_recording(b"").save("ptt.data"); spe_recording(1, NEOVERSE_N1, rounds=1, count=0).save("spe.data")'
	printf '%s\n' '{"comm":"","ip":"0x0","dso":"","sym":"","stack":[],"branch_from":[],"raw":""}' '{}' >hollow
	rec-filter --limit 0 perf.data >no-rows
	results() {
		for input in ./*.data hollow no-rows "$ROOT"/formats/examples/released/*.pp; do
			for command in "rec-cat --ndjson" "pt-decode --text" "symbolize --text" "rec-spans --text" "histo -g" \
				"histo-diff $input" annot "rec-export --format "{folded,pprof,chrome,perf}; do
				LD_PRELOAD=$1 $command "$input" 2>&1 || echo "$command: status $?"
			done
		done
	}
	same <(results "") <(results "$PWD/shim.so")
}

@test "where only root may sample, the advice is the level that lets users sample their own code" {
	need_root
	unshare --mount true || missing "cannot make a mount namespace"
	program deny-perf-events
	echo 3 >level
	chmod 644 level
	# The program is passed as a descriptor, since the user may not be able to reach it.
	fails_with 1 "kernel.perf_event_paranoid is 3; set it to 2," unshare --mount sh -c '
		mount --bind level /proc/sys/kernel/perf_event_paranoid &&
		exec ./deny-perf-events setpriv --reuid 65533 /proc/self/fd/7 -o /dev/null true' 7<"$BUILD/bin/pcap-record"
}
