// Searching entries (key, payload) that are sorted by key.
#pragma once

// The first entry from `low` on whose key is at least `key`; `high` if there is none before it.
INLINE uint first_with_key(global const uint2* entries, uint low, uint high, uint key) {
  while (low < high) {
    const uint middle = low + (high - low) / 2;
    if (entries[middle].x < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
