#pragma once

#include <string>
#include <string_view>

#include "clkit/runtime/device.hpp"

namespace clkit {

/// Such as "CL_OUT_OF_RESOURCES".
std::string status_name(cl_int status);

/// Throws unless `status` is success. `action` completes "cannot ...".
void check(cl_int status, std::string_view action);

/// Takes over the reference that a clCreate call returned.
template <class Native>
Handle<Native> own(Native object, cl_int (*release)(Native)) {
  return {object, release};
}

/// A property of fixed size, from a call such as clGetMemObjectInfo.
template <class T, class Native>
T query(cl_int (*get_info)(Native, cl_uint, std::size_t, void*, std::size_t*), Native object, cl_uint name,
        std::string_view action) {
  T value{};
  check(get_info(object, name, sizeof(T), &value, nullptr), action);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

/// The text that a clGet...Info call gives; `ask` takes that call's last three arguments.
template <class Ask>
std::string query_text(Ask ask) {
  std::size_t size = 0;
  check(ask(0, nullptr, &size), "query the driver");
  std::string text(size, '\0');
  if (size > 0) check(ask(size, text.data(), nullptr), "query the driver");
  text.erase(text.find_last_not_of(std::string_view{"\0 \n", 3}) + 1);
  return text;
}

}  // namespace clkit
