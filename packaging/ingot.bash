# Completion for ingot. Commands and flags come from the program's own help.
# shellcheck shell=bash

_ingot() {
    local program=${1/#\~/$HOME} command=${COMP_WORDS[1]} choices

    # Bash splits "--device=sim:p1" at both marks, so the word and the flag before it come from the line.
    local line=${COMP_LINE:0:COMP_POINT}
    local word=${line##*[ =]} flag=
    [[ $line =~ \ (-[a-z-]+)(\ +|=)[^\ =]*$ ]] && flag=${BASH_REMATCH[1]}

    if ((COMP_CWORD == 1)); then
        choices=$("$program" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')
        [[ $word == -* ]] && choices="--help --version"
    else
        # A line for each flag: "-n --name VALUE".
        local flags value
        flags=$("$program" "$command" --help 2>/dev/null | sed -nE 's/^ +((-[a-z]+), )?(--[^ ]+ [^ ]*).*/ \2 \3/p')
        value=$(sed -nE "s/.* ${flag:-NONE} (--[^ ]+ )?([^ -][^ ]*)$/\2/p" <<<"$flags")
        case $value in
        DEVICE) choices="auto cpu ref tt sim sim:p150 sim:p100 ttsim cuda" ;; # `ingot devices` would open each
        *\|*) choices=${value//|/ } ;;
        "" | FILE | MODEL)
            [[ $word == -* ]] && choices=$(grep -oE -- '--[^ ]+' <<<"$flags")
            [[ $word == -* ]] || compopt -o default
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
}

complete -F _ingot ingot
