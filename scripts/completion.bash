# shellcheck shell=bash
# Completion for the perfpipe tools. Options, and their choices, come from each tool's --help.

_perfpipe() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=

	if [[ $word == -* ]]; then
		words=$("$1" --help | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p')
	elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
		words=$("$1" --help | sed -nE "s/^  (-., |    )$previous ([a-z0-9-]+(\|[a-z0-9-]+)+).*/\2/p" | tr '|' ' ')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _perfpipe annot histo histo-diff pcap-record probe-find pt-decode rec-cat \
	rec-export rec-filter rec-spans symbolize
