;; Guile's continuations, which are copies of the C stack. Guile is built without the stack
;; protector, so the continuation is taken in a callback from libc's qsort.
(use-modules (ice-9 rdelim) (rnrs bytevectors) (system foreign))

(define (fork-beside)
  (unless (zero? (primitive-fork))
    (primitive-_exit (if (zero? (cdr (waitpid WAIT_ANY))) 0 1)))
  (format #t "~a\n" (getpid))
  (force-output)
  (read-line))

(define qsort
  (pointer->procedure void (dynamic-func "qsort" (dynamic-link)) (list '* size_t size_t '*)))
(define continuation #f)

(define (compare left right)
  (set! continuation (call/cc identity))
  0)

(let ((items (bytevector->pointer (make-bytevector 2 0)))
      (callback (procedure->pointer int compare '(* *))))
  (qsort items 2 1 callback)
  (when continuation
    (fork-beside)
    (continuation #f))
  (display "returned\n"))
