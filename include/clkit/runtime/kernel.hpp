#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clkit/runtime/queue.hpp"
#include "clkit/runtime/source.hpp"

namespace clkit {

struct Program;

struct KernelSpec {
  Source source;
  std::string entry;
  Defines defines = {};
  std::string label = {};  ///< Its row in the profile; default: `entry`.
};

/// Work-items along x, y and z.
struct Range {
  Index x = 1;
  Index y = 1;
  Index z = 1;
};

struct Launch {
  Range items;                      ///< Rounded up to whole groups, so kernels check their bounds.
  std::optional<Range> group = {};  ///< Default: the kernel's group size, along x.
  std::optional<Index> bytes = {};  ///< Memory traffic for the profile. Default: each view once.
};

/// One work-item an element of a view of rank 3 or less, x along its last axis.
Launch over(const Layout& layout);
template <class T>
Launch over(const View<T>& view) {
  return over(view.layout());
}

/// A compiled kernel whose arguments are set one by one. Kernel<> is the typed form.
class RawKernel {
 public:
  RawKernel() = default;
  RawKernel(const Context& context, const KernelSpec& spec);
  /// For kernels compiled for one group size, which they see as GROUP_SIZE and REQUIRE_GROUP_SIZE.
  /// Halves `preferred_group_size` until the device accepts what `make_spec` gives for it.
  RawKernel(const Context& context, int preferred_group_size,
            const std::function<KernelSpec(int group_size)>& make_spec);

  RawKernel(const RawKernel&) = delete;
  RawKernel& operator=(const RawKernel&) = delete;
  RawKernel(RawKernel&&) = default;
  RawKernel& operator=(RawKernel&&) = default;
  ~RawKernel() = default;

  [[nodiscard]] int group_size() const { return group_size_; }
  [[nodiscard]] cl_kernel native() const { return handle_.get(); }

  /// A view of rank 4 or less fills one CK_VIEW parameter; one left out arrives as a null pointer.
  void push(const RawView& view);
  /// The same from a layout kept between calls. It adds nothing to the launch's default traffic.
  void push(cl_mem buffer, const Layout& layout);
  template <class T>
  void push(const View<T>& view) {
    push(view.raw());
  }
  template <class T>
  void push(const T& value) requires(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>) {
    push_bytes(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): a cl_mem goes by its own size.
  }

  /// Enqueues the kernel with the arguments pushed since the last launch.
  void launch(Queue& queue, const Launch& launch);

 private:
  void build(const Context& context, const KernelSpec& spec);
  void push_bytes(const void* value, std::size_t bytes);

  std::shared_ptr<Program> program_;
  Handle<cl_kernel> handle_;
  std::string label_;
  int group_size_ = 1;
  cl_uint pushed_ = 0;
  Index pushed_bytes_ = 0;
};

/// A kernel with typed arguments, such as Kernel<View<float>, float>. For one thread at a time.
template <class... Args>
class Kernel : private RawKernel {
 public:
  using RawKernel::group_size;
  using RawKernel::native;
  using RawKernel::RawKernel;

  void operator()(Queue& queue, const Launch& range, const Args&... args) {
    (push(args), ...);
    launch(queue, range);
  }
};

}  // namespace clkit
