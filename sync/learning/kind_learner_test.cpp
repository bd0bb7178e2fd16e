#include "sync/learning/kind_learner.h"

#include <gmock/gmock.h>

#include "federation/api/schema/structure.h"
#include "federation/api/schema/testing.h"
#include "federation/base/manual_clock.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::Json;
using api::ParseYaml;

// Many members, and faults that a real server does not have. e2e/learning_test.cpp has real ones.
class KindLearnerTest : public testing::Test {
 protected:
  struct Connection : client::Transport {
    Connection(KindLearnerTest& fixture, std::string name) : test(fixture), server(std::move(name)) {}
    base::Task<client::Response> Send(client::Request request) override {
      ++test.requests_[request.target];
      const bool hangs = server == "hung";
      const base::Duration delay = hangs ? request.timeout : 10ms;
      co_await test.clock_.Sleep(delay);
      if (hangs) co_return client::Response{.body = "timed out"};
      const auto found = test.replies_.find(request.target);
      if (found == test.replies_.end()) co_return client::Response{.code = 503};
      co_return client::Response{.code = 200, .body = api::Serialize(found->second)};
    }
    KindLearnerTest& test;
    std::string server;
  };

  void SetUp() override {
    clock_.Run(registry_.Open());
    replies_["/version"] = ParseYaml("{minor: '35'}");
    learnt_.emplace(registry_, clock_);
    learner_.emplace(
        registry_, clock_,
        [this](const client::Endpoint& endpoint) {
          return std::make_unique<Connection>(*this, endpoint.server);
        },
        [this] { return members_; }, *learnt_);
  }

  void Join(const std::string& name) {
    members_.push_back({.cluster = {.name = name}, .endpoint = {.server = name}, .ready = true});
  }

  // Every member serves it.
  void Serve(const std::string& group, const std::string& version, const std::string& plural,
             const std::string& kind, const std::string& definition, std::string_view properties = "{}") {
    const std::string path = group.empty() ? "api/" + version : "apis/" + group + "/" + version;
    api::Ensure(replies_["/openapi/v3"], {"paths", path, "serverRelativeURL"}) =
        "?hash=" + plural + std::string(properties);
    replies_["/" + path] =
        ParseYaml("resources: [{name: " + plural + ", kind: " + kind + ", verbs: [watch, patch, delete]}]");
    Json& schema = api::Ensure(replies_["/openapi/v3/" + path], {"components", "schemas", definition});
    schema = ParseYaml("{type: object, x-kubernetes-group-version-kind: [{group: '" + group +
                       "', version: " + version + ", kind: " + kind + "}]}");
    api::Ensure(schema, {"properties"}) = ParseYaml(properties);
  }

  // How long the client waited.
  base::Duration Refresh() {
    clock_.Advance(1s);
    const base::Instant start = clock_.Now();
    clock_.Run(learner_->Refresh());
    return std::chrono::duration_cast<base::Duration>(clock_.Now() - start);
  }

  [[nodiscard]] api::KindPtr Widgets() const {
    return registry_.FindKind("example.com/v1", "widgets.example.com");
  }

  static int CodeOf(const api::Kind& kind, std::string_view text) {
    Json object = ParseYaml(text);
    return api::FailureOf([&] {
             return api::CheckStructure(kind, object, {.validation = api::FieldValidation::kStrict});
           })
        .code;
  }

  base::ManualClock clock_;
  store::MemoryStore store_{clock_};
  registry::Registry registry_{store_, clock_};
  std::vector<Member> members_;
  std::map<std::string, Json> replies_;
  std::map<std::string, int> requests_;
  std::optional<LearntKinds> learnt_;
  std::optional<KindLearner> learner_;
};

TEST_F(KindLearnerTest, AThousandLikeMembersCostOneSmallReadEachAndThenLittle) {
  Serve("example.com", "v1", "widgets", "Widget", "Widget");
  for (int i = 0; i < 1000; ++i) Join(std::to_string(i));
  clock_.Advance(10min);
  EXPECT_TRUE(Widgets());
  EXPECT_EQ(requests_["/openapi/v3"], 1000);
  EXPECT_LE(requests_["/openapi/v3/apis/example.com/v1"], 8);
  Refresh();
  EXPECT_EQ(requests_["/openapi/v3"], 1008);
}

TEST_F(KindLearnerTest, AHungMemberDelaysClientsOnceAndABrokenApiHidesNoOther) {
  api::Ensure(replies_["/openapi/v3"], {"paths", "apis/broken.example.com/v1"}).emplace_object();
  Serve("example.com", "v1", "widgets", "Widget", "Widget");
  Join("hung");
  Join("well");
  EXPECT_LE(Refresh(), 2s);
  EXPECT_TRUE(Widgets());
  for (int i = 0; i < 40; ++i) EXPECT_LT(Refresh(), 100ms);
}

TEST_F(KindLearnerTest, ForgetsNothingWhileAMemberHasNotAnswered) {
  Serve("example.com", "v1", "widgets", "Widget", "Widget");
  Join("well");
  Refresh();
  Join("hung");
  replies_["/openapi/v3"] = ParseYaml("paths: {version: {}}");
  clock_.Advance(1h);
  EXPECT_TRUE(Widgets());
  members_.pop_back();
  clock_.Advance(1h);
  EXPECT_FALSE(Widgets());
}

TEST_F(KindLearnerTest, TakesAMembersFieldsButNotItsLimits) {
  Serve("example.com", "v1", "widgets", "Widget", "Widget",
        "{size: {type: integer, maximum: 1}, metadata: {type: string}}");
  Join("well");
  Refresh();
  ASSERT_TRUE(Widgets());
  EXPECT_EQ(CodeOf(*Widgets(), "{size: 2, metadata: {labels: {a: b}}}"), 0);
  EXPECT_EQ(CodeOf(*Widgets(), "{size: big}"), 422);
}

TEST_F(KindLearnerTest, AMemberCannotRedefineABuiltInKind) {
  Serve("", "v1", "secrets", "Secret", "io.k8s.api.core.v1.Secret",
        "{data: {type: string}, novelty: {type: string}}");
  Serve("", "v2", "secrets", "Secret", "Other");
  Serve("", "v3", "clusters.federation", "Cluster", "Other");
  Serve("federation", "v1beta1", "members", "Member", "Other");
  Join("well");
  Refresh();
  const api::KindPtr secrets = registry_.FindKind("v1", "secrets");
  EXPECT_TRUE(secrets->namespaced && !secrets->custom);
  EXPECT_EQ(CodeOf(*secrets, "{data: {a: MQ==}, novelty: a}"), 0);
  EXPECT_EQ(CodeOf(*secrets, "{data: text}"), 400);
  EXPECT_FALSE(registry_.FindKind("v2", "secrets"));
  EXPECT_FALSE(registry_.FindKind("v3", "clusters.federation"));
  EXPECT_FALSE(registry_.FindKind("federation/v1beta1", "members.federation"));
}

}  // namespace
}  // namespace kubefed::sync
