/* Preloaded, it makes every thread's static TLS far larger than usual. */
__thread char large_tls[100000] __attribute__((tls_model("initial-exec")));
