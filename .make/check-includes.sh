#!/bin/sh
# Checks that each folder includes only the layers below it (docs/architecture.md).
set -eu
status=0

# allow PATTERN PATH...: every quoted include under the paths must match the pattern.
allow() {
    pattern=$1
    shift
    wrong=$(grep -rnE --include='*.[ch]' '^#include "' "$@" | grep -vE "#include \"($pattern)" || true)
    [ -z "$wrong" ] || {
        printf '%s\n' "$wrong" | sed 's/$/  <- against the direction of includes/'
        status=1
    }
}

# The top-level names in a folder, as alternatives.
own() {
    find "$1" -mindepth 1 -maxdepth 1 \( -type d -printf '%f/|' -o -name '*.h' -printf '%f"|' \)
}

front='base/|stream/|profile/|export/|run/'
allow 'base/' src/base
allow 'base/|stream/' src/stream
allow 'base/|stream/|profile/' src/profile
allow 'base/|stream/|profile/|export/' src/export
allow 'base/|stream/|profile/|run/|collector\.h"' src/run
allow "$front|cli/|app\\.h\"" src/cli src/main.c
allow "$(own ui)$front" ui
allow "$(own collect)base/|stream/|include/" collect
exit $status
