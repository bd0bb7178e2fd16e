#include "e2e/harness/fixture.h"
#include "federation/api/schema/testing.h"

namespace kubefed::e2e {
namespace {

using api::Json;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kDefinitionPath =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";
constexpr const char* kWidgetPath = "/apis/example.com/v1/namespaces/default/widgets/w";

std::string WidgetWith(const std::string& spec) {
  return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: " + spec;
}

class Learning : public FederationTest {
 protected:
  static void Install(Member& member, const Json& definition = api::ParseYaml(api::kWidgetDefinition)) {
    member.Api().Apply(kDefinitionPath, definition);
    Eventually("the member publishes the schema", [&] {
      return api::Find(member.Api().Get("/openapi/v3"), {"paths", "apis/example.com/v1"}) != nullptr;
    });
  }

  Output TryApply(const std::string& manifest) { return fed.Try({"kubectl", "apply", "-f", "-"}, manifest); }
  bool ServesWidgets() { return fed.Kubectl({"api-resources"}).contains("widgets"); }
};

TEST_F(Learning, AnOperatorsKindNeedsNoSetUpAndOutlivesAnOutageAndARestart) {
  Member& member = *SharedMembers(1).front();
  FaultProxy proxy(member.Endpoint());
  Install(member);
  fed.Join("oslo", proxy.Endpoint());
  fed.Apply(WidgetWith("{size: 3}"));
  Eventually("the copy arrives", [&] { return member.Api().Has(kWidgetPath); });
  EXPECT_THAT(fed.Kubectl({"get", "wd"}), testing::ContainsRegex("NAME +SIZE\nw +3"));
  EXPECT_THAT(TryApply(WidgetWith("{sise: 3}")).err, HasSubstr(R"(unknown field "spec.sise")"));

  proxy.Refuse();
  fed.KillHub();
  fed.StartHub();
  fed.Kubectl({"scale", "widget", "w", "--replicas=4"});
  EXPECT_THAT(fed.Kubectl({"explain", "widget.spec"}), HasSubstr("size\t<integer>"));
  proxy.Heal();
  Eventually("the change arrives",
             [&] { return api::IntAt(member.Api().Get(kWidgetPath), {"spec", "size"}) == 4; });
}

TEST_F(Learning, AFieldThatAnyMemberKnowsIsPlaced) {
  const auto members = JoinMembers({"operator=old", "operator=new"});
  Install(*members[0]);
  Json newer = api::ParseYaml(api::kWidgetDefinition);
  Json& fields = newer.at_pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties");
  api::Ensure(fields, {"shape", "type"}) = "string";
  api::Erase(fields, {"note"});
  Install(*members[1], newer);
  Eventually("both fields are accepted",
             [&] { return TryApply(WidgetWith("{shape: round, note: old}")).Ok(); });
}

TEST_F(Learning, ExplainShowsAMembersDescriptions) {
  EXPECT_THAT(fed.Kubectl({"explain", "secret.immutable"}), Not(HasSubstr("ensures that")));
  Member& member = *SharedMembers(1).front();
  Install(member);
  fed.Join(member);
  fed.Apply("---\n{apiVersion: v1, kind: Secret, metadata: {name: caches-the-plain-document}}");
  EXPECT_THAT(fed.Kubectl({"explain", "secret.immutable"}), HasSubstr("ensures that"));
  EXPECT_THAT(fed.Kubectl({"explain", "widget.spec.size"}), HasSubstr("How many there are."));
  EXPECT_THAT(fed.Kubectl({"explain", "cluster.spec.paused"}), HasSubstr("Write nothing to the member"));
}

TEST_F(Learning, AKindGoesWhenNoMemberHasItAndTheHubHasNoneOfIt) {
  Member& member = *JoinMembers({""}).front();
  Install(member);
  Eventually("the kind is learnt", [&] { return TryApply(WidgetWith("{}")).Ok(); });
  // If the hub's create or repair of the copy lands while the definition is being deleted, kube-apiserver
  // waits a minute before it deletes the kind's objects again.
  fed.Kubefed({"pause", "--all"});
  member.Api().Delete(kDefinitionPath);
  Eventually("the member drops the kind", [&] { return !member.Api().Has(kDefinitionPath); });
  Consistently("the hub keeps it for its object", [&] { return ServesWidgets(); }, std::chrono::seconds(3));
  fed.Kubectl({"delete", "widget", "w"});
  Eventually("the kind is forgotten", [&] { return !ServesWidgets(); });
}

TEST_F(Learning, TheHubsOwnDefinitionIsNotLearntBackFromItsCopies) {
  Member& member = *SharedMembers(1).front();
  fed.Join(member);
  fed.Apply(std::string(api::kWidgetDefinition));
  Eventually("the copy is published", [&] { return member.Api().Has("/openapi/v3/apis/example.com/v1"); });
  Consistently("the kind is served", [&] { return ServesWidgets(); }, std::chrono::seconds(2));
  fed.Kubectl({"delete", "crd", "widgets.example.com"});
  EXPECT_FALSE(ServesWidgets());
}

// There is no newer server to run, so the proxy makes this one say that it is.
TEST_F(Learning, ANewerKubernetesAddsFieldsToBuiltInKinds) {
  Member& member = *SharedMembers(1).front();
  Json document = member.Api().Get("/openapi/v3/apis/coordination.k8s.io/v1");
  api::Ensure(document, {"components", "schemas", "io.k8s.api.coordination.v1.LeaseSpec", "properties",
                         "novelty", "type"}) = "string";
  FaultProxy proxy(member.Endpoint());
  proxy.SetRule([text = api::Serialize(document)](const ProxiedRequest& request) {
    if (request.target == "/version")
      return Fault{.action = Fault::Action::kAnswer,
                   .code = 200,
                   .body = R"({"major":"1","minor":"35+","gitVersion":"v1.35.0"})"};
    if (request.Mentions("/openapi/v3/apis/coordination"))
      return Fault{.action = Fault::Action::kAnswer, .code = 200, .body = text};
    return Fault();
  });
  const std::string lease =
      "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: l}, spec: {novelty: a}}";
  EXPECT_THAT(TryApply("---\n" + lease).err, HasSubstr(R"(unknown field "spec.novelty")"));
  fed.Join("newer", proxy.Endpoint());
  Eventually("the field is accepted", [&] { return TryApply("---\n" + lease).Ok(); });
  EXPECT_EQ(fed.Kubectl({"get", "lease", "l", "-o", "jsonpath={.spec.novelty}"}), "a");
  fed.Kubectl({"create", "deployment", "protobuf-still-works", "--image=web"});
}

}  // namespace
}  // namespace kubefed::e2e
