#pragma once

#include "stream/passes.hpp"

namespace clkit::stream {

/// A larger array around a job's input and result, which lets tiles treat their edges like any other place.
/// The corners say where it starts in each of the two.
struct Frame {
  Shape shape;
  Shape input_corner;
  Shape output_corner;
  bool wraps = false;  ///< Otherwise the input is 0 beyond its edges.
};

/// Runs operations that keep the frame's shape.
Passes passes_in_frame(const Frame& frame, const Port& input, const Operations& operations,
                       const Port& output, const MakeScratch& scratch, bool is_double);

}  // namespace clkit::stream
