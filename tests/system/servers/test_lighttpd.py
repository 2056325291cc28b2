from support.servers import LOOPBACK, descendants, free_port, serving, unpacked, wait_until
from support.web import PAGE, Load, ab, document_root, fetch

WORKERS = 4
REQUESTS = 2000

CONFIG = """
server.bind = "{address}"
server.port = {port}
server.document-root = "{documents}"
server.upload-dirs = ("{scratch}")
server.max-worker = {workers}
"""


def test_workers(scratch, preload, check_canaries, check_log):
    port, config, log = free_port(), scratch / "lighttpd.conf", scratch / "log"
    documents = document_root(scratch)
    config.write_text(
        CONFIG.format(
            address=LOOPBACK, port=port, documents=documents, scratch=scratch, workers=WORKERS
        )
    )
    argv = [unpacked("usr/sbin/lighttpd"), "-D", "-f", config, "-m", unpacked("usr/lib/lighttpd")]

    with serving(argv, port, log, preload) as pid:
        wait_until(lambda: len(descendants(pid)) == WORKERS, "lighttpd's workers")
        workers = descendants(pid)
        assert fetch(port) == PAGE
        assert ab(port, REQUESTS) == Load(complete=REQUESTS, failed=0)
        check_canaries(pid, at_least=1 + WORKERS)
        assert descendants(pid) == workers
    check_log(log)
