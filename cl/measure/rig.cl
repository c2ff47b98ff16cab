// Test data, a plain copy, and the comparison of two results.

INLINE uint scramble(uint bits) {
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15) * 0x846ca68bU;
  return bits ^ bits >> 16;
}

// Noise within -1 ... 1, and one value in 200 a spike of 2, 4, 8, 16 or 32. Clipping then takes a few rounds,
// and its bounds fall where there are no values for rounding to decide about.
kernel void make_noise(global float* values, long count, uint seed) {
  const long i = get_global_id(0);
  const uint bits = scramble((uint)i + scramble(seed));
  const uint draw = bits & 1023;
  if (i < count) values[i] = draw < 5 ? (float)(2 << draw) : (float)(bits >> 10) * 0x1p-21f - 1;
}

kernel void copy_vectors(global const float4* from, global float4* to, long count) {
  const long i = get_global_id(0);
  if (i < count) to[i] = from[i];
}

// NaN counts as a difference.
kernel void flag_differences(global const float* actual, global const float* expected, long count,
                             float tolerance, global int* flag) {
  const long i = get_global_id(0);
  if (i < count && !(fabs(actual[i] - expected[i]) <= tolerance * (1 + fabs(expected[i])))) *flag = 1;
}
