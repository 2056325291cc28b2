/* Asks for its pid through the 32-bit system-call gate, which has other numbers. */
#include <unistd.h>

#define GETPID_ON_I386 20

int main(void)
{
    long result = GETPID_ON_I386;
    __asm__ volatile("int $0x80" : "+a"(result) : : "memory", "r8", "r9", "r10", "r11");
    return result != getpid();
}
