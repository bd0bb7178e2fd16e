#pragma once

#include <fmt/core.h>

#include "e2e/harness/fixture.h"
#include "federation/api/json/reflect.h"
#include "federation/api/schema/names.h"

namespace kubefed::e2e {

class InsightTest : public FederationTest {
 protected:
  static constexpr std::string_view kPassword = "hunter2-hunter2";
  static constexpr std::string_view kEncodedPassword = "aHVudGVyMi1odW50ZXIy";

  // `metadata` is further fields in YAML's flow style.
  static std::string ConfigMap(std::string_view name, std::string_view data = "a: b",
                               std::string_view metadata = "") {
    return fmt::format("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}, {}}}\ndata: {{{}}}\n",
                       name, metadata, data);
  }
  // The password is in its data, in an override, and so in what kubectl records as last applied.
  static std::string Secret(std::string_view password = kPassword) {
    return fmt::format(R"(---
apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {{{0}: '[{{"clusters": "region=eu", "patch": {{"stringData": {{"extra": "{1}"}}}}}}]'}}
stringData: {{password: {1}}}
)",
                       api::kOverrides, password);
  }
  static std::string Selecting(std::string_view selector) {
    return fmt::format("annotations: {{{}: '{}'}}", api::kClusterSelector, selector);
  }
  // `annotations` is in YAML's flow style.
  static std::string Deployment(int replicas, std::string_view image, std::string_view annotations = "") {
    return fmt::format(R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, annotations: {{{}}}}}
spec:
  replicas: {}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{{name: app, image: "{}"}}]}}
)",
                       annotations, replicas, image);
  }

  // A kubeconfig's path. `arguments` are those of `kubefed credentials`.
  std::string KubeconfigFor(Arguments arguments) {
    arguments.emplace(arguments.begin(), "credentials");
    return fed.Write(UniqueName("user"), fed.Kubefed(std::move(arguments)));
  }
  void AwaitDelivery() { fed.Kubefed({"status", "--delivered", "--timeout", "45s"}); }
};

}  // namespace kubefed::e2e
