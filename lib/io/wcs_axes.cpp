#include <algorithm>
#include <map>

#include "beam_table.hpp"
#include "clkit/io/wcs.hpp"
#include "wcs_cards.hpp"

namespace clkit::io {
namespace {

int fits_axis(const Shape& shape, int axis) { return static_cast<int>(shape.size()) - axis; }

std::vector<AxisKeyword> axis_keywords(const Header& header) {
  std::vector<AxisKeyword> keywords;
  for (const Card& card : header.cards()) {
    if (const auto key = AxisKeyword::parse(card.keyword())) keywords.push_back(*key);
  }
  return keywords;
}

// The number of axes of each coordinate description, by its letter ("" for the main one).
std::map<std::string, int> descriptions(const Header& header, const Shape& shape) {
  std::map<std::string, int> counts;
  for (const AxisKeyword& key : axis_keywords(header)) {
    if (key.stem.starts_with("LT")) continue;  // IRAF's detector coordinates are no description
    const double stated = std::clamp(header.number("WCSAXES" + key.alternate).value_or(0), 0.0, 99.0);
    int& count = counts[key.alternate];
    count = std::max({count, key.axis, static_cast<int>(stated), static_cast<int>(shape.size())});
  }
  return counts;
}

// WCSAXES has to come before the cards it counts.
void set_axis_count(Header& header, const std::string& alternate, int count) {
  Header edited;
  edited.set_integer("WCSAXES" + alternate, count);
  header.erase("WCSAXES" + alternate);
  for (const Card& card : header.cards()) edited.append(card);
  header.set_cards(edited.cards());
}

// Gives each axis the number `renumber` returns; the cards of one that gets 0 are dropped.
void renumber_axes(Header& header, const std::function<int(int)>& renumber) {
  const auto renumbered = [&](const Card& card) {
    auto key = AxisKeyword::parse(card.keyword());
    if (key) key->axis = renumber(key->axis);
    if (key && key->is_matrix()) key->second = renumber(*key->second);
    return key;
  };
  header.erase_if([&](const Card& card) {
    const auto key = renumbered(card);
    return key && (key->axis == 0 || (key->is_matrix() && key->second == 0));
  });
  Header edited;
  for (const Card& card : header.cards()) {
    const auto key = renumbered(card);
    edited.append(key ? card.renamed(key->text()) : card);
  }
  header.set_cards(edited.cards());
}

void shift_reference(Header& header, const Shape& shape, int axis, double offset) {
  const auto shift = [&](const AxisKeyword& key) {
    header.set_number(key.text(), header.number(key.text()).value_or(0) + offset);
  };
  for (const auto& [alternate, count] : descriptions(header, shape)) shift({"CRPIX", axis, {}, alternate});
  if (const AxisKeyword detector{"LTV", axis}; header.contains(detector.text())) shift(detector);
}

bool others_depend_on(const Header& header, int axis) {
  return std::ranges::any_of(header.cards(), [&](const Card& card) {
    const auto key = AxisKeyword::parse(card.keyword());
    if (!key) return false;
    if (key->stem == "CTYPE") return key->axis == axis && sky_axis(card.value()) != SkyAxis::none;
    const bool mixes = key->is_matrix() && key->axis != axis && key->second == axis;
    return mixes && header.number(card.keyword()).value_or(0) != 0;
  });
}

// SIP polynomials are tied to the first two pixel axes.
void drop_sip(Header& header) {
  header.erase_if([](const Card& card) {
    const std::string_view keyword = card.keyword();
    return keyword.starts_with("A_") || keyword.starts_with("B_") || keyword.starts_with("AP_") ||
           keyword.starts_with("BP_");
  });
  for (const char* keyword : {"CTYPE1", "CTYPE2"}) {
    const std::string type = header.text(keyword).value_or("");
    if (type.ends_with("-SIP")) header.set_text(keyword, type.substr(0, type.size() - 4));
  }
}

}  // namespace

void shift_axis(Header& header, const Shape& shape, int axis, Index offset) {
  if (offset != 0) shift_reference(header, shape, fits_axis(shape, axis), static_cast<double>(offset));
}

void remove_axis(Header& header, const Shape& shape, int axis) {
  const int removed = fits_axis(shape, axis);
  const auto counts = descriptions(header, shape);
  remove_beam_axis(header, removed);
  const bool keep = others_depend_on(header, removed);
  if (removed <= 2 && header.contains("A_ORDER")) drop_sip(header);
  if (keep) shift_reference(header, shape, removed, -0.5 * static_cast<double>(shape[axis] - 1));

  const int last = static_cast<int>(shape.size());
  renumber_axes(header, [&](int n) {
    if (n == removed) return keep ? last : 0;
    return n < removed || (keep && n > last) ? n : n - 1;
  });
  for (const auto& [alternate, count] : counts) {
    if (keep || header.contains("WCSAXES" + alternate))
      set_axis_count(header, alternate, keep ? count : count - 1);
  }
}

void prepend_axis(Header& header, const Shape& shape) {
  const int added = static_cast<int>(shape.size()) + 1;
  const auto counts = descriptions(header, shape);
  renumber_axes(header, [&](int n) { return n < added ? n : n + 1; });
  for (const auto& [alternate, count] : counts) {
    if (header.contains("WCSAXES" + alternate)) set_axis_count(header, alternate, count + 1);
  }
  // Elements missing from a CD matrix are 0, which would make it singular.
  for (const AxisKeyword& key : axis_keywords(header)) {
    if (key.stem == "CD") header.set_number(AxisKeyword{"CD", added, added, key.alternate}.text(), 1);
  }
}

}  // namespace clkit::io
