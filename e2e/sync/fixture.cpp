#include "e2e/sync/fixture.h"

#include <fmt/core.h>

#include "federation/api/cluster.h"
#include "federation/api/json/yaml.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {

std::string SyncTest::ConfigMapPath(const std::string& name, const std::string& ns) {
  return client::PathOf("v1", {"configmaps", ns, name});
}

std::string SyncTest::ConfigMap(const std::string& name, const std::string& value,
                                const std::string& metadata) {
  return fmt::format(
      "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}, {}}}\ndata: {{value: '{}'}}\n", name,
      metadata, value);
}

std::string SyncTest::Deployment(const std::string& name, int replicas, const std::string& image,
                                 const std::string& container) {
  return fmt::format(R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  replicas: {1}
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec: {{containers: [{{name: app, image: "{2}", {3}}}]}}
)",
                     name, replicas, image, container);
}

std::string SyncTest::Annotated(std::string_view key, std::string_view value) {
  return fmt::format("annotations: {{{}: '{}'}}", key, value);
}

std::string SyncTest::Read(Member& member, const std::string& path, api::JsonPath field) {
  const api::Json object = member.Api().Find(path).value_or(nullptr);
  const api::Json* value = api::Find(object, field);
  if (!value) return "";
  return value->is_string() ? std::string(value->get_string()) : api::Serialize(*value);
}

bool SyncTest::IsMarked(Member& member, const std::string& path) {
  return !(Read(member, path, {"metadata", "labels", api::kOwnerLabel}) +
           Read(member, path, {"metadata", "annotations", api::kCopyAnnotation}))
              .empty();
}

void SyncTest::Patch(ApiClient& server, const std::string& path, const std::string& yaml) {
  server.MergePatch(path + "?fieldManager=local-tool", api::ParseYaml(yaml));
}

void SyncTest::AwaitValue(Member& member, const std::string& path, const std::string& value) {
  Eventually(fmt::format("{} is {} in {}", path, value, member.Name()),
             [&] { return Read(member, path) == value; });
}

void SyncTest::AwaitGone(Member& member, const std::string& path) {
  Eventually(fmt::format("{} leaves {}", path, member.Name()), [&] { return !member.Api().Has(path); });
}

size_t SyncTest::Writes(const Member& member) {
  return std::ranges::count_if(member.HubWrites(), [](const AuditedRequest& write) {
    return !write.uri.contains("dryRun") && write.ns != api::kSystemNamespace;
  });
}

std::string SyncTest::AwaitState(const api::Key& key, const std::string& cluster, api::CopyState state) {
  const std::string target =
      client::WithQuery(std::string(api::kDeliveriesPath),
                        {{"resource", key.resource}, {"namespace", key.ns}, {"name", key.name}});
  std::string reason;
  Eventually(fmt::format("{} is {} in {}", key.name, api::EnumName(state), cluster), [&] {
    const auto copies = api::FromJson<api::DeliveryReport>(fed.Hub().Get(target)).items.at(0).copies;
    const api::CopyStatus& copy =
        copies.at(std::ranges::find(copies, cluster, &api::CopyStatus::cluster) - copies.begin());
    reason = copy.reason;
    if (copy.state != state)
      throw std::runtime_error(fmt::format("it is {}: {}", api::EnumName(copy.state), reason));
    return true;
  });
  return reason;
}

std::string SyncTest::AwaitReadiness(const std::string& cluster, const std::string& reason) {
  std::string message;
  Eventually(cluster + " is " + reason, [&] {
    const api::Cluster now = api::ReadCluster(fed.Hub().Get("/apis/federation/v1beta1/clusters/" + cluster));
    const api::ClusterCondition* ready = now.Condition(api::kReadyCondition);
    if (ready) message = ready->message;
    return ready && ready->reason == reason;
  });
  return message;
}

void SyncTest::ExpectQuietRestart(Member& member) {
  AwaitDelivery();
  fed.KillHub();
  member.ForgetRequests();
  fed.StartHub();
  AwaitDelivery();
  Consistently(
      "a converged member gets no write", [&] { return Writes(member) == 0; },
      std::chrono::milliseconds(500));
}

}  // namespace kubefed::e2e
