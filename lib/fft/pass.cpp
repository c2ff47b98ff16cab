#include "fft/pass.hpp"

#include <algorithm>

#include "fft/tables.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

// Of the hooks without a transform. A work-item takes enough values to share out the cost of finding a line.
constexpr int pointwise_values_a_turn = 8;
int pointwise_turns(const Device& device) { return device.vector_bytes > 0 ? 512 : 1; }

template <class T>
void push_job(RawKernel& kernel, const KernelGeometry& geometry, const std::array<double, 9>& reals) {
  struct {
    KernelGeometry geometry;
    std::array<T, 9> reals;
    T zero;
  } job{geometry, {}, 0};
  std::copy(reals.begin(), reals.end(), job.reals.begin());
  kernel.push(job);
}

template <class T>
void push_hook_arguments(RawKernel& kernel, const HookArguments& arguments) {
  struct {
    std::array<cl_long, 4> integers;
    std::array<T, 8> reals;
  } scalars{arguments.integers, {}};
  std::ranges::copy(arguments.reals, scalars.reals.begin());
  kernel.push(scalars);
  for (cl_mem buffer : arguments.buffers) kernel.push(buffer);
}

PerLineAxis leading(const std::vector<Index>& values) { return {values[0], values[1], values[2], values[3]}; }

KernelSide kernel_side(const Lines& lines, const Layout& memory, const Layout& position) {
  return {memory.offset,
          leading(memory.strides),
          position.offset,
          leading(position.strides),
          memory.strides.back(),
          lines.extent,
          lines.period,
          static_cast<cl_int>(lines.keep_first),
          static_cast<cl_int>(lines.samples())};
}

bool is_real(const PassSide& side) {
  return side.format == Format::real_part || side.format == Format::pairs || side.format == Format::real_half;
}

bool is_half(const PassSide& side) { return side.format == Format::half || side.format == Format::real_half; }

Defines side_defines(const std::string& prefix, const PassSide& side) {
  return {{prefix + "_FORMAT",
           static_cast<Index>(side.format == Format::real_half ? Format::real_part : side.format)},
          {prefix + "_IS_HALF", is_half(side)},
          {prefix + "_ACROSS", side.across},
          {prefix + "_FACTORS", static_cast<Index>(side.factors)},
          {prefix + "_TWINS", static_cast<Index>(side.twins)},
          {prefix + "_STEP", side.step}};
}

Defines stage_defines(const PassShape& shape, bool is_double) {
  Defines defines{{"STAGES", std::ssize(shape.radices)}};
  std::string roots;
  for (int stage = 0; stage < max_stages; ++stage) {
    const int radix = stage < std::ssize(shape.radices) ? shape.radices[stage] : 1;
    defines.emplace_back(fmt::format("RADIX_{}", stage), radix);
    defines.emplace_back(fmt::format("RADIX_ROWS_{}", stage), radix_rows(radix));
    const UnitRoots root{radix};
    for (int k = 0; k < std::ranges::max(shape.radices); ++k) {
      const std::complex<double> value{root(k)};
      roots += fmt::format("{0:.17e}{2},{1:.17e}{2},", value.real(), value.imag(), is_double ? "" : "f");
    }
  }
  defines.emplace_back("STAGE_ROOTS", roots);
  return defines;
}

/// Each stage's twiddles in the order of apply_twiddles(), then those of half_twiddle().
RawView make_twiddles(Queue& queue, const PassSpec& spec, const PassShape& shape) {
  const UnitRoots root{2 * spec.length};
  std::vector<Exact> table;
  Index done = 1;
  for (const int radix : shape.radices) {
    for (Index value = 1; value < radix; ++value) {
      for (Index j = 0; j < spec.length / (done * radix); ++j) table.push_back(root(2 * done * value * j));
    }
    done *= radix;
  }
  table.resize(spec.length);
  for (Index k = 0; k <= spec.length / 2; ++k) table.push_back(root(k));
  return upload_table(queue, spec.is_double, std::ssize(table), [&](Index i) { return table[i]; });
}

/// The samples that exist, summed over all lines, in bytes.
Index bytes_of(const Lines& lines, const Layout& position, const PassSide& side, bool is_double) {
  Index separate_axes = 1;
  Index samples = lines.samples() - lines.keep_first;
  for (int axis = 0; axis < line_axes; ++axis)
    (position.strides[axis] == 0 ? separate_axes : samples) *= position.shape[axis];
  return separate_axes * std::min(samples, lines.extent) * (is_real(side) ? 1 : 2) * real_bytes(is_double);
}

}  // namespace

