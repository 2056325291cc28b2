"""What the releases 10b20da and e089b27 stored. Each is built from the project's history."""

import pytest

from support.build import SOURCE
from support.installed import installed
from support.process import run

pytestmark = [pytest.mark.root, pytest.mark.long]

BUILT = "hardshim/hardshim libraf/libraf.so libraceguard-lite/libraceguard-lite.so"
UNITS = "/etc/systemd/system"


@pytest.mark.parametrize("commit, flags", [("10b20da", ""), ("e089b27", "--audit --hardened")])
def test_their_files_are_read_replaced_and_removed(tmp_path, commit, flags):
    if run(["git", "-C", SOURCE, "archive", "-o", tmp_path / "tar", commit]).returncode:
        pytest.skip("needs the project's git history")
    build = f"tar xf tar; meson setup build -Djail=disabled; ninja -C build {BUILT}"
    run(["sh", "-ec", build], cwd=tmp_path, check=True, timeout=900)

    with installed() as host:
        for file in BUILT.split():
            host.system.put(tmp_path / "build" / file, f"/opt/old/{file.partition('/')[0]}")
        host.write("/opt/old/build.ninja", "")
        host.write(f"{UNITS}/app.service", "[Service]\nEnvironment=LD_PRELOAD=libm.so.6\n")
        host.system.sh("chmod -R u=rwX,go=rX /opt/old; install /usr/bin/id /opt/tool")

        for then in [], ["enable app", "enable --system", "wrap /opt/tool"]:
            host.write("/etc/ld.so.preload", "libdl.so.2")
            for words in f"enable app {flags}", f"enable --system {flags}", "wrap /opt/tool":
                host.system.sh(f"/opt/old/hardshim/hardshim {words}")
            for words in then:
                host.run(*words.split())
            drop_in = host.read(f"{UNITS}/app.service.d/hardshim.conf")
            assert f"libm.so.6 {host.raf if then else '/opt/old'}" in drop_in
            mode_file = host.read("/etc/hardshim.conf.d/00-enable.conf") or ""
            assert ("hardened" in drop_in, "hardened" in mode_file) == (bool(flags), bool(flags))

            for words in "disable app", "disable --system", "unwrap /opt/tool":
                assert host.run(*words.split()).stderr == ""
            assert host.read("/etc/ld.so.preload") == "libdl.so.2"
            host.system.sh("cmp /usr/bin/id /opt/tool")
            left = f"find {UNITS} /etc/hardshim.conf* /var/lib/hardshim -type f"
            assert host.system.sh(left).split() == [f"{UNITS}/app.service", "/etc/hardshim.conf"]
