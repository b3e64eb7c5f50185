# shellcheck shell=bash
# CMake build folders.

# configure FOLDER [OPTION...]: a folder that exists keeps its generator.
configure() {
    CMAKE_GENERATOR=Ninja quietly cmake -S . -B "$@" || die "CMake could not configure $1/"
}

# compile FOLDER [TARGET...]
compile() {
    say "building $1/"
    quietly cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} ||
        die "the build in $1/ failed"
}
