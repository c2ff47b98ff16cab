#include <fmt/format.h>
#include <sndfile.h>

#include <cmath>
#include <mutex>

#include "clkit/error.hpp"
#include "clkit/io/linear_axes.hpp"
#include "decode.hpp"
#include "formats.hpp"

namespace clkit::io {
namespace {

using Sound = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

Sound open_sound(const InputFile& file, SF_INFO& facts) {
  // libsndfile keeps the cause of a failure to open in a global.
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  // To libsndfile, "-" means the standard input.
  const std::string path = file.path() == "-" ? "./-" : file.path();
  Sound sound{sf_open(path.c_str(), SFM_READ, &facts), sf_close};
  if (!sound) throw Error(fmt::format("truncated or damaged audio (libsndfile: {})", sf_strerror(nullptr)));
  return sound;
}

/// The bytes that a sample takes in a WAV file; 0 if samples are packed in blocks.
int sample_bytes(int coding) {
  switch (coding) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
      return 1;
    case SF_FORMAT_PCM_16:
      return 2;
    case SF_FORMAT_PCM_24:
      return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
      return 4;
    case SF_FORMAT_DOUBLE:
      return 8;
    default:
      return 0;
  }
}

StoredType sample_type(int coding) {
  if (coding == SF_FORMAT_FLOAT || coding == SF_FORMAT_DOUBLE) return {.bytes = sample_bytes(coding)};
  const bool is_compressed =
      coding == SF_FORMAT_ULAW || coding == SF_FORMAT_ALAW || sample_bytes(coding) == 0;
  const int bytes = is_compressed ? 2 : sample_bytes(coding);
  return {.kind = NumberKind::signed_integer, .bytes = bytes, .scale = std::ldexp(1.0, 1 - 8 * bytes)};
}

SF_CHUNK_ITERATOR* find_chunk(SNDFILE* sound, std::string_view name) {
  SF_CHUNK_INFO wanted{};
  wanted.id_size = static_cast<unsigned>(name.copy(wanted.id, name.size()));
  return sf_get_chunk_iterator(sound, &wanted);
}

/// Of the samples, according to a WAV file's header; 0 if it does not say.
Index stated_bytes(SNDFILE* sound) {
  SF_CHUNK_INFO chunk{};
  // RF64 has the sizes of the file and of its samples here, in 64 bits each.
  if (const SF_CHUNK_ITERATOR* sizes = find_chunk(sound, "ds64")) {
    std::array<std::byte, 16> start{};
    chunk.data = start.data();
    chunk.datalen = start.size();
    sf_get_chunk_data(sizes, &chunk);
    return load<std::int64_t, host_is_big_endian>(&start[8]);
  }
  if (const SF_CHUNK_ITERATOR* samples = find_chunk(sound, "data")) sf_get_chunk_size(samples, &chunk);
  // A recorder that writes to a pipe cannot go back, and states about the most that 31 or 32 bits hold.
  const bool is_placeholder = (chunk.datalen & 0x7fffffffU) >= 0x7fff0000U || chunk.datalen == 0x80000000U;
  return is_placeholder ? 0 : chunk.datalen;
}

/// libsndfile would read what there is of a WAV file, without a word.
void check_wav_is_whole(SNDFILE* sound, const SF_INFO& facts, Index file_bytes) {
  const Index stated = stated_bytes(sound);
  const Index frame_bytes = Index{sample_bytes(facts.format & SF_FORMAT_SUBMASK)} * facts.channels;
  if (frame_bytes > 0 && stated / frame_bytes > facts.frames) {
    throw Error(fmt::format("truncated: the header states {} samples, but the file holds {}",
                            stated / frame_bytes, facts.frames));
  }
  if (stated > file_bytes)
    throw Error(
        fmt::format("truncated: the header states {} bytes, but the file has {}", stated, file_bytes));
}

void check_flac_is_whole(SNDFILE* sound, const SF_INFO& facts) {
  if (facts.frames == SF_COUNT_MAX)
    throw Error("its header does not state its length, as when written to a pipe; encode it again to a file");
  std::vector<float> last(facts.channels);
  if (sf_seek(sound, facts.frames - 1, SEEK_SET) < 0 || sf_readf_float(sound, last.data(), 1) != 1)
    throw Error(
        fmt::format("truncated: the header states {} samples, but the file ends earlier", facts.frames));
}

FileInfo describe(const std::string& path, const SF_INFO& facts, Format format) {
  FileInfo info{path, {facts.frames}, sample_type(facts.format & SF_FORMAT_SUBMASK)};
  if (facts.channels > 1) {
    info.shape.push_back(facts.channels);
    info.header.set_text("CTYPE1", "CHANNEL");
  }
  set_axis(info.header, static_cast<int>(info.shape.size()), {"TIME", "s", 0, 1.0 / facts.samplerate});
  info.format = format;
  info.layout =
      fmt::format("{} Hz, {} channel{}", facts.samplerate, facts.channels, facts.channels > 1 ? "s" : "");
  return info;
}

/// The shape is (samples) or (samples, channels), as the file has them.
class AudioReader final : public Reader {
 public:
  AudioReader(FileInfo info, Sound sound, int channels)
      : Reader(std::move(info)), sound_(std::move(sound)), channels_(channels) {}

