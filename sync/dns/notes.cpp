#include "sync/dns/notes.h"

#include <algorithm>

namespace kubefed::dns {
namespace {

constexpr size_t kConcurrentWrites = 32;

std::string RecordOf(const std::string& name) { return "dns/" + name; }

}  // namespace

bool Notes::Has(const std::string& name) {
  if (met_.contains(name)) return true;
  if (!registry_.Record(RecordOf(name))) return false;
  met_.insert(name);
  return true;
}

base::Task<> Notes::Keep(std::set<std::string> names) {
  std::vector<std::string> differing;
  std::ranges::set_symmetric_difference(names, met_, std::back_inserter(differing));
  while (!differing.empty()) {
    std::vector<base::Task<>> writes;
    for (; !differing.empty() && writes.size() < kConcurrentWrites; differing.pop_back())
      writes.push_back(Set(differing.back(), names.contains(differing.back())));
    for (base::Task<>& write : writes) co_await write;
  }
}

base::Task<> Notes::Set(std::string name, bool noted) {
  std::optional<std::string> value;
  if (noted) value = "published";
  // If the write is cut short, only the store knows.
  met_.erase(name);
  co_await registry_.SetRecord(RecordOf(name), std::move(value));
  if (noted) met_.insert(std::move(name));
}

}  // namespace kubefed::dns
