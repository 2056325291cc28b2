;; SCM's continuations, which are copies of the C stack.
(require 'posix)

(define (fork-beside)
  (if (not (zero? (fork)))
      (exit (zero? (waitpid -1 0))))
  (display (getpid))
  (newline)
  (force-output)
  (read-char))

(let ((continuation (call-with-current-continuation (lambda (here) here))))
  (cond (continuation
         (fork-beside)
         (continuation #f))))
(display "returned\n")
