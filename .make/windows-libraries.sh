#!/bin/sh
# windows-libraries.sh FOLDER COMPILER ARCHIVER: builds what Debian lacks for mingw, Capstone,
# libiberty's demanglers and zstd, from its source packages into FOLDER/lib and FOLDER/include.
set -eu

mkdir -p "$1"
cd "$1"
rm -rf work
mkdir -p work/lists/partial work/cache work/parts include/libiberty lib
cd work

# The machine's own repositories, asked for their sources.
# shellcheck disable=SC2016 # apt fills these in
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    grep -E "^deb-src .* $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) (main|universe)\$" |
    grep -E 'debian|ubuntu' | sort -u >sources.list

apt() {
    apt-get -qq -oAPT::Sandbox::User=root -oDebug::NoLocking=1 -oDir::Etc::SourceParts="$PWD/parts" \
        -oDir::Etc::SourceList="$PWD/sources.list" -oDir::State::Lists="$PWD/lists" \
        -oDir::Cache="$PWD/cache" "$@"
}

echo "Building Capstone, libiberty and zstd for Windows"
apt update
apt source --download-only capstone libiberty libzstd
for name in capstone libiberty libzstd; do
    mkdir $name
    tar -xf "$name"_*.orig.tar.?z -C $name --strip-components=1
done

(
    cd capstone
    $2 -O1 -w -c -Iinclude -DCAPSTONE_HAS_X86 -DCAPSTONE_USE_SYS_DYN_MEM ./*.c arch/X86/*.c
    $3 rcs ../../lib/libcapstone.a ./*.o
)
(
    cd libiberty/libiberty
    $2 -O1 -w -c -I../include -DHAVE_STDLIB_H -DHAVE_STRING_H -DHAVE_LIMITS_H \
        cp-demangle.c rust-demangle.c safe-ctype.c
    $3 rcs ../../../lib/libiberty.a ./*.o
)
(
    cd libzstd/lib
    $2 -O1 -w -c -DZSTD_DISABLE_ASM common/*.c compress/*.c decompress/*.c
    $3 rcs ../../../lib/libzstd.a ./*.o
    cp zstd.h zstd_errors.h ../../../include
)
cp -r capstone/include/capstone ../include
cp libiberty/include/demangle.h libiberty/include/libiberty.h libiberty/include/ansidecl.h \
    ../include/libiberty
# Headers that need no library are copied, because /usr/include would hide mingw's own.
cp /usr/include/uthash.h /usr/include/xxhash.h ../include
cd ..
rm -rf work
touch built
