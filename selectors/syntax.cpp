#include "selectors/syntax.h"

#include <algorithm>

namespace kubefed::selectors {
namespace {

constexpr size_t kMaxLabel = 63;
constexpr size_t kMaxSubdomain = 253;

bool IsLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool IsLetterOrDigit(char c) { return IsLowerOrDigit(c) || (c >= 'A' && c <= 'Z'); }

// Punctuation may stand anywhere but at the ends.
bool IsWord(std::string_view text, bool (*plain)(char), std::string_view punctuation) {
  return !text.empty() && plain(text.front()) && plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return plain(c) || punctuation.contains(c); });
}

}  // namespace

bool IsDnsLabel(std::string_view text) {
  return text.size() <= kMaxLabel && IsWord(text, IsLowerOrDigit, "-");
}

bool IsDnsSubdomain(std::string_view text) {
  if (text.size() > kMaxSubdomain) return false;
  const size_t dot = text.find('.');
  return IsWord(text.substr(0, dot), IsLowerOrDigit, "-") &&
         (dot == std::string_view::npos || IsDnsSubdomain(text.substr(dot + 1)));
}

bool IsLabelKey(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!IsDnsSubdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && IsLabelValue(text);
}

bool IsLabelValue(std::string_view text) {
  return text.empty() || (text.size() <= kMaxLabel && IsWord(text, IsLetterOrDigit, "-_."));
}

}  // namespace kubefed::selectors
