# shellcheck shell=bash
# The machine's packages, and the sources that they come from.

# A source that cannot be reached stops nothing here: apt names any package that it then lacks.
# Images are made side by side, and a second update would fail rather than wait for the first.
refresh_package_lists() {
    have apt-get || die "this needs Debian or Ubuntu; elsewhere, see docs/development.md"
    quietly as_root flock /var/lib/apt apt-get update ||
        say "going on with the package sources that answered"
}

# install_packages NAME...: needs neither root nor a network when all are there already.
install_packages() {
    local missing
    mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(installed_packages))
    ((${#missing[@]})) || return 0

    refresh_package_lists
    say "installing ${missing[*]}"
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes \
        --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" ||
        die "apt could not install the packages; its reason is above"
}

# install_lists NAME...: the packages in each scripts/lists/NAME.packages.
install_lists() {
    local list names=()
    for list; do
        mapfile -t -O "${#names[@]}" names <"scripts/lists/$list.packages"
    done
    install_packages "${names[@]}"
}

installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'
}

# Prints the distribution's own sources as one-line entries. Asking apt covers both file formats,
# and the origin that an archive declares tells a mirror from a third party.
distribution_sources() {
    # shellcheck disable=SC2016 # The fields are apt's.
    apt-get indextargets --format '$(ORIGIN)|$(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' |
        awk -F '|' '$1 ~ /^(Debian|Ubuntu)$/ && $2 !~ /^cdrom:/ && !seen[$2]++ {
            print "deb [signed-by=/usr/share/keyrings/" tolower($1) "-archive-keyring.gpg]", $2
        }'
}

# Prints the settings with which this machine reaches its sources: proxies, certificates, logins.
connection_settings() {
    apt-config dump --no-empty Acquire | grep -iE '^Acquire::(https?::|Check-|Force|Retries)' || true
    echo 'Dir::Etc::netrc "/etc/apt/auth.conf";'
    echo 'Dir::Etc::netrcparts "/etc/apt/auth.conf.d";'
}