PassDemand PassSpec::demand() const {
  const bool real_across = (source.across && is_real(source)) || (dest.across && is_real(dest));
  const bool in_twins = source.twins != Twins::none || dest.twins != Twins::none;
  return {.is_double = is_double,
          .length = length,
          .across = source.across || dest.across,
          .is_real = real_across,
          .lines = lines,
          .values = values,
          .in_twins = in_twins,
          .needs_whole_line = is_half(source) || is_half(dest),
          .forward = forward,
          .inverse = inverse};
}

Pass::Pass(Queue& queue, PassSpec spec) : spec_(std::move(spec)) {
  if (spec_.length == 0) {
    shape_.radices = {1};
    pointwise_values_ = pointwise_values_a_turn * pointwise_turns(queue.device());
    kernel_ = {queue.context(), queue.device().vector_bytes > 0 ? 1 : 128,
               [&](int) { return kernel_spec(queue.device()); }};
    return;
  }
  const std::optional<PassShape> preferred = shape_pass(queue.device(), spec_.demand());
  if (!preferred) fail("{}: a line of {} does not fit on {}", spec_.label, spec_.length, queue.device().name);
  kernel_ = {queue.context(), preferred->group_size(), [&](int group_size) {
               shape_ = with_group_size(*preferred, group_size);
               return kernel_spec(queue.device());
             }};
  twiddles_ = make_twiddles(queue, spec_, shape_);
}

KernelSpec Pass::kernel_spec(const Device& device) const {
  // Without a transform only a response has enough arithmetic to gain from vectors.
  const bool has_lanes_along_line = spec_.length == 0 && !spec_.response.empty() && device.vector_bytes > 0;
  const int lanes = has_lanes_along_line ? device.lanes(spec_.is_double) : shape_.lanes;
  Defines defines = lane_defines(device, spec_.is_double, lanes) + side_defines("SOURCE", spec_.source) +
                    side_defines("DEST", spec_.dest) +
                    Defines{{"FORWARD", spec_.forward},
                            {"INVERSE", spec_.inverse},
                            {"SOURCE_WRAPS", spec_.wraps},
                            {"SOURCE_IS_WHOLE", spec_.reads_whole_lines},
                            {"SOURCE_SCREENED", spec_.screens_gaps},
                            {"DEST_REWEIGHTS", spec_.reweights},
                            {"DEST_SCALED", spec_.scales},
                            {"HAS_HOOKS", !spec_.hooks.empty()},
                            {"HAS_SOURCE_HOOK", !spec_.hooks.source.empty()},
                            {"HAS_DEST_HOOK", !spec_.hooks.dest.empty()},
                            {"HAS_REAL_HOOK", !spec_.hooks.reals.empty()},
                            {"HAS_GROUP_HOOK", !spec_.hooks.group.empty()},
                            {"RESPONSE_AXIS", spec_.response_axis},
                            {"LANES_ALONG_LINE", has_lanes_along_line},
                            {"MAX_RADIX", std::ranges::max(shape_.radices)}} +
                    spec_.hooks.defines;
  const auto include = [](std::string_view path) { return fmt::format("#include \"{}\"\n", path); };
  std::string hooks;
  for (const std::string& file :
       {spec_.hooks.source, spec_.hooks.middle, spec_.hooks.dest, spec_.hooks.reals, spec_.hooks.group}) {
    if (!file.empty()) hooks += include(file);
  }
  if (spec_.forward && spec_.inverse && spec_.hooks.middle.empty()) {
    hooks += spec_.response.empty() ? include("fft/multiply_stored.cl")
                                    : include(spec_.response) + include("fft/multiply_response.cl");
  }
  if (spec_.length == 0) {
    const int a_turn = has_lanes_along_line ? lanes : pointwise_values_a_turn;
    defines = defines + Defines{{"VALUES_A_TURN", a_turn}, {"TURNS_AN_ITEM", pointwise_values_ / a_turn}};
    return {{"fft hooks", hooks + include("fft/pointwise.cl")}, "fft_pointwise", defines, spec_.label};
  }

  const Index most_turns = ceil_div(spec_.length / shape_.radices.back() / shape_.parts, shape_.line_threads);
  const bool is_scalar = shape_.lanes == 1;
  defines = defines + stage_defines(shape_, spec_.is_double) +
            Defines{{"LENGTH", spec_.length},
                    {"SLOTS", shape_.slots},
                    {"SLOT_THREADS", shape_.slot_threads},
                    {"SLOT_PITCH", shape_.slot_pitch},
                    {"PARTS", shape_.parts},
                    {"PADDING", shape_.padding},
                    {"UNROLLS_TURNS", is_scalar && most_turns * shape_.radices.back() <= 40},
                    {"DERIVES_TWIDDLES", is_scalar}};
  return {{fmt::format("fft pass of {}", spec_.length), hooks + include("fft/pass.cl")},
          "fft_lines",
          defines,
          spec_.label};
}

