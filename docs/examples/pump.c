#include "pump.h"

/* The board's drivers keep these up to date. */
volatile int32_t milliamperes, decilitres, vibration_thousandths, state;

void _start(void) {
    int32_t inputs[pump_COLUMNS];
    for (;;) {
        inputs[pump_in_current] = milliamperes * 10;
        inputs[pump_in_flow] = decilitres * 100;
        inputs[pump_in_vibration] = vibration_thousandths * 10;
        state = pump_answer(inputs); /* pump_label(state) is its name */
    }
}
