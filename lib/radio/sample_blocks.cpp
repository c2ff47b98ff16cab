#include "radio/sample_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// What one thread reads at a time: large enough to hide the cost of a thread and of a copy to the device.
template <class T>
Index chunk_rows(const SampleSource<T>& source) {
  constexpr Index chunk_values = 1 << 16;
  return std::clamp<Index>(chunk_values / source.polarisations / source.samples_per_row, 1, source.rows);
}

/// One is in use while the others are read.
template <class T>
Index chunks_at_once(const SampleSource<T>& source) {
  return std::min<Index>(ceil_div(source.rows, chunk_rows(source)), source.threads + 1);
}

template <class T>
struct Chunk {
  std::vector<double> uvw;
  std::vector<std::complex<T>> values;
  std::vector<T> weights;
  SampleSurvey survey;
  std::future<void> reading;  // last, so that it ends before the rest does

  void read(const SampleSource<T>& source, Index first_row) {
    const Index count = std::min(chunk_rows(source), source.rows - first_row) * source.samples_per_row;
    uvw.resize(3 * count);
    values.resize(count * source.polarisations);
    weights.resize(values.size());
    source.read(first_row, uvw, values, weights);
    source.polarisations == 1 ? drop_skipped(std::integral_constant<int, 1>{})
                              : drop_skipped(source.polarisations);
  }

  void drop_skipped(auto polarisations) {
    SampleSurvey found;
    const Index count = std::ssize(uvw) / 3;
    for (Index sample = 0; sample < count; ++sample) {
      const std::array baseline{uvw[3 * sample], uvw[3 * sample + 1], uvw[3 * sample + 2]};
      if (!std::isfinite(baseline[0] + baseline[1] + baseline[2])) continue;
      bool is_used = false;
      for (int n = 0; n < polarisations; ++n) {
        const std::complex<T> value = values[sample * polarisations + n];
        T weight = weights[sample * polarisations + n];
        if (weight < 0) fail("a sample has the weight {}; give flagged ones the weight 0", weight);
        // The PSF and the density of weights do not see the values.
        if (!std::isfinite(weight) || !std::isfinite(value.real()) || !std::isfinite(value.imag()))
          weight = 0;
        values[found.samples * polarisations + n] = value;
        weights[found.samples * polarisations + n] = weight;
        found.weight_sums[n] += weight;
        is_used = is_used || weight > 0;
      }
      if (!is_used) continue;
      for (int axis = 0; axis < 3; ++axis) {
        uvw[3 * found.samples + axis] = baseline[axis];
        found.longest[axis] = std::max(found.longest[axis], std::abs(baseline[axis]));
      }
      ++found.samples;
    }
    survey = found;
  }
};

/// Calls `take` with each chunk in order, while other threads read the next ones.
template <class T>
void read_chunks(const SampleSource<T>& source, const std::function<void(const Chunk<T>&)>& take) {
  const Index rows = chunk_rows(source);
  const Index count = ceil_div(source.rows, rows);
  std::vector<Chunk<T>> ring(chunks_at_once(source));
  const auto start = [&](Index number) {
    if (number >= count) return;
    Chunk<T>& chunk = ring[number % std::ssize(ring)];
    chunk.reading = std::async(source.threads > 1 ? std::launch::async : std::launch::deferred,
                               [&source, &chunk, first = number * rows] { chunk.read(source, first); });
  };
  for (Index number = 0; number < source.threads; ++number) start(number);
  for (Index number = 0; number < count; ++number) {
    Chunk<T>& chunk = ring[number % std::ssize(ring)];
    chunk.reading.get();
    start(number + source.threads);
    take(chunk);
  }
}

}  // namespace

template <class T>
SampleSource<T> samples_in_memory(std::span<const double> uvw, std::span<const std::complex<T>> values,
                                  std::span<const T> weights, int polarisations) {
  radio::require_polarisations("samples", polarisations);
  const Index count = std::ssize(uvw) / 3;
  if (uvw.size() % 3 != 0 || std::ssize(values) != count * polarisations ||
      (!weights.empty() && weights.size() != values.size())) {
    fail("{} coordinates, {} values and {} weights are not those of the same samples in {} polarisations",
         uvw.size(), values.size(), weights.size(), polarisations);
  }
  const auto read = [=](Index first, std::span<double> to_uvw, std::span<std::complex<T>> to_values,
                        std::span<T> to_weights) {
    std::ranges::copy(uvw.subspan(3 * first, to_uvw.size()), to_uvw.begin());
    std::ranges::copy(values.subspan(first * polarisations, to_values.size()), to_values.begin());
    if (weights.empty()) return void(std::ranges::fill(to_weights, 1));
    std::ranges::copy(weights.subspan(first * polarisations, to_weights.size()), to_weights.begin());
  };
  return {.read = read, .rows = count, .polarisations = polarisations, .threads = 4};
}

