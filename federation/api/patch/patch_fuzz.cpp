#include "federation/api/patch/apply.h"
#include "federation/api/patch/managed_fields.h"
#include "federation/api/patch/patch.h"
#include "federation/api/schema/structure.h"
#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

const FieldManager kFirst = {.name = "first"};
const FieldManager kSecond = {.name = "second"};

// What passes the checks must be readable and writable afterwards, or the object would be stuck.
void Store(const Kind& kind, const Json& live, const std::function<Json()>& write) {
  Json object;
  const Status status = FailureOf([&] {
    object = write();
    CheckStructure(kind, object);
    RecordUpdate(kind, &live, object, kSecond);
    return 0;
  });
  if (status.code != 0) return;
  const Json stored = ParseJson(Serialize(object));
  for (const ManagedFields& entry : ReadManagedFields(stored)) static_cast<void>(entry.fields.Paths());
  static_cast<void>(Apply(kind, &stored, JsonObject(), kFirst, true));
}

void Patch(const Kind& kind, const Json& live, const Json& patch) {
  Store(kind, live, [&] { return JsonPatch(live, patch); });
  Store(kind, live, [&] { return MergePatch(live, patch); });
  Store(kind, live, [&] { return StrategicMergePatch(kind, live, patch); });
  Store(kind, live, [&] { return Apply(kind, &live, patch, kFirst, false); });
  Store(kind, live, [&] { return Apply(kind, &live, patch, kSecond, false); });
}

Json Created(const Kind& kind, std::string_view config) {
  return Apply(kind, nullptr, ParseYaml(config), kFirst, false);
}

}  // namespace
}  // namespace kubefed::api

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kubefed::api;
  static const Json kPod = Created(
      BuiltIn("Pod"), "{metadata: {finalizers: [f]}, spec: {containers: [{name: a, args: [x]}, {name: c}]}}");
  static const Json kWidget =
      Created(*Widget(), "{spec: {tags: [a], parts: [{name: a}], extra: {a: {b: 1}}}}");
  Json patch;
  if (FailureOf([&] { return patch = ParseYaml({reinterpret_cast<const char*>(data), size}); }).code != 0)
    return 0;
  Patch(BuiltIn("Pod"), kPod, patch);
  Patch(*Widget(), kWidget, patch);
  return 0;
}
