#include "clkit/runtime/tuning.hpp"

#include <fstream>

#include "clkit/runtime/cache.hpp"
#include "runtime/parameters.hpp"
#include "support/device.hpp"
#include "support/folder.hpp"

namespace clkit {
namespace {

namespace fs = std::filesystem;

const Tuning winners{{"fft.radix", 8}, {"direct.rows", 4}};

fs::path only_file(const fs::path& cache) {
  return fs::directory_iterator { cache / "tuning" } -> path();
}

TEST_CASE("a context takes up the tuning stored for its device") {
  const test::TemporaryFolder folder;
  const ContextOptions options{folder.path};
  Device device = test::native_device();
  CHECK(Context{device, options}.device().tuning == Tuning{});
  CHECK(fs::is_empty(folder.path));

  store_tuning(device, winners, options);
  BinaryCache{folder.path}.clear();
  const Context context{device, options};
  CHECK(context.device().tuning == winners);
  CHECK(context.dry_run().device().tuning == winners);
  CHECK(Context::adopt(context.native(), device.id, options).device().tuning == winners);
  CHECK(context.with_tuning({}).device().tuning == Tuning{});
  CHECK(Context{device, {.cache_dir = ""}}.device().tuning == Tuning{});
  device.tuning = Tuning{};
  CHECK(Context{device, options}.device().tuning == Tuning{});

  store_tuning(device, {}, options);
  CHECK(stored_tuning(device, options).empty());
}

TEST_CASE("tuning holds for one platform, device, driver and set of limits") {
  const test::TemporaryFolder folder;
  const test::TemporaryFolder elsewhere;
  const Device device = test::native_device();
  store_tuning(device, winners, {folder.path});
  std::vector others(4, device);
  others[0].platform += "x";
  others[1].name += "x";
  others[2].driver += "x";
  others[3].local_memory_bytes /= 2;
  for (const Device& other : others) CHECK(stored_tuning(other, {folder.path}).empty());

  store_tuning(others[2], {{"fft.radix", 16}}, {elsewhere.path});
  fs::copy_file(only_file(elsewhere.path), only_file(folder.path), fs::copy_options::overwrite_existing);
  CHECK(stored_tuning(device, {folder.path}).empty());
}

TEST_CASE("a tuning file that is changed or cut at any byte is ignored") {
  const test::TemporaryFolder folder;
  const Device device = test::native_device();
  store_tuning(device, winners, {folder.path});
  const fs::path path = only_file(folder.path);
  std::string sound(fs::file_size(path), '\0');
  std::ifstream{path}.read(sound.data(), std::ssize(sound));
  const auto read_from = [&](const std::string& bytes) {
    std::ofstream{path} << bytes;
    return stored_tuning(device, {folder.path});
  };
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string changed = sound;
    changed[at] ^= 4;
    REQUIRE(read_from(changed).empty());
    REQUIRE(read_from(sound.substr(0, at)).empty());
  }
  CHECK(read_from(sound) == winners);
}

TEST_CASE("only candidates are stored or used, and only in single precision") {
  const test::TemporaryFolder folder;
  Device device = test::modest_gpu();
  device.tuning = {{"fft.radix", 8}, {"clip.group", 0}, {"fft.lanes", 4}, {"fft.group", 512}, {"other", 1}};
  for (const auto& [name, value] : *device.tuning) {
    CHECK(tuned(device, name, false).has_value() == (name == "fft.radix"));
    CHECK_FALSE(tuned(device, name, true));
  }
  CHECK_THROWS_WITH(store_tuning(device, *device.tuning, {folder.path}), mentions("clip.group = 0"));
  CHECK(fs::is_empty(folder.path));
}

}  // namespace
}  // namespace clkit
