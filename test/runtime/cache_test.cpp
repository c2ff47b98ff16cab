#include "clkit/runtime/cache.hpp"

#include <cstdlib>
#include <fstream>
#include <iterator>

#include "clkit/runtime/kernel.hpp"
#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/folder.hpp"

using namespace clkit;
namespace fs = std::filesystem;

namespace {

struct CacheFolder : test::TemporaryFolder {
  /// Runs a kernel in a new context, and returns how many programs that compiled from source.
  [[nodiscard]] int compiles(int value, const Device& device = test::native_device()) const {
    Queue queue{Context{device, {.cache_dir = path}}};
    const Source source{"set.cl", "kernel void set(CK_VIEW(int, out)) { CK_AT1(out, 0) = VALUE; }"};
    const Array<int> out{queue.context(), {1}};
    Kernel<View<int>>{queue.context(), {source, "set", {{"VALUE", value}}}}(queue, {}, out);
    REQUIRE(queue.download(out)[0] == value);
    return queue.context().build_counts().compiled;
  }
};

std::string read(const fs::path& path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

}  // namespace

TEST_CASE_METHOD(CacheFolder, "a second run compiles nothing, while a new define or driver misses") {
  CHECK(compiles(1) == 1);
  CHECK(compiles(1) == 0);
  CHECK(compiles(2) == 1);
  Device updated = test::native_device();
  updated.driver += ".1";
  CHECK(compiles(1, updated) == 1);
  const std::vector<CacheEntry> entries = BinaryCache{path}.list();
  REQUIRE(entries.size() == 3);
  CHECK(entries[0].program == "set.cl");
  CHECK(entries[0].device == updated.name);
}

TEST_CASE("the text that the cache keys on holds the included files") {
  const std::string text = assemble({"mine.cl", "#include \"runtime/lanes.cl\"\n"}, {});
  CHECK_THAT(text, mentions("typedef REAL real;"));
}

TEST_CASE_METHOD(CacheFolder, "a damaged entry never reaches the driver, and is rebuilt") {
  REQUIRE(compiles(1) == 1);
  const fs::path entry = BinaryCache{path}.list().at(0).path;
  const std::string intact = read(entry);
  std::string one_byte_changed = intact;
  one_byte_changed[intact.size() / 2] ^= 1;
  for (const std::string& damaged : {intact.substr(0, intact.size() / 2), std::string(intact.size(), '\0'),
                                     one_byte_changed, std::string{}}) {
    std::ofstream{entry, std::ios::binary} << damaged;
    CHECK(BinaryCache{path}.list().at(0).program.empty());
    CHECK(compiles(1) == 1);
    CHECK(compiles(1) == 0);
  }
}

TEST_CASE_METHOD(CacheFolder, "an entry under another's name is not trusted") {
  const BinaryCache cache{path};
  cache.store("a", "binary a", "a", "device");
  const fs::path a = cache.list().at(0).path;
  const std::string bytes_of_a = read(a);
  cache.clear();
  cache.store("b", "binary b", "b", "device");
  std::ofstream{cache.list().at(0).path, std::ios::binary} << bytes_of_a;
  CHECK_FALSE(cache.load("b"));
}

TEST_CASE_METHOD(CacheFolder, "the cache stays within its limit, dropping what was used longest ago") {
  const BinaryCache cache{path, 3500};
  const std::string binary(1000, 'x');
  for (const char* name : {"a", "b", "c"}) cache.store(name, binary, name, "device");
  for (const CacheEntry& entry : cache.list()) {
    fs::last_write_time(entry.path,
                        fs::last_write_time(entry.path) - std::chrono::hours{'z' - entry.program[0]});
  }
  CHECK(cache.load("a") == binary);
  cache.store("d", binary, "d", "device");
  CHECK(cache.list().size() == 3);
  CHECK_FALSE(cache.load("b"));
}

TEST_CASE_METHOD(CacheFolder, "clearing leaves other files alone") {
  const BinaryCache cache{path};
  cache.store("a", "binary", "a", "device");
  std::ofstream{path / "thesis.clbin"} << "precious";
  CHECK(cache.clear() == 1);
  CHECK(read(path / "thesis.clbin") == "precious");
}

TEST_CASE_METHOD(CacheFolder, "a cache that cannot be written changes no result") {
  fs::remove(path);
  std::ofstream{path} << "a file where the folder should be";
  CHECK(compiles(1) == 1);
  CHECK(compiles(1) == 1);
}
