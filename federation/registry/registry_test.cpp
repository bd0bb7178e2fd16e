#include "federation/registry/registry.h"

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/base/manual_clock.h"
#include "federation/registry/change_log.h"
#include "federation/registry/writer.h"
#include "federation/store/memory_store.h"

namespace kubefed::registry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

template <typename Action>
int FailureCode(Action action) {
  try {
    action();
  } catch (const api::StatusError& error) {
    return error.status.code;
  }
  return 0;
}

class RegistryTest : public testing::Test {
 protected:
  RegistryTest() { Restart(); }

  void Restart() {
    registry.emplace(store, clock);
    clock.Run(registry->Open());
  }

  static api::Key Map(std::string name) { return {"configmaps", "default", std::move(name)}; }

  [[nodiscard]] Write Applying(const std::string& name, const std::string& value) const {
    return {.verb = WriteVerb::kApply,
            .kind = registry->FindKind("v1", "configmaps"),
            .key = Map(name),
            .body = api::ParseYaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name +
                                   "}, data: {value: '" + value + "'}}"),
            .user = {"admin", {std::string(auth::kMastersGroup)}},
            .manager = "test"};
  }
  api::ObjectPtr Apply(const std::string& name, const std::string& value) {
    return clock.Run(registry->Writes().Put(Applying(name, value))).object;
  }
  [[nodiscard]] std::string ValueOf(const std::string& name) const {
    return std::string(api::StringAt(registry->Find(Map(name))->Parse(), {"data", "value"}));
  }

  base::ManualClock clock;
  store::MemoryStore store{clock};
  std::optional<Registry> registry;
};

TEST_F(RegistryTest, ObserversSeeEachCommitInOrderAndNoWriteThatChangesNothing) {
  std::vector<std::string> seen;
  const Subscription subscription = registry->Observe([&](const Change& change) {
    EXPECT_EQ(registry->Find(change.Key()), change.after);
    seen.push_back(change.after ? ValueOf(change.Key().name) : "deleted");
  });
  for (const char* value : {"1", "1", "2"}) Apply("a", value);
  clock.Run(registry->Writes().Delete({.key = Map("a")}));
  EXPECT_THAT(seen, ElementsAre("1", "2", "deleted"));
}

TEST_F(RegistryTest, EditsThatRaceAreEachMadeOnTheOthersResult) {
  Apply("a", "");
  std::vector<base::Task<>> edits;
  edits.reserve(5);
  for (int i = 0; i < 5; ++i) {
    edits.push_back(registry->Edit(
        Map("a"), [](api::Json& map) { api::Ensure(map, {"data", "value"}).as_string() += 'x'; }));
  }
  for (base::Task<>& edit : edits) clock.Run(std::move(edit));
  EXPECT_EQ(ValueOf("a"), "xxxxx");
}

TEST_F(RegistryTest, AdmissionRefusesAUsersWriteButNotTheHubsOwn) {
  Apply("a", "1");
  const Subscription admission = registry->Admit([](const Proposal&) { throw api::Forbidden("no"); });
  EXPECT_EQ(FailureCode([&] { Apply("a", "2"); }), 403);
  EXPECT_EQ(ValueOf("a"), "1");
  clock.Run(registry->Edit(Map("a"), [](api::Json& map) { api::Ensure(map, {"data", "value"}) = "3"; }));
  EXPECT_EQ(ValueOf("a"), "3");
}

TEST_F(RegistryTest, ADryRunStoresNothing) {
  Write write = Applying("a", "1");
  write.dry_run = true;
  EXPECT_TRUE(clock.Run(registry->Writes().Put(write)).created);
  EXPECT_EQ(registry->Find(Map("a")), nullptr);
}

TEST_F(RegistryTest, OnlyAUsersDeleteLeavesATombstoneAndItOutlivesARestart) {
  const std::string uid = Apply("sent", "1")->uid;
  clock.Run(registry->Writes().Delete({.key = Map("sent")}));
  clock.Run(registry->Delete({Apply("internal", "1")}));
  Restart();
  EXPECT_THAT(registry->Tombstones(), ElementsAre(testing::Field(&Tombstone::uid, uid)));
  clock.Run(registry->Forget(registry->Tombstones()));
  EXPECT_THAT(registry->Tombstones(), IsEmpty());
}

TEST_F(RegistryTest, TheHubsDeletePassesOverAnObjectThatWasMadeAgain) {
  const api::ObjectPtr first = Apply("a", "1");
  clock.Run(registry->Delete({first}));
  Apply("a", "2");
  clock.Run(registry->Delete({first}));
  EXPECT_EQ(ValueOf("a"), "2");
}

TEST_F(RegistryTest, ARecordOutlivesARestartUntilItIsUnset) {
  clock.Run(registry->SetRecord("note", "text"));
  Restart();
  EXPECT_EQ(registry->Record("note"), "text");
  clock.Run(registry->SetRecord("note", std::nullopt));
  EXPECT_EQ(registry->Record("note"), std::nullopt);
}

TEST_F(RegistryTest, TheChangeLogShowsAnEarlierRevisionUntilItExpires) {
  Apply("a", "1");
  const api::Revision then = Apply("b", "1")->revision;
  Apply("a", "2");
  Apply("c", "1");
  clock.Run(registry->Writes().Delete({.key = Map("b")}));
  std::vector<std::string> listed;
  registry->Changes().Snapshot("default", Map(""), then, [&](const api::ObjectPtr& object) {
    listed.push_back(object->key.name + std::string(api::StringAt(object->Parse(), {"data", "value"})));
    return true;
  });
  EXPECT_THAT(listed, ElementsAre("a1", "b1"));
  EXPECT_EQ(registry->Changes().Since("configmaps", then).size(), 3);
  clock.Advance(ChangeLog::kMaxAge + 1min);
  EXPECT_EQ(FailureCode([&] { std::ignore = registry->Changes().Since("configmaps", then); }), 410);
}

}  // namespace
}  // namespace kubefed::registry
