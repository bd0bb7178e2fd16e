#pragma once

#include <fmt/core.h>

#include "e2e/harness/fixture.h"
#include "e2e/harness/interruption.h"
#include "federation/api/cluster.h"
#include "federation/api/schema/names.h"
#include "federation/client/credentials.h"

namespace kubefed::e2e {

inline constexpr const char* kOsloCluster = "/apis/federation/v1beta1/clusters/oslo";
inline constexpr const char* kOsloSecret = "/api/v1/namespaces/federation-system/secrets/oslo-credentials";
inline constexpr const char* kSystemNamespacePath = "/api/v1/namespaces/federation-system";

inline std::string MapPath(const std::string& name, const std::string& ns = "default") {
  return fmt::format("/api/v1/namespaces/{}/configmaps/{}", ns, name);
}

inline std::string MapManifest(const std::string& name, const std::string& value = "1") {
  return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{value: '{}'}}}}",
                     name, value);
}

// A federation, and a cluster that has a context but has not joined.
class MembershipTest : public FederationTest {
 protected:
  MembershipTest() { fed.AddContext("oslo", oslo.Endpoint()); }

  std::string Refusal(Arguments arguments) {
    arguments.insert(arguments.begin(), "kubefed");
    return FailureOf(fed, arguments);
  }
  api::Cluster Cluster() { return api::ReadCluster(fed.Hub().Get(kOsloCluster)); }
  client::Endpoint StoredEndpoint() { return client::EndpointOf(Cluster(), fed.Hub().Get(kOsloSecret)); }

  // A new object reaches the member.
  void ExpectSyncing(const std::string& ns = "default") {
    const std::string name = UniqueName("probe");
    fed.Hub().CreateAll(MapManifest(name), ns);
    Eventually("a copy arrives", [&] { return oslo.Api().Has(MapPath(name, ns)); });
  }

  // The operator's, with the given rules of a ClusterRole.
  client::Endpoint UserWhoMay(const std::string& rules) {
    const std::string user = UniqueName("user");
    oslo.Api().CreateAll(fmt::format(R"(
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: {0}}}
rules: {1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {0}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {0}}}
subjects: [{{kind: User, name: {0}}}]
)",
                                     user, rules));
    const auth::KeyPair keys = auth::IssueClientCertificate(Tls().authority, user, {}, FreshValidity());
    client::Endpoint endpoint{.server = oslo.Endpoint().server,
                              .authority = oslo.Endpoint().authority,
                              .certificate = keys.certificate,
                              .key = keys.key};
    Eventually("the role is in effect",
               [&] { return ApiClient(endpoint).Has("/api/v1/namespaces/kube-system"); });
    return endpoint;
  }

  Member& oslo = *SharedMembers(1).front();
};

}  // namespace kubefed::e2e
