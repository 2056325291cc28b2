# shellcheck shell=bash
# The linters. They run in the source directory, after a build with -Dtests=true.

# sources FIND_TEST...: matching files, NUL-terminated. A release tarball has no git to ask.
sources() {
    find . \( -path ./.git -o -path './build*' -o -path './.*_cache' -o -samefile "$BUILD" \) \
        -prune -o -type f \( "$@" \) -printf '%P\0'
}

lint_clang_format() {
    sources -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' |
        xargs -0 clang-format --dry-run --Werror
}

# The extra arguments let clang read command lines that were written for gcc.
lint_clang_tidy() {
    sources -name '*.c' |
        xargs -0 -r -n 4 -P "$(nproc)" clang-tidy --quiet -p "$BUILD" \
            --extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option \
            --extra-arg=-Qunused-arguments 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_ruff_check() {
    sources -name '*.py' | xargs -0 "$VENV/bin/ruff" check --quiet
}

lint_ruff_format() {
    sources -name '*.py' | xargs -0 "$VENV/bin/ruff" format --quiet --diff
}

lint_mypy() {
    sources -name '*.py' ! -path './tests/*' | xargs -0 -r "$VENV/bin/mypy" --strict
}

lint_shellcheck() {
    {
        sources -name '*.sh' -o -name '*.bash'
        sources ! -name '*.sh' | xargs -0 awk '
            /^#!.*[\/ ](ba|da)?sh( |$)/ { printf "%s%c", FILENAME, 0 }
            { nextfile }'
    } | xargs -0 shellcheck --external-sources
}

# Runs every linter, even after one has failed, and fails if any did.
lint() {
    local linter status=0
    for linter in clang_format clang_tidy ruff_check ruff_format mypy shellcheck; do
        say "Linting: ${linter/_/ }"
        quietly "lint_$linter" || status=1
    done
    return $status
}
