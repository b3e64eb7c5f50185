# shellcheck shell=bash
# Completion of ctrun for bash, with the package bash-completion.

_ctrun() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split paths candidate
    _init_completion -s -n : || return

    # Names are quoted and compared here, since compgen would expand what they hold.
    {
        read -r paths
        while IFS=$'\t' read -r candidate _; do
            printf -v candidate %q "$candidate"
            [[ $candidate == "$cur"* ]] && COMPREPLY+=("$candidate")
        done
    } < <(command ctrun completion words -- "${words[@]:1:cword}" 2>/dev/null)
    __ltrim_colon_completions "$cur"

    # Where a name or a file will do, files are offered only when no name fits.
    ((${#COMPREPLY[@]})) && return
    case $paths in
    files) _filedir ;;
    folders) _filedir -d ;;
    esac
}

complete -F _ctrun ctrun
