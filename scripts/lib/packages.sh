# shellcheck shell=bash
# Getting what scripts/packages/ lists onto a Debian or Ubuntu machine.
#
# No system service is ever started, restarted or enabled: every package is inspected before apt
# installs any. When nothing is missing, nothing here needs root or the network.

UNPACKED=$BUILD/unpacked
VENV=$BUILD/venv
SYSTEMD_STATE=/run/systemd/system
apt_updated=false

# listed LIST...: the names in scripts/packages/LIST.txt.
listed() {
    local list
    for list; do
        awk '{ sub(/#.*/, "") } NF { print $1 }' "$SOURCE/scripts/packages/$list.txt"
    done
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "installing packages needs root or sudo"
        sudo "$@"
    fi
}

# NEEDRESTART_SUSPEND: Ubuntu's apt hook would restart the services that use an upgraded library.
# SYSTEMD_OFFLINE: systemctl ignores an upgraded package's requests to stop or restart a service.
apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 SYSTEMD_OFFLINE=1 \
        apt-get -qq -y --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 "$@" \
        </dev/null >/dev/null
}

update_apt_once() {
    $apt_updated && return
    command -v apt-get >/dev/null || die "automatic set-up needs Debian or Ubuntu"
    apt_get update || say "Some package lists could not be updated; using those at hand"
    apt_updated=true
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

# carries_service DEB
carries_service() {
    dpkg-deb --contents "$1" | grep -E ' \./(etc/init\.d|(usr/)?lib/systemd/system)/.' >/dev/null
}

# Only systemd can be told to restart nothing. With no init running, there is no runlevel.
upgrades_restart_services() {
    [[ ! -d $SYSTEMD_STATE ]] && PATH=$PATH:/sbin runlevel &>/dev/null
}

# services_in DIRECTORY: the packages there that would bring a service here, or restart one.
# Not every upgrade can be refused: a library such as libsystemd needs its daemon's exact version.
services_in() {
    local deb name
    for deb in "$1"/*.deb; do
        [[ -f $deb ]] || continue
        name=$(dpkg-deb --field "$deb" Package)
        if carries_service "$deb" && { ! is_installed "$name" || upgrades_restart_services; }; then
            printf '%s ' "$name"
        fi
    done
}

# satisfy DEPENDENCY...: each is written as in a Depends field.
satisfy() (
    archives=$(mktemp -d)
    trap 'as_root rm -rf "$archives"' EXIT
    chmod 755 "$archives"
    apt_get -o Dir::Cache::archives="$archives" --download-only satisfy "$@"
    services=$(services_in "$archives")
    [[ -z $services ]] || die "not installing what carries a system service: $services"
    apt_get -o Dir::Cache::archives="$archives" satisfy "$@"
)

# install_packages LIST...
install_packages() {
    local name missing=()
    for name in $(listed "$@"); do
        is_installed "$name" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    say "Installing with apt: ${missing[*]}"
    update_apt_once
    satisfy "${missing[@]}"
}

# libraries_of DEB: one dependency a line. The names differ between releases, so no list has them.
libraries_of() {
    dpkg-deb --field "$1" Depends | sed 's/, /\n/g' | awk '$1 ~ /^z?lib|-libs$/'
}

# installed_versions: the state of each package named on standard input.
# shellcheck disable=SC2016 # dpkg-query expands these
installed_versions() {
    awk '{ print $1 }' |
        xargs -r dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n' 2>/dev/null || true
}

# An unpacked program may need the exact versions of its libraries, so it is stale once they change.
is_unpacked() {
    local stamp=$UNPACKED/$1.libraries
    [[ -f $stamp && $(installed_versions <"$stamp" | uniq) == "$(uniq "$stamp")" ]]
}

unpack() (
    download=$(mktemp -d)
    trap 'rm -rf "$download"' EXIT
    cd "$download" || exit
    quietly apt-get download "$1"
    mapfile -t libraries < <(libraries_of ./*.deb)
    if ((${#libraries[@]})); then
        say "Installing with apt, where missing, the libraries of $1: ${libraries[*]%% *}"
        satisfy "${libraries[@]}"
    fi
    mkdir -p "$UNPACKED"
    dpkg-deb --extract ./*.deb "$UNPACKED"
    libraries_of ./*.deb | installed_versions >"$UNPACKED/$1.libraries"
)

# unpack_packages LIST...
unpack_packages() {
    local name
    for name in $(listed "$@"); do
        is_unpacked "$name" && continue
        say "Unpacking $name into $UNPACKED"
        update_apt_once
        unpack "$name"
    done
}

# install_from_pypi LIST
install_from_pypi() {
    local wanted=$SOURCE/scripts/packages/$1.txt stamp=$VENV/$1.txt
    cmp -s "$wanted" "$stamp" && return
    say "Installing with pip into $VENV: $(listed "$1" | xargs)"
    quietly "$PYTHON" -m venv "$VENV"
    quietly "$VENV/bin/python" -m pip install --requirement "$wanted"
    cp "$wanted" "$stamp"
}
