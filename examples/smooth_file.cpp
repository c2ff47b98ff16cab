// smooth_file INPUT OUTPUT: smooths an image with a Gaussian 3 pixels wide, and prints its clipped mean.

#include <clkit/clkit.hpp>
#include <clkit/io/writer.hpp>
#include <iostream>

namespace ck = clkit;

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: smooth_file INPUT OUTPUT");
  const auto reader = ck::io::open_reader(argv[1]);
  const ck::Shape& shape = reader->info().shape;
  ck::io::Writer writer{argv[2], shape, ck::io::stored_type_of<float>(), reader->info().header};

  ck::Queue queue{ck::Context{}};
  const ck::Array<float> image{queue.context(), shape};
  const ck::Array<float> smoothed{queue.context(), shape};
  const ck::Array<float> mean{queue.context(), {}};
  ck::GaussianSmoothing<float> smooth{queue, shape, ck::Beam{3, 3}.in_pixels(ck::unit_pixels)};
  ck::SigmaClip<float> clip{queue, shape};

  queue.upload_blocks(image, [&](ck::Index first, std::span<float> block) { reader->read(first, block); });
  smooth(queue, image, smoothed);
  clip(queue, {smoothed}, {.combined = mean});
  queue.download_blocks(smoothed, [&](ck::Index, std::span<const float> block) { writer.write(block); });
  writer.commit();
  std::cout << "mean " << queue.download(mean)[0] << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
