#!/bin/sh
# fetch.sh FOLDER PACKAGE...: unpacks Debian's arm64 kernel to FOLDER/vmlinuz, and the packages with
# all that they depend on to FOLDER/sysroot. Installing them through multiarch instead would upgrade
# the host's own libc.
set -eu

mkdir -p "$1"
cd "$1"
shift
rm -rf apt sysroot
mkdir -p apt/lists/partial apt/cache/archives/partial sysroot
: >apt/status

arm64() {
    tool=$1
    shift
    "$tool" -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oAPT::Sandbox::User=root \
        -oDebug::NoLocking=1 -oDir::State::Lists="$PWD/apt/lists" -oDir::Cache="$PWD/apt/cache" \
        -oDir::State::status="$PWD/apt/status" "$@"
}

echo "Fetching Debian's arm64 kernel and libraries"
arm64 apt-get update
kernel=$(arm64 apt-cache depends linux-image-cloud-arm64 | sed -n 's/.*Depends: \(linux-image\)/\1/p')
if [ -z "$kernel" ]; then
    echo "apt has no linux-image-cloud-arm64 here: the arm64 rig needs a Debian host." >&2
    exit 1
fi

arm64 apt-get install -y --download-only --no-install-recommends "$@"
for package in apt/cache/archives/*.deb; do dpkg-deb -x "$package" sysroot; done
# Links that are absolute would lead to the host's libraries.
find sysroot -lname '/*' | while read -r link; do
    ln -sfnr "sysroot$(readlink "$link")" "$link"
done

arm64 apt-get download "$kernel"
dpkg-deb --fsys-tarfile "$kernel"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz.part
rm -rf apt "$kernel"_*.deb
mv vmlinuz.part vmlinuz
