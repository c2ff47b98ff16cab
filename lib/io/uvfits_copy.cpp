#include "formats.hpp"
#include "uvfits_rows.hpp"

namespace clkit::io {
namespace {

using P = Polarisation;

/// How much of `part` is in a correlation.
std::complex<double> share_of(P part, P correlation) {
  for (const CorrelationPair& pair : correlation_pairs) {
    if (correlation != pair.plus && correlation != pair.minus) continue;
    if (part == pair.a) return 1;
    if (part == pair.b) return correlation == pair.plus ? pair.factor : -pair.factor;
  }
  return part == correlation ? 1 : 0;
}

Index copy_row_bytes(const UvLayout& layout) { return layout.row_length * (is_wide(layout) ? 8 : 4); }

}  // namespace

UvfitsCopy::UvfitsCopy(const Uvfits& original, OutputFile& file, const std::string& history)
    : layout_(original.layout_.get()), file_(&file) {
  Header header = original.info().file.header;
  header.set_integer("BITPIX", is_wide(*layout_) ? -64 : -32);
  for (const char* keyword : {"BLANK", "CHECKSUM", "DATASUM", "DATAMIN", "DATAMAX"}) header.erase(keyword);
  if (header.contains("BSCALE")) header.set_number("BSCALE", 1);
  if (header.contains("BZERO")) header.set_number("BZERO", 0);
  header.add_history(history);
  const std::string cards = fits_header_blocks(header);
  data_start_ = std::ssize(cards);
  const auto write_at = [&](Index position, const std::string& bytes) {
    file.write_at(position, std::as_bytes(std::span(bytes)));
    return position + std::ssize(bytes);
  };
  write_at(0, cards);
  Index end = data_start_ + original.info().rows * copy_row_bytes(*layout_);
  end = write_at(end, std::string(round_up(end, fits_block_bytes) - end, '\0'));
  for (Index at = layout_->tables_start; at < layout_->file.size(); at += staging_bytes)
    end = write_at(
        end, naming_errors(original.info().file.path, [&] { return layout_->file.text(at, staging_bytes); }));
}

template <class T>
void UvfitsCopy::write(Index first_row, std::span<const Polarisation> given,
                       std::span<const std::complex<T>> model, bool subtracts) {
  const UvLayout& layout = *layout_;
  struct Term {
    Index position;
    std::vector<std::complex<double>> shares;
  };
  std::vector<Term> terms;
  for (const P correlation : layout.info.correlations) {
    terms.push_back({std::ssize(terms) * layout.correlation_stride, {}});
    for (const P part : given)
      terms.back().shares.push_back(share_of(part, correlation) * (subtracts ? -1.0 : 1.0) /
                                    gain_to_mean(layout));
  }
  const auto replace = [&]<class Real>(Real* row, const std::complex<T>* parts) {
    for (const Index position : layout.sample_positions) {
      for (const Term& term : terms) {
        Real* const value = row + position + term.position;
        std::complex<double> sum = subtracts ? std::complex<double>(value[0], value[layout.part_stride]) : 0;
        for (std::size_t n = 0; n < given.size(); ++n) sum += term.shares[n] * std::complex<double>(parts[n]);
        value[0] = static_cast<Real>(sum.real());
        value[layout.part_stride] = static_cast<Real>(sum.imag());
      }
      parts += given.size();
    }
  };
  const Index count = rows_in(layout, model.size(), given.size());
  for_each_run(layout, first_row, count, [&]<class Real>(Index first, std::span<Real> rows) {
    for (Index n = 0; n * layout.row_length < std::ssize(rows); ++n) {
      Real* const row = &rows[n * layout.row_length];
      if (is_chosen(layout, row))
        replace(row, &model[(first + n) * layout.info.samples_per_row * given.size()]);
    }
    for (Real& number : rows)
      number = load<Real, !host_is_big_endian>(reinterpret_cast<const std::byte*>(&number));
    file_->write_at(data_start_ + (first_row + first) * copy_row_bytes(layout), std::as_bytes(rows));
  });
}

template void UvfitsCopy::write(Index, std::span<const P>, std::span<const std::complex<float>>, bool);
template void UvfitsCopy::write(Index, std::span<const P>, std::span<const std::complex<double>>, bool);

}  // namespace clkit::io