template <class T>
SampleSurvey survey_samples(const SampleSource<T>& source) {
  radio::require_polarisations("samples", source.polarisations);
  if (!source.read || source.rows < 0 || source.samples_per_row < 1 || source.threads < 1)
    fail("a source of samples needs a function to read with, a thread, and rows that hold samples");
  SampleSurvey all;
  if (source.rows == 0) return all;
  read_chunks<T>(source, [&](const Chunk<T>& chunk) {
    all.samples += chunk.survey.samples;
    for (int axis = 0; axis < 3; ++axis)
      all.longest[axis] = std::max(all.longest[axis], chunk.survey.longest[axis]);
    for (int n = 0; n < source.polarisations; ++n) all.weight_sums[n] += chunk.survey.weight_sums[n];
  });
  return all;
}

template <class T>
Index reading_bytes(const SampleSource<T>& source) {
  const Index sample_bytes = 3 * Index{sizeof(double)} + 3 * Index{sizeof(T)} * source.polarisations;
  return chunks_at_once(source) * chunk_rows(source) * source.samples_per_row * sample_bytes;
}

template <class T>
SampleBlocks<T>::SampleBlocks(const Context& context, SampleSource<T> source, Index samples,
                              const BlockPlan& plan)
    : source_(std::move(source)), samples_(samples), plan_(plan) {
  for (Index first = 0; first < (plan.keeps_all ? samples : 1); first += plan.length) {
    const Shape shape{std::min(plan.length, samples - first), source_.polarisations};
    blocks_.push_back({Array<double>{context, {shape[0], 3}}, Array<std::complex<T>>{context, shape},
                       Array<T>{context, shape}});
  }
}

template <class T>
void SampleBlocks<T>::for_each(Queue& queue, const Visit& visit) {
  if (!is_loaded_) return read(queue, visit);
  for (const Block& block : blocks_) visit(block);
}

template <class T>
void SampleBlocks<T>::read(Queue& queue, const Visit& visit) {
  const Index polarisations = source_.polarisations;
  Index done = 0;
  read_chunks<T>(source_, [&](const Chunk<T>& chunk) {
    if (done + chunk.survey.samples > samples_) fail("the samples changed while they were being read");
    for (Index first = 0, count = 0; first < chunk.survey.samples; first += count) {
      const Block& block = blocks_[plan_.keeps_all ? done / plan_.length : 0];
      const Index filled = done % plan_.length;
      count = std::min(chunk.survey.samples - first, plan_.length - filled);
      const auto upload = [&](const auto& host, Index width, const auto& device) {
        queue.upload(std::span(host).subspan(first * width, count * width), device.sliced(0, filled, count));
      };
      upload(chunk.uvw, 3, block.uvw);
      upload(chunk.values, polarisations, block.values);
      upload(chunk.weights, polarisations, block.weights);
      done += count;
      if (done % plan_.length != 0 && done < samples_) continue;
      visit({block.uvw.sliced(0, 0, filled + count), block.values.sliced(0, 0, filled + count),
             block.weights.sliced(0, 0, filled + count)});
    }
  });
  if (done < samples_) fail("the samples changed while they were being read");
  is_loaded_ = plan_.keeps_all;
}

template SampleSource<float> samples_in_memory(std::span<const double>, std::span<const std::complex<float>>,
                                               std::span<const float>, int);
template SampleSurvey survey_samples(const SampleSource<float>&);
template Index reading_bytes(const SampleSource<float>&);
template class SampleBlocks<float>;

template SampleSource<double> samples_in_memory(std::span<const double>,
                                                std::span<const std::complex<double>>,
                                                std::span<const double>, int);
template SampleSurvey survey_samples(const SampleSource<double>&);
template Index reading_bytes(const SampleSource<double>&);
template class SampleBlocks<double>;

}  // namespace clkit
