#pragma once

#include <string_view>
#include <type_traits>
#include <utility>

#include "clkit/runtime/context.hpp"
#include "clkit/runtime/layout.hpp"

namespace clkit {

/// A view without its element type. It keeps its buffer alive.
struct RawView {
  Handle<cl_mem> buffer;
  Layout layout;
  Index element_bytes = 1;

  /// Uninitialised and row-major. Throws, with the bytes needed, if the device cannot hold it.
  static RawView allocate(const Context& context, Shape shape, Index element_bytes);
  /// See View::adopt().
  static RawView adopt(const Context& context, cl_mem buffer, Layout layout, Index element_bytes,
                       bool is_written);

  /// The same buffer under another layout, which must lie inside it.
  [[nodiscard]] RawView with(Layout other) const;
  /// Whether the two may share elements.
  [[nodiscard]] bool overlaps(const RawView& other) const;
  [[nodiscard]] Index bytes() const { return layout.size() * element_bytes; }
};

/// A strided window on device memory, cheap to copy. View<const T> is read-only.
template <class T>
class View {
 public:
  View() = default;
  explicit View(RawView raw) : raw_(std::move(raw)) {}

  template <class Writable>
  View(const View<Writable>& other) requires(std::is_same_v<const Writable, T>) : raw_(other.raw()) {}

  /// The caller's buffer, under a layout that is checked against its size.
  static View adopt(const Context& context, cl_mem buffer, const Layout& layout) {
    return View{RawView::adopt(context, buffer, layout, sizeof(T), !std::is_const_v<T>)};
  }

  [[nodiscard]] const RawView& raw() const { return raw_; }
  [[nodiscard]] cl_mem native() const { return raw_.buffer.get(); }
  [[nodiscard]] const Layout& layout() const { return raw_.layout; }
  [[nodiscard]] const Shape& shape() const { return layout().shape; }
  [[nodiscard]] int rank() const { return layout().rank(); }
  [[nodiscard]] Index size() const { return layout().size(); }
  [[nodiscard]] Index extent(int axis) const { return layout().extent(axis); }

  /// False for a default-constructed view, which stands for an argument left out.
  explicit operator bool() const { return raw_.buffer != nullptr; }

  // See Layout for these.
  [[nodiscard]] View with(Layout layout) const { return View{raw_.with(std::move(layout))}; }
  [[nodiscard]] View operator[](Index index) const { return with(layout().at(0, index)); }
  [[nodiscard]] View moved(int axis, int destination) const {
    return with(layout().moved(axis, destination));
  }
  [[nodiscard]] View broadcast(const Shape& to) const { return with(layout().broadcast(to)); }
  [[nodiscard]] View reshaped(Shape to) const { return with(layout().reshaped(std::move(to))); }
  [[nodiscard]] View sliced(int axis, Index first, Index count, Index step = 1) const {
    return with(layout().sliced(axis, first, count, step));
  }

 private:
  RawView raw_;
};

/// A row-major device array, uninitialised when made. It passes wherever a view does.
template <class T>
class Array : public View<T> {
 public:
  Array() = default;
  Array(const Context& context, Shape shape)
      : View<T>(RawView::allocate(context, std::move(shape), sizeof(T))) {}

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;
};

// Argument checks for plans. `what` names the operation and its argument, as in "convolve: the output".
void require_shape(std::string_view what, const RawView& view, const Shape& expected);
void require_not_empty(std::string_view what, const Shape& shape);
void require_separate(std::string_view operation, const RawView& input, const RawView& output);

}  // namespace clkit
