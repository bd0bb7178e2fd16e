#include "federation/api/schema/testing.h"

// Whatever is read can be stored as JSON, and reads back the same from both formats.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kubefed::api;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<std::string> duplicates;
  std::vector<Json> documents;
  FailureOf([&] { return ParseYaml(text, &duplicates); });
  FailureOf([&] { return documents = ParseYamlDocuments(text); });
  for (const Json& document : documents) {
    const Json stored = ParseJson(Serialize(document));
    if (ParseJson(Serialize(stored)) != stored || ParseYaml(ToYaml(stored)) != stored) std::abort();
  }
  return 0;
}
