# shellcheck shell=bash
# What the scripts that boot a test machine share. Each machine's parts are kept in the cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ctrun/vm
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch" 2>/dev/null || as_root rm -rf --one-file-system "$scratch"' EXIT

# An emulator is tens of times slower than any deadline allows for. This clock advances by a
# nanosecond for each instruction, so the machine seems equally fast on every host.
# shellcheck disable=SC2034 # The scripts use it.
emulation=(-accel 'tcg,tb-size=1024' -icount shift=0)

# part KIND: prints the folder for the part whose definition is on stdin.
part() {
    echo "$cache/$1-$(sha256sum | cut -c-16)"
}

# bootstrap SUITE FOLDER MMDEBSTRAP-OPTION...: from this machine's Debian mirror.
bootstrap() {
    (
        umask 077
        distribution_sources | awk -v suite="$1" '/debian-archive/ && $4 !~ /-/ && !found++ {
            print $1, $2, $3, suite, "main"
        }' >"$scratch/sources"
        connection_settings >"$scratch/apt.conf"
    )
    [[ -s $scratch/sources ]] || die "this needs a Debian mirror among apt's sources"
    # apt downloads as a user of its own.
    chmod go+x "$scratch"
    as_root mmdebstrap --aptopt="$scratch/apt.conf" "${@:3}" "$1" "$2" - <"$scratch/sources"
}

# ensure_disk PART: PART/disk holds what `fill_KIND FOLDER` makes. Older parts of the kind go.
ensure_disk() {
    local kind=${1#"$cache/"}
    kind=${kind%-*}
    [[ -f $1/disk ]] && return
    say "making $1"
    rm -rf "$cache/$kind"-*
    mkdir -p "$1"
    quietly "fill_$kind" "$scratch/$kind" || die "could not make $1; the reason is above"
    truncate --size=16G "$1/disk.new"
    as_root mkfs.ext4 -q -d "$scratch/$kind" "$1/disk.new"
    mv "$1/disk.new" "$1/disk"
}

# pack_job BUILD COMMAND...: prints a tar file of the checkout and the build, and of /job, a script
# that runs the command. The files keep their paths, which CMake has recorded in the build.
pack_job() {
    printf 'cd %q && CTRUN_BUILD=%q %s' "$PWD" "$1" "$(printf '%q ' "${@:2}")" >"$scratch/command"
    tar --create --absolute-names --owner=1000 --group=1000 --numeric-owner --exclude='*.[oa]' \
        --transform="s|^$scratch/command\$|/job|" "$scratch/command" "$1" \
        --exclude="$PWD/build*" --exclude="$PWD/.*/*" "$PWD"
}

# boot QEMU KERNEL KERNEL-OPTIONS QEMU-OPTION...: with no network, and the console on stdout.
boot() {
    # Code that is at the same address each time is translated only once.
    local quick='norandmaps nokaslr mitigations=off init_on_alloc=0'
    "$1" -kernel "$2" -append "$3 rw quiet loglevel=1 panic=-1 $quick" "${@:4}" \
        -m 5G -nodefaults -display none -serial stdio -no-reboot </dev/null
}

# conclude STATUS: as the machine reported it.
conclude() {
    [[ $1 =~ ^[0-9]+$ ]] || die "the machine stopped before the command had ended"
    (($1 == 0))
}
