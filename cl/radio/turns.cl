// Phases as 64-bit fractions of a turn, which wrap by themselves. Doubles arrive as their bits and are
// multiplied as integers, so every device gets the same exact result, with or without fp64.
#pragma once

#include "fft/complex.cl"

typedef ulong double_bits;
typedef VECTOR_OF(ulong) lane_ulong;

// For reaching single values of a lane by index.
typedef union {
  lane_ulong all;
  ulong each[LANES];
} lane_ulongs;

#define TOP_BIT (1UL << 63)
#define LOW_HALF 0xffffffffUL

#define EXPONENT_OF(bits) ((bits) >> 52 & 0x7ffUL)
#define IS_NEGATIVE(bits) ((bits) >= TOP_BIT)

// A number modulo 2^64.
typedef struct {
  lane_ulong whole;
  lane_ulong fraction;
} Fixed;

// PoCL's mul_hi() branches on every carry.
INLINE lane_ulong high_product(lane_ulong a, lane_ulong b) {
  const lane_ulong middle = (a >> 32) * (b & LOW_HALF);
  const lane_ulong carries =
      ((a & LOW_HALF) * (b & LOW_HALF) >> 32) + (middle & LOW_HALF) + (a & LOW_HALF) * (b >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (carries >> 32);
}

// Word 32 of a long number is `low`, word 33 is `high`, and the others are 0.
#define WORD_AT(index) ((index) == 32UL ? low : (index) == 33UL ? high : (lane_ulong)0)

// |a b| for finite doubles. Subnormal ones count as 0.
INLINE Fixed magnitude_of_product(lane_ulong a, double_bits b) {
  const lane_ulong digits_a = EXPONENT_OF(a) == 0UL ? (lane_ulong)0 : a << 11 | TOP_BIT;
  const lane_ulong digits_b = EXPONENT_OF(b) == 0UL ? 0UL : b << 11 | TOP_BIT;
  const lane_ulong high = high_product(digits_a, digits_b), low = digits_a * digits_b;
  const lane_ulong point = (32 * 64 + 2 * (1023 + 63) - EXPONENT_OF(b)) - EXPONENT_OF(a);
  const lane_ulong word = point >> 6, bits = point & 63UL, middle = WORD_AT(word);
  const Fixed product = {middle >> bits | WORD_AT(word + 1UL) << 1 << (63UL - bits),
                         WORD_AT(word - 1UL) >> bits | middle << 1 << (63UL - bits)};
  return product;
}

// Halves go up.
INLINE lane_ulong nearest_whole(Fixed number) { return number.whole + (number.fraction >> 63); }

INLINE lane_ulong turns_of(lane_ulong a, double_bits b) {
  const lane_ulong fraction = magnitude_of_product(a, b).fraction;
  return IS_NEGATIVE(a ^ b) ? -fraction : fraction;
}

// A phase cut to the width of a real, one in each lane.
#if REAL_IS_DOUBLE
typedef VECTOR_OF(ulong) lane_turns;
#define TURN_BITS 64
#define ONE_BIT_OF_TURN 0x1p-64
#else
typedef VECTOR_OF(uint) lane_turns;
#define TURN_BITS 32
#define ONE_BIT_OF_TURN 0x1p-32f
#endif
#define CONVERT(type, value) PASTE(convert_, type)(value)
#define REINTERPRET(type, value) PASTE(as_, type)(value)

// From -1/2 to 1/2.
INLINE lane signed_turns(lane_turns turns) {
  return CONVERT(VECTOR_OF(REAL), REINTERPRET(VECTOR_OF(REAL_SIZED_INT), turns)) * ONE_BIT_OF_TURN;
}

INLINE lane signed_long_turns(lane_ulong turns) {
  return signed_turns(CONVERT(VECTOR_OF(PASTE(u, REAL_SIZED_INT)), turns >> (64 - TURN_BITS)));
}

// 1 / first! - square / (first + 2)! + ..., far enough for angles up to a little over pi / 2.
INLINE lane taylor_series(lane square, int first) {
#define TERMS (REAL_IS_DOUBLE ? 12 : 7)
  real factors[TERMS] = {1};
  UNROLLED (i, TERMS - 1) factors[i + 1] = -factors[i] / ((first + 2 * i + 1) * (first + 2 * i + 2));
  lane sum = factors[TERMS - 1];
  UNROLLED (i, TERMS - 1) sum = sum * square + factors[TERMS - 2 - i];
  return sum;
#undef TERMS
}

#if REAL_IS_DOUBLE
#define HALF_TURN M_PI
#else
#define HALF_TURN M_PI_F
#endif

// exp(2 pi i turns) for |turns| up to 0.55. Several times faster than sincos(), which allows for any angle.
INLINE clane rotation(lane turns) {
  const lane angle = turns * HALF_TURN;
  const lane sine = angle * taylor_series(angle * angle, 1), cosine = taylor_series(angle * angle, 0);
  return make_complex(1 - 2 * sine * sine, 2 * sine * cosine);
}
