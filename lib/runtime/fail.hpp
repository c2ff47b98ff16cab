#pragma once

#include <fmt/format.h>

#include <utility>

#include "clkit/error.hpp"

namespace clkit {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace clkit
