#include "e2e/sync/kubelet.h"

#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {

using api::StringAt;

Kubelet::Kubelet(Member& member)
    : controllers_(member.RunControllers({"serviceaccount", "deployment", "replicaset", "statefulset",
                                          "daemonset", "job", "disruption", "garbagecollector"})) {
  const std::string node = member.Api().CreateAll("{apiVersion: v1, kind: Node, metadata: {name: one}}");
  member.Api().MergePatch(node, api::ParseYaml("spec: {taints: null}"));
  thread_ = std::jthread([this, endpoint = member.Endpoint()](const std::stop_token& stop) {
    ApiClient api(endpoint);
    while (!stop.stop_requested()) {
      try {
        if (!held_) Tend(api);
      } catch (const api::StatusError& error) {
        // Pods come and go under it.
        if (error.status.code != 404 && error.status.code != 409) fmt::print("kubelet: {}\n", error.what());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  });
}

void Kubelet::Tend(ApiClient& api) {
  const api::Json pending = api.Get("/api/v1/pods?fieldSelector=status.phase%3DPending");
  for (const api::Json& pod : api::ArrayAt(pending, {"items"})) {
    const bool broken = StringAt(api::ArrayAt(pod, {"spec", "containers"}).at(0), {"image"}) == "broken";
    const bool job = StringAt(pod, {"spec", "restartPolicy"}) == "Never";
    std::string status =
        "{phase: Running, conditions: [{type: Ready, status: 'True', lastTransitionTime: "
        "'2020-01-01T00:00:00Z'}]}";
    if (broken) status = job ? "{phase: Failed}" : "{phase: Running}";
    if (job && !broken) status = "{phase: Succeeded}";
    const api::Key key{"pods", std::string(StringAt(pod, {"metadata", "namespace"})),
                       std::string(StringAt(pod, {"metadata", "name"}))};
    api.MergePatch(client::PathOf("v1", key) + "/status", api::ParseYaml("status: " + status));
    runs_ += job ? 1 : 0;
  }
}

}  // namespace kubefed::e2e
