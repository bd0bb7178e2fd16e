#include "federation/server/testing.h"

namespace kubefed::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Deletes : public ApiTest {
 protected:
  // "NAME", or "NAME orphan".
  std::vector<std::string> Tombstones() {
    std::vector<std::string> names;
    for (const auto& one : registry->Tombstones())
      names.push_back(one.key.name + (one.orphan ? " orphan" : ""));
    return names;
  }

  const std::string team = kNamespaces + "/team";
  const std::string team_maps = team + "/configmaps";
};

TEST_F(Deletes, LeaveATombstoneForEachLifeUntilItIsForgotten) {
  Make(kMaps, "a");
  Delete(kMaps + "/a");
  Make(kMaps, "a");
  Delete(kMaps + "/a", "orphanDependents: true");
  Make("/api/v1/namespaces/federation-system/secrets", "credentials");
  Delete("/api/v1/namespaces/federation-system/secrets/credentials");
  Restart();
  EXPECT_THAT(Tombstones(), UnorderedElementsAre("a", "a orphan"));
  clock.Run(registry->Forget(registry->Tombstones()));
  Restart();
  EXPECT_THAT(Tombstones(), IsEmpty());
}

TEST_F(Deletes, RefuseOptionsThatDoNotHold) {
  Make(kMaps, "a");
  EXPECT_THAT(Delete(kMaps + "/a", "preconditions: {uid: other}"), Is(409));
  EXPECT_THAT(Delete(kMaps + "/a", "preconditions: {resourceVersion: '1'}"), Is(409));
  EXPECT_THAT(Delete(kMaps + "/a", "propagationPolicy: orphan"), Is(422));
  EXPECT_THAT(Delete(kMaps + "/a", "orphanDependents: 'true'"), Is(400));
  EXPECT_THAT(Delete(kMaps + "/a", "dryRun: All"), Is(400));
  EXPECT_THAT(Delete(kMaps + "?labelSelector=a+in"), Is(400));
  EXPECT_THAT(Delete(kNamespaces + "/default"), Is(403));
  EXPECT_THAT(Get(kMaps + "/a"), Is(200));
}

TEST_F(Deletes, WaitForFinalizersAndRememberToOrphan) {
  Make(kMaps, "a", "finalizers: [example.com/hold]");
  EXPECT_NE(Delete(kMaps + "/a?propagationPolicy=Orphan").Text({"metadata", "deletionTimestamp"}), "");
  EXPECT_THAT(Patch(kMaps + "/a", "metadata: {finalizers: [example.com/more]}"),
              Is(422, "no new finalizers"));
  EXPECT_THAT(Tombstones(), IsEmpty());
  Patch(kMaps + "/a", "[{op: remove, path: /metadata/finalizers/0}]", "json");
  EXPECT_THAT(Get(kMaps + "/a"), Is(404));
  EXPECT_THAT(Tombstones(), ElementsAre("a orphan"));
}

TEST_F(Deletes, InTheForegroundWaitForTheHub) {
  Make(kMaps, "a");
  EXPECT_EQ(Delete(kMaps + "/a", "propagationPolicy: Foreground").At({"metadata", "finalizers"}),
            R"(["foregroundDeletion"])");
  clock.Run(registry->Edit({"configmaps", "default", "a"},
                           [](api::Json& map) { api::Erase(map, {"metadata", "finalizers"}); }));
  EXPECT_THAT(Tombstones(), ElementsAre("a"));
}

TEST_F(Deletes, OfACollectionFollowItsSelector) {
  Make(kMaps, "a", "labels: {old: 'yes'}");
  Make(kMaps, "b");
  EXPECT_THAT(Delete(kMaps + "?labelSelector=old").Names(), ElementsAre("a"));
  EXPECT_THAT(Get(kMaps).Names(), ElementsAre("b"));
}

