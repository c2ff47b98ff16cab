// Finds the middle two of a split lane's values, or of their distances from the median, a byte at a time.
// Numbers become keys whose bits sort as they do. count_digits.cl tallies the next byte of the keys that
// start like either of the two, and pick_digits.cl adds the byte that holds each one's rank to the key in
// Progress.middles. After the last byte that is a number again.
#pragma once

#include "ops/clip/split.cl"

#define KEY_BITS (8 * (int)sizeof(real))
#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define FIRST_SHIFT (KEY_BITS - DIGIT_BITS)

typedef VECTOR_OF(REAL_SIZED_INT) lane_key;
#define AS_KEY PASTE(as_, VECTOR_OF(REAL_SIZED_INT))
#define AS_LANE PASTE(as_, VECTOR_OF(REAL))
#define TOP_BIT ((REAL_SIZED_INT)1 << (KEY_BITS - 1))

// The second half of each array is for the upper middle, once its key has parted from the lower one's.
typedef struct {
  uint counts[2 * DIGITS];
  uint carries[2 * DIGITS];
  long ranks[2];  // Among the keys that start like each.
} Tally;

INLINE lane_key key_of(lane number) { return AS_KEY(number) ^ (AS_KEY(number) >> (KEY_BITS - 1) | TOP_BIT); }

INLINE lane number_of(lane_key key) { return AS_LANE(key ^ (~key >> (KEY_BITS - 1) | TOP_BIT)); }
