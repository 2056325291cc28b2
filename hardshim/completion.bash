# shellcheck shell=bash
# Completion for hardshim(1). Subcommands and options come from the command's own help.

_hardshim_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_hardshim_units() {
    systemctl list-unit-files --type=service --no-legend 2>/dev/null |
        awk '$1 ~ /^[[:alnum:]@:._-]+$/ { print $1 }'
}

_hardshim() {
    local self=$1 word=$2 previous=$3 subcommand=${COMP_WORDS[1]} i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _hardshim_offer -W "--help --version $("$self" --help | awk '/^  [a-z]/ { print $1 }')"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        ((i + 1 < COMP_CWORD)) || _hardshim_offer -c
        return
    done
    if [[ $previous == --only || $previous == --require ]]; then
        _hardshim_offer -W "raf raceguard"
    elif [[ $word == -* ]]; then
        _hardshim_offer -W "--help $("$self" "$subcommand" --help 2>/dev/null |
            grep -oE -- '--[a-z][a-z-]*' | sort -u)"
    elif [[ $subcommand == @(enable|disable|status) && $word != */* ]]; then
        _hardshim_offer -W "$(_hardshim_units)"
    fi
}

complete -o default -F _hardshim hardshim
