# shellcheck shell=bash
# Python virtual environments, kept outside the checkout and shared by all checkouts.

venv_cache=${XDG_CACHE_HOME:-$HOME/.cache}/ctrun-dev

# venv REQUIREMENTS...: prints the folder of an environment that holds what those files list.
venv() (
    key=$({ /usr/bin/python3 --version && cat "$@"; } | sha256sum | cut -c-16)
    folder=$venv_cache/$key
    mkdir -p "$venv_cache"
    exec 9>"$folder.lock"
    flock 9

    # An environment cannot be renamed into place, so a mark tells a whole one from a partial one.
    if [[ ! -e $folder/complete ]]; then
        say "installing from PyPI: $*"
        quietly /usr/bin/python3 -m venv --clear "$folder" || die "cannot make $folder"
        quietly "$folder/bin/pip" install "${@/#/--requirement=}" || die "pip could not install $*"
        touch "$folder/complete"
    fi
    echo "$folder"
)

# suite_venv FOLDER: the environment of one folder under tests/pypi.
suite_venv() {
    venv scripts/lists/pypi.requirements "$1/requirements.txt"
}

pypi_suites() {
    local file
    for file in tests/pypi/*/requirements.txt; do
        dirname "$file"
    done
}
