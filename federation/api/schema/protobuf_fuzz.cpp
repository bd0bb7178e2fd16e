#include "federation/api/schema/protobuf.h"
#include "federation/api/schema/testing.h"

// Any body gives a StatusError, or an object that can be written as JSON.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kubefed::api;
  std::vector<std::string> unknown;
  FailureOf([&] { return Serialize(DecodeProtobuf({reinterpret_cast<const char*>(data), size}, &unknown)); });
  return 0;
}
