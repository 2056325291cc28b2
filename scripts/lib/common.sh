# shellcheck shell=bash
# Sourced first by every script: where things are, how to report, how to build.

SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(realpath -m "${HARDSHIM_BUILD:-$SOURCE/build}")
export HARDSHIM_BUILD=$BUILD

# Another python3 on PATH would not see the distribution's modules.
export PYTHON=/usr/bin/python3

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

# configure [MESON_OPTION...]: options that are not named keep their values.
configure() {
    if [[ ! -f $BUILD/build.ninja ]]; then
        quietly meson setup "$@" "$BUILD" "$SOURCE"
    elif (($#)); then
        quietly meson configure "$@" "$BUILD"
    fi
}

# build [MESON_OPTION...]
build() {
    say "Building in $BUILD"
    configure "$@"
    quietly ninja -C "$BUILD"
}
