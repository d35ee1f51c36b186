# shellcheck shell=bash
# Completion for the perfpipe tools. Options and their choices come from each tool's --help, fields
# from rec-cat, and events from pcap-record. Where it offers nothing, bash completes file names.
# It works with or without the package bash-completion.

# Sets `words` to the command's words up to the cursor, and `kept` to the start of the last word
# that bash will not replace. Bash splits words at = and :, which options and events contain.
_perfpipe_split() {
	local i part line=${COMP_LINE:0:COMP_POINT}
	for ((i = 0; i <= COMP_CWORD; i++)); do
		if [[ $i == 0 || $line == [[:space:]]* ]]; then
			words+=("")
			line=${line#"${line%%[![:space:]]*}"}
		fi
		part=${line:0:${#COMP_WORDS[i]}}
		line=${line:${#part}}
		words[-1]+=$part
	done
	[[ $part != *[=:] ]] || part=
	kept=${words[-1]%"$part"}
}

# Fills `arguments`: for each option, short or long, the name of its argument.
_perfpipe_read_help() {
	local line pattern='^  (-.)?,? +(--[a-z0-9-]+)( ([^ ]+)|(\[[^ ]+))?'
	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		arguments[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}${BASH_REMATCH[5]}
		long[${BASH_REMATCH[2]}]=${BASH_REMATCH[2]}
		[[ -z ${BASH_REMATCH[1]} ]] || long[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}
	done < <("$tool" --help 2>/dev/null)
}

# Prints the long name of an option whose argument is the next word.
_perfpipe_awaiting() {
	[[ $1 == -* && ${long[$1]:-} && ${arguments[${long[$1]}]} == [^[]* ]] && echo "${long[$1]}"
}

# _perfpipe_offer LEAD START: offers the lines of stdin that begin with START, each after LEAD.
_perfpipe_offer() {
	local choice
	while IFS= read -r choice; do
		[[ $choice == "$2"* ]] || continue
		choice=$1$choice
		COMPREPLY+=("${choice#"$kept"}")
	done
}

# Prints the values of an option, given the start of one.
_perfpipe_values() {
	local argument=${arguments[$1]#\[=}
	case ${tool##*/}:$1:$argument in
	*\|*) tr '|' '\n' <<<"${argument%\]}" ;;
	pcap-record:--event:*) "$tool" --list | awk '{ print $1 }' | grep -v '[A-Z]\{4\}' ;;
	pcap-record:--call-graph:*) printf '%s\n' bpf fp dwarf lbr ;;
	pcap-record:--[pt]id:*) compgen -G '/proc/[0-9]*' | cut -d/ -f3 ;;
	histo-diff:--compute:*) printf '%s\n' delta delta-abs ratio wdiff: ;;
	*:FIELD* | *:--fields:*) "${tool%"${tool##*/}"}rec-cat" --list-fields | awk '{ print $1 }' ;;
	*:DIR) compgen -d -- "$2" ;;
	esac 2>/dev/null
}

# _perfpipe_argument OPTION LEAD TEXT: completes the last of the comma-separated values in TEXT.
_perfpipe_argument() {
	local start=${3##*,}
	[[ ${arguments[$1]} != DIR ]] || compopt -o filenames 2>/dev/null
	_perfpipe_offer "$2${3%"$start"}" "$start" < <(_perfpipe_values "$1" "$start")
}

# Prints the index of the word that names the command to record, if the cursor has reached it.
_perfpipe_command_at() {
	local i
	for ((i = 1; i < ${#words[@]}; i++)); do
		if [[ ${words[i]} == -- ]]; then
			((i + 1 < ${#words[@]})) && echo $((i + 1))
			return
		elif [[ ${words[i]} != -* ]]; then
			echo "$i"
			return
		elif _perfpipe_awaiting "${words[i]}" >/dev/null; then
			((i++))
		fi
	done
	return 1
}

# For perfpipe: completes a verb or a command and fails, or else reads the options of the verb's stages.
_perfpipe_read_verb() {
	local front=$tool stage
	if ((${#words[@]} == 2)); then
		_perfpipe_offer "" "$word" < <("$front" | awk '/^  [a-z]/ { print $1 }')
		return 1
	elif [[ " ${words[*]:0:${#words[@]}-1} " == *" -- "* ]]; then
		[[ ${words[-2]} != -- || $word == */* ]] || _perfpipe_offer "" "$word" < <(compgen -c -- "$word")
		return 1
	fi
	for stage in $("$front" "${words[1]}" --help 2>/dev/null | sed -n 's/^For \(.*\):.*/\1/p; s/^usage: \(pcap-stat\).*/\1/p' | tac); do
		tool=${front%perfpipe}$stage
		_perfpipe_read_help
	done
	tool=$front arguments[--show]='' long[--show]=--show
}

_perfpipe() {
	local tool=${1/#\~/$HOME} words=() kept option at
	local -A arguments=() long=()
	COMPREPLY=()
	_perfpipe_split
	local word=${words[-1]}

	if [[ ${tool##*/} != perfpipe ]]; then
		_perfpipe_read_help
	elif ! _perfpipe_read_verb; then
		return
	fi

	if [[ ${tool##*/} == pcap-* ]] && at=$(_perfpipe_command_at); then
		[[ $at != $((${#words[@]} - 1)) || $word == */* ]] || _perfpipe_offer "" "$word" < <(compgen -c -- "$word")
	elif option=$(_perfpipe_awaiting "${words[-2]}"); then
		_perfpipe_argument "$option" "" "$word"
	elif [[ $word == --*=* ]]; then
		option=${word%%=*}
		[[ -z ${long[$option]:-} ]] || _perfpipe_argument "$option" "$option=" "${word#*=}"
	elif [[ $word == -* ]]; then
		_perfpipe_offer "" "$word" < <(printf '%s\n' "${!arguments[@]}" | sort)
	fi
}

complete -o default -o bashdefault -F _perfpipe annot histo histo-browse histo-diff pcap-record \
	pcap-stat perfpipe probe-find pt-decode rec-cat rec-export rec-filter rec-spans symbolize
