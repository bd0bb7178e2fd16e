#include "e2e/membership.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

// testdata/format-1 is a data folder that version 0.1 wrote, with the copies that its member then held.
// Every later version must open it, so never write it again. Its keys guard nothing.
TEST(FormatOne, StillOpensAndItsCopiesAreStillOurs) {
  Member& oslo = *SharedMembers(1).front();
  Workstation machine;
  machine.AddContext("oslo", oslo.Endpoint());
  const std::filesystem::path fixture = SourcePath("e2e/testdata/format-1");
  std::filesystem::copy(fixture / "data", machine.Home() / "data");
  const api::Json copies = api::ParseJson(base::ReadFile(fixture / "copies.json"));
  for (const api::Json& copy : copies.as_array())
    oslo.Api().Create("/api/v1/namespaces/default/configmaps", copy);
  const api::Json kept = oslo.Api().Get(MapPath("kept"));

  machine.Run({"kubefed", "init", "fixture", "--data-dir", machine.Home() / "data", "--listen",
               fmt::format("127.0.0.1:{}", FreePort())});
  ApiClient hub(machine.EndpointOf("fixture"));
  EXPECT_EQ(api::StringAt(hub.Get("/apis/example.com/v1/notes/first"), {"text"}), "hello");
  EXPECT_EQ(api::ReadCluster(hub.Get(kOsloCluster)).labels.at("region"), "eu");

  machine.Run({"kubefed", "--context", "fixture", "join", "oslo"});
  machine.Run({"kubefed", "--context", "fixture", "resume", "oslo"});
  Eventually("the Secret arrives", [&] {
    return api::StringAt(oslo.Api().Get("/api/v1/namespaces/default/secrets/password"), {"data", "value"}) ==
           "b3Blbi1zZXNhbWU=";
  });
  Eventually("the old tombstone is honoured", [&] { return !oslo.Api().Has(MapPath("deleted")); });
  EXPECT_EQ(oslo.Api().Get(MapPath("kept")).at("metadata").at("uid"), kept.at("metadata").at("uid"));
  hub.Delete(MapPath("kept"));
  Eventually("the old mark is honoured", [&] { return !oslo.Api().Has(MapPath("kept")); });
}

}  // namespace
}  // namespace kubefed::e2e
