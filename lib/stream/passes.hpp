#pragma once

#include "clkit/stream/pipeline.hpp"

// Jobs that take one or more trips through a pipeline, on real or complex arrays.
namespace clkit::stream {

using Operations = std::vector<Operation>;

/// To a pipeline, a complex array is a real one with a last axis of 2. This translates an operation whose
/// shapes and views count complex elements. Its ports need no translation.
Operation on_parts(Operation operation, bool from_complex, bool to_complex);

io::StoredType working_type(bool is_complex, bool is_double);
inline bool is_complex(const Port& port) { return port.type.kind == io::NumberKind::complex; }

Usage followed_by(const Usage& first, const Usage& second);

struct Pass {
  Port input;
  Operations operations;
  Port output;
};
using Passes = std::vector<Pass>;

/// Appends a pass for each stage. Together they take `input` to `output`, in place in `between`.
void add_passes(Passes& passes, const Port& input, const std::vector<Operations>& stages, const Port& between,
                const Port& output);

/// Gives room for one more array, in host memory or in a scratch file.
using MakeScratch = std::function<Port(const Shape&, const io::StoredType&)>;
/// Lists the passes of one way to do a job.
using Route = std::function<Passes(const MakeScratch&)>;

/// Runs the first route whose passes all fit beside `host_bytes`, or throws OverBudget with the least that
/// any needs.
Usage run_first_fitting(Queue& queue, const std::vector<Route>& routes, const PipelineOptions& options,
                        Index host_bytes = 0);

}  // namespace clkit::stream
