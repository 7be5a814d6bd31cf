/* The program whose size `--max-bytes` counts. */
#include "model.h"

int32_t inputs[model_COLUMNS];
volatile int32_t answer;

void reset(void) {
    for (;;) answer = model_answer(inputs);
}
