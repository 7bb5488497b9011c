// This is C because its compiler turns the loops into vector instructions, and Go's does not.

#include "resample.h"

#include <stdlib.h>
#include <string.h>

// One step blends LANES bytes side by side: a stretch of a row, or one pixel from each of BAND rows.
enum { BAND = 16, LANES = 4 * BAND };

// Blends the lines that one entry of a plan names, `step` bytes apart, into out.
static inline __attribute__((always_inline)) void
blend(uint8_t *restrict out, const uint8_t *restrict lines, size_t step, const int32_t *entry) {
    int32_t sum[LANES];
    for (int lane = 0; lane < LANES; lane++) sum[lane] = 1 << (ANDON_WEIGHT_BITS - 1);
    lines += entry[0] * step;
    for (int i = 0; i < entry[1]; i++, lines += step) {
        for (int lane = 0; lane < LANES; lane++) sum[lane] += lines[lane] * entry[2 + i];
    }
    for (int lane = 0; lane < LANES; lane++) {
        int32_t level = sum[lane] >> ANDON_WEIGHT_BITS;
        level = level < 0 ? 0 : level;
        out[lane] = level > 255 ? 255 : level;
    }
}

#ifdef __x86_64__
__attribute__((target_clones("arch=x86-64-v4", "avx2", "sse4.1", "default")))
#endif
bool andon_resample(const uint8_t *from, int from_width, int from_height, size_t from_step,
                    uint8_t *to, int to_width, int to_height,
                    const int32_t *across, const int32_t *down) {
    // Pixels move as four bytes, and rows are blended in whole steps, so rows get room to spare.
    size_t row_bytes = 3 * (size_t)to_width, step = (row_bytes / LANES + 1) * LANES;
    uint8_t *columns = malloc((size_t)from_width * LANES + (from_height + BAND) * step);
    if (!columns) return false;
    uint8_t *narrowed = columns + (size_t)from_width * LANES;
    uint8_t out[LANES];

    for (int top = 0; top < from_height; top += BAND) {
        const uint8_t *rows[BAND];
        for (int r = 0; r < BAND; r++) rows[r] = from + (top + r < from_height ? top + r : top) * from_step;
        size_t last = from_width - 1;
        for (size_t x = 0; x < last; x++) {
            for (int r = 0; r < BAND; r++) memcpy(columns + x * LANES + 4 * r, rows[r] + 3 * x, 4);
        }
        for (int r = 0; r < BAND; r++) memcpy(columns + last * LANES + 4 * r, rows[r] + 3 * last, 3);

        const int32_t *entry = across;
        for (size_t x = 0; x < (size_t)to_width; x++, entry += 2 + entry[1]) {
            blend(out, columns, LANES, entry);
            for (int r = 0; r < BAND; r++) memcpy(narrowed + (top + r) * step + 3 * x, out + 4 * r, 4);
        }
    }

    for (int y = 0; y < to_height; y++, down += 2 + down[1]) {
        for (size_t at = 0; at < row_bytes; at += LANES) {
            blend(out, narrowed + at, step, down);
            memcpy(to + y * row_bytes + at, out, row_bytes - at < LANES ? row_bytes - at : LANES);
        }
    }
    free(columns);
    return true;
}
