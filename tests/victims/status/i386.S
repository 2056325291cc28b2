/* Three 32-bit processes with no libc. The last changes its canary, then prints "ready". */
    .globl _start
_start:
    mov $243, %eax /* set_thread_area */
    mov $segment, %ebx
    int $0x80
    mov segment, %eax
    lea 3(,%eax,8), %eax
    mov %eax, %gs
    .rept 2
    mov $2, %eax /* fork */
    int $0x80
    test %eax, %eax
    jnz wait
    .endr
    incl %gs:0x14
    mov $4, %eax /* write */
    mov $1, %ebx
    mov $ready, %ecx
    mov $6, %edx
    int $0x80
wait:
    mov $3, %eax /* read */
    xor %ebx, %ebx
    mov $block, %ecx
    mov $1, %edx
    int $0x80
    mov $1, %eax /* exit */
    int $0x80

    .data
segment:
    .long -1, block, 0xfffff, 0x51
ready:
    .ascii "ready\n"
block:
    .fill 64
    .section .note.GNU-stack, "", @progbits
