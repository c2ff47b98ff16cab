// Phases as 64-bit fractions of a turn, which wrap by themselves. Doubles arrive as their bits and are
// multiplied as integers, so every device gets the same exact result, with or without fp64.
#pragma once

#include "fft/complex.cl"

typedef ulong double_bits;

#define TOP_BIT (1UL << 63)

INLINE int exponent_of(double_bits value) { return value >> 52 & 0x7ff; }
INLINE bool is_negative(double_bits value) { return value >> 63; }
INLINE bool is_finite_bits(double_bits value) { return exponent_of(value) != 0x7ff; }

// A number modulo 2^64.
typedef struct {
  ulong whole;
  ulong fraction;
} Fixed;

// PoCL's mul_hi() branches on every carry.
INLINE ulong high_product(ulong a, ulong b) {
  const ulong a_low = (uint)a, b_low = (uint)b, middle = (a >> 32) * b_low;
  return (a >> 32) * (b >> 32) + (middle >> 32) +
         (((a_low * b_low >> 32) + (uint)middle + a_low * (b >> 32)) >> 32);
}

// Masks, not branches, since the shift follows the data.
INLINE ulong word_of(ulong high, ulong low, int index) {
  return (low & -(ulong)(index == 0)) | (high & -(ulong)(index == 1));
}

INLINE ulong shifted_down(ulong high, ulong low, int shift) {
  const int word = shift >> 6, bits = shift & 63;
  return word_of(high, low, word) >> bits | word_of(high, low, word + 1) << 1 << (63 - bits);
}

// |a b| for finite numbers. Subnormal ones count as 0.
INLINE Fixed magnitude_of_product(double_bits a, double_bits b) {
  const ulong digits_a = exponent_of(a) == 0 ? 0 : a << 11 | TOP_BIT;
  const ulong digits_b = exponent_of(b) == 0 ? 0 : b << 11 | TOP_BIT;
  const ulong high = high_product(digits_a, digits_b), low = digits_a * digits_b;
  const int point = 2 * (1023 + 63) - exponent_of(a) - exponent_of(b);
  const Fixed product = {shifted_down(high, low, point), shifted_down(high, low, point - 64)};
  return product;
}

INLINE ulong turns_of(double_bits a, double_bits b) {
  const ulong fraction = magnitude_of_product(a, b).fraction;
  return is_negative(a ^ b) ? -fraction : fraction;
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

INLINE lane signed_long_turns(VECTOR_OF(ulong) turns) {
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
