#include "federation/base/environment.h"

#include <cstdlib>
#include <stdexcept>

namespace kubefed::base {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread of ours sets one.
  return value ? value : "";
}

std::filesystem::path HomeFolder() {
  std::string home = Environment("HOME");
  if (home.empty()) throw std::runtime_error("HOME is not set");
  return home;
}

}  // namespace kubefed::base
