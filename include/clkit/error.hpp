#pragma once

#include <stdexcept>

namespace clkit {

/// Every failure of the library. The message is one line naming the cause; a build log may follow it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace clkit
