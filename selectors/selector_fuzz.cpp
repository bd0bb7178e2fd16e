#include <cstdint>
#include <cstdlib>

#include "selectors/selector.h"

// A selector that parses can be matched, and one for labels reads back from its own spelling.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kubefed::selectors;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Labels labels = {{"region", "eu"}, {"size", "4"}};
  for (const auto parse : {ParseLabelSelector, ParseFieldSelector, ParseClusterSelector}) {
    Selector selector;
    try {
      selector = parse(text);
    } catch (const SyntaxError&) {
      continue;
    }
    const bool matches = selector.Matches(labels);
    if (parse == ParseLabelSelector && parse(selector.ToString()).Matches(labels) != matches) std::abort();
  }
  return 0;
}