 private:
  void read_elements(Index first, Index count, Destination out) override {
    while (count > 0) {
      if (first < held_first_ || first >= held_first_ + std::ssize(held_)) decode_from(first / channels_);
      const Index part = std::min(count, held_first_ + std::ssize(held_) - first);
      std::visit([&](auto*& to) { to = std::copy_n(&held_[first - held_first_], part, to); }, out);
      first += part;
      count -= part;
    }
  }

  void decode_from(Index sample) {
    const bool follows = !held_.empty() && sample * channels_ == held_first_ + std::ssize(held_);
    const Index samples =
        std::min(ceil_div(staging_bytes / Index{sizeof(double)}, channels_), info().shape.front() - sample);
    held_first_ = sample * channels_;
    held_.resize(samples * channels_);
    if ((follows || sf_seek(sound_.get(), sample, SEEK_SET) == sample) &&
        sf_readf_double(sound_.get(), held_.data(), samples) == samples && sf_error(sound_.get()) == 0)
      return;
    held_.clear();
    throw Error(fmt::format("truncated or damaged between samples {} and {}", sample, sample + samples));
  }

  Sound sound_;
  Index channels_;
  std::vector<double> held_;  // Whole samples of all channels, which ranges need not be.
  Index held_first_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_audio(const std::string& path, const InputFile& file) {
  SF_INFO facts{};
  Sound sound = open_sound(file, facts);
  const int container = facts.format & SF_FORMAT_TYPEMASK;
  const bool is_flac = container == SF_FORMAT_FLAC;
  if (!is_flac && container != SF_FORMAT_WAV && container != SF_FORMAT_WAVEX && container != SF_FORMAT_RF64)
    throw Error("is audio, but neither WAV nor FLAC");
  if (!is_flac) check_wav_is_whole(sound.get(), facts, file.size());
  constexpr Index longest_header = 8192;
  if (facts.frames == 0 && file.size() > longest_header) {
    throw Error(fmt::format(
        "its header states no samples, though the file has {} bytes; the recorder may not have finished it",
        file.size()));
  }
  if (facts.frames == 0) throw Error("the recording has no samples");
  if (!facts.seekable) throw Error("its compression allows no seeking; convert it to plain WAV or FLAC");
  if (is_flac) check_flac_is_whole(sound.get(), facts);
  return std::make_unique<AudioReader>(describe(path, facts, is_flac ? Format::flac : Format::wav),
                                       std::move(sound), facts.channels);
}

}  // namespace clkit::io