void Pass::operator()(Queue& queue, const Lines& source, const Lines& dest, const PassArguments& arguments) {
  PassLaunches launches;
  plan(source, dest, arguments, launches);
  clkit::enqueue(queue, launches, arguments.gate);
}

void Pass::plan(const Lines& source, const Lines& dest, const PassArguments& arguments,
                PassLaunches& launches) {
  Layout rows{source.memory.shape, spectrum_.buffer ? spectrum_strides_ : arguments.row_strides, 0};
  rows.strides.resize(rows.shape.size());
  // A stored spectrum is laid out by work-group, so the axis that groups run along must stay as it is.
  const int kept = spectrum_.buffer || spec_.source.twins == Twins::lines ? 2 : 1;
  for_each_slab({source.memory, source.position, dest.memory, dest.position, rows}, kept, line_axes + 1,
                [&](const std::vector<Layout>& slabs) {
                  launches.push_back(plan_slab(source, dest, slabs, arguments));
                });
}

void Pass::record(Queue& queue, Lines source, const std::vector<bool>& varies, PassArguments arguments) {
  const int group_axis = source.memory.rank() - 2;
  spectrum_strides_.assign(group_axis + 1, 0);
  Index rows = 1;
  for (int axis = group_axis; axis >= 0; --axis) {
    const Index least = axis == group_axis ? shape_.lines() : 1;
    if (varies[axis]) spectrum_strides_[axis] = rows;
    if (!varies[axis]) source = source.sliced(axis, 0, least, 0);
    rows *= round_up(source.memory.shape[axis], least);
  }
  const Index length = spec_.length == 0 ? source.samples() : spec_.length;
  spectrum_ = RawView::allocate(queue.context(), {rows, length}, complex_bytes(spec_.is_double));

  Lines nowhere = source;
  nowhere.buffer = spectrum_.buffer;
  nowhere.extent = 0;
  nowhere.position.offset = 0;
  arguments.gate.run = Run::record;
  (*this)(queue, source, nowhere, arguments);
}

PassLaunch Pass::plan_slab(const Lines& source, const Lines& dest, const std::vector<Layout>& slabs,
                           const PassArguments& arguments) {
  KernelGeometry geometry{.count = leading(slabs[0].shape),
                          .source = kernel_side(source, slabs[0], slabs[1]),
                          .dest = kernel_side(dest, slabs[2], slabs[3]),
                          .row_offset = slabs[4].offset,
                          .row_stride = leading(slabs[4].strides),
                          .lengths = {},
                          .backwards = arguments.backwards,
                          .run = static_cast<cl_int>(arguments.gate.run),
                          .call_number = 0};
  std::copy(arguments.lengths.begin(), arguments.lengths.end(), geometry.lengths.begin());
  if (spectrum_.buffer) geometry.lengths[2] = static_cast<cl_int>(spectrum_.layout.shape.back());
  const auto [outermost, outer, middle, lines] = geometry.count;
  if (std::max(lines, outermost * outer * middle) > INT32_MAX) fail("{}: more than 2^31 lines", spec_.label);

  std::array<double, 9> reals{arguments.scale * (is_half(spec_.dest) ? 0.5 : 1), arguments.bias,
                              arguments.weight_scale, arguments.min_weight};
  std::copy_backward(arguments.parameters.begin(), arguments.parameters.end(), reals.end());

  const Range items =
      spec_.length == 0
          ? Range{ceil_div(dest.samples(), pointwise_values_), lines, outermost * outer * middle}
          : Range{ceil_div(lines, shape_.lines()) * kernel_.group_size(), middle, outermost * outer};
  // The host cannot know whether a weights run has work, and mostly it has none.
  const Index bytes = arguments.gate.run == Run::weights
                          ? 0
                          : bytes_of(source, slabs[1], spec_.source, spec_.is_double) +
                                bytes_of(dest, slabs[3], spec_.dest, spec_.is_double);
  return {this,
          geometry,
          reals,
          source.buffer.get(),
          dest.buffer.get(),
          arguments.source_factors,
          arguments.dest_factors,
          {.items = items, .bytes = bytes}};
}

void Pass::enqueue(Queue& queue, const PassLaunch& launch, const Gate& gate) {
  KernelGeometry geometry = launch.geometry;
  geometry.call_number = gate.call_number;
  (spec_.is_double ? push_job<double> : push_job<float>)(kernel_, geometry, launch.reals);
  for (cl_mem buffer : {launch.source, launch.dest, launch.source_factors, launch.dest_factors,
                        twiddles_.buffer.get(), spectrum_.buffer.get(), gate.flag}) {
    kernel_.push(buffer);
  }
  if (!spec_.hooks.empty())
    (spec_.is_double ? push_hook_arguments<double> : push_hook_arguments<float>)(kernel_, gate.hooks);
  kernel_.launch(queue, launch.range);
}

}  // namespace clkit
