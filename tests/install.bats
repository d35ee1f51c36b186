#!/usr/bin/env bats
# make install, and the installed tools away from the checkout.

load common

@test "the installed tools, pages and completion work on their own" {
	[[ -z ${SANITIZE:-} ]] || return 0
	make -s -C "$ROOT" install BUILD="$(realpath --relative-to="$ROOT" "$BUILD")" DESTDIR="$PWD/root" PREFIX=/opt/pp >/dev/null
	prefix=$PWD/root/opt/pp
	PATH=$prefix/bin:/usr/bin:/bin
	# shellcheck source=scripts/completion.bash
	source "$prefix/share/bash-completion/completions/histo"
	for tool in "$ROOT"/cmd/*; do
		tool=${tool##*/}
		contains "$($tool --version)" "$tool (perfpipe)"
		[[ -s $prefix/share/man/man1/$tool.1 ]]
		complete -p "$tool"
	done
	COMP_WORDS=(histo --format ts) COMP_CWORD=2
	_perfpipe histo
	equal "${COMPREPLY[*]}" tsv

	need_program qemu-x86_64
	program wordsort
	contains "$(pcap-record -e soft_pt//u -- ./wordsort 100 | pt-decode | symbolize | histo --sort sym)" hash_words
}
