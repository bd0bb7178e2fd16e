#pragma once

#include "e2e/harness/fixture.h"
#include "federation/api/delivery.h"
#include "federation/api/schema/names.h"

namespace kubefed::e2e {

// What the tests of the sync have in common. Objects are named by their path, which is the same in the hub
// and in the members.
class SyncTest : public FederationTest {
 protected:
  static std::string ConfigMapPath(const std::string& name, const std::string& ns = "default");
  // `metadata` is further fields in YAML's flow style.
  static std::string ConfigMap(const std::string& name, const std::string& value,
                               const std::string& metadata = "");
  static std::string Deployment(const std::string& name, int replicas, const std::string& image,
                                const std::string& container = "");
  // The `metadata` for one annotation.
  static std::string Annotated(std::string_view key, std::string_view value);

  // Empty if the object or the field is absent.
  static std::string Read(Member& member, const std::string& path, api::JsonPath field = {"data", "value"});
  static std::string Uid(Member& member, const std::string& path) {
    return Read(member, path, {"metadata", "uid"});
  }
  static bool IsMarked(Member& member, const std::string& path);
  static void Patch(ApiClient& server, const std::string& path, const std::string& yaml);
  static void AwaitValue(Member& member, const std::string& path, const std::string& value);
  static void AwaitGone(Member& member, const std::string& path);
  // Without dry runs.
  static size_t Writes(const Member& member);

  void AwaitDelivery() { fed.Kubefed({"status", "--delivered", "--timeout", "45s"}); }
  // Returns the reason.
  std::string AwaitState(const api::Key& key, const std::string& cluster, api::CopyState state);
  // Returns the condition's message.
  std::string AwaitReadiness(const std::string& cluster, const std::string& reason);
  // Of the hub, which must then write nothing to the member.
  void ExpectQuietRestart(Member& member);
};

}  // namespace kubefed::e2e
