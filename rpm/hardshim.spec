# For RHEL 8 and 9, with the repositories CRB (or PowerTools) and EPEL. See docs/install.md.
# A 64-bit build makes hardshim, -devel and -doctored; "--target i686" makes hardshim-i386.

# Link-time optimisation could move code between objects with and without a stack protector.
%global _lto_cflags %{nil}

Name:           hardshim
Version:        0.1.0
Release:        1%{?dist}
Summary:        Preloadable guards for programs that nobody will rebuild
# jail-init is linked statically with glibc. The subpackages hold only our own code.
License:        MIT AND LGPL-2.1-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64 i686

BuildRequires:  gcc
BuildRequires:  libunwind-devel
BuildRequires:  meson
%ifnarch i686
BuildRequires:  elfutils-devel
BuildRequires:  elfutils-libelf-devel
BuildRequires:  glibc-static
BuildRequires:  jansson-devel
BuildRequires:  libseccomp-devel >= 2.5.2
BuildRequires:  scdoc
%else
BuildRequires:  glibc-devel(x86-32)
%endif

Provides:       bundled(glibc)
Requires:       coreutils, util-linux
Requires(preun): util-linux
Requires(postun): coreutils
# Only "hardshim wrap" needs patchelf, which is in EPEL.
Recommends:     bubblewrap, libunwind, patchelf
Suggests:       jq

%description
libraf gives every forked child its own stack canary, and libraceguard-lite
refuses file races such as a link planted under a temporary name. The command
hardshim applies them to a command, a set-id program, a systemd unit or the
whole system, and reports which processes are protected.

Installing this package enables nothing. Removing it undoes what the command
has wrapped and enabled.

The helper jail-init is linked statically with the GNU C Library, which is under
the LGPL. Rebuilding the source package links it with another version.

%ifnarch i686
%package devel
Summary:        Headers for the hardshim libraries
License:        MIT
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The headers and pkg-config files for programs that call the libraries directly.

%package doctored
Summary:        Test library that holds temp-file race windows open
License:        MIT
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description doctored
libmktemp-doctored lets "hardshim race" test a program for file races. It makes
programs weaker on purpose, and production machines do not need it.
%else
%package i386
Summary:        The hardshim guards for 32-bit programs
License:        MIT

%description i386
libraf and libraceguard-lite for i686, to be installed beside the x86_64 package
hardshim. With it, "hardshim run" and "hardshim enable" reach 32-bit programs too.
%endif

%prep
%setup -q

%build
%set_build_flags
# meson sets the level, since some libraries are built for size and CFLAGS would overrule that.
CFLAGS=$(echo " $CFLAGS " | sed 's/ -O2 / /g')
meson setup %{_target_platform} --buildtype=plain -Doptimization=2 \
%ifarch i686
    -Dcommand=false \
%endif
    --prefix=%{_prefix} --libdir=%{_libdir} --sysconfdir=%{_sysconfdir}
ninja -C %{_target_platform} %{?_smp_mflags}

%install
DESTDIR=%{buildroot} meson install -C %{_target_platform} --no-rebuild
%ifarch i686
find %{buildroot} ! -type d ! -name libraf.so ! -name libraceguard-lite.so -delete
%endif

%ifnarch i686
# Any package may replace a wrapped program; rpm also runs this when hardshim itself is installed.
# A program that cannot be wrapped again still works, so this never fails the transaction.
%transfiletriggerin -- /bin /lib /opt /sbin /usr
cat >/dev/null
%{_bindir}/hardshim wrap --refresh ||
    echo "hardshim: some programs are no longer wrapped; see 'hardshim status'" >&2

%preun
# A wrapped program cannot start without its libraries, so they stay until nothing names them.
if [ "$1" = 0 ] && ! { %{_bindir}/hardshim unwrap --all && %{_bindir}/hardshim disable --all; }; then
    echo "hardshim: still in use, so not removed; correct the error above and try again" >&2
    exit 1
fi

%postun
if [ "$1" = 0 ]; then
    rm -rf /var/lib/hardshim
fi

%files
%license LICENSE
%{_bindir}/hardshim
# libtxn.so belongs here too: a program may name it in DT_NEEDED.
%{_libdir}/lib*.so*
%{_libdir}/hardshim/
%exclude %{_libdir}/hardshim/libmktemp-doctored.so
%{_datadir}/bash-completion/
%{_datadir}/doc/hardshim/
%{_mandir}/man[157]/*
%exclude %{_mandir}/man7/libmktemp-doctored.7*

%files devel
%{_includedir}/*.h
%{_libdir}/pkgconfig/*.pc
%{_mandir}/man3/*

%files doctored
%{_libdir}/hardshim/libmktemp-doctored.so
%{_mandir}/man7/libmktemp-doctored.7*
%else
%post i386
if [ "$1" = 1 ]; then
    echo "hardshim-i386: repeat any earlier 'hardshim enable', so that it reaches 32-bit programs"
fi

%files i386
%license LICENSE
%{_libdir}/libraf.so
%{_libdir}/libraceguard-lite.so
%endif

%changelog
* Fri Dec 25 2026 The hardshim authors <hardshim@example.org> - 0.1.0-1
- First release.
