// The stop test of total-variation denoising. `stops` holds the step at which each plane ends.
#include "runtime/sums.cl"
#include "runtime/team.cl"

kernel REQUIRE_GROUP_SIZE void variation_begin(global int* stops, long planes, int last_step,
                                               global int* faults) {
  const long plane = get_global_id(0);
  if (plane < planes) stops[plane] = last_step;
  if (plane == 0) faults[0] = faults[1] = 0;
}

// A group adds up the LEVELS energies of a plane's tiles in one pass, which start at `sums[first]`. It adds
// them to `history` if that is given. Otherwise it tests them, and keeps the first and the latest in `marks`.
kernel REQUIRE_GROUP_SIZE void variation_stop(global const real* sums, long first, long tiles, int pass,
                                              real tolerance, global int* stops, global real* marks,
                                              global real* history) {
  local TeamMemory memory;
  const long plane = get_group_id(0);
  real own[LEVELS];
  real excess[LEVELS];
  UNROLLED (level, LEVELS) own[level] = excess[level] = 0;
  for (long tile = team_member(); tile < tiles; tile += TEAM_SIZE) {
    UNROLLED (level, LEVELS)
      add_compensated(&own[level], &excess[level], sums[first + (plane * tiles + tile) * LEVELS + level]);
  }
  real energies[LEVELS + 2];
  UNROLLED (n, (LEVELS + 2) / 3) {
    const Triple terms = {own[3 * n], own[SMALLER(3 * n + 1, LEVELS - 1)],
                          own[SMALLER(3 * n + 2, LEVELS - 1)]};
    const Triple sum = team_sum(&memory, terms);
    energies[3 * n] = sum.x;
    energies[3 * n + 1] = sum.y;
    energies[3 * n + 2] = sum.z;
  }

  if (team_member() == 0) {
    int stop = stops[plane];
    const real initial = pass == 0 ? energies[0] : marks[2 * plane];
    real latest = pass == 0 ? 0 : marks[2 * plane + 1];
    UNROLLED (level, LEVELS) {
      const int step = pass * LEVELS + level;
      if (history) {
        history[step] += energies[level];
      } else if (step > 0 && step < stop && fabs(latest - energies[level]) < tolerance * initial) {
        stop = step;
      }
      latest = energies[level];
    }
    stops[plane] = stop;
    marks[2 * plane] = initial;
    marks[2 * plane + 1] = latest;
  }
}
