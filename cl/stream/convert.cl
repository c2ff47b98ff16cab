// Turns a file's bytes into values, and back. The stored type is an argument, so one program serves all
// files. Buffers are padded to whole lanes, and `count` counts lanes.
#include "runtime/lanes.cl"

// The file's reader on the host rounds the product before it adds.
#pragma OPENCL FP_CONTRACT OFF

typedef VECTOR_OF(uint) words;
typedef VECTOR_OF(ulong) long_words;

#define CONVERT(type, value) PASTE(convert_, VECTOR_OF(type))(value)
#define AS(type, value) PASTE(as_, VECTOR_OF(type))(value)
#define LOAD(type, pointer, i) (((global const VECTOR_OF(type)*)(pointer))[i])

#define FOR_EACH_LANE(i, count)                                                       \
  for (long i = get_group_id(0) * (GROUP_SIZE * REPEATS) + get_local_id(0), turn = 0; \
       turn < REPEATS && i < count; i += GROUP_SIZE, ++turn)

INLINE words reversed(words bits) {
  return bits << 24 | (bits & 0xff00u) << 8 | (bits >> 8 & 0xff00u) | bits >> 24;
}

INLINE long_words long_reversed(long_words bits) {
  return CONVERT(ulong, reversed(CONVERT(uint, bits))) << 32 |
         CONVERT(ulong, reversed(CONVERT(uint, bits >> 32)));
}

kernel REQUIRE_GROUP_SIZE void swap_bytes(global uchar* data, long count, int bytes) {
  if (bytes == 4) {
    FOR_EACH_LANE(i, count)((global words*)data)[i] = reversed(LOAD(uint, data, i));
  } else {
    FOR_EACH_LANE(i, count)((global long_words*)data)[i] = long_reversed(LOAD(ulong, data, i));
  }
}

enum { UNSIGNED, SIGNED, FLOATING };

// Bit patterns are aligned with the top of a word.
typedef struct {
  ulong blank;
  ulong flip;   // Bits to invert: FITS stores unsigned integers with the sign bit inverted.
  ulong scale;  // Doubles, which not every device can name.
  ulong zero;
  int bytes;
  int kind;
  int swaps;
  int has_blank;
  int is_scaled;
  int unused;  // Rusticl leaves a struct's trailing padding out of its size, so there must be none.
} StoredType;

#if HAS_DOUBLE
#define VALUE_OF(number, type)                                                                     \
  ((type).is_scaled                                                                                \
       ? CONVERT(REAL, as_double((type).zero) + as_double((type).scale) * CONVERT(double, number)) \
       : CONVERT(REAL, number))
#define VALUE_OF_DOUBLE(bits, type) VALUE_OF(AS(double, bits), type)
#else
#define VALUE_OF(number, type) CONVERT(REAL, number)
#define VALUE_OF_DOUBLE(bits, type) (lane)0
#endif

INLINE lane decode_words(words bits, StoredType type) {
  const int shift = 32 - 8 * type.bytes;
  bits = type.swaps ? reversed(bits) : bits << shift;
  const words number = bits ^ (uint)(type.flip >> 32);
  const lane value = type.kind == FLOATING ? VALUE_OF(AS(float, number), type)
                     : type.kind == SIGNED ? VALUE_OF(AS(int, number) >> shift, type)
                                           : VALUE_OF(number >> shift, type);
  if (!type.has_blank) return value;
  return CONVERT(REAL_SIZED_INT, bits == (uint)(type.blank >> 32)) != 0 ? (lane)NAN : value;
}

INLINE lane decode_long_words(long_words bits, StoredType type) {
  if (type.swaps) bits = long_reversed(bits);
  const long_words number = bits ^ type.flip;
  const lane value = type.kind == FLOATING ? VALUE_OF_DOUBLE(number, type)
                     : type.kind == SIGNED ? VALUE_OF(AS(long, number), type)
                                           : VALUE_OF(number, type);
  if (!type.has_blank) return value;
  return CONVERT(REAL_SIZED_INT, bits == type.blank) != 0 ? (lane)NAN : value;
}

// `values` may be `stored` itself if their elements have one size.
kernel REQUIRE_GROUP_SIZE void decode(global const uchar* stored, global lane* values, long count,
                                      StoredType type) {
  if (type.bytes == 8) {
    FOR_EACH_LANE(i, count) values[i] = decode_long_words(LOAD(ulong, stored, i), type);
  } else {
    FOR_EACH_LANE(i, count) {
      const words bits = type.bytes == 4   ? LOAD(uint, stored, i)
                         : type.bytes == 2 ? CONVERT(uint, LOAD(ushort, stored, i))
                                           : CONVERT(uint, LOAD(uchar, stored, i));
      values[i] = decode_words(bits, type);
    }
  }
}
