#compdef ctrun
# Completion of ctrun for zsh.

_ctrun() {
    local -a lines candidates
    lines=(${(f)"$(command ctrun completion words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    candidates=(${lines[2,-1]//\\/\\\\})
    candidates=(${${candidates//:/\\:}/$'\t'/:})
    compset -P 1 '--*='

    # Where a name or a file will do, files are offered only when no name fits.
    _describe ctrun candidates && return
    case $lines[1] in
    (files) _files ;;
    (folders) _files -/ ;;
    (*) return 1 ;;
    esac
}

# This file is either loaded from $fpath, as the function's body, or sourced.
if [[ $funcstack[1] == _ctrun ]]; then
    _ctrun "$@"
else
    compdef _ctrun ctrun
fi
