#pragma once

#include <optional>

#include "radio/entry_sort.hpp"
#include "radio/plane_transform.hpp"
#include "radio/sample_list.hpp"

namespace clkit::radio {

/// A block of samples, sorted by the tiles and planes that they reach, with a complex amount for each entry.
template <class T>
class TiledSamples {
 public:
  TiledSamples(Queue& queue, const SkyGrid& sky, const GriddingScheme& scheme, const GridderOptions& options);

  /// Waits, and returns each polarisation's sum of weights. Samples that are to be spread get an entry in
  /// every tile that they reach. If those are more than fit, which is rare, it returns nothing; a quarter of
  /// the largest block always fits.
  std::optional<std::vector<double>> sort(Queue& queue, const Visibilities<T>& block, bool spreads);

  /// The whole tiles that those samples reach on a plane, if any.
  [[nodiscard]] std::optional<CellBox> box(Index plane) const;

  /// Sets the amounts to a polarisation's weighted values, or to 0 if they are to be gathered.
  void fill(Queue& queue, const Visibilities<T>& block, int polarisation);
  /// Overwrites the plane's box of the grid, or adds to the amounts from it.
  void spread_or_gather(Queue& queue, Index plane, const CellBox& box, const RawView& grid);
  /// Writes the amounts to a polarisation of `values`.
  void give(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values, int polarisation,
            bool subtracts);

 private:
  /// As in radio/place.cl.
  struct Placing {
    double pixel_l, pixel_m, planes_per_w, middle_depth, max_w;
    cl_int width, height, support, planes;
  };
  /// As in radio/tile_work.cl.
  struct TileJob {
    cl_int plane, first_x, first_y, width, height, pitch, planes, takes_chunks;
  };
  using Values = View<const std::complex<T>>;
  using TileKernel = Kernel<TileJob, cl_mem, cl_mem, cl_mem, cl_mem, cl_mem, cl_mem>;

  void compile_tile_kernels(const Context& context, double epsilon);

  GriddingScheme scheme_;
  Placing placing_;
  int polarisations_;
  Sharing sharing_;
  int list_run_;  // Samples that a work-item lists.
  Faults faults_;
  EntrySort sort_;
  Array<T> weight_sums_;
  Array<cl_uint> counts_;
  Array<cl_int4> device_bounds_;
  Array<cl_uint2> ranges_;
  Array<T> places_;
  Array<T> amounts_;
  Array<T> partial_tiles_;

  Kernel<Placing, Baselines, Values, View<const T>, cl_int, cl_int, cl_mem, cl_mem, cl_mem> locate_;
  Kernel<cl_mem, cl_uint, cl_mem> count_entries_;
  Kernel<Placing, cl_mem, cl_uint, cl_mem, cl_mem> list_entries_;
  Kernel<Placing, cl_mem, cl_uint, cl_mem> bound_tiles_;
  Kernel<Placing, cl_mem, cl_uint, cl_int4, cl_int2, cl_mem> find_ranges_;
  Kernel<Placing, cl_mem, cl_uint, Baselines, Values, View<const T>, cl_int, cl_int, cl_mem, cl_mem>
      fill_entries_;
  Kernel<Placing, cl_mem, cl_uint, Baselines, cl_mem, View<std::complex<T>>, cl_int, cl_int> return_entries_;
  TileKernel spread_;
  TileKernel gather_;

  // Of the last block.
  bool spreads_ = false;
  cl_uint entries_ = 0;
  std::vector<cl_int4> bounds_;
};

}  // namespace clkit::radio
