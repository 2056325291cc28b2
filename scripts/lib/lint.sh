# shellcheck shell=bash
# The linters. They run in the source directory, after a build with -Dtests=true.

# sources FIND_TEST...: matching files, NUL-terminated. A release tarball has no git to ask.
sources() {
    find . \( -path ./.git -o -path './build*' -o -path './.*_cache' -o -name __pycache__ \
        -o -samefile "$BUILD" \) -prune -o -type f \( "$@" \) -printf '%P\0'
}

lint_clang_format() {
    sources -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' |
        xargs -0 clang-format --dry-run --Werror
}

# The extra arguments let clang read command lines that were written for gcc.
tidy() {
    xargs -0 -r -n 4 -P "$(nproc)" clang-tidy --quiet -p "$BUILD/tidy" \
        --extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option \
        --extra-arg=-Qunused-arguments --extra-arg=-I"$PWD" "$@" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# One command for each file, without two of gcc's flags that clang 14 takes for errors.
write_tidy_commands() {
    mkdir -p "$BUILD/tidy"
    sed -E 's/ -f(trivial-auto-var-init|zero-call-used-regs)=[a-z-]+//g' \
        "$BUILD/compile_commands.json" | python3 -c '
import json, sys
first = {entry["file"]: entry for entry in reversed(json.load(sys.stdin))}
json.dump(list(first.values()), sys.stdout)' >"$BUILD/tidy/compile_commands.json"
}

lint_clang_tidy() {
    local status=0
    write_tidy_commands
    sources -name '*.c' ! -name '*i386.c' ! -name '*aarch64.c' | tidy || status=1
    sources -name '*i386.c' | tidy --extra-arg=--target=i686-linux-gnu || status=1
    sources -name '*aarch64.c' |
        tidy --extra-arg=--target=aarch64-linux-gnu --extra-arg=-fcf-protection=none || status=1
    return $status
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
