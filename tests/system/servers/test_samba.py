import os
import subprocess
from contextlib import ExitStack

import pytest

from support.process import start
from support.servers import LOOPBACK, PATIENCE, free_port, serving, unpacked

SESSIONS = 4
DOWNLOAD = "A line of the shared file.\n" * 10_000

CONFIG = """
[global]
server role = standalone server
interfaces = {address}
bind interfaces only = yes
smb ports = {port}
disable netbios = yes
multicast dns register = no
load printers = no
disable spoolss = yes
printcap name = /dev/null
map to guest = bad user
logging = file
log file = {state}/log
private dir = {state}
lock directory = {state}
state directory = {state}
cache directory = {state}
pid directory = {state}
ncalrpc dir = {state}/ncalrpc
winbindd socket directory = {state}/winbindd

[share]
path = {share}
guest ok = yes
read only = no
"""


def configure(scratch, share, port):
    config, state = scratch / "smb.conf", scratch / "state"
    state.mkdir()
    config.write_text(CONFIG.format(address=LOOPBACK, port=port, state=state, share=share))
    return config


def start_session(config, port, upload):
    """Downloads to its output, then holds the connection while it uploads its input."""
    argv = [unpacked("usr/bin/smbclient"), f"//{LOOPBACK}/share", "-s", config, "-p", port]
    commands = f"get download -; put - {upload}"
    return start([*argv, "-E", "-U", "%", "-c", commands], stdin=subprocess.PIPE)


@pytest.mark.root
def test_sessions(scratch, preload, check_canaries, check_log):
    port, share, log = free_port(), scratch / "share", scratch / "log"
    share.mkdir()
    (share / "download").write_text(DOWNLOAD)
    (share / "download").chmod(0o644)
    share.chmod(0o1777)  # an anonymous session has only the rights of "others"
    config = configure(scratch, share, port)
    smbd = [unpacked("usr/sbin/smbd"), "--foreground", "--no-process-group", "--debug-stdout"]

    with ExitStack() as stack:
        pid = stack.enter_context(serving([*smbd, "-s", config, "-l", scratch], port, log, preload))
        sessions = {}
        for name in map(str, range(SESSIONS)):
            sessions[name] = stack.enter_context(start_session(config, port, name))
            assert sessions[name].stdout.read(len(DOWNLOAD)) == DOWNLOAD
        check_canaries(pid, at_least=1 + SESSIONS)

        for name, session in sessions.items():
            contents = os.urandom(1 << 18).hex()
            _, errors = session.communicate(contents, timeout=PATIENCE)
            assert session.returncode == 0, errors
            assert (share / name).read_text() == contents
    check_log(log)