TEST_F(Deletes, OfANamespaceEmptyItFirstWithItsPolicyAcrossACrash) {
  Make(kNamespaces, "team");
  Make(team_maps, "a");
  Make(team + "/secrets", "held", "finalizers: [example.com/hold]");
  Make(kMaps, "elsewhere");
  EXPECT_EQ(Delete(team, "propagationPolicy: Orphan").Text({"status", "phase"}), "Terminating");
  Restart();
  EXPECT_THAT(Post(team_maps, "metadata: {name: late}"), Is(403, "being terminated"));
  Settle();
  EXPECT_THAT(Tombstones(), ElementsAre("a orphan"));
  Patch(team + "/secrets/held", "metadata: {finalizers: [orphan]}");
  Settle();
  EXPECT_THAT(Tombstones(), UnorderedElementsAre("a orphan", "held orphan", "team orphan"));
}

TEST_F(Deletes, OfANamespaceLeaveNothingOfACreateThatRacedThem) {
  for (const bool create_first : {true, false}) {
    Make(kNamespaces, "team");
    const Request create = {.method = "POST", .target = team_maps, .body = "metadata: {name: a}"};
    base::Task<Response> creating = create_first ? Start(create) : base::Task<Response>();
    const base::Task<Response> deleting = Start({.method = "DELETE", .target = team});
    if (!create_first) creating = Start(create);
    EXPECT_THAT(Finish(std::move(creating)), Is(create_first ? 201 : 403));
    Settle();
    EXPECT_THAT(Get(team), Is(404));
    EXPECT_THAT(Get(team_maps).Names(), IsEmpty());
  }
}

TEST_F(Deletes, OfANamespaceGoOnWhenTheDiskHasRoomAgain) {
  Make(kNamespaces, "team");
  Make(team_maps, "a");
  Delete(team);
  store.full = true;
  Settle();
  store.full = false;
  clock.Advance(std::chrono::seconds(10));
  EXPECT_THAT(Tombstones(), UnorderedElementsAre("a", "team"));
}

TEST_F(Deletes, OfADefinitionTakeItsObjectsFirst) {
  Post(kDefinitions, kWidgetDefinition);
  Make(kWidgets, "w", "finalizers: [example.com/hold]");
  Delete(kDefinitions + "/widgets.example.com");
  Settle();
  EXPECT_THAT(Post(kWidgets, "metadata: {name: late}"), Is(403));
  EXPECT_THAT(Patch(kWidgets + "/w", "metadata: {finalizers: null}"), Is(200));
  Settle();
  EXPECT_THAT(Get(kWidgets), Is(404));
  EXPECT_THAT(Tombstones(), UnorderedElementsAre("w", "widgets.example.com"));
}

TEST_F(Deletes, StillOrphanWhenAControllerClearsAllFinalizers) {
  Make(kMaps, "a", "finalizers: [example.com/hold]");
  Delete(kMaps + "/a?propagationPolicy=Orphan");
  Patch(kMaps + "/a", "metadata: {finalizers: null}");
  EXPECT_THAT(Tombstones(), ElementsAre("a orphan"));
}

TEST_F(Deletes, OfAnObjectAtTheSizeLimitSucceedWithEveryPolicy) {
  Post(kDefinitions, kWidgetDefinition);
  const auto widget = [](size_t bytes) {
    return fmt::format(
        R"({{"metadata": {{"name": "full", "finalizers": ["example.com/hold"]}}, "spec": "{}"}})",
        std::string(bytes, 'x'));
  };
  size_t fits = 1'000'000;
  for (size_t step = 1U << 19; step > 0; step /= 2) {
    if (Post(kWidgets + "?dryRun=All", widget(fits + step)).code == 201) fits += step;
  }
  EXPECT_THAT(Post(kWidgets, widget(fits + 100)), Is(413));
  for (const std::string policy : {"Background", "Orphan", "Foreground"}) {
    ASSERT_EQ(Post(kWidgets, widget(fits - 8)).code, 201);
    EXPECT_LT(Delete(kWidgets + "/full", "propagationPolicy: " + policy).code, 300) << policy;
    EXPECT_EQ(Patch(kWidgets + "/full", "metadata: {finalizers: null}").code, 200) << policy;
    EXPECT_EQ(Get(kWidgets + "/full").code, 404) << policy;
  }
}

}  // namespace
}  // namespace kubefed::server
