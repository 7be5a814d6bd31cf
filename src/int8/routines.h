
#define @_HAS_HIDDEN (@_HAS_RELU || @_HAS_HARD_SWISH || @_HAS_SLOPES || @_HAS_SIGMOID)

/* The routines walk one table of bytes. GCC must keep each as it is written, so that its size is known. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define @_ROUTINE static __attribute__((noipa, unused))
#define @_INLINE static inline __attribute__((always_inline))
#else
#define @_ROUTINE static inline
#define @_INLINE static inline
#endif

/* Sums wrap round, where an input far outside the training rows would otherwise be undefined behaviour. */
#define @_PLUS(a, b) ((int32_t)((uint32_t)(a) + (uint32_t)(b)))
#define @_MINUS(a, b) ((int32_t)((uint32_t)(a) - (uint32_t)(b)))

/* Signed digits of seven bits, the highest first. A byte's lowest bit says that another follows. */
@_ROUTINE int32_t @_number(const int8_t **at) {
    uint32_t number = 0;
    int32_t byte;
    do {
        byte = *(*at)++;
        number = (number << 7) + (uint32_t)(byte >> 1);
    } while (byte & 1);
    return (int32_t)number;
}

@_ROUTINE int32_t @_held(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

/* The smallest processors cannot divide. */
@_ROUTINE uint32_t @_quotient(uint32_t dividend, uint32_t divisor) {
    uint32_t quotient = 0;
    for (int bit = 31; bit >= 0; bit--) {
        quotient <<= 1;
        if (dividend >> bit >= divisor) dividend -= divisor << bit, quotient++;
    }
    return quotient;
}

/* 2 to the power of `exponent` / 4096. */
@_ROUTINE int32_t @_exp2(int32_t exponent) {
    const uint32_t held = (uint32_t)@_held(exponent, 0, INT32_C(30) << 12), fraction = held & 4095;
    const uint32_t series = (((2570 * fraction >> 12) + 7392) * fraction >> 12) + 22805;
    return (int32_t)(((series * fraction >> 12) + 32768) << 15 >> (30 - (held >> 12)));
}

/* The month (0), the weekday (1) or the minute of the day (2), stretched. Years begin in March. */
@_ROUTINE int32_t @_part(int32_t minutes, int32_t part) {
    const uint32_t all = (uint32_t)minutes + UINT32_C(719468) * 1440;
    uint32_t day = @_quotient(all, 1440);
    if (part == 2) return (int32_t)(all - 1440 * day) << 3;
    if (part == 1) return (int32_t)(day + 2 - 7 * @_quotient(day + 2, 7)) << 10;
    day += (@_quotient(4 * day + 3, 146097) * 3 + 3) >> 2;
    day -= @_quotient(4 * day + 3, 1461) * 1461 >> 2;
    day = @_quotient(5 * day + 2, 153);
    return (int32_t)(day < 10 ? day + 3 : day - 9) << 10;
}

/* Bends a long tail in, by asinh as a logarithm to base 2. Each squaring gives one more bit of it. */
@_INLINE int32_t @_bent(const int8_t **at, int32_t x) {
    x = @_PLUS(x, @_number(at));
    uint32_t size = x < 0 ? 0 - (uint32_t)x : (uint32_t)x, width = (uint32_t)@_number(at), root = 0;
    int32_t log = 0;
    for (; size >> 15; size >>= 1, width >>= 1) log++;
    width = size * size + width * width;
    for (uint32_t bit = 32768; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= width) root += bit;
    size = (size + root) << 5;
    for (int bit = 11; bit; bit--) {
        for (; size >> 16; size >>= 1) log++;
        size = size * size >> 15;
        log *= 2;
    }
    log = (log >> 1) - @_number(at);
    return x < 0 ? -log : log;
}

/* Straight from knot to knot, and flat beyond the ends. Heights and the lengths between them take turns. */
@_INLINE int32_t @_curve(const int8_t **at, int32_t x) {
    x = @_MINUS(x, @_number(at));
    const int32_t count = @_number(at);
    const int8_t *height = *at, *last = height + 1 + 2 * count;
    const int shift = *height++;
    int32_t rise = 0;
    *at = last + 1;
    if (x < 0) x = 0;
    for (; height < last; height += 2) {
        const int32_t length = (int32_t)(uint8_t)height[1] << shift;
        if (x < length) {
            for (int bit = 8; bit; bit--) {
                x *= 2, rise *= 2;
                if (x >= length) x -= length, rise++;
            }
            rise *= height[2] - height[0];
            break;
        }
        x -= length;
    }
    return height[0] * 16 + (rise >> 4);
}

/* The next value for the first layer. */
@_ROUTINE int32_t @_channel(const int8_t **at, int32_t x) {
    if (@_HAS_GAP_CODES)
        for (int32_t codes = @_number(at); codes; codes--)
            if (@_number(at) == x) x = @_GAP;
    int32_t kind = @_number(at), next = @_number(at);
    if (@_HAS_FLAGS && kind == 27) return x == next ? 1024 : 0;
    if (@_HAS_LOOKUPS && kind == 28) {
        const int8_t *values = *at;
        *at += next;
        return values[(uint32_t)x < (uint32_t)next ? x : 0] * 16;
    }
    if (@_HAS_DATES && kind >= 29 && kind < 32) {
        if (x != @_GAP) x = @_part(x, kind - 29);
        kind = next;
        next = @_number(at);
    }
    x = x == @_GAP ? 0 : @_MINUS(x >> (kind & 31), next);
    if (@_HAS_BENDS && kind & 32) x = @_bent(at, x);
    if (@_HAS_CURVES && kind < 0) return @_curve(at, x);
    next = @_number(at) * 128;
    return @_held(x, next, @_number(at) * 128);
}

/* A hidden neuron's value. */
@_INLINE int32_t @_activated(const int8_t **at, int32_t net, int32_t transfer) {
    net = @_held(net, -32768, 32768);
    if (@_HAS_SLOPES && transfer == -5) {
        const int32_t below = @_number(at), above = @_number(at);
        return net * (net < 0 ? below : above) >> 12;
    }
    if (@_HAS_SIGMOID && transfer == -6)
        return (int32_t)@_quotient(UINT32_C(1) << 24, 4096 + (uint32_t)@_exp2(49152 - 8 * net));
    if (@_HAS_HARD_SWISH && (!@_HAS_RELU || transfer == -4)) return net * @_held(net + 1024, 0, 2048) >> 11;
    return net < 0 ? 0 : net;
}

/* The next weights, times the values from `value` up to `end`. */
@_INLINE int32_t @_sum(const int8_t **at, const int32_t *value, const int32_t *end) {
    int32_t sum = 0;
    const int8_t *weight = *at;
    for (; value < end; *at = weight) sum = @_PLUS(sum, *weight++ * *value++);
    return sum;
}

/* Runs the next network in `values`, which has room for its channels and neurons. Returns its outputs.
 * A record starts with a channel's column, a neuron's shift less 64, a layer's activation, or -1 for the end. */
@_ROUTINE int32_t *@_network(const int8_t **at, const int32_t *inputs, int32_t *values) {
    int32_t *end = values, *next = values, transfer = 0, record;
    while ((record = @_number(at)) != -1) {
        if (record >= 0) {
            *next++ = @_channel(at, inputs[record]);
        } else if (record >= -32) {
            transfer = record, values = end, end = next;
        } else {
            const int32_t sum = @_sum(at, values, end) >> (record + 64), net = @_PLUS(sum, @_number(at));
            *next++ = @_HAS_HIDDEN && transfer != -2 ? @_activated(at, net, transfer) : net;
        }
    }
    if (@_IS_REGRESSION) {
        const int32_t gain = @_number(at);
        int32_t answer = @_HAS_EXPONENTIAL && !gain ? @_exp2(*end) : (int32_t)((uint32_t)gain * (uint32_t)*end);
        answer = @_PLUS(answer, @_number(at));
        answer = @_held(answer, 0, @_number(at));
        *end = @_PLUS(answer, @_number(at));
    }
    return end;
}

/* The sum of all the networks' outputs. `values` has room for @_VALUES. */
@_INLINE const int32_t *@_outputs(const int32_t *inputs, int32_t *values) {
    const int8_t *at = @_table;
    if (@_NETWORKS == 1) return @_network(&at, inputs, values);
    for (int32_t network = 0; network < @_NETWORKS; network++) {
        const int32_t *own = @_network(&at, inputs, values + @_OUTPUTS);
        for (int32_t output = 0; output < @_OUTPUTS; output++)
            values[output] = @_PLUS(own[output], network ? values[output] : 0);
    }
    return values;
}

/* The class's index, or the number in the units above. */
@_ROUTINE int32_t @_answer(const int32_t *inputs) {
    int32_t values[@_VALUES], best = 0;
    const int32_t *outputs = @_outputs(inputs, values);
    if (@_OUTPUTS == 1) return @_IS_REGRESSION ? *outputs : *outputs > 0;
    for (int32_t output = 1; output < @_OUTPUTS; output++)
        if (outputs[output] > outputs[best]) best = output;
    return best;
}
