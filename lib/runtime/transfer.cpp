// The members of Queue that move data between the host and the device.

#include <algorithm>
#include <array>

#include "clkit/runtime/queue.hpp"
#include "runtime/fail.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

// Small enough to stay in the host's cache between being filled and being sent.
constexpr Index block_bytes = Index{4} << 20;

/// `rows` runs of `row_bytes`, packed on the host and `pitch` apart on the device.
struct Rows {
  std::size_t start;
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t pitch;
};

cl_int enqueue_rows(cl_command_queue queue, bool upload, cl_mem buffer, const Rows& at, void* host,
                    cl_event* event) {
  if (at.rows == 1) {
    return upload
               ? clEnqueueWriteBuffer(queue, buffer, CL_TRUE, at.start, at.row_bytes, host, 0, nullptr, event)
               : clEnqueueReadBuffer(queue, buffer, CL_TRUE, at.start, at.row_bytes, host, 0, nullptr, event);
  }
  const std::array<std::size_t, 3> origin{at.start % at.pitch, at.start / at.pitch, 0};
  const std::array<std::size_t, 3> host_origin{};
  const std::array<std::size_t, 3> region{at.row_bytes, at.rows, 1};
  const auto call = [&](auto enqueue) {
    return enqueue(queue, buffer, CL_TRUE, origin.data(), host_origin.data(), region.data(), at.pitch, 0,
                   at.row_bytes, 0, host, 0, nullptr, event);
  };
  return upload ? call(clEnqueueWriteBufferRect) : call(clEnqueueReadBufferRect);
}

/// Cuts a view into the largest pieces that one OpenCL copy can move, in row-major order.
void for_each_rows(const RawView& view, const std::function<void(const Rows&)>& visit) {
  const auto in_bytes = [&](Index elements) {
    return static_cast<std::size_t>(elements * view.element_bytes);
  };
  for_each_slab({view.layout}, 0, 2, [&](const std::vector<Layout>& slabs) {
    const Layout& slab = slabs[0];
    const Index height = slab.shape[0];
    const Index width = slab.shape[1];
    const Index step = width == 1 ? 1 : slab.strides[1];
    if (step == 1 && slab.strides[0] >= width) {
      return visit({in_bytes(slab.offset), in_bytes(width), static_cast<std::size_t>(height),
                    in_bytes(slab.strides[0])});
    }
    for (Index y = 0; y < height; ++y) {
      const Index row = slab.offset + y * slab.strides[0];
      if (step == 1) {
        visit({in_bytes(row), in_bytes(width), 1, 0});
      } else if (step > 1) {
        visit({in_bytes(row), in_bytes(1), static_cast<std::size_t>(width), in_bytes(step)});
      } else {
        for (Index x = 0; x < width; ++x) visit({in_bytes(row + x * step), in_bytes(1), 1, 0});
      }
    }
  });
}

}  // namespace

void Queue::transfer(Direction direction, const RawView& view, void* host, std::size_t count) {
  const bool upload = direction == Direction::upload;
  const char* name = upload ? "upload" : "download";
  if (static_cast<Index>(count) != view.layout.size()) {
    fail("{}: {} host values do not match shape {}", name, count, to_string(view.layout.shape));
  }
  if (count == 0) return;
  auto* next = static_cast<std::byte*>(host);
  const auto copy = [&](const Rows& rows) {
    const std::size_t bytes = rows.row_bytes * rows.rows;
    record(name, static_cast<Index>(bytes), [&](cl_event* event) {
      return enqueue_rows(native(), upload, view.buffer.get(), rows, next, event);
    });
    next += bytes;
  };
  const auto size = query<std::size_t>(clGetMemObjectInfo, view.buffer.get(), CL_MEM_SIZE, "query a buffer");
  for_each_rows(view, [&](const Rows& rows) {
    if (rows.rows == 1 || (rows.start / rows.pitch + rows.rows) * rows.pitch <= size) return copy(rows);
    // NVIDIA refuses a rectangle unless the buffer also holds the rest of its last row.
    copy({rows.start, rows.row_bytes, rows.rows - 1, rows.pitch});
    copy({rows.start + (rows.rows - 1) * rows.pitch, rows.row_bytes, 1, 0});
  });
  finish();
}

Index Queue::staging_bytes(Index bytes) const {
  return device().kind == DeviceKind::cpu ? 0 : std::min(bytes, block_bytes);
}

void Queue::transfer_blocks(Direction direction, const RawView& view,
                            const std::function<void(Index, void*, std::size_t)>& visit) {
  const bool upload = direction == Direction::upload;
  const Index size = view.layout.size();
  const Layout flat = view.layout.reshaped({size});
  if (size == 0 || context_.is_dry_run()) return;

  if (device().kind == DeviceKind::cpu) {
    // The buffer is host memory already, so hand it out as it is.
    void* mapped = nullptr;
    record(upload ? "upload (mapped)" : "download (mapped)", 0, [&](cl_event* event) {
      cl_int status = CL_SUCCESS;
      mapped = clEnqueueMapBuffer(native(), view.buffer.get(), CL_TRUE,
                                  upload ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ,
                                  flat.offset * view.element_bytes, view.bytes(), 0, nullptr, event, &status);
      return status;
    });
    const auto unmap = [&](void* region) {
      clEnqueueUnmapMemObject(native(), view.buffer.get(), region, 0, nullptr, nullptr);
    };
    const std::unique_ptr<void, decltype(unmap)> mapping{mapped, unmap};
    return visit(0, mapped, size);
  }

  const Index block_size = staging_bytes(view.bytes()) / view.element_bytes;
  std::vector<std::byte> block(block_size * view.element_bytes);
  for (Index first = 0; first < size; first += block_size) {
    const Index count = std::min(block_size, size - first);
    if (upload) visit(first, block.data(), count);
    transfer(direction, view.with(flat.sliced(0, first, count)), block.data(), count);
    if (!upload) visit(first, block.data(), count);
  }
}

}  // namespace clkit
