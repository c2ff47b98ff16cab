#pragma once

#include "clkit/measure/results.hpp"

// What the tables and the chart say alike.
namespace clkit::measure {

/// The first line, as valid UTF-8 without control characters.
std::string printable(const std::string& text);

/// With a unit, such as "1.25 ms".
std::string format_seconds(double seconds);
/// In GB/s, without the unit. Empty if no data moves.
std::string format_rate(const Measurement& measurement);

/// "A" for the first device.
std::string device_letter(std::size_t place);
/// Its name, driver, side and tuning.
std::string describe(const DeviceResults& device);

/// The names in one of the lists of any device, in order of first appearance.
std::vector<std::string> row_names(const Results& results, std::vector<Measurement> DeviceResults::*list);

}  // namespace clkit::measure
