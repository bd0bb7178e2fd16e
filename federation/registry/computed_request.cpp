#include "federation/registry/computed_request.h"

#include <charconv>

#include <fmt/core.h>

#include "federation/api/json/status.h"

namespace kubefed::registry {

std::string ComputedRequest::Parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

size_t ComputedRequest::Number(std::string_view name, size_t absent, size_t most) const {
  const std::string text = Parameter(name);
  if (text.empty()) return absent;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number > most)
    throw api::BadRequest(fmt::format("{} must be a whole number from 0 to {}", name, most));
  return number;
}

}  // namespace kubefed::registry
