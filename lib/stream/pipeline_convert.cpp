#include "stream/pipeline_convert.hpp"

#include <bit>
#include <cmath>

namespace clkit::stream {
namespace {

using io::NumberKind;

/// StoredType of stream/convert.cl.
struct KernelType {
  cl_ulong blank = 0;
  cl_ulong flip = 0;
  double scale = 1;
  double zero = 0;
  cl_int bytes = 0;
  cl_int kind = 0;
  cl_int swaps = 0;
  cl_int has_blank = 0;
  cl_int is_scaled = 0;
  cl_int unused = 0;
};

bool is_swapped(const io::StoredType& type) {
  return type.big_endian != (std::endian::native == std::endian::big);
}

bool is_offset_unsigned(const io::StoredType& type) {
  return type.kind == NumberKind::signed_integer && type.scale == 1 &&
         type.zero == std::ldexp(1.0, 8 * type.bytes - 1);
}

bool is_scaled(const io::StoredType& type) {
  return (type.scale != 1 || type.zero != 0) && !is_offset_unsigned(type);
}

KernelType kernel_type(const io::StoredType& type) {
  const bool is_signed = type.kind == NumberKind::signed_integer;
  KernelType result{.flip = is_offset_unsigned(type) ? cl_ulong{1} << 63 : 0,
                    .scale = type.scale,
                    .zero = type.zero,
                    .bytes = type.bytes,
                    .kind = type.kind == NumberKind::real            ? 2
                            : is_signed && !is_offset_unsigned(type) ? 1
                                                                     : 0,
                    .swaps = is_swapped(type),
                    .is_scaled = is_scaled(type)};
  if (type.blank && type.is_integer()) {
    const int shift = 64 - 8 * type.bytes;
    result.blank = static_cast<cl_ulong>(*type.blank) << shift;
    // A value that the type cannot hold matches nothing.
    result.has_blank = *type.blank == (is_signed ? static_cast<Index>(result.blank) >> shift
                                                 : static_cast<Index>(result.blank >> shift));
  }
  return result;
}

Index repeats(const Device& device) { return device.vector_bytes > 0 ? 2048 : 4; }

Launch launch_over(const Device& device, const RawKernel& kernel, Index lanes, Index bytes) {
  const Index groups = ceil_div(lanes, kernel.group_size() * repeats(device));
  return {.items = {groups * kernel.group_size()}, .bytes = bytes};
}

}  // namespace

bool converts_on_device(const io::StoredType& type, const Device& device) {
  const bool is_real = type.kind == NumberKind::real;
  if (type.kind == NumberKind::complex || type.bytes > 8 || (is_real && type.bytes < 4)) return false;
  return device.has_fp64 || (!is_scaled(type) && !(is_real && type.bytes == 8));
}

bool Converter::is_working_type(const io::StoredType& type) const {
  return type.kind == NumberKind::real && type.bytes == (is_double_ ? 8 : 4) && !is_scaled(type);
}

bool Converter::is_native(const io::StoredType& type) const {
  return is_working_type(type) && !is_swapped(type);
}

int Converter::lanes(const Device& device) const { return device.lanes(is_double_); }

RawKernel& Converter::built(std::optional<RawKernel>& kernel, const Context& context, const char* entry,
                            const char* label) const {
  if (kernel) return *kernel;
  const Device& device = context.device();
  const Defines defines = lane_defines(device, is_double_, lanes(device)) +
                          Defines{{"REPEATS", repeats(device)}, {"HAS_DOUBLE", device.has_fp64}};
  return kernel.emplace(context, device.vector_bytes > 0 ? 1 : 256, [&](int) {
    return KernelSpec{embedded("stream/convert.cl"), entry, defines, label};
  });
}

void Converter::decode(Queue& queue, const io::StoredType& type, const RawView& stored,
                       const RawView& values) {
  if (is_working_type(type) && stored.buffer == values.buffer) return encode(queue, type, values);
  RawKernel& kernel = built(decode_, queue.context(), "decode", "decode");
  const Index count = ceil_div(values.layout.size(), lanes(queue.device()));
  kernel.push(stored.buffer.get());
  kernel.push(values.buffer.get());
  kernel.push(count);
  kernel.push(kernel_type(type));
  kernel.launch(
      queue, launch_over(queue.device(), kernel, count, values.bytes() + values.layout.size() * type.bytes));
}

void Converter::encode(Queue& queue, const io::StoredType& type, const RawView& values) {
  if (!is_swapped(type)) return;
  RawKernel& kernel = built(swap_, queue.context(), "swap_bytes", "swap bytes");
  const Index count = ceil_div(values.layout.size(), lanes(queue.device()));
  kernel.push(values.buffer.get());
  kernel.push(count);
  kernel.push(cl_int{type.bytes});
  kernel.launch(queue, launch_over(queue.device(), kernel, count, 2 * values.bytes()));
}

}  // namespace clkit::stream
