/* Answers each row of rows.h, and prints one line of 32-bit words for it through QEMU's semihosting. */
#include <string.h>

#include "model.h"

static void ask_host(int request, const void *argument) {
    register int r0 __asm__("r0") = request;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(uint32_t word) {
    char text[10] = {[8] = ' '};
    for (int digit = 0; digit < 8; digit++) text[digit] = "0123456789abcdef"[word >> (28 - 4 * digit) & 15];
    ask_host(4, text);
}

#ifdef model_STACK_BYTES
/* Fills the free stack with a mark, and sees how much of it the call overwrites. */
static uint32_t stack_used(const int32_t *inputs) {
    volatile uint32_t *top, *lowest = (uint32_t *)0x20000400;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (volatile uint32_t *word = lowest; word < top; word++) *word = 0xdeadbeef;
    model_answer(inputs);
    while (*lowest == 0xdeadbeef) lowest++;
    return 4 * (uint32_t)(top - lowest);
}
#endif

static void answer(const model_row row) {
#if defined model_STACK_BYTES
    int32_t inputs[model_COLUMNS];
    model_inputs(&row, inputs);
    print((uint32_t)model_answer(inputs));
    print(stack_used(inputs));
#elif defined model_CLASSES
    float probabilities[model_CLASSES];
    print((uint32_t)model_classify(&row, probabilities));
#else
    const float number = model_predict(&row);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    print(bits);
#endif
    ask_host(4, "\n");
}

void reset(void) {
#include "rows.h"
    ask_host(0x18, (void *)0x20026);
}
