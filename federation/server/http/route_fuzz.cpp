#include "federation/api/schema/testing.h"
#include "federation/server/http/route.h"

// Any target gives a route or a 4xx.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kubefed;
  const std::string_view target(reinterpret_cast<const char*>(data), size);
  for (const std::string_view method : {"GET", "PATCH", "DELETE"}) {
    const api::Status status = api::FailureOf([&] {
      const server::Route route = server::ParseRoute(method, target);
      static_cast<void>(route.ToAction());
      return route.Number("limit");
    });
    if (status.code >= 500) std::abort();
  }
  return 0;
}
