#!/bin/sh
# deb.sh FOLDER VERSION: packs what is installed under FOLDER/root, into FOLDER's parent.
set -eu
umask 022
cd "$1"
version=$2

# The demo needs the names of its own functions, so only debug info goes.
strip --strip-debug root/usr/bin/hotview
gzip -9n root/usr/share/man/man1/hotview.1
echo "The licences of the libraries that are linked in are listed in docs/install.md, in this folder." \
    >root/usr/share/doc/hotview/copyright

# dpkg-shlibdeps insists on a source package's control file, though it needs nothing from it.
mkdir -p debian root/DEBIAN
: >debian/control
depends=$(dpkg-shlibdeps -O root/usr/bin/hotview)
architecture=$(dpkg --print-architecture)

cat >root/DEBIAN/control <<END
Package: hotview
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-hotview maintainers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk root/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: openssh-client, curl
Section: devel
Priority: optional
Description: sampling profiler for the terminal
 Shows live where a program, or a whole machine, spends its time: hotspots,
 call trees, flame graphs, source and assembly. It needs no root or frame
 pointers, and profiles servers over ssh with nothing installed on them.
END
(cd root && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
chmod -R u=rwX,go=rX,g-s root
dpkg-deb --root-owner-group -Zgzip --build root "$(dirname "$PWD")/hotview_${version}_$architecture.deb"
