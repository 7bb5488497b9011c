#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Weights are fixed-point numbers with this many bits after the point.
#define ANDON_WEIGHT_BITS 22

// Resizes three-channel pixels by the plans of pillow.go. It returns false if memory ran out.
bool andon_resample(const uint8_t *from, int from_width, int from_height, size_t from_step,
                    uint8_t *to, int to_width, int to_height,
                    const int32_t *across, const int32_t *down);
