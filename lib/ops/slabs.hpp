#pragma once

#include <functional>
#include <vector>

#include "clkit/runtime/array.hpp"

namespace clkit {

using RawViews = std::vector<RawView>;

/// for_each_slab() over views. Those left out stay so, and need no layout.
inline void for_each_view_slab(RawViews views, int kept, int rank,
                               const std::function<void(RawViews&)>& visit) {
  std::vector<Layout> layouts;
  layouts.reserve(views.size());
  for (RawView& view : views) {
    if (view.buffer) {
      layouts.push_back(std::move(view.layout));
    } else {
      layouts.push_back({layouts[0].shape, std::vector<Index>(layouts[0].shape.size())});
    }
  }
  for_each_slab(layouts, kept, rank, [&](const std::vector<Layout>& slabs) {
    for (std::size_t i = 0; i < views.size(); ++i) views[i].layout = slabs[i];
    visit(views);
  });
}

/// `layout` with more axes at its end, along which it repeats.
inline Layout repeated_along(Layout layout, const Shape& extents) {
  layout.shape.insert(layout.shape.end(), extents.begin(), extents.end());
  layout.strides.resize(layout.shape.size(), 0);
  return layout;
}

}  // namespace clkit
