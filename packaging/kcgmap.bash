# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Bash completion for kcgmap. Commands and options are read from the program's own help.

_kcgmap_commands() { # <HELP
	sed -n -e '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' \
		-e 's/^\(Usage:\|      \) kcgmap [a-z]* \([a-z][a-z]*\) .*/\2/p'
}

_kcgmap_options() { # <HELP
	sed -n 's/^ \{2,6\}-/-/p' | sed 's/  .*//' | grep -oe '--[a-z][a-z-]*'
}

# What the help calls an option's value, such as FILE; nothing if it takes none.
_kcgmap_value_name() { # OPTION <HELP
	[[ $1 =~ ^-[A-Za-z-]+$ ]] || return 0
	sed -nE "s/^ {2,6}(-.*, )?$1(, --[a-z-]+)?[ =]\[?([A-Z]+).*/\3/p"
}

# The words of the description that follows FORMAT, as in "table (default), wide, or json: ...".
_kcgmap_formats() { # <HELP
	sed -n 's/.* FORMAT  *\([^:]*\).*/\1/p' | sed 's/([^)]*)//g; s/,/ /g; s/ or / /'
}

_kcgmap_pods() { # PROGRAM AWK-EXPRESSION
	"$1" pods --no-headers 2>/dev/null | awk "\$1 != \"-\" { print $2 }"
}

# Not compgen -W, which would expand the words.
_kcgmap_offer() { # PREFIX <WORDS
	local word

	while read -r word; do
		[[ -z $word || $word != "$1"* ]] || COMPREPLY+=("$word")
	done < <(tr -s ' ' '\n' | sort -u)
}

_kcgmap_files() { # COMPGEN-OPTION PREFIX
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

# shellcheck disable=SC2016 # for awk
_kcgmap() {
	local program=$1 current=$2 previous=$3 help i command=()

	COMPREPLY=()
	# Bash makes a word of the = in --option=value.
	[[ $current != = ]] || current=''
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	help=$("$program" --help 2>/dev/null) || return
	for ((i = 1; i < COMP_CWORD; i++)); do
		_kcgmap_commands <<<"$help" | grep -qxFe "${COMP_WORDS[i]}" || break
		command+=("${COMP_WORDS[i]}")
		help=$("$program" "${command[@]}" --help 2>/dev/null)
	done

	case $(_kcgmap_value_name "$previous" <<<"$help"),$current,${command[*]} in
	FILE,*) _kcgmap_files -f "$current" ;;
	DIR,*) _kcgmap_files -d "$current" ;;
	FORMAT,*) _kcgmap_offer "$current" < <(_kcgmap_formats <<<"$help") ;;
	BOOL,*) _kcgmap_offer "$current" <<<'true false' ;;
	GROUP,*) _kcgmap_offer "$current" < <(compgen -g) ;;
	NS,* | ,[^-]*,cgroup | ,,cgroup)
		_kcgmap_offer "$current" < <(_kcgmap_pods "$program" '$1 "/" $2')
		;;
	[A-Z]*)
		[[ $previous != -n && $previous != --namespace ]] ||
			_kcgmap_offer "$current" < <(_kcgmap_pods "$program" '$1')
		;;
	,-*) _kcgmap_offer "$current" < <(_kcgmap_options <<<"$help") ;;
	*,lookup) _kcgmap_offer "$current" < <(cd /proc && printf '%s\n' [0-9]*) ;;
	*,'perf '*) _kcgmap_files -f "$current" ;;
	*) _kcgmap_offer "$current" < <(_kcgmap_commands <<<"$help") ;;
	esac
}

complete -F _kcgmap kcgmap
