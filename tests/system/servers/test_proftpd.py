import io
import os
import shutil
from contextlib import ExitStack
from ftplib import FTP

import pytest

from support.servers import LOOPBACK, PATIENCE, free_port, serving, unpacked

SESSIONS = 4

# Whatever its configuration says, proftpd connects to /dev/log and makes a socket in /run.
HIDE_HOST = """
mount -n -t tmpfs tmpfs /run
[ ! -e /dev/log ] || mount -n --bind /dev/null /dev/log
exec "$@"
"""
ISOLATED = ["unshare", "--mount", "--propagation=private", "sh", "-ec", HIDE_HOST, "sh"]

CONFIG = """
ServerType standalone
DefaultAddress {address}
Port {port}
SocketBindTight on
UseIPv6 off
UseReverseDNS off
User nobody
Group nogroup
PidFile {scratch}/pid
ScoreboardFile {scratch}/scoreboard
SystemLog {scratch}/log
TransferLog none
WtmpLog off
DelayEngine off
DelayTable none
ControlsEngine off
AuthOrder mod_auth_unix.c
AuthPAM off
RequireValidShell off
UseFtpUsers off
<Anonymous {scratch}/share>
    User nobody
    Group nogroup
    UserAlias anonymous nobody
</Anonymous>
"""


def upload_and_download(session, name, contents):
    received = io.BytesIO()
    session.storbinary(f"STOR {name}", io.BytesIO(contents))
    session.retrbinary(f"RETR {name}", received.write)
    return received.getvalue()


@pytest.mark.root
def test_chrooted_sessions(scratch, preload, check_canaries, check_log):
    port, config, log = free_port(), scratch / "proftpd.conf", scratch / "log"
    config.write_text(CONFIG.format(address=LOOPBACK, port=port, scratch=scratch))
    share = scratch / "share"
    share.mkdir()
    shutil.chown(share, "nobody")
    argv = [*ISOLATED, unpacked("usr/sbin/proftpd"), "--nodaemon", "--config", config]

    with serving(argv, port, log, preload) as pid, ExitStack() as sessions:
        for number in range(SESSIONS):
            session = sessions.enter_context(FTP(timeout=PATIENCE))
            session.connect(LOOPBACK, port)
            session.login()
            contents = os.urandom(1 << 20)
            assert upload_and_download(session, number, contents) == contents
            assert (share / str(number)).read_bytes() == contents
        check_canaries(pid, at_least=1 + SESSIONS)
    check_log(log)
