# shellcheck shell=bash
# What every script starts with: strict mode, the checkout as the working folder, and messages.

set -euo pipefail
shopt -s inherit_errexit nullglob

invocation=("$(realpath "$0")" "$@")
caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Debian keeps dockerd and usermod off an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment at the top of the calling script, and exits with the status given.
usage() {
    sed -n '2,/^[^#]\|^$/s/^# \?//p' "${invocation[0]}" >&$(($1 ? 2 : 1))
    exit "$1"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
    else
        die "this step needs root and there is no sudo; run $0 as root"
    fi
}

# Starts the calling script over with the groups that its user has gained since logging in.
restart_with_new_groups() {
    cd "$caller_folder"
    exec sudo --preserve-env --user "$(id -un)" env PATH="$PATH" "${invocation[@]}"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

case ${1-} in -h | --help) usage 0 ;; esac
