#include <sstream>

#include "federation/registry/change_log.h"
#include "federation/server/testing.h"

namespace kubefed::server {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Reads : public ApiTest {
 protected:
  void Watch(const std::string& query, const std::string& accept = "") {
    next = {};
    stream = clock.Run(Start({.target = kMaps + "?watch=true&" + query, .accept = accept})).stream;
    next = stream->Next();
  }

  // "TYPE NAME" of each event since the last call, and "END".
  std::vector<std::string> Events() {
    std::vector<std::string> events;
    for (Settle(); next.Done(); next = stream->Next()) {
      std::istringstream piece(next.Get());
      if (piece.view().empty()) return events.emplace_back("END"), events;
      for (std::string line; std::getline(piece, line);) {
        last = {.body = api::ParseJson(line)};
        events.push_back(last.Text({"type"}) + " " + last.Text({"object", "metadata", "name"}));
      }
    }
    return events;
  }

  std::unique_ptr<Stream> stream;
  base::Task<std::string> next;
  Reply last;
};

TEST_F(Reads, SelectByLabelAndField) {
  Make(kMaps, "a", "labels: {tier: web}");
  Make(kMaps, "b");
  Make("/api/v1/namespaces/kube-system/configmaps", "b");
  EXPECT_THAT(Get(kMaps + "?labelSelector=tier+in+%28web,db%29").Names(), ElementsAre("a"));
  EXPECT_THAT(Get(kMaps + "?fieldSelector=metadata.name!%3Da").Names(), ElementsAre("b"));
  EXPECT_THAT(Get(kMaps + "?fieldSelector=metadata.name%3Daa").Names(), IsEmpty());
  EXPECT_THAT(Get("/api/v1/configmaps?fieldSelector=metadata.name%3Db").Names(), ElementsAre("b", "b"));
  EXPECT_THAT(Get(kMaps + "?fieldSelector=data.k%3Dv"), Is(400, "not supported"));
  EXPECT_THAT(Get(kMaps + "?limit=-1"), Is(400));
  EXPECT_THAT(Get(kMaps + "?continue=x"), Is(400));
  EXPECT_THAT(Get(kMaps + "?resourceVersion=999"), Is(504, "Too large"));
}

TEST_F(Reads, PagesShowOneRevisionWhateverIsWrittenMeanwhile) {
  std::mt19937 random(1);
  const auto churn = [&] {
    for (int i = 0; i < 10; ++i) {
      const std::string path = fmt::format("/api/v1/namespaces/{}/configmaps/m{}",
                                           random() % 2 ? "default" : "kube-system", random() % 15);
      if (random() % 3 == 0) {
        Delete(path);
      } else {
        Apply(path, fmt::format("{{apiVersion: v1, kind: ConfigMap, data: {{k: v{}}}}}", random()));
      }
    }
  };
  for (int round = 0; round < 10; ++round) {
    churn();
    const std::string collection = round % 2 == 0 ? kMaps : "/api/v1/configmaps";
    const Reply whole = Get(collection);
    api::JsonArray paged;
    std::string token;
    do {
      const Reply page = Get(fmt::format("{}?limit=3&continue={}", collection, token));
      EXPECT_EQ(page.Version(), whole.Version());
      for (const api::Json& item : api::ArrayAt(page.body, {"items"})) paged.push_back(item);
      token = page.Text({"metadata", "continue"});
      churn();
    } while (!token.empty());
    EXPECT_EQ(paged, api::ArrayAt(whole.body, {"items"}));
  }
}

TEST_F(Reads, AWatchFollowsObjectsInAndOutOfItsSelector) {
  const std::string start = Make(kMaps, "old", "labels: {a: b}").Version();
  Make(kMaps, "new", "labels: {a: b}");
  Watch("labelSelector=a&resourceVersion=" + start);
  Patch(kMaps + "/new", "data: {k: v}");
  Make(kMaps, "unlabelled");
  Delete(kMaps + "/new");
  const Reply left = Patch(kMaps + "/old", "metadata: {labels: null}");
  EXPECT_THAT(Events(), ElementsAre("ADDED new", "MODIFIED new", "DELETED new", "DELETED old"));
  EXPECT_EQ(last.Text({"object", "metadata", "resourceVersion"}), left.Version());
  server->Drain();
  EXPECT_THAT(Events(), ElementsAre("END"));
}

TEST_F(Reads, BookmarksEndTheInitialEventsAndKeepAQuietWatchCurrent) {
  Make(kMaps, "a");
  Watch(
      "sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan&timeoutSeconds=90");
  EXPECT_THAT(Events(), ElementsAre("ADDED a", "BOOKMARK "));
  EXPECT_EQ(last.Text({"object", "metadata", "annotations", "k8s.io/initial-events-end"}), "true");
  const Reply other = Make(kSecrets, "s");
  clock.Advance(1min);
  EXPECT_THAT(Events(), ElementsAre("BOOKMARK "));
  EXPECT_EQ(last.Text({"object", "metadata", "resourceVersion"}), other.Version());
  clock.Advance(30s);
  EXPECT_THAT(Events(), ElementsAre("BOOKMARK ", "END"));
}

TEST_F(Reads, HistoryExpiresButAWatchThatMissedNothingGoesOn) {
  const std::string start = Make(kMaps, "a").Version();
  Make(kMaps, "b");
  const std::string token = Get(kMaps + "?limit=1").Text({"metadata", "continue"});
  const std::string latest = Make(kMaps, "c").Version();
  Make(kSecrets, "s");
  clock.Advance(registry::ChangeLog::kMaxAge + 1min);
  EXPECT_THAT(Get(kMaps + "?continue=" + token), Is(410));
  Watch("resourceVersion=" + start);
  EXPECT_THAT(Events(), ElementsAre("ERROR ", "END"));
  EXPECT_EQ(last.At({"object", "code"}), "410");
  Watch("resourceVersion=" + latest);
  Make(kMaps, "d");
  EXPECT_THAT(Events(), ElementsAre("ADDED d"));
}

TEST_F(Reads, AWatcherThatFallsBehindIsToldSoAndNotBufferedFor) {
  Watch("");
  Post(kMaps, fmt::format("{{metadata: {{name: a}}, data: {{big: {}}}}}", std::string(1'000'000, 'x')));
  for (int i = 0; i < 20; ++i) Patch(kMaps + "/a", fmt::format("data: {{k: v{}}}", i));
  EXPECT_THAT(Events(), ElementsAre("ADDED a", "ERROR ", "END"));
}

TEST_F(Reads, GiveOnlyMetadataOrATableWhenAsked) {
  const Reply made = Post(kMaps, R"({metadata: {name: a, annotations: {x: '}\"'}}, data: {k: v}})");
  const auto as = [](std::string_view form) {
    return fmt::format("application/json;as={};g=meta.k8s.io;v=v1", form);
  };
  const Reply list = Send({.target = kMaps, .accept = as("PartialObjectMetadataList")});
  EXPECT_EQ(list.Text({"kind"}), "PartialObjectMetadataList");
  EXPECT_THAT(Send({.target = kMaps, .accept = as("PartialObjectMetadata")}), Is(406));
  Watch("", as("PartialObjectMetadata"));
  EXPECT_THAT(Events(), ElementsAre("ADDED a"));
  EXPECT_EQ(last.At({"object", "metadata"}), made.At({"metadata"}));
  EXPECT_EQ(last.At({"object", "data"}), "");
  EXPECT_THAT(Send({.target = kMaps + "/a", .accept = as("Table")}).At({"rows"}),
              HasSubstr(R"("cells":["a")"));
}

}  // namespace
}  // namespace kubefed::server
