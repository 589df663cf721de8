#!/bin/sh
# packages.sh install GROUP...   installs the Debian packages of the groups that are missing
# packages.sh list GROUP         names the packages of the group
# packages.sh check COMPILER     installs nothing; names the libraries whose headers are missing
set -eu

# header:package
libraries='curses.h:libncurses-dev libunwind.h:libunwind-dev elfutils/libdw.h:libdw-dev
    libelf.h:libelf-dev libiberty/demangle.h:libiberty-dev capstone/capstone.h:libcapstone-dev
    zlib.h:zlib1g-dev lzma.h:liblzma-dev uthash.h:uthash-dev xxhash.h:libxxhash-dev
    zstd.h:libzstd-dev'

# A group that is not listed here is a list of package names.
group() {
    case $1 in
    build)
        echo gcc libc6-dev
        for library in $libraries; do echo "${library#*:}"; done
        ;;
    test)
        echo libcmocka-dev libjansson-dev python3 python3-pytest python3-pytest-xdist python3-zstandard tmux g++ \
            clang lld mold llvm dwz binutils xz-utils openssl sqlite3 redis-tools \
            util-linux procps openssh-client zsh groff-base dpkg-dev git curl libc6-dbg strace \
            elfutils libjemalloc2 libtcmalloc-minimal4 libmimalloc2.0
        if [ "$(uname -m)" = x86_64 ]; then echo musl-tools libc6-dev-i386; fi
        # Ubuntu ties perf to the running kernel; the tests that compare with it then skip.
        if grep -q '^ID=debian' /etc/os-release; then echo linux-perf; fi
        ;;
    # Apart from `test`, because installing the server also starts it. Without it those tests skip.
    ssh) echo openssh-server ;;
    # Too large to ask of everyone who runs `make test`, whose tests of them then skip.
    optional)
        echo golang-go gfortran php-fpm
        if [ "$(uname -m)" = x86_64 ]; then echo "lib32gcc-$(gcc -dumpversion)-dev"; fi
        # These often come from elsewhere.
        for pair in node:nodejs rustc:rustc javac:default-jdk-headless; do
            command -v "${pair%:*}" >/dev/null || echo "${pair#*:}"
        done
        ;;
    languages) echo golang-go python3-dev python3-numpy python3-gevent gunicorn ruby php-cli ;;
    browser) echo chromium ;;
    sanitizers) echo libclang-rt-dev ;;
    lint) echo clang-format clang-tidy shellcheck node-typescript gcc-mingw-w64-x86-64 libz-mingw-w64-dev ;;
    windows) echo gcc-mingw-w64-x86-64 libz-mingw-w64-dev uthash-dev libxxhash-dev xz-utils ;;
    wine) echo wine wine64 clang lld tmux python3 python3-pytest python3-pytest-xdist python3-zstandard ;;
    arm64)
        echo qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio python3 \
            python3-pytest python3-pytest-xdist python3-zstandard
        ;;
    *) echo "$1" ;;
    esac
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else command -v sudo >/dev/null && sudo "$@"; fi
}

install_groups() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get, so no package is installed for you." >&2
        return
    fi
    missing=
    for package in $(for name in "$@"; do group "$name"; done); do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing the packages that are missing:$missing"
    if ! as_root true; then
        echo "That takes root, which sudo does not give here. As root (su -), run this; then try again:" >&2
        echo "  apt-get update && apt-get install --no-install-recommends$missing" >&2
        exit 1
    fi
    # One broken source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq || true
    # shellcheck disable=SC2086 # one word for each package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 $missing
}

has_header() {
    # shellcheck disable=SC2086 # the compiler comes with its flags
    echo "#include <$2>" | $1 -E -x c - >/dev/null 2>&1
}

check_headers() {
    missing=
    for library in stdio.h:gcc $libraries; do
        header=${library%:*}
        has_header "$1" "$header" || has_header "$1" "${header#libiberty/}" ||
            missing="$missing ${library#*:}"
    done
    [ -n "$missing" ] || return 0
    echo "hotview cannot be built without:$missing" >&2
    echo "  On Debian and Ubuntu, this installs them: make run" >&2
    echo "  For Fedora, Arch and Alpine, see docs/install.md." >&2
    exit 1
}

action=$1
shift
case $action in
install) install_groups "$@" ;;
list) group "$1" | tr ' ' '\n' ;;
check) check_headers "$1" ;;
esac
